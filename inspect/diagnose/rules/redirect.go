package rules

import (
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func redirectRules() []Rule {
	return family(Rule{Layer: diagnose.Routing}, []Rule{{
		ID: "login-redirect", Owner: trace.Proxy, Source: mcpErrors,
		Summary: "A sign-in gate redirects to a login page where a client needs a 401.",
		Fix:     "Make the gate answer 401 with a Bearer challenge on the MCP path, and let the well-known, registration and token URLs through.",
		Needs:   needs{halted},
		Check: func(e *evidence) *match {
			i := slices.IndexFunc(e.Attempt.Exchanges, leadsToSignIn)
			if i < 0 || e.Step == trace.StepAuthorize {
				return nil
			}
			x := e.Attempt.Exchanges[i]
			return &match{
				Exchange: x, Cause: parse.Address(x.URL) + " redirects to a sign-in page, which only a browser can use.",
				Seen: fmt.Sprint(x.Response.Status, " to ", target(x)), Expected: bearer401,
			}
		},
	}, {
		ID: "redirect-followed", Step: trace.StepConnect, Severity: trace.Warning, Source: "RFC 9110 §15.4",
		Summary: "The endpoint redirects. It was followed, but it costs a round trip each time and some hosts stop at it.",
		Fix:     "Serve both spellings directly, or give clients the final URL.",
		Needs:   needs{finished},
		Check: func(e *evidence) *match {
			i := slices.IndexFunc(e.Attempt.Exchanges, (*exchange).Followed)
			if i < 0 {
				return nil
			}
			x := e.Attempt.Exchanges[i]
			return &match{Exchange: x, Cause: fmt.Sprintf("%s redirects (%d) to %s. Some hosts stop there.", parse.Address(x.URL), x.Response.Status, target(x))}
		},
	}})
}

const publishFinal = "Use or publish the final URL. Credentials do not follow a redirect to another origin."

// refusedRedirectRules are all fallbacks, because a sign-in gate explains any redirect that it makes.
func refusedRedirectRules() []Rule {
	shared := Rule{Source: "RFC 9110 §15.4", Safeguard: true, Layer: diagnose.Routing, Fallback: true, Needs: needs{halted}, Check: showRedirect}
	return family(shared, []Rule{{
		ID: "redirect-downgrade", Owner: trace.Proxy, Hints: vendors.TrustProxy,
		Summary: "An https URL redirects to plain http.",
		Fix:     "The app behind the TLS proxy builds http URLs. Trust X-Forwarded-Proto {hints}, and serve the path with and without a trailing slash.",
		Needs:   needs{redirectRefused(trace.Downgrade, trace.InsecureJump)},
		Check: func(e *evidence) *match {
			secure := strings.Replace(e.Response.Redirect.To, "http://", "https://", 1)
			m := &match{Cause: e.Address + " redirects from https to plain http, so it was not followed.", TryURL: otherEndpoint(e, secure)}
			if e.Walk.Foreign {
				m.Cause = e.Address + " redirects from https to plain http, which mcpwalk's policy would refuse."
			}
			if strings.HasPrefix(target(e.Exchange), "http://") && parse.Address(secure) != e.Address {
				m.Fix = "Make the app trust the proxy's X-Forwarded-Proto {hints}, or drop the trailing-slash redirect. Meanwhile try " + parse.Address(secure) + "."
				m.Hints = vendors.TrustProxy
			}
			return m
		},
	}, {
		ID:      "redirect-other-host",
		Summary: "A redirect leads to another host.",
		Fix:     publishFinal,
		Needs:   needs{redirectRefused(trace.OtherHost)}, Check: adviseTarget,
	}, {
		ID:      "redirect-subdomain",
		Summary: "A redirect leads to a subdomain, such as www.",
		Fix:     publishFinal,
		Needs:   needs{redirectRefused(trace.Subdomain)}, Check: adviseTarget,
	}, {
		ID: "redirect-other-port", Owner: trace.Proxy,
		Summary: "A redirect leads to another port.",
		Fix:     "If that is the app's inner port, make it trust X-Forwarded-Host and X-Forwarded-Port. If it is the real one, use the final URL.",
		Needs:   needs{redirectRefused(trace.OtherPort)}, Check: offerTarget,
	}, {
		ID: "redirect-userinfo", Source: "RFC 9110 §4.2.4",
		Summary: "A redirect's Location holds a user name or a password.",
		Fix:     "Leave credentials out of Location.",
		Needs:   needs{redirectRefused(trace.Userinfo)},
	}, {
		ID:      "redirect-drops-post",
		Summary: "A POST is redirected with 301, 302 or 303, which would turn it into a GET with no body.",
		Fix:     "Serve the URL directly or redirect with 307 or 308. Meanwhile use the redirect's target.",
		Needs:   needs{redirectRefused(trace.DropsPost)},
		Check: func(e *evidence) *match {
			m := offerTarget(e)
			if proxyAnswered(e) && target(e.Exchange) == e.Address+"/" {
				m.Owner, m.Hints = trace.Proxy, vendors.BarePath
				m.Fix = "The proxy adds the slash. Match the path without it too {hints}."
			}
			return m
		},
	}, {
		ID: "redirect-loop", Owner: trace.Proxy,
		Summary: "The redirects do not end within 5 hops (20 in the browser's place).",
		Fix:     "Look for two layers that undo each other: one adds a slash or https, and the other removes it.",
		Needs:   needs{redirectRefused(trace.TooManyHops)},
		Check: func(e *evidence) *match {
			m := showRedirect(e)
			if target(e.Exchange) == e.Address && strings.HasPrefix(e.Address, "https:") {
				m.Fix = "The app redirects to https, and does not see that it is there already: make it trust the proxy's X-Forwarded-Proto."
			}
			return m
		},
	}, {
		ID:      "redirect-invalid",
		Summary: "A redirect has no usable Location.",
		Fix:     "Send an http or https URL in Location, or do not redirect.",
		Needs:   needs{redirectRefused(trace.BadLocation)},
	}})
}

func redirectRefused(reasons ...trace.RedirectReason) fact {
	return func(e *evidence) bool {
		return e.Response.Redirect != nil && slices.Contains(reasons, e.Response.Redirect.Reason)
	}
}

func target(x *exchange) string { return parse.Address(x.Response.Redirect.To) }

func showRedirect(e *evidence) *match {
	reason, decision := e.Response.Redirect.Reason, "The redirect was refused"
	leavesOrigin := slices.Contains([]trace.RedirectReason{trace.OtherHost, trace.Subdomain, trace.OtherPort}, reason)
	switch {
	case e.Walk.Foreign && leavesOrigin:
		decision = "This client may follow it, but mcpwalk's policy and SDK clients would refuse it"
	case e.Walk.Foreign:
		decision = "This client may follow it, but mcpwalk's policy would refuse it"
	}
	return &match{Cause: fmt.Sprintf("%s answers %d to %s. %s: %s.", e.Address, e.Status, orNone(target(e.Exchange)), decision, reason)}
}

// otherEndpoint returns the URL if it is safe to try in the endpoint's place.
func otherEndpoint(e *evidence, url string) string {
	if e.Purpose != trace.ForMCP || !parse.Secure(url) {
		return ""
	}
	return url
}

func offerTarget(e *evidence) *match {
	m := showRedirect(e)
	m.TryURL = otherEndpoint(e, e.Response.Redirect.To)
	return m
}

func adviseTarget(e *evidence) *match {
	m := offerTarget(e)
	if m.TryURL != "" {
		m.Owner = trace.Settings
		m.Fix = "If " + target(e.Exchange) + " is the server that you mean, give that URL. Credentials do not follow a redirect to another origin."
	}
	return m
}

func leadsToSignIn(x *exchange) bool {
	redirect := x.Response.Redirect
	if redirect == nil || x.Purpose.Aside() {
		return false
	}
	entersSignIn := isSignIn(redirect.To) && !isSignIn(x.URL)
	return entersSignIn || isDetour(x) || x.Response.Headers.Has("WWW-Authenticate")
}

// isDetour reports whether an MCP request is sent, for now, to a page elsewhere that takes parameters, as a gate's does.
func isDetour(x *exchange) bool {
	from, to := parse.URL(x.URL), parse.URL(x.Response.Redirect.To)
	temporary := x.Response.Status == 302 || x.Response.Status == 303
	return x.Purpose == trace.ForMCP && temporary && to.RawQuery != "" && to.RawQuery != from.RawQuery && to.Path != from.Path
}

func isSignIn(rawURL string) bool {
	u := parse.URL(strings.ToLower(rawURL))
	return vendors.ContainsAny(u.Host+u.Path, "login", "signin", "sign-in", "sign_in", "/sso", "/authorize", "/oauth2/start", "accounts.", "/saml")
}
