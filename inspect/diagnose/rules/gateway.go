package rules

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// gatewayRules cover what stands between the client and the application, at any step.
func gatewayRules() []Rule {
	return family(Rule{Layer: diagnose.Gateway, Needs: needs{halted}, Check: showReply}, []Rule{{
		ID: "host-header-refused", Source: "RFC 9110 §7.4", Hints: vendors.AllowedHosts,
		Basis: trace.Stated, About: topics{diagnose.Host},
		Summary: "A DNS-rebinding guard does not know the public host name.",
		Fix:     "Add the public host name to the allowed hosts {hints}, or have the proxy send the Host that the app expects.",
		Needs:   needs{haltedOnReply, either(status(421), both(is4xx, says(vendors.BadHost)))}, Outranks: ids{"bot-block"},
		Cause: "The server refuses the host name {host}.",
		Check: func(e *evidence) *match {
			if e.Status == 421 && !e.Reason().States(diagnose.Host) {
				return &match{Basis: trace.Observed, Seen: e.Answer}
			}
			return showReply(e)
		},
	}, {
		ID: "bot-block", Owner: trace.Proxy, Source: "RFC 9110 §15.5.4", Hints: vendors.BotRules,
		Basis:       trace.Suspected,
		ConfirmedBy: changesAgent,
		Summary:     "A CDN or a firewall blocks clients that are not browsers.",
		Fix:         "Exempt the MCP, well-known and OAuth paths from bot rules {hints}. Blocks by source address cannot be seen from here: check the CDN's log.",
		Needs:       needs{blockedByCDN}, Explains: ids{"rate-limited", "session-cap", "bad-gateway"},
		Cause: "A CDN or firewall answers the request to {url} with {status}.", Expected: "the application's own answer",
		Check: showFilters,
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
		ID: "session-cap", Step: trace.StepSession, Owner: trace.MCPServer, Source: "RFC 9110 §15.6.4", At: mcpSteps,
		Basis: trace.Stated, About: topics{diagnose.Session},
		Summary: "The server answers 503, and says that it holds as many sessions as it allows.",
		Fix:     "Have clients DELETE their sessions, shorten the idle timeout or raise the cap, or go stateless.",
		Needs:   needs{haltedOnReply, status(503), names(diagnose.Session), mentions("too many", "limit", "max", "capacity")}, Outranks: ids{"needs-tls"},
		Cause: "The server is up, but has reached its cap on sessions.", Expected: "a new session",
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
		Check: headerTooLarge,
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
		Basis:   trace.Suspected,
		Summary: "The 403 is the proxy's own page, and not the application's answer.",
		Fix:     "Read the proxy's error log. Look for a rule on the source address, the method or the path, or a filter on loopback URLs in a query or a body.",
		Needs:   needs{status(403), proxyAnswered},
		Cause:   "{method} {url} is refused.", Expected: "the application's own answer",
		Check: showFilters,
	}, {
		ID: "path-rewritten", Owner: trace.Proxy, Source: "RFC 9110 §7.7", Hints: vendors.KeepPath,
		Summary: "The application's 404 names another path than the one that was sent, so a proxy has rewritten it.",
		Fix:     "Pass the path on unchanged {hints}, or mount the application where the rewritten path leads.",
		Needs:   needs{haltedOnReply, status(404), not(foundElsewhere)}, Check: pathRewritten,
	}})
}

func blockedByCDN(e *evidence) bool {
	headers, isPage := e.Response.Headers, diagnose.IsPage(e.Exchange)
	viaCDN := vendors.CDNServers.In(headers.Get("Server"))
	marked := vendors.BlockHeaders.Any(headers.Has)
	inOwnWords := isPage || viaCDN && !gjson.Valid(e.Response.Body) // An application may say that an account is blocked.
	worded := status(403, 406, 429, 503)(e) && inOwnWords && vendors.BotBlock.In(e.Said)
	return marked || worded || e.Status == 403 && isPage && viaCDN
}

func showFilters(e *evidence) *match { return &match{Seen: e.Answer, Suspects: filters(e)} }

func upstreamSilent(e *evidence) bool {
	noUpstream := e.Status == 503 && vendors.NoUpstream.In(e.Said)
	return noUpstream || (e.Status == 502 || e.Status == 504 || e.Status >= 520) && !explainsItself(e)
}

// explainsItself holds when a reply is JSON with a reason, as when an application reports on an API behind it.
func explainsItself(e *evidence) bool {
	return !proxyAnswered(e) && gjson.Valid(e.Response.Body) && e.Reason().Specific
}

func proxyAnswered(e *evidence) bool { return vendors.Signer(&e.Response) != "" }

func headerTooLarge(e *evidence) *match {
	var largest parse.Field
	for _, header := range e.Headers {
		if len(header.Value) > len(largest.Value) {
			largest = header
		}
	}
	size := fmt.Sprintf("%s alone has %d bytes.", largest.Name, len(largest.Value))
	m := &match{Cause: "The request's headers are too large; " + size, Seen: e.Answer}
	switch {
	case e.Status == 431:
	case is4xx(e) && vendors.LargeHeader.In(e.Said):
		m.Basis = trace.Stated
	case e.Status == 400 && diagnose.IsPage(e.Exchange) && len(largest.Value) > 8000:
		m.Basis, m.Cause = trace.Suspected, "A request with large headers gets 400; "+size
		m.Suspects = []trace.Suspect{{
			Cause: "The headers are over a limit.", Fix: e.Advise("Raise the header limit {hints}.", vendors.HeaderLimit),
			Check: "Send the request with a short value in that header: it then gets another answer.",
		}}
	default:
		return nil
	}
	return m
}

// foundElsewhere holds when a probe has found what was looked for at another URL, so that the rewriting may be meant.
func foundElsewhere(e *evidence) bool {
	return e.First(trace.ProbePath, isEndpoint) != nil || misplaced(e) != nil
}

// echoedPath finds the path in the 404 of Express, Fastify, Spring, Rails and Apache.
var echoedPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:Cannot [A-Z]+ |Route [A-Z]+:|"path": ?"|No route matches \[[A-Z]+\] "|The requested URL )(/[^\s"<?]*)`)
})

func pathRewritten(e *evidence) *match {
	echo, sent := echoedPath().FindStringSubmatch(e.Response.Body), cmp.Or(parse.URL(e.URL).EscapedPath(), "/")
	if echo == nil || html.UnescapeString(echo[1]) == sent {
		return nil
	}
	cause := fmt.Sprintf("The request was for %s, but the application got %s.", sent, echo[1])
	return &match{Cause: cause, Seen: e.Answer, Expected: "the path " + sent}
}
