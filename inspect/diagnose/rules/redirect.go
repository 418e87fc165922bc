package rules

import (
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const redirects = "RFC 9110 §15.4"

// onRefusal matches an attempt that ended on a redirect refused for one of the reasons.
func onRefusal(describe func(e *evidence, h *hit, to string) *hit, reasons ...trace.RedirectReason) func(*evidence) *hit {
	return func(e *evidence) *hit {
		r := e.x.Response.Redirect
		if r == nil || e.halt.Kind == "" || reasons != nil && !slices.Contains(reasons, r.Reason) || r.Reason == trace.AtCallback {
			return nil
		}
		h := found(e.x, "%s answers %d to %s. The redirect was refused: %s.", parse.Address(e.x.URL), e.status, orNone(parse.Address(r.To)), r.Reason)
		moved := []trace.RedirectReason{trace.OtherHost, trace.Subdomain, trace.OtherPort, trace.DropsPost, trace.Downgrade, trace.InsecureJump}
		target := r.To
		if r.Reason == trace.Downgrade || r.Reason == trace.InsecureJump {
			target = strings.Replace(target, "http://", "https://", 1)
		}
		if e.x.Purpose == trace.ForMCP && slices.Contains(moved, r.Reason) && parse.Secure(target) {
			h.tryURL = target
		}
		return describe(e, h, parse.Address(r.To))
	}
}

func useFinalURL(e *evidence, h *hit, to string) *hit {
	if e.x.Purpose == trace.ForMCP && parse.Secure(to) {
		return h.blame(trace.Settings).advise("If %s is the server that you mean, give that URL. Credentials do not follow a redirect to another origin.", to)
	}
	return h
}

func asItIs(_ *evidence, h *hit, _ string) *hit { return h }

func redirectRules() []Rule {
	const publishFinal = "Use or publish the final URL. Credentials do not follow a redirect to another origin."
	return []Rule{{
		ID: "login-redirect", Severity: trace.Error, Owner: trace.Proxy, Source: mcpErrors,
		Summary: "A sign-in gate redirects to a login page where a client needs a 401.",
		Fix:     "Make the gate answer 401 with a Bearer challenge on the MCP path, and let the well-known, registration and token URLs through.",
		check: func(e *evidence) *hit {
			if e.halt.Kind == "" || e.attempt.Step == trace.StepAuthorize {
				return nil
			}
			for _, x := range e.attempt.Exchanges {
				if r := x.Response.Redirect; r != nil && !x.Purpose.Aside() && (x.Response.Headers.Has("WWW-Authenticate") || isSignIn(r.To) && !isSignIn(x.URL) || isDetour(x)) {
					return found(x, "%s redirects to a sign-in page, which only a browser can use.", parse.Address(x.URL)).saw(answer(x)[:3]+" to "+parse.Address(r.To), "401 with WWW-Authenticate: Bearer")
				}
			}
			return nil
		},
	}, {
		ID: "redirect-downgrade", Severity: trace.Error, Owner: trace.Proxy, Source: redirects, Firm: true,
		Summary: "An https URL redirects to plain http.",
		Fix:     "The app behind the TLS proxy builds http URLs. Trust X-Forwarded-Proto (uvicorn: --forwarded-allow-ips), and serve the path with and without a trailing slash.",
		check: onRefusal(func(e *evidence, h *hit, to string) *hit {
			secure := strings.Replace(to, "http://", "https://", 1)
			h.cause = parse.Address(e.x.URL) + " redirects from https to plain http, so it was not followed."
			if secure == parse.Address(e.x.URL) || !strings.HasPrefix(to, "http://") {
				return h
			}
			return h.advise("Make the app trust the proxy's X-Forwarded-Proto (uvicorn: --forwarded-allow-ips), or drop the trailing-slash redirect. Meanwhile try %s.", secure)
		}, trace.Downgrade, trace.InsecureJump),
	}, {
		ID: "redirect-other-host", Severity: trace.Error, Source: redirects, Firm: true,
		Summary: "A redirect leads to another host.", Fix: publishFinal,
		check: onRefusal(useFinalURL, trace.OtherHost),
	}, {
		ID: "redirect-subdomain", Severity: trace.Error, Source: redirects, Firm: true,
		Summary: "A redirect leads to a subdomain, such as www.", Fix: publishFinal,
		check: onRefusal(useFinalURL, trace.Subdomain),
	}, {
		ID: "redirect-other-port", Severity: trace.Error, Owner: trace.Proxy, Source: redirects, Firm: true,
		Summary: "A redirect leads to another port.",
		Fix:     "If that is the app's inner port, make it trust X-Forwarded-Host and X-Forwarded-Port. If it is the real one, use the final URL.",
		check:   onRefusal(asItIs, trace.OtherPort),
	}, {
		ID: "redirect-userinfo", Severity: trace.Error, Source: "RFC 9110 §4.2.4", Firm: true,
		Summary: "A redirect's Location holds a user name or a password.",
		Fix:     "Leave credentials out of Location.",
		check:   onRefusal(asItIs, trace.Userinfo),
	}, {
		ID: "redirect-drops-post", Severity: trace.Error, Source: redirects, Firm: true,
		Summary: "A POST is redirected with 301, 302 or 303, which would turn it into a GET with no body.",
		Fix:     "Serve the URL directly or redirect with 307 or 308. Meanwhile use the redirect's target.",
		check: onRefusal(func(e *evidence, h *hit, to string) *hit {
			if isProxyPage(e.x) && to == parse.Address(e.x.URL)+"/" {
				h.blame(trace.Proxy).advise("The proxy adds the slash. Match the path without it too (nginx: location /mcp, not location /mcp/).")
			}
			return h
		}, trace.DropsPost),
	}, {
		ID: "redirect-loop", Severity: trace.Error, Owner: trace.Proxy, Source: redirects, Firm: true,
		Summary: "The redirects do not end within 5 hops (20 in the browser's place).",
		Fix:     "Look for two layers that undo each other: one adds a slash or https, and the other removes it.",
		check: onRefusal(func(e *evidence, h *hit, to string) *hit {
			if to == parse.Address(e.x.URL) && strings.HasPrefix(to, "https:") {
				h.advise("The app redirects to https, and does not see that it is there already: make it trust the proxy's X-Forwarded-Proto.")
			}
			return h
		}, trace.TooManyHops),
	}, {
		ID: "redirect-invalid", Severity: trace.Error, Source: redirects, Firm: true,
		Summary: "A redirect has no usable Location.",
		Fix:     "Send an http or https URL in Location, or do not redirect.",
		check:   onRefusal(asItIs, trace.BadLocation),
	}, {
		ID: "redirect-followed", Step: trace.StepConnect, Severity: trace.Warning, Source: redirects,
		Summary: "The endpoint redirects. It was followed, but it costs a round trip each time and some hosts stop at it.",
		Fix:     "Serve both spellings directly, or give clients the final URL.",
		check: func(e *evidence) *hit {
			i := slices.IndexFunc(e.attempt.Exchanges, (*chain.Exchange).Followed)
			if i < 0 || e.halt.Kind != "" {
				return nil
			}
			x := e.attempt.Exchanges[i]
			return found(x, "%s redirects (%d) to %s. Some hosts stop there.", parse.Address(x.URL), x.Response.Status, parse.Address(x.Response.Redirect.To))
		},
	}}
}

// isDetour reports whether an MCP request is sent, for now, to a page elsewhere that takes parameters, as a gate's does.
func isDetour(x *chain.Exchange) bool {
	from, to := parse.URL(x.URL), parse.URL(x.Response.Redirect.To)
	temporary := x.Response.Status == http.StatusFound || x.Response.Status == http.StatusSeeOther
	return x.Purpose == trace.ForMCP && temporary && to.RawQuery != "" && to.RawQuery != from.RawQuery && to.Path != from.Path
}

func isSignIn(rawURL string) bool {
	u := parse.URL(strings.ToLower(rawURL))
	return containsAny(u.Host+u.Path, "login", "signin", "sign-in", "sign_in", "/sso", "/authorize", "/oauth2/start", "accounts.", "/saml")
}
