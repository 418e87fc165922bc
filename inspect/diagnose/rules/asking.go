package rules

import (
	"cmp"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const mcpSafeURLs = "MCP Elicitation, Safe URL Handling"

// askingRules cover what a server asks of the client: a form, a visit to a page, sampling or roots.
func askingRules() []Rule {
	return family(Rule{Step: trace.StepCall, Owner: trace.MCPServer}, []Rule{{
		ID: "capability-undeclared", Source: "MCP Multi Round-Trip Requests, Server Requirements; MCP 2025-11-25 Lifecycle, Operation",
		Summary:  "The server asks for sampling, roots or a kind of elicitation that the client did not declare. It is a warning if the call goes on.",
		Fix:      "Look at the client's capabilities first. Without the one that is needed, do without it, or answer with an error that names it (-32021 in 2026-07-28).",
		Explains: ids{"input-unsupported", "input-request-invalid"}, Check: eachRequest(asksUndeclared),
	}, {
		ID: "input-request-invalid", Source: "MCP Elicitation, Protocol Messages",
		Summary: "The server asks for input in a way that no client knows.",
		Fix:     `Ask with elicitation/create, and give it either a requestedSchema object, or "mode": "url" and a url.`,
		Needs:   needs{haltedBy(trace.HaltUnanswerable), not(needsHost)},
		Check:   func(e *evidence) *match { return &match{Seen: cmp.Or(e.Halt.Detail, "no method")} },
	}, {
		ID: "input-unsupported", Owner: trace.Settings, Source: ownLimits,
		Summary: "The server asks for sampling or roots, which your own _meta declares. mcpwalk has neither a model nor roots.",
		Fix:     "Leave that capability out, or send the request again with your own inputResponses, and the requestState if there is one.",
		Needs:   needs{haltedBy(trace.HaltUnanswerable), needsHost},
		Check:   func(e *evidence) *match { return &match{Seen: e.Halt.Detail} },
	}, {
		ID: "input-required", Owner: trace.Settings, Source: "MCP Elicitation",
		Summary: "The server asks for input that was not given.",
		Fix:     "Pass the answer with --input JSON (or decline), or make the call on the screen.",
		Needs:   needs{haltedBy(trace.HaltInput)},
		Check:   func(e *evidence) *match { return &match{Cause: e.Halt.Detail} },
	}, {
		ID: "visit-required", Owner: trace.Settings, Source: "MCP Elicitation, URL Mode Elicitation Requests",
		Summary: "The server asks for a visit to a page, and nobody is there to agree to it.",
		Fix:     "Make the call in a terminal or on the screen. In a script, visit the page yourself and pass --input accept, or pass --input decline.",
		Needs:   needs{haltedBy(trace.HaltVisit)}, Explains: ids{"visit-asked"}, Check: eachRequest(lacksVisit),
	}, {
		ID: "visit-asked", Severity: trace.Info, Source: "MCP Elicitation, URL Mode Elicitation Requests",
		Summary:  "The server asks for a visit to a page. A host that does not declare elicitation.url cannot use the tool.",
		Fix:      "Have the page check that its visitor is the user of the token, so that a forwarded link is of no use.",
		Explains: ids{"own-call-failed"}, Check: eachRequest(asksVisit),
	}, {
		ID: "visit-url-insecure", Source: mcpSafeURLs, Safeguard: true,
		Summary:  "The page that the server wants visited is neither https nor loopback, so mcpwalk does not offer it. It is a warning if the call goes on.",
		Fix:      "Send an absolute https URL.",
		Explains: ids{"visit-required", "visit-asked"},
		Check: eachRequest(func(e *evidence, r chain.ServerRequest) *match {
			if !r.IsForURL() || parse.Secure(r.URL()) {
				return nil
			}
			const cause = "The server asks for a visit to a page that is neither https nor loopback."
			return &match{Cause: cause, Seen: orNone(shownURL(r)), Severity: errorIf(e, trace.HaltVisit)}
		}),
	}, {
		ID: "visit-url-has-token", Severity: trace.Warning, Source: mcpSafeURLs,
		Summary: "The page's URL holds the access token, which so reaches the browser's history and the page's logs.",
		Fix:     "Put a random id in the URL, and have the page sign its visitor in by itself.",
		Needs:   needs{hadToken},
		Check: eachRequest(func(e *evidence, r chain.ServerRequest) *match {
			const shortestToken = 16 // A shorter one may be in the URL by chance.
			_, token, _ := strings.Cut(e.Headers.Get("Authorization"), " ")
			if len(token) < shortestToken || !strings.Contains(r.URL(), token) {
				return nil
			}
			return &match{Seen: parse.Address(r.URL())}
		}),
	}})
}

// eachRequest makes a check of the first of the server's requests that has a match.
func eachRequest(check func(*evidence, chain.ServerRequest) *match) func(*evidence) *match {
	return func(e *evidence) *match {
		for _, request := range e.Attempt.ServerRequests() {
			m := check(e, request)
			if m != nil {
				m.Exchange = e.Walk.Exchange(request.Exchange)
				return m
			}
		}
		return nil
	}
}

// errorIf is the severity of a fault that only some calls stop at.
func errorIf(e *evidence, kind trace.HaltKind) trace.Severity {
	if e.Halt.Kind == kind {
		return trace.Error
	}
	return trace.Warning
}

// needsHost holds when the request that got no answer is one that only a host could answer.
func needsHost(e *evidence) bool {
	return e.Halt.Detail == chain.Sample || e.Halt.Detail == chain.ListRoots
}

func asksUndeclared(e *evidence, r chain.ServerRequest) *match {
	declared := e.DeclaredFor(e.Walk.Exchange(r.Exchange))
	lacking := declared.Lacks(r)
	if lacking == "" {
		return nil
	}
	return &match{
		Cause: "The server asks for " + r.Method + ", but the client never declared " + lacking + ".", Severity: errorIf(e, trace.HaltUnanswerable),
		Seen: r.Method, Expected: "only what the client declared: " + orNone(list(declared.Names())),
	}
}

func asksVisit(_ *evidence, r chain.ServerRequest) *match {
	if !r.IsForURL() {
		return nil
	}
	return &match{Cause: "The server asks for a visit to a page at " + parse.URL(r.URL()).Host + ": " + diagnose.Clip(r.Message(), 200), Seen: shownURL(r)}
}

// lacksVisit tells a page that nobody agreed to from one that was accepted in vain, which the halt describes.
func lacksVisit(e *evidence, r chain.ServerRequest) *match {
	m := asksVisit(e, r)
	if m != nil && e.Halt.Detail != "" {
		m.Cause = e.Halt.Detail
		m.Fix = "Finish on the page, and make the call again. If you have, check that the server stores the outcome under the user of this token."
	}
	return m
}

func shownURL(r chain.ServerRequest) string { return diagnose.Clip(r.URL(), 4000) }
