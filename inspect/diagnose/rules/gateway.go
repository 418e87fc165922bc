package rules

import (
	"net/http"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// gatewayRules cover what stands between the client and the application, at any step.
func gatewayRules() []Rule {
	return []Rule{{
		ID: "host-header-refused", Severity: trace.Error, Source: "RFC 9110 §7.4",
		Summary: "A DNS-rebinding guard does not know the public host name.",
		Fix:     "Add the public host name to the allowed hosts (Python SDK: TransportSecuritySettings), or have the proxy send the Host that the app expects.",
		check: func(e *evidence) *hit {
			refused := e.status == http.StatusMisdirectedRequest || e.status/100 == 4 && e.says("invalid host", "host header", "host not allowed", "allowedhosts", "disallowedhost")
			return e.reply("", "The server refuses the host name %s.", host(e.x.URL)).when(e.failed && refused)
		},
	}, {
		ID: "bot-block", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 9110 §15.5.4",
		Summary: "A CDN or a firewall blocks clients that are not browsers.",
		Fix:     "Exempt the MCP, well-known and OAuth paths from bot rules. Cloudflare has separate switches: Bot Fight Mode, Block AI bots, AI Crawl Control and WAF rules. Blocks by source address cannot be seen from here: check the CDN's log.",
		check: func(e *evidence) *hit {
			headers := e.x.Response.Headers
			marked := headers.Has("Cf-Mitigated") || headers.Has("X-Amzn-Waf-Action") || headers.Has("X-Vercel-Mitigated") || headers.Has("X-Datadome")
			worded := slices.Contains([]int{403, 406, 429, 503}, e.status) && e.says("just a moment", "captcha", "attention required", "been blocked", "request blocked", "was blocked", "error code: 10", "checking your browser", "are you a robot")
			cdn := e.status == http.StatusForbidden && isPage(e.x) && containsAny(headers.Get("Server"), "cloudflare", "CloudFront", "Akamai", "awselb")
			return e.reply("the application's own answer", "A CDN or firewall blocked the request to %s before it reached the application.", parse.Address(e.x.URL)).when(e.halt.Kind != "" && (marked || worded || cdn))
		},
	}, {
		ID: "rate-limited", Severity: trace.Error, Source: "RFC 6585 §4",
		Summary: "The server answers 429. That is a failure, never a sign that a document is absent.",
		Fix:     "Wait, or raise the limit. A hosted client sends all its users' requests from a few addresses.",
		check: func(e *evidence) *hit {
			h := e.reply("", "%s is rate limited.", parse.Address(e.x.URL))
			if wait := e.x.Response.Headers.Get("Retry-After"); wait != "" {
				h.seen += " (Retry-After: " + wait + ")"
			}
			return h.when(e.halt.Kind != "" && e.status == http.StatusTooManyRequests)
		},
	}, {
		ID: "session-cap", Step: trace.StepSession, Severity: trace.Error, Owner: trace.MCPServer, Source: "RFC 9110 §15.6.4", at: mcpSteps,
		Summary: "initialize gets 503: the server may hold as many sessions as it allows.",
		Fix:     "Have clients DELETE their sessions, shorten the idle timeout or raise the cap (Python SDK: max_sessions, 10,000 by default), or go stateless.",
		check: func(e *evidence) *hit {
			full := e.status == http.StatusServiceUnavailable && (e.says("session") || e.x.RPC.Method == "initialize")
			return e.reply("a new session", "The server is up, but opens no new session: it has probably reached its cap.").when(e.failed && full)
		},
	}, {
		ID: "bad-gateway", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 9110 §15.6",
		Summary: "A proxy answers, but the application behind it does not.",
		Fix:     "Check that the application is running, and the proxy's upstream address, port and time limit.",
		check: func(e *evidence) *hit {
			upstream := e.status == http.StatusBadGateway || e.status == http.StatusGatewayTimeout || e.status >= 520
			return e.reply("", "The proxy in front of %s got no answer from the application.", parse.Address(e.x.URL)).when(e.halt.Kind != "" && upstream)
		},
	}, {
		ID: "header-too-large", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 6585 §5",
		Summary: "The request's headers, usually the token, are too large for the server.",
		Fix:     "Raise the header limit (nginx: large_client_header_buffers), or issue tokens with fewer claims.",
		check: func(e *evidence) *hit {
			tooLarge := e.status == http.StatusRequestHeaderFieldsTooLarge || e.status/100 == 4 && e.says("header or cookie too large", "header too long", "headers too long") ||
				e.status == http.StatusBadRequest && isPage(e.x) && len(e.x.Headers.Get("Authorization")) > 8000
			return e.reply("", "The request's headers are too large; Authorization alone has %d bytes.", len(e.x.Headers.Get("Authorization"))).when(e.failed && tooLarge)
		},
	}, {
		ID: "needs-tls", Severity: trace.Error, Owner: trace.Settings, Source: "RFC 9110 §4.2.2",
		Summary: "The URL says http, but the port speaks TLS.",
		Fix:     "Write https:// in the URL.",
		check: func(e *evidence) *hit {
			h := e.reply("", "%s expects TLS.", host(e.x.URL))
			if h.step = trace.StepConnect; e.x.Purpose != trace.ForMCP {
				h = e.reply("", "%s is advertised with http, but its port speaks TLS.", parse.Address(e.x.URL)).blame(serverOf(e.attempt.Step)).advise("%s", publishHTTPS)
			}
			return h.when(e.halt.Kind != "" && e.says("http request to an https", "sent to https port", "plain http to an ssl"))
		},
	}, {
		ID: "body-too-large", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 9110 §15.5.14",
		Summary: "The request's body is larger than the server allows.",
		Fix:     "Raise the limit (nginx: client_max_body_size).",
		check: func(e *evidence) *hit {
			return e.reply("", "%s refuses a body of %d bytes.", parse.Address(e.x.URL), len(e.x.Body)).when(e.halt.Kind != "" && e.status == http.StatusRequestEntityTooLarge)
		},
	}, {
		ID: "proxy-refused", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 9110 §15.5.4", at: slices.Concat(mcpSteps, oauthSteps),
		Summary: "The 403 is the proxy's own page, so the application probably never saw the request.",
		Fix:     "Read the proxy's error log. Look for a rule on the source address, the method or the path, or a filter on loopback URLs in a query or a body.",
		check: func(e *evidence) *hit {
			return e.reply("the application's own answer", "The proxy itself refuses %s %s.", e.x.Method, parse.Address(e.x.URL)).when(e.halt.Kind != "" && e.status == http.StatusForbidden && isProxyPage(e.x))
		},
	}}
}

// isProxyPage knows the stock pages of nginx and Apache.
func isProxyPage(x *chain.Exchange) bool {
	return len(x.Response.Body) < 1000 && containsAny(x.Response.Body, "<center>nginx", "<center>openresty", "<address>Apache", "You don't have permission to access")
}
