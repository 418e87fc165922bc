package rules

import (
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// endpointRules cover an OAuth request that was not answered by the endpoint that it was meant for.
func endpointRules() []Rule {
	return family(Rule{Owner: trace.AuthServer, Layer: diagnose.Admission, Needs: needs{halted}}, []Rule{{
		ID: "endpoint-dead", Source: "RFC 8414 §2", At: oauthSteps,
		Summary: "An endpoint that the metadata advertises is not served.",
		Fix:     "Route it, or correct its URL in the metadata: a path prefix is often missing behind a proxy.",
		Needs:   needs{status(404, 405), not(mentions("client")), not(onLaterPage)},
		Cause:   "The metadata advertises {url}, but it answers {status}.", Check: showReply,
	}, {
		ID: "upstream-login-refused", Step: trace.StepAuthorize, Source: "RFC 6749 §4.1.2.1", Fallback: true,
		Summary: "The authorization server passes the login on to another provider, which refuses it.",
		Fix:     "Register the authorization server's own client and callback at that provider.",
		Needs:   needs{refused, not(calledBack)},
		Cause:   "The authorization server passes the login on to {host}, which refuses it.",
		Check: func(e *evidence) *match {
			upstream := parse.Query(e.URL)
			client, callback := upstream.Get("client_id"), upstream.Get("redirect_uri")
			passedOn := upstream.Has("redirect_uri") && callback != sent(e, "redirect_uri") && client != sent(e, "client_id")
			if !passedOn {
				return nil
			}
			const fix = "At %s, register the client %s with the redirect URI %s, and let it have its scopes."
			return &match{Seen: e.Answer, Fix: fmt.Sprintf(fix, e.Host, client, callback)}
		},
	}})
}

// parameterRules cover a parameter that the authorization endpoint or the token endpoint refuses.
func parameterRules() []Rule {
	return family(Rule{Owner: trace.AuthServer, At: requestSteps, Needs: needs{refused}}, []Rule{{
		ID: "resource-rejected", Source: "RFC 8707 §2", Hints: vendors.RegisterAPI,
		Basis: trace.Stated, About: topics{diagnose.Resource},
		ConfirmedBy: changeTo("resource"),
		Summary:     "The authorization server does not know the resource, or refuses the parameter itself.",
		Fix:         "Register that exact URL as an API {hints}. To try without it, pass --resource none.",
		Needs:       needs{either(names(diagnose.Resource), both(cured, says(vendors.BadResource)))}, Outranks: ids{"scope-required"},
		Check: resourceRejected,
	}, {
		ID: "scope-rejected", Source: "RFC 6749 §3.3",
		Basis: trace.Stated, About: topics{diagnose.Scope},
		ConfirmedBy: changeTo("scope"),
		Summary:     "The authorization server refuses a scope that was asked for.",
		Fix:         "Let this client have the scope (registered clients often get a narrower default), or stop advertising it. To ask for less, pass --scope.",
		Needs:       needs{either(says(vendors.BadScope), names(diagnose.Scope))}, Outranks: ids{"loopback-port"},
		Check: func(e *evidence) *match {
			scope := sent(e, "scope")
			m := &match{Cause: fmt.Sprintf("The authorization server refuses the scopes %q.", scope), Seen: e.Answer}
			advertised := slices.Concat(resourceScopes(e), e.Server.List("scopes_supported"))
			if invented := chain.Without(strings.Fields(scope), advertised); len(invented) > 0 && len(advertised) > 0 {
				m.Owner, m.Fix = trace.Settings, "Nothing advertises "+list(invented)+". Check its spelling in --scope."
			}
			return m
		},
	}, {
		ID: "redirect-uri-mismatch", Source: "RFC 6749 §3.1.2.4",
		Basis: trace.Stated, About: topics{diagnose.RedirectURI},
		Summary: "The redirect URI is not one that the client has on file.",
		Fix:     "Register the client's callback, not the MCP server's URL, or pass the registered one with --redirect-uri. localhost and 127.0.0.1 differ, and some servers compare the port.",
		Needs:   needs{says(vendors.BadRedirectURI), names(diagnose.RedirectURI), not(codeNamedFirst)}, Outranks: ids{"no-connection", "token-endpoint-protected"},
		Check: func(e *evidence) *match {
			m := &match{Cause: "The authorization server does not accept the redirect URI " + sent(e, "redirect_uri") + ".", Seen: e.Answer}
			if identifiedAs(e, trace.PreRegistered) {
				m.Owner = trace.Settings
			}
			return m
		},
	}})
}

func resourceRejected(e *evidence) *match {
	m := showReply(e)
	switch resource := sent(e, "resource"); {
	case resource == "":
		m.Cause, m.Fix = "The authorization server wants a resource, and none was sent.", "Leave out --resource none."
	case vendors.NoResourceParameter.In(e.Said) && !e.Says("invalid_target"):
		m.Cause = "The authorization server refuses the resource parameter itself, which every MCP client must send."
		m.Fix = "Accept the parameter or ignore it, if need be in a proxy before the provider. Meanwhile pass --resource none."
	default:
		m.Cause = "The authorization server does not accept the resource " + resource + "."
	}
	return m
}

// refused holds when the authorization server turned the request down: in its reply, by a callback or with a page.
func refused(e *evidence) bool {
	onPage := halted(e) && !calledBack(e) && (e.Status >= 400 || vendors.ErrorPage.In(e.Said))
	return (haltedOnReply(e) || onPage) && !is5xx(e)
}

// codeNamedFirst holds when the server's first alternative is that the code is no good, which is also the likelier one.
func codeNamedFirst(e *evidence) bool {
	return slices.Index(e.Reason().Topics, diagnose.Code) == 0
}

// onLaterPage holds when the deciding reply is from further on in the login than the authorization endpoint.
func onLaterPage(e *evidence) bool {
	return e.Step == trace.StepAuthorize && e.Authorization != nil && e.Address != parse.Address(e.Authorization.URL)
}

// sent reads a parameter of the token request, or else of the authorization request.
func sent(e *evidence, name string) string {
	if form := parse.Form(e.Body); e.Purpose == trace.ForToken && form.Has(name) {
		return form.Get(name)
	}
	return e.Authorization.Param(name)
}
