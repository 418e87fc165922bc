package rules

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	clientDocuments = mcpClients + "; OAuth Client ID Metadata Document"
	printDocument   = "Publish what mcpwalk client-metadata URL prints at that very URL, with status 200 and as application/json."
	maxDocumentSize = 5 << 10
)

func clientDocumentRules() []Rule {
	fetched := steps{trace.StepRegister, trace.StepProbe}
	return family(Rule{Owner: trace.Settings, Source: clientDocuments}, []Rule{{
		ID: "client-document-invalid", Step: trace.StepRegister, At: fetched, Severity: trace.Warning,
		Summary: "The client metadata document has a flaw for which an authorization server may refuse it.",
		Fix:     printDocument,
		Check: func(e *evidence) *match {
			x := e.Attempt.Last(trace.ProbeClientDocument)
			return describeFlaws(x, flawsOf(x, e.Client))
		},
	}, {
		ID: "client-document-unchecked", Step: trace.StepRegister, At: fetched, Severity: trace.Info,
		Summary: "The client metadata document could not be fetched from this machine. The authorization server may still reach it.",
		Fix:     "If the login fails, fetch the URL from the authorization server's own machine.",
		Check: func(e *evidence) *match {
			x := e.Attempt.Last(trace.ProbeClientDocument)
			if x == nil || showsDocument(x) {
				return nil
			}
			if failure := x.Response.Failure; failure != nil {
				return &match{Exchange: x, Seen: failure.Detail}
			}
			return replyOf(x, "")
		},
	}, {
		ID: "client-document-unused", Step: trace.StepRegister, Severity: trace.Warning, Owner: trace.AuthServer,
		Summary: "--client-metadata-url is not used: the authorization server does not say that it takes such documents.",
		Fix:     "If it does take them, set client_id_metadata_document_supported to true in its metadata.",
		Needs:   needs{reportedByFlow},
	}, {
		ID: "client-document-at-fault", At: requestSteps,
		Summary:  "The authorization server refuses the client, whose metadata document has a flaw.",
		Fix:      printDocument + " The server may have cached the old one.",
		Needs:    needs{refused},
		Explains: ids{"client-document-rejected", "client-unknown", "redirect-uri-mismatch", "loopback-port", "client-type", "client-auth-method", "client-rejected"},
		Check:    blameDocument,
	}})
}

// A flaw is one thing that is wrong with a client metadata document.
type flaw struct {
	seen      string
	tolerated bool // many authorization servers take the document all the same
	redirect  bool // it concerns only the redirect URI
}

// blameDocument matches unless the server's reason is about something else.
func blameDocument(e *evidence) *match {
	registration := e.Walk.Latest(trace.StepRegister)
	if registration == nil || e.Callback.Params().Get("error") == "access_denied" {
		return nil
	}
	x, reason := registration.Last(trace.ProbeClientDocument), e.Reason()
	aboutRedirect := reason.Names(diagnose.RedirectURI)
	aboutClient := !aboutRedirect && e.Says("client", "metadata", "document") && !reason.Names(diagnose.Scope, diagnose.Resource, diagnose.Code)
	isBesideThePoint := func(f flaw) bool { return f.tolerated || aboutRedirect && !f.redirect }
	m := describeFlaws(x, slices.DeleteFunc(flawsOf(x, e.Client), isBesideThePoint))
	if m == nil || reason.Specific && !aboutClient && !aboutRedirect {
		return nil
	}
	m.Step = trace.StepRegister
	if !aboutClient && !aboutRedirect {
		m.Basis, m.Suspects = trace.Suspected, []trace.Suspect{{
			Cause: "The flaw in the document is why.", Owner: trace.Settings, Fix: printDocument, Check: "Correct the document, and log in again.",
		}}
	}
	return m
}

// describeFlaws returns nil if there is none.
func describeFlaws(x *exchange, flaws []flaw) *match {
	if len(flaws) == 0 {
		return nil
	}
	var seen []string
	for _, f := range flaws {
		seen = append(seen, f.seen)
	}
	return &match{Exchange: x, Seen: strings.Join(seen, "; ")}
}

// showsDocument is false for a reply that another caller, or this one later, might not get.
func showsDocument(x *exchange) bool { return x.Done && x.Response.Failure == nil && !x.Outage() }

// flawsOf lists what is wrong with a fetched document. The exchange may be nil, and so may the client that is to use it.
func flawsOf(x *exchange, client *trace.Client) []flaw {
	switch {
	case x == nil || !showsDocument(x):
		return nil
	case x.Response.IsRedirect():
		return []flaw{{seen: "it redirects to " + x.Response.Headers.Get("Location") + ", where an authorization server must not follow"}}
	case x.Response.Status != http.StatusOK:
		return []flaw{{seen: fmt.Sprintf("it is answered with %d", x.Response.Status)}}
	}
	doc, err := parse.Object(x.Response.Body)
	if err != nil {
		return []flaw{{seen: "it is not a JSON object"}}
	}
	return slices.Concat(contentFlaws(doc, x.URL), fitFlaws(doc, client), deliveryFlaws(x))
}

func contentFlaws(doc gjson.Result, url string) (flaws []flaw) {
	if id := doc.Get("client_id").Str; id != url {
		flaws = append(flaws, flaw{seen: fmt.Sprintf("client_id is %q, not the document's own URL", id)})
	}
	if doc.Get("client_name").Str == "" {
		flaws = append(flaws, flaw{seen: "client_name is missing", tolerated: true})
	}
	usesSecret := slices.ContainsFunc(authMethodsOf(doc), func(method string) bool { return strings.HasPrefix(method, "client_secret") })
	if usesSecret || doc.Get("client_secret").Exists() || doc.Get("client_secret_expires_at").Exists() {
		flaws = append(flaws, flaw{seen: "it relies on a client secret, which a public document cannot have"})
	}
	if len(doc.Get("jwks.keys.#.d").Array()) > 0 {
		flaws = append(flaws, flaw{seen: "jwks publishes a private key, which has to be replaced"})
	}
	hasKeys, pointsToKeys := doc.Get("jwks").Exists(), doc.Get("jwks_uri").Exists()
	if hasKeys && pointsToKeys {
		flaws = append(flaws, flaw{seen: "it has both jwks and jwks_uri"})
	}
	if !hasKeys && !pointsToKeys && slices.Equal(authMethodsOf(doc), []string{"private_key_jwt"}) {
		flaws = append(flaws, flaw{seen: "private_key_jwt needs jwks or jwks_uri"})
	}
	grants := parse.Strings(doc.Get("grant_types"))
	redirects := len(grants) == 0 || slices.Contains(grants, "authorization_code")
	hasCallbacks := doc.Get("redirect_uris").IsArray() && len(doc.Get("redirect_uris").Array()) > 0
	if redirects && !hasCallbacks {
		flaws = append(flaws, flaw{seen: "redirect_uris is missing, or not a list", redirect: true})
	}
	return flaws
}

// fitFlaws compares the document with what the client will send.
func fitFlaws(doc gjson.Result, client *trace.Client) (flaws []flaw) {
	if client == nil || client.Identity != trace.MetadataDocument {
		return nil
	}
	if methods := authMethodsOf(doc); !slices.Contains(methods, client.AuthMethod) {
		flaws = append(flaws, flaw{seen: fmt.Sprintf("it authenticates by %s, and this login by %s", list(methods), client.AuthMethod)})
	}
	if client.RedirectURI == "" {
		return flaws
	}
	if grants := parse.Strings(doc.Get("grant_types")); len(grants) > 0 && !slices.Contains(grants, "authorization_code") {
		flaws = append(flaws, flaw{seen: "grant_types lacks authorization_code"})
	}
	listed := parse.Strings(doc.Get("redirect_uris"))
	covers := func(uri string) bool { return withoutLoopbackPort(uri) == withoutLoopbackPort(client.RedirectURI) }
	if len(listed) > 0 && !slices.ContainsFunc(listed, covers) {
		flaws = append(flaws, flaw{seen: "redirect_uris lacks " + withoutLoopbackPort(client.RedirectURI), redirect: true})
	}
	return flaws
}

func deliveryFlaws(x *exchange) (flaws []flaw) {
	if strings.Contains(x.URL, "#") || strings.Contains(x.URL, "/./") || strings.Contains(x.URL, "/../") {
		flaws = append(flaws, flaw{seen: "its URL has a fragment or a dot segment"})
	}
	mediaType, _, _ := mime.ParseMediaType(x.Response.Headers.Get("Content-Type"))
	if mediaType != "application/json" && !strings.HasSuffix(mediaType, "+json") {
		flaws = append(flaws, flaw{seen: "it is served as " + cmp.Or(mediaType, "no type"), tolerated: true})
	}
	if size := len(x.Response.Body); size > maxDocumentSize {
		flaws = append(flaws, flaw{seen: fmt.Sprintf("its %d bytes are more than the 5 kB that servers read", size), tolerated: true})
	}
	return flaws
}

func authMethodsOf(doc gjson.Result) []string {
	if methods := parse.Strings(doc.Get("token_endpoint_auth_methods_supported")); len(methods) > 0 {
		return methods
	}
	return []string{cmp.Or(doc.Get("token_endpoint_auth_method").Str, "none")}
}

// withoutLoopbackPort leaves out the one part of a redirect URI that may differ from the listed one (RFC 8252 §7.3).
func withoutLoopbackPort(uri string) string {
	u := parse.URL(uri)
	if u.Scheme != "http" || !parse.Loopback(u.Hostname()) || u.Port() == "" {
		return uri
	}
	return strings.Replace(uri, ":"+u.Port()+u.EscapedPath(), u.EscapedPath(), 1)
}
