package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const exemptWellKnown = "Exempt /.well-known/ from authentication, and from rules that deny paths with a leading dot {hints}."

const routeIt = "Route this path to the application. Some proxies answer 200 for a path that has no route {hints}."

// premiseRules cover a server without metadata. When a guess has failed too, the cause is what made it necessary.
func premiseRules() []Rule {
	searchOrGuess := steps{trace.StepResourceMetadata, trace.StepRegister, trace.StepAuthorize, trace.StepToken}
	return family(Rule{Layer: diagnose.Premise}, []Rule{{
		ID: "no-resource-metadata", Step: trace.StepResourceMetadata, Owner: trace.MCPServer, Source: mcpDiscovery, At: searchOrGuess,
		Summary: "The server wants a token, but nothing says where to get one.",
		Fix:     `Serve protected resource metadata and name it in WWW-Authenticate: Bearer resource_metadata="…". If the server takes an API key, pass it with --token or -H.`,
		Check: func(e *evidence) *match {
			cause := "The server wants a token, but its 401 has no pointer and every metadata URL is 404."
			if guessFailed(e) {
				cause += " The guess at 2025-03-26's default endpoints failed too."
			} else if !nothingPublished(e) {
				return nil
			}
			return orRenamed(e, &match{Cause: cause, Seen: "404", Expected: "a JSON document at " + standardResourceURL(e)})
		},
	}, {
		ID: "challenge-not-bearer", Step: trace.StepChallenge, Owner: trace.Proxy, Source: "RFC 6750 §3", At: searchOrGuess,
		Summary: "The 401 asks for another scheme than Bearer, and there is no OAuth metadata.",
		Fix:     "Take the password gate off the MCP path and answer with a Bearer challenge. To pass the gate as it is, give its header with -H.",
		Needs:   needs{searchOrGuessFailed, challenged}, Explains: ids{"no-resource-metadata"},
		Check: func(e *evidence) *match {
			if e.Challenge.AsksForToken() {
				return nil
			}
			return &match{
				Exchange: challenger(e), Cause: "The server asks for " + e.Challenge.Parsed[0].Scheme + " authentication, not for an OAuth token.",
				Seen: strings.Join(e.Challenge.Headers, ", "), Expected: bearerPointer,
			}
		},
	}})
}

func searchOrGuessFailed(e *evidence) bool {
	return e.Step == trace.StepResourceMetadata && haltedOnReply(e) || guessFailed(e)
}

// metadataRules cover how either metadata document is served.
func metadataRules() []Rule {
	shared := Rule{Source: "RFC 9728 §3.2", At: metadataSteps, Layer: diagnose.Admission, Check: showReply, Amend: citeServerRFC}
	return family(shared, []Rule{{
		ID: "metadata-unavailable", Source: mcpDiscovery,
		Basis: trace.Stated, Check: unexplainedFailure,
		Summary: "A metadata URL answers with a 5xx. That is a failure, never a sign that there is no metadata.",
		Fix:     "Find this request in the server's log. Hosts cache discovery for some minutes, so a fix may not show there at once.",
		Needs:   needs{haltedOnReply, is5xx}, Outranks: ids{"metadata-is-html"},
		Cause: "{url} is failing.", Expected: "200 with a JSON document",
	}, {
		ID: "metadata-protected", Source: "RFC 9728 §3", Hints: vendors.AllowWellKnown,
		Basis:   trace.Stated,
		Summary: "The metadata itself is behind the login.",
		Fix:     exemptWellKnown,
		Needs:   needs{haltedOnReply, status(401, 403)}, Outranks: ids{"metadata-is-html"},
		Cause: "{url} is not public, and a client has no token yet when it asks.", Expected: "200 with a JSON document",
		Check: func(e *evidence) *match {
			if e.Status == 401 || proxyAnswered(e) {
				return &match{Basis: trace.Observed, Seen: e.Answer}
			}
			guard := trace.Suspect{
				Cause: "The login middleware, or a rule against dot paths, covers /.well-known/.", Fix: e.Advise(exemptWellKnown, vendors.AllowWellKnown),
				Check: "Fetch another path under /.well-known/: it is refused too.",
			}
			return &match{Seen: e.Answer, Suspects: slices.Insert(filters(e), 0, guard)}
		},
	}, {
		ID:       "metadata-is-html",
		Summary:  "A metadata URL answers with a web page, usually a single-page app's catch-all route.",
		Fix:      "Route /.well-known/ before the catch-all, and answer 404 for the well-known URLs that you do not serve.",
		Explains: ids{"metadata-not-json"}, Expected: "a JSON document, or 404",
		Check: func(e *evidence) *match {
			x := e.First(e.Purpose, func(x *exchange) bool { return x.OK() && diagnose.IsPage(x) })
			if x == nil {
				return nil
			}
			m := &match{Exchange: x, Cause: parse.Address(x.URL) + " answers with a web page, not with JSON.", Seen: "200 " + x.Response.MediaType()}
			if !haltedOnReply(e) {
				m.Severity = trace.Warning
			}
			return m
		},
	}, {
		ID:      "metadata-not-json",
		Summary: "A metadata document is not a JSON object.",
		Fix:     "Write the document with a JSON encoder: no comments, trailing commas or double encoding.",
		Needs:   needs{haltedOnReply, is2xx}, Expected: "a JSON object with the metadata",
		Check: func(e *evidence) *match {
			m := showReply(e)
			_, err := parse.Object(e.Response.Body)
			if err == nil || errors.Is(err, parse.ErrEmpty) {
				m.Fix, m.Hints = routeIt, vendors.EmptyRoute
			}
			m.Cause = fmt.Sprintf("%s answers %d, but %v.", e.Address, e.Status, cmp.Or(err, errors.New("the body is an error, not metadata")))
			return m
		},
	}, {
		ID: "metadata-sloppy", Severity: trace.Warning,
		Summary: "A metadata document is readable, but strict clients will refuse it.",
		Fix:     "Send Content-Type: application/json, lists as arrays, booleans as booleans, and leave out what is null.",
		Check: func(e *evidence) *match {
			doc := chain.ReadServer(e.Exchange)
			if doc == nil {
				return nil
			}
			var problems []string
			if mediaType := e.Response.MediaType(); mediaType != "application/json" {
				problems = append(problems, "its Content-Type is "+orNone(mediaType))
			}
			problems = append(problems, mistyped(doc.JSON, metadataMembers)...)
			if len(problems) == 0 {
				return nil
			}
			return &match{Cause: "Strict clients will refuse " + e.Address + ": " + list(problems) + "."}
		},
	}})
}

// citeServerRFC cites the RFC for server metadata at that step. Both RFCs number these sections alike.
func citeServerRFC(e *evidence, f *trace.Finding) {
	if e.Step == trace.StepServerMetadata {
		f.Source = strings.Replace(f.Source, "RFC 9728", "RFC 8414", 1)
	}
}

func nothingPublished(e *evidence) bool {
	searchFailed := e.Step == trace.StepResourceMetadata && haltedOnReply(e) && e.Status == 404
	return searchFailed && !hasPointer(e) && misplaced(e) == nil
}

func guessed(e *evidence) bool { return e.Server != nil && e.Server.Guessed }

// guessFailed holds when no OAuth endpoint answers at a guessed URL.
func guessFailed(e *evidence) bool {
	if e.Step == trace.StepResourceMetadata || !halted(e) || !guessed(e) {
		return false
	}
	isOAuthError := e.Says("invalid_")
	return status(401, 403, 404, 405)(e) && !isOAuthError || haltedOnReply(e) && diagnose.IsPage(e.Exchange)
}

// misplaced is a document that a failed search turned up where clients do not look.
func misplaced(e *evidence) *exchange {
	purpose, field := trace.ProbeResource, "resource"
	if e.Step == trace.StepServerMetadata {
		purpose, field = trace.ProbeServer, "issuer"
	}
	return e.First(purpose, func(x *exchange) bool { return chain.ReadServer(x).Text(field) != "" })
}

func standardResourceURL(e *evidence) string {
	standard, _ := parse.ResourceLocations(e.Walk.Endpoint())
	return standard[0].URL
}
