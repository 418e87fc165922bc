package rules

import (
	"fmt"
	"slices"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

// gatewayRules cover what stands between the client and the application, at any step.
func gatewayRules() []Rule {
	return family(Rule{Layer: diagnose.Gateway, Needs: needs{halted}, Check: showReply}, []Rule{{
		ID: "host-header-refused", Source: "RFC 9110 §7.4", Hints: vendors.AllowedHosts,
		Summary: "A DNS-rebinding guard does not know the public host name.",
		Fix:     "Add the public host name to the allowed hosts {hints}, or have the proxy send the Host that the app expects.",
		Needs:   needs{haltedOnReply, either(status(421), both(is4xx, says(vendors.BadHost)))}, Outranks: ids{"bot-block"},
		Cause: "The server refuses the host name {host}.",
	}, {
		ID: "bot-block", Owner: trace.Proxy, Source: "RFC 9110 §15.5.4", Hints: vendors.BotRules,
		Basis:       trace.Stated,
		ConfirmedBy: func(c trace.Change) bool { return c.Name == "User-Agent" },
		Summary:     "A CDN or a firewall blocks clients that are not browsers.",
		Fix:         "Exempt the MCP, well-known and OAuth paths from bot rules {hints}. Blocks by source address cannot be seen from here: check the CDN's log.",
		Needs:       needs{blockedByCDN}, Explains: ids{"rate-limited", "session-cap", "bad-gateway"},
		Cause: "A CDN or firewall blocked the request to {url} before it reached the application.", Expected: "the application's own answer",
	}, {
		ID: "rate-limited", Source: "RFC 6585 §4",
		ConfirmedBy: changeOf(trace.ChangePace),
		Summary:     "The server answers 429. That is a failure, never a sign that a document is absent.",
		Fix:         "Wait, or raise the limit. A hosted client sends all its users' requests from a few addresses.",
		Needs:       needs{status(429)}, Outranks: ids{"header-too-large"},
		Cause: "{url} is rate limited.",
		Check: func(e *evidence) *match {
			if wait := e.Response.Headers.Get("Retry-After"); wait != "" {
				return &match{Seen: e.Answer + " (Retry-After: " + wait + ")"}
			}
			return showReply(e)
		},
	}, {
		ID: "session-cap", Step: trace.StepSession, Owner: trace.MCPServer, Source: "RFC 9110 §15.6.4", At: mcpSteps, Hints: vendors.SessionCap,
		Summary: "initialize gets 503: the server may hold as many sessions as it allows.",
		Fix:     "Have clients DELETE their sessions, shorten the idle timeout or raise the cap {hints}, or go stateless.",
		Needs:   needs{haltedOnReply, status(503), either(mentions("session"), initializing)}, Outranks: ids{"needs-tls"},
		Cause: "The server is up, but opens no new session: it has probably reached its cap.", Expected: "a new session",
	}, {
		ID: "bad-gateway", Owner: trace.Proxy, Source: "RFC 9110 §15.6",
		Summary: "A proxy answers, but the application behind it does not.",
		Fix:     "Check that the application is running, and the proxy's upstream address, port and time limit.",
		Needs:   needs{upstreamSilent},
		Cause:   "The proxy in front of {url} got no answer from the application.",
	}, {
		ID: "header-too-large", Owner: trace.Proxy, Source: "RFC 6585 §5", Hints: vendors.HeaderLimit,
		Summary: "The request's headers, usually the token, are too large for the server.",
		Fix:     "Raise the header limit {hints}, or issue tokens with fewer claims.",
		Needs:   needs{haltedOnReply}, Outranks: ids{"needs-tls"},
		Check: func(e *evidence) *match {
			size := len(e.Headers.Get("Authorization"))
			stated := e.Status == 431 || is4xx(e) && vendors.LargeHeader.In(e.Said)
			likely := e.Status == 400 && diagnose.IsPage(e.Exchange) && size > 8000
			if !stated && !likely {
				return nil
			}
			return &match{Cause: fmt.Sprintf("The request's headers are too large; Authorization alone has %d bytes.", size), Seen: e.Answer}
		},
	}, {
		ID: "needs-tls", Owner: trace.Settings, Source: "RFC 9110 §4.2.2",
		Summary: "The URL says http, but the port speaks TLS.",
		Fix:     "Write https:// in the URL.",
		Needs:   needs{says(vendors.WantsTLS)}, Outranks: ids{"body-too-large"},
		Check: func(e *evidence) *match {
			if e.Purpose == trace.ForMCP {
				return &match{Step: trace.StepConnect, Cause: e.Host + " expects TLS.", Seen: e.Answer}
			}
			return &match{Cause: e.Address + " is advertised with http, but its port speaks TLS.", Seen: e.Answer, Owner: e.ServerAsked(), Fix: publishHTTPS}
		},
	}, {
		ID: "body-too-large", Owner: trace.Proxy, Source: "RFC 9110 §15.5.14", Hints: vendors.BodyLimit,
		Summary: "The request's body is larger than the server allows.",
		Fix:     "Raise the limit {hints}.",
		Needs:   needs{status(413)},
		Check: func(e *evidence) *match {
			return &match{Cause: fmt.Sprintf("%s refuses a body of %d bytes.", e.Address, len(e.Body)), Seen: e.Answer}
		},
	}, {
		ID: "proxy-refused", Owner: trace.Proxy, Source: "RFC 9110 §15.5.4", At: slices.Concat(mcpSteps, oauthSteps), Fallback: true,
		Basis:   trace.Stated,
		Summary: "The 403 is the proxy's own page, so the application probably never saw the request.",
		Fix:     "Read the proxy's error log. Look for a rule on the source address, the method or the path, or a filter on loopback URLs in a query or a body.",
		Needs:   needs{status(403), proxyAnswered},
		Cause:   "The proxy itself refuses {method} {url}.", Expected: "the application's own answer",
	}})
}

func blockedByCDN(e *evidence) bool {
	headers := e.Response.Headers
	marked := vendors.BlockHeaders.Any(headers.Has)
	worded := status(403, 406, 429, 503)(e) && vendors.BotBlock.In(e.Said)
	ownPage := e.Status == 403 && diagnose.IsPage(e.Exchange) && vendors.CDNServers.In(headers.Get("Server"))
	return marked || worded || ownPage
}

func upstreamSilent(e *evidence) bool { return e.Status == 502 || e.Status == 504 || e.Status >= 520 }

func proxyAnswered(e *evidence) bool { return isProxyPage(e.Exchange) }
