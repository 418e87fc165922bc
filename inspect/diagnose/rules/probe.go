package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// probeRules read the side probes, which never decide the path.
func probeRules() []Rule {
	return family(Rule{Step: trace.StepConnect, Severity: trace.Warning, At: steps{trace.StepProbe}}, []Rule{{
		ID: "accepts-any-token", Step: trace.StepChallenge, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTokens,
		Summary:  "A request that is refused without a token is served with a made-up one.",
		Fix:      "Verify every token, its signature or introspection, issuer, audience and expiry, in the HTTP layer, and answer 401 when that fails.",
		Outranks: ids{"bad-token-status"}, Expected: "401", Check: acceptsAnyToken,
	}, {
		ID: "bad-token-status", Step: trace.StepChallenge, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTokens, Hints: vendors.InvalidToken,
		Summary:  "A bad token does not get 401. When a real one expires, clients will not refresh, and it will look like an outage.",
		Fix:      `Answer 401 with error="invalid_token" {hints}.`,
		Expected: `401 with error="invalid_token"`, Check: eachReply(trace.ProbeJunkToken, badTokenStatus),
	}, {
		ID: "agent-block", Owner: trace.Proxy, Source: "RFC 9110 §15.5.4", Hints: vendors.BotRules,
		Summary: "A host's User-Agent is blocked, where other clients get through.",
		Fix:     "Allow it at the CDN {hints}. Blocks by source address cannot be seen from here: check the CDN's log.",
		Check: eachReply(trace.ProbeAgent, func(e *evidence, x *exchange) *match {
			if !slices.Contains([]int{403, 406, 451}, x.Response.Status) || x.Response.Status == firstStatus(e) {
				return nil
			}
			return replyOf(x, "User-Agent "+x.Headers.Get("User-Agent")+" is blocked, where other clients get through.")
		}),
	}, {
		ID: "pointer-only", Step: trace.StepResourceMetadata, Owner: trace.MCPServer, Source: "RFC 9728 §3.1",
		Summary: "The resource metadata is only where the challenge points. Clients that drop the pointer will not find it.",
		Fix:     "Serve it at the path-inserted well-known URL too.",
		Needs:   needs{resourceKnown},
		Check: func(e *evidence) *match {
			standard, _ := parse.ResourceLocations(e.Walk.Endpoint())
			for _, location := range standard {
				isMiss := func(x *exchange) bool { return x.URL == location.URL && chain.ReadServer(x) == nil }
				if e.First(trace.ProbeResource, isMiss) == nil {
					return nil
				}
			}
			return &match{Exchange: e.Answered(trace.ProbeResource)[0], Seen: e.Challenge.Pointer(), Expected: standard[0].URL}
		},
	}, {
		ID: "slash-downgrade", Owner: trace.Proxy, Source: "RFC 9110 §15.4",
		Summary: "The other spelling of the URL, with or without a trailing slash, redirects to plain http or to another origin.",
		Fix:     "Make the proxy pass Host on and the app trust X-Forwarded-Proto, or serve both spellings directly.",
		Check: eachReply(trace.ProbeSlash, func(_ *evidence, x *exchange) *match {
			if redirect := x.Response.Redirect; redirect == nil || parse.Origin(redirect.To) == parse.Origin(x.URL) {
				return nil
			}
			return &match{Cause: parse.Address(x.URL) + " redirects away from its origin, so a user who spells it so cannot connect."}
		}),
	}, {
		ID: "origin-unchecked", Owner: trace.MCPServer, Source: mcpTransport + ", Security & Endpoint", Expected: "403",
		Summary: "A request from a foreign Origin is served, so a web page could reach the server by DNS rebinding.",
		Fix:     "Answer 403 when Origin is present and not one of yours.",
		Check: eachReply(trace.ProbeOrigin, func(e *evidence, x *exchange) *match {
			if !x.OK() {
				return nil
			}
			m := replyOf(x, "")
			// The server must validate Origin, but a public one may hold every origin valid, and says so with CORS.
			allowed := x.Response.Headers.Get("Access-Control-Allow-Origin")
			invited := allowed == "*" || allowed == x.Headers.Get("Origin")
			if invited && !parse.Loopback(parse.URL(e.Walk.URL).Hostname()) {
				m.Severity = trace.Info
			}
			return m
		}),
	}, {
		ID: "cors-missing", Severity: trace.Info, Source: "Fetch, CORS protocol",
		Summary: "CORS headers are missing. Hosts do not need them; a client that runs in a browser does.",
		Fix:     "Send Access-Control-Allow-Origin on the metadata, registration, token and MCP URLs, allow the headers Authorization, Content-Type and, where it is required, DPoP, and expose WWW-Authenticate and Mcp-Session-Id.",
		Check:   corsMissing,
	}})
}

// firstStatus is what the walk's own first request got.
func firstStatus(e *evidence) int {
	for _, x := range cmp.Or(e.Walk.Latest(trace.StepConnect), &chain.Attempt{}).Exchanges {
		if !x.LedOn() {
			return x.Response.Status
		}
	}
	return 0
}

func acceptsAnyToken(e *evidence) (m *match) {
	handshakeIsPublic := slices.ContainsFunc(e.Walk.Exchanges, func(x *exchange) bool {
		return x.RPC.Method == "initialize" && !x.Headers.Has("Authorization") && served(x)
	})
	for _, x := range e.Answered(trace.ProbeJunkToken) {
		if !served(x) || x.RPC.Method == "initialize" && handshakeIsPublic {
			continue
		}
		letIn := replyOf(x, x.RPC.Method+" is refused without a token, but served with a made-up one.")
		if x.Call.Ending == trace.CallOK {
			return letIn
		}
		letIn.Severity = trace.Warning // The tool may check the token later.
		m = cmp.Or(m, letIn)
	}
	return m
}

func badTokenStatus(_ *evidence, x *exchange) *match {
	status := x.Response.Status
	asToolError := x.OK() && speaksMCP(x) && x.Call.Challenge == nil && !served(x)
	pastTheGate := speaksMCP(x) || x.DisownsSession()
	switch {
	case status == 400 && pastTheGate:
		return nil
	case status == 400 && !strings.Contains(diagnose.Words(x), "invalid_client"):
		m := replyOf(x, "A made-up token gets 400, not 401. If an expired one does too, clients will not refresh.")
		m.Severity = trace.Warning
		return m
	case asToolError, status/100 == 3, status == 400, status == 403, status == 500:
		return replyOf(x, fmt.Sprintf("A bad token gets %d, not 401. When a real one expires, clients will not refresh.", status))
	}
	return nil
}

// refusesHeader reports whether the reply to a preflight leaves out a header that it asks for.
func refusesHeader(x *exchange) bool {
	asked := strings.FieldsFunc(x.Headers.Get("Access-Control-Request-Headers"), func(r rune) bool { return r == ',' })
	return slices.ContainsFunc(asked, func(name string) bool { return !headerMentions(x, "Access-Control-Allow-Headers", name, "*") })
}

func corsMissing(e *evidence) *match {
	var paths []string
	var last *exchange
	for _, x := range e.Answered(trace.ProbeCORS) {
		unused := x.Method == "GET" && !x.OK()
		allowed := len(x.Response.Headers.All("Access-Control-Allow-Origin")) == 1
		hidesChallenge := x.Response.Status == 401 && x.Method == "POST" && !headerMentions(x, "Access-Control-Expose-Headers", "www-authenticate", "*")
		if !unused && (!allowed || hidesChallenge || refusesHeader(x)) {
			paths, last = append(paths, parse.URL(x.URL).Path), x
		}
	}
	if last == nil {
		return nil
	}
	slices.Sort(paths)
	const cause = "A client in a browser cannot use %s: CORS headers are missing or repeated. Hosts do not need them."
	return &match{Exchange: last, Cause: fmt.Sprintf(cause, list(slices.Compact(paths)))}
}
