package rules

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

var atProbe = []trace.Step{trace.StepProbe}

// onProbe matches on the first probe of the purpose for which the check has something to say.
func onProbe(purpose trace.Purpose, check func(e *evidence, x *chain.Exchange) *hit) func(*evidence) *hit {
	return func(e *evidence) (h *hit) {
		e.first(purpose, func(x *chain.Exchange) bool {
			h = check(e, x)
			return h != nil
		})
		return h
	}
}

// firstStatus is what the walk's own first request got.
func (e *evidence) firstStatus() int {
	if connect := e.walk.Latest(trace.StepConnect); connect != nil {
		for _, x := range connect.Exchanges {
			if !x.Followed() {
				return x.Response.Status
			}
		}
	}
	return 0
}

func served(x *chain.Exchange) bool {
	return x.OK() && x.Call != nil && x.Call.Challenge == nil && (x.Call.Ending == trace.CallOK || x.Call.Unread == nil && !wantsLogin(strings.ToLower(words(x))))
}

// handshakeIsPublic reports whether initialize has been served without any token.
func (e *evidence) handshakeIsPublic() bool {
	return slices.ContainsFunc(e.walk.Exchanges, func(x *chain.Exchange) bool {
		return x.RPC.Method == "initialize" && !x.Headers.Has("Authorization") && served(x)
	})
}

func probeRules() []Rule {
	return []Rule{{
		ID: "accepts-any-token", Step: trace.StepChallenge, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTokens, at: atProbe,
		Summary: "A request that is refused without a token is served with a made-up one.",
		Fix:     "Verify every token, its signature or introspection, issuer, audience and expiry, in the HTTP layer, and answer 401 when that fails.",
		check: func(e *evidence) *hit {
			letIn := func(x *chain.Exchange) bool {
				needsNoToken := x.RPC.Method == "initialize" && e.handshakeIsPublic()
				return served(x) && !needsNoToken
			}
			succeeded := e.first(trace.ProbeJunkToken, func(x *chain.Exchange) bool { return letIn(x) && x.Call.Ending == trace.CallOK })
			x := cmp.Or(succeeded, e.first(trace.ProbeJunkToken, letIn))
			if x == nil {
				return nil
			}
			h := found(x, "%s is refused without a token, but served with a made-up one.", x.RPC.Method).saw(answer(x), "401")
			if succeeded == nil { // the tool may check it later
				h.severity = trace.Warning
			}
			return h
		},
	}, {
		ID: "bad-token-status", Step: trace.StepChallenge, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTokens, at: atProbe,
		Summary: "A bad token does not get 401. When a real one expires, clients will not refresh, and it will look like an outage.",
		Fix:     "Answer 401 with error=\"invalid_token\" (TypeScript SDK: throw InvalidTokenError from the verifier).",
		check: onProbe(trace.ProbeJunkToken, func(_ *evidence, x *chain.Exchange) *hit {
			status := x.Response.Status
			asToolError := x.OK() && x.Call != nil && x.Call.Challenge == nil && x.Call.Unread == nil && !served(x)
			pastTheGate := status == http.StatusBadRequest && (speaksMCP(x) || x.DisownsSession())
			h := found(x, "A bad token gets %d, not 401. When a real one expires, clients will not refresh.", status).saw(answer(x), `401 with error="invalid_token"`)
			if status == http.StatusBadRequest && !strings.Contains(words(x), "invalid_client") {
				h.cause, h.severity = "A made-up token gets 400, not 401. If an expired one does too, clients will not refresh.", trace.Warning
			}
			return h.when(asToolError || status/100 == 3 || slices.Contains([]int{400, 403, 500}, status) && !pastTheGate)
		}),
	}, {
		ID: "agent-block", Step: trace.StepConnect, Severity: trace.Warning, Owner: trace.Proxy, Source: "RFC 9110 §15.5.4", at: atProbe,
		Summary: "A host's User-Agent is blocked, where other clients get through.",
		Fix:     "Allow it in each of the CDN's switches (Cloudflare: Block AI bots, AI Crawl Control, WAF rules). Blocks by source address cannot be seen from here: check the CDN's log.",
		check: onProbe(trace.ProbeAgent, func(e *evidence, x *chain.Exchange) *hit {
			blocked := slices.Contains([]int{403, 406, 451}, x.Response.Status) && x.Response.Status != e.firstStatus()
			return found(x, "User-Agent %s is blocked, where other clients get through.", x.Headers.Get("User-Agent")).saw(answer(x), "").when(blocked)
		}),
	}, {
		ID: "pointer-only", Step: trace.StepResourceMetadata, Severity: trace.Warning, Owner: trace.MCPServer, Source: "RFC 9728 §3.1", at: atProbe,
		Summary: "The resource metadata is only where the challenge points. Clients that drop the pointer will not find it.",
		Fix:     "Serve it at the path-inserted well-known URL too.",
		check: func(e *evidence) *hit {
			standard, _ := parse.ResourceLocations(e.walk.Endpoint())
			for _, location := range standard {
				if e.first(trace.ProbeResource, func(x *chain.Exchange) bool { return x.URL == location.URL && !isDocument(x) }) == nil {
					return nil
				}
			}
			return found(e.first(trace.ProbeResource, always), "").saw(e.Challenge.Pointer(), standard[0].URL).when(e.Resource != nil)
		},
	}, {
		ID: "slash-downgrade", Step: trace.StepConnect, Severity: trace.Warning, Owner: trace.Proxy, Source: redirects, at: atProbe,
		Summary: "The other spelling of the URL, with or without a trailing slash, redirects to plain http or to another origin.",
		Fix:     "Make the app trust the proxy's X-Forwarded headers, or serve both spellings directly.",
		check: onProbe(trace.ProbeSlash, func(_ *evidence, x *chain.Exchange) *hit {
			r := x.Response.Redirect
			return found(x, "%s redirects away from its origin, so a user who spells it so cannot connect.", parse.Address(x.URL)).when(r != nil && parse.Origin(r.To) != parse.Origin(x.URL))
		}),
	}, {
		ID: "origin-unchecked", Step: trace.StepConnect, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTransport + ", Security & Endpoint", at: atProbe,
		Summary: "A request from a foreign Origin is served, so a web page could reach the server by DNS rebinding.",
		Fix:     "Answer 403 when Origin is present and not one of yours.",
		check: onProbe(trace.ProbeOrigin, func(e *evidence, x *chain.Exchange) *hit {
			h := found(x, "").saw(answer(x), "403")
			// The server must validate Origin, but a public one may hold every origin valid, and says so with CORS.
			allowed := x.Response.Headers.Get("Access-Control-Allow-Origin")
			invited := allowed == "*" || allowed == x.Headers.Get("Origin")
			if invited && !parse.Loopback(parse.URL(e.walk.URL).Hostname()) {
				h.severity = trace.Info
			}
			return h.when(x.OK())
		}),
	}, {
		ID: "cors-missing", Step: trace.StepConnect, Severity: trace.Info, Source: "Fetch, CORS protocol", at: atProbe,
		Summary: "CORS headers are missing. Hosts do not need them; a client that runs in a browser does.",
		Fix:     "Send Access-Control-Allow-Origin on the metadata, registration, token and MCP URLs, and expose WWW-Authenticate and Mcp-Session-Id.",
		check: func(e *evidence) *hit {
			var lacking []string
			var first *chain.Exchange
			e.first(trace.ProbeCORS, func(x *chain.Exchange) bool {
				headers := x.Response.Headers
				exposed := strings.ToLower(strings.Join(headers.All("Access-Control-Expose-Headers"), ","))
				hidden := x.Response.Status == http.StatusUnauthorized && x.Method == http.MethodPost && !containsAny(exposed, "www-authenticate", "*")
				if (x.Method != http.MethodGet || x.OK()) && (hidden || len(headers.All("Access-Control-Allow-Origin")) != 1) {
					lacking, first = append(lacking, parse.URL(x.URL).Path), x
				}
				return false
			})
			slices.Sort(lacking)
			return found(first, "A client in a browser cannot use %s: CORS headers are missing or repeated. Hosts do not need them.", list(slices.Compact(lacking))).when(first != nil)
		},
	}}
}
