package rules

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// refuses reports whether the authorization server turned the request down, by a callback or with a page, in such words.
func (e *evidence) refuses(phrases ...string) bool {
	onPage := e.Callback == nil && (e.status >= 400 || e.says("error", "invalid", "aadsts"))
	return e.halt.Kind != "" && (e.failed || onPage) && e.status < 500 && e.says(phrases...)
}

func authorizeRules() []Rule {
	const step, rfc = trace.StepAuthorize, "RFC 6749 §4.1.2"
	both := []trace.Step{step, trace.StepToken, trace.StepRefresh}
	return []Rule{{
		ID: "upstream-login-refused", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + ".1",
		Summary: "The authorization server passes the login on to another provider, which refuses it.",
		Fix:     "Register the authorization server's own client and callback at that provider.",
		check: func(e *evidence) *hit {
			upstream := parse.Query(e.x.URL)
			passedOn := upstream.Has("redirect_uri") && upstream.Get("redirect_uri") != e.sent("redirect_uri") && upstream.Get("client_id") != e.sent("client_id")
			return e.reply("", "The authorization server passes the login on to %s, which refuses it.", host(e.x.URL)).
				advise("At %s, register the client %s with the redirect URI %s, and let it have its scopes.", host(e.x.URL), upstream.Get("client_id"), upstream.Get("redirect_uri")).
				when(passedOn && e.Callback == nil && e.refuses(""))
		},
	}, {
		ID: "resource-rejected", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 8707 §2", at: both,
		Summary: "The authorization server does not know the resource.",
		Fix:     "Register that exact URL as an API (Entra: an Application ID URI; Auth0: an API identifier). To try without it, pass --resource none.",
		check: func(e *evidence) *hit {
			return e.reply("", "The authorization server does not know the resource %s.", orNone(e.sent("resource"))).
				when(e.refuses("invalid_target", "invalid_resource", "aadsts9010010", "aadsts901002", "aadsts500011", "service not found", "resource parameter", "unknown resource", "resource indicator"))
		},
	}, {
		ID: "scope-required", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpAuth + ", Scope Selection Strategy",
		Summary: "The authorization server wants a scope, and nothing told the client which.",
		Fix:     "Put scope in the challenge and scopes_supported in the resource metadata. Meanwhile pass --scope.",
		check: func(e *evidence) *hit {
			bareDenial := e.said == "access_denied" && e.attempt.Person == 0
			return e.reply("", "").when(e.sent("scope") == "" && (e.refuses("scope") || bareDenial))
		},
	}, {
		ID: "scope-rejected", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6749 §3.3", at: both,
		Summary: "The authorization server refuses a scope that was asked for.",
		Fix:     "Let this client have the scope (registered clients often get a narrower default), or stop advertising it. To ask for less, pass --scope.",
		check: func(e *evidence) *hit {
			h := e.reply("", "The authorization server refuses the scopes %q.", e.sent("scope"))
			advertised := slices.Concat(cmp.Or(e.Resource, &chain.Resource{}).Scopes, e.Challenge.Scopes(), e.Server.List("scopes_supported"))
			if invented := chain.Without(strings.Fields(e.sent("scope")), advertised); len(invented) > 0 && len(advertised) > 0 {
				h.blame(trace.Settings).advise("Nothing advertises %s. Check its spelling in --scope.", list(invented))
			}
			return h.when(e.refuses("invalid_scope", "invalid scope", "unknown scope", "aadsts70011", "aadsts650053"))
		},
	}, {
		ID: "loopback-port", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 8252 §7.3",
		Summary: "The loopback redirect URI is refused over its port, which native clients choose anew each time.",
		Fix:     "Ignore the port for 127.0.0.1 and localhost. Meanwhile pass the registered one with --redirect-uri.",
		check: func(e *evidence) *hit {
			sent, onFile := parse.URL(e.sent("redirect_uri")), parse.URL(e.registeredURI())
			portDropped := e.refuses("") && e.Callback == nil && onFile.Hostname() == sent.Hostname() && onFile.Port() != sent.Port()
			return e.reply("", "").when((portDropped || e.refuses("redirect") && e.says(" port")) && parse.Loopback(sent.Hostname()))
		},
	}, {
		ID: "redirect-uri-mismatch", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6749 §3.1.2.4", at: both,
		Summary: "The redirect URI is not one that the client has on file.",
		Fix:     "Register the client's callback, not the MCP server's URL, or pass the registered one with --redirect-uri. localhost and 127.0.0.1 differ, and some servers compare the port.",
		check: func(e *evidence) *hit {
			h := e.reply("", "The authorization server does not accept the redirect URI %s.", e.sent("redirect_uri"))
			if e.Client != nil && e.Client.Identity == trace.PreRegistered {
				h.blame(trace.Settings)
			}
			return h.when(e.refuses("redirect_uri", "redirect uri", "redirect_mismatch", "callback url", "reply url", "reply address", "aadsts50011:"))
		},
	}, {
		ID: "no-connection", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "Auth0's documentation on third-party applications",
		Summary: "A newly registered client has no connection that users could sign in with.",
		Fix:     "Promote the connection to domain level: dynamically registered clients can use no other.",
		check: func(e *evidence) *hit {
			return e.reply("", "").when(e.refuses("no connections enabled", "no enabled connection"))
		},
	}, {
		ID: "client-document-rejected", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: mcpClients,
		Summary: "The authorization server could not fetch the client metadata document, or refuses it.",
		Fix:     "Its log says which; that cannot be seen from here. Check that its outbound address can fetch the URL, that client_id in the document equals it, and that unknown grants and auth methods are ignored.",
		check: func(e *evidence) *hit {
			return e.reply("", "").when(strings.HasPrefix(e.sent("client_id"), "https://") && e.refuses("client"))
		},
	}, {
		ID: "client-unknown", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + ".1",
		Summary: "The authorization endpoint does not know the client.",
		Fix:     "Keep registrations in storage that all instances share and that survives a restart. If a host has saved a lost client, remove and add the server there.",
		check: func(e *evidence) *hit {
			h := e.reply("", "The authorization endpoint does not know the client %s.", e.sent("client_id"))
			if e.Client != nil && e.Client.Identity == trace.PreRegistered {
				h.blame(trace.Settings).advise("Check --client-id, and that the client belongs to this issuer.")
			}
			return h.when(e.refuses("invalid_client", "unknown client", "aadsts700016") || e.refuses("client", "application") && e.says("not found", "no such", "unknown", "not registered", "invalid client"))
		},
	}, {
		ID: "access-denied", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + ".1",
		Summary: "Consent was refused, by the person or by a policy.",
		Fix:     "Log in again and approve. If nobody pressed Deny, check that the user is assigned to the application and may grant these scopes.",
		check: func(e *evidence) *hit {
			return e.reply("a code", "").when(e.Callback.Params().Get("error") == "access_denied")
		},
	}, {
		ID: "authorization-refused", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + ".1",
		Summary: "The authorization server refuses the request.",
		Fix:     "Read its words above. Likely causes: a grant or response type that the client may not use, a parameter that it requires (--param adds one), or a policy on the user.",
		check: func(e *evidence) *hit {
			h := e.reply("a code", "")
			switch {
			case e.Callback != nil:
			case e.laterPage():
				h.cause = "The login gets past the authorization endpoint, and fails at " + parse.Address(e.x.URL) + "."
				h.advise("Check that the proxy routes that path and passes cookies both ways, and that all instances share the login's state.")
			case e.says("client_id") && e.says("required", "missing"):
				h.cause = "The authorization server misses client_id, which was sent."
				h.blame(trace.Proxy).advise("Keep the query string when rewriting or forwarding the URL (nginx: add $is_args$args).")
			default:
				h.cause = "The authorization server refuses the request and does not redirect back, as it must when it distrusts the client or the redirect URI."
				h.advise("Check that it knows the client %s, with exactly the redirect URI %s, port included.", e.sent("client_id"), e.sent("redirect_uri"))
			}
			return h.when(e.failed && e.Callback != nil || e.halt.Kind != "" && e.status/100 == 4)
		},
	}, {
		ID: "csp-blocks-callback", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "Content Security Policy Level 3, form-action",
		Summary: "The consent page's form-action does not allow the callback. Chromium applies it to the redirect too, so Approve does nothing.",
		Fix:     "Add the callback's origin to form-action, or answer the form with a page that navigates by itself.",
		check:   cspBlocksCallback,
	}, {
		ID: "needs-person", Step: step, Severity: trace.Error, Owner: trace.Settings, Source: ownLimits,
		Summary: "--authorize follow ended on a page, which needs a person.",
		Fix:     "Use --authorize browser, or paste over SSH. For CI, use --grant client-credentials or --token.",
		check: func(e *evidence) *hit {
			return e.reply("a redirect to the callback", "").when(e.halt.Kind == trace.HaltNoCallback && e.x.Purpose == trace.ForBrowser && e.x.OK() && !e.walk.Foreign)
		},
	}, {
		ID: "no-callback", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: ownLimits,
		Summary: "The browser did not come back to the callback within 10 minutes.",
		Fix:     "Read what the browser shows: errors about the client or the redirect URI stay there. If the browser is on another machine, use --authorize paste.",
		check: func(e *evidence) *hit {
			h := found(e.x, "")
			if e.walk.Foreign {
				h.cause = "The archive ends without the browser coming back to the callback."
			}
			return h.when(e.halt.Kind == trace.HaltNoCallback && e.status < 500)
		},
	}, {
		ID: "iss-unadvertised", Step: step, Severity: trace.Warning, Owner: trace.AuthServer, Source: "RFC 9207 §2.3",
		Summary: "The callback has iss, but the metadata does not say so, as it must. A client may discard such a callback.",
		Fix:     "Set authorization_response_iss_parameter_supported to true.",
		check: onCallback(func(e *evidence, params parse.Fields) *hit {
			published := e.Server != nil && !e.Server.Guessed
			return found(e.x, "").when(params.Has("iss") && published && !e.Server.Field("authorization_response_iss_parameter_supported").Bool())
		}),
	}}
}

// laterPage reports whether the deciding reply is from further on in the login than the authorization endpoint.
func (e *evidence) laterPage() bool {
	return e.attempt.Step == trace.StepAuthorize && e.Authorization != nil && parse.Address(e.x.URL) != parse.Address(e.Authorization.URL)
}

// registeredURI is the redirect URI that registration said it has on file.
func (e *evidence) registeredURI() string {
	if a := e.walk.Latest(trace.StepRegister); a != nil && a.Last(trace.ForRegister) != nil {
		return gjson.Get(a.Last(trace.ForRegister).Response.Body, "redirect_uris.0").Str
	}
	return ""
}

// sent reads a parameter of the attempt's request, or else of the authorization request.
func (e *evidence) sent(name string) string {
	if form := parse.Form(e.x.Body); e.x.Purpose == trace.ForToken && form.Has(name) {
		return form.Get(name)
	}
	return e.Authorization.Param(name)
}

// cspBlocksCallback looks at the last page with a form. One that asks for a password is not yet the consent page.
func cspBlocksCallback(e *evidence) *hit {
	for _, x := range slices.Backward(e.attempt.Exchanges) {
		if !x.OK() || !strings.Contains(x.Response.Body, "<form") {
			continue
		}
		callback := parse.URL(e.sent("redirect_uri"))
		for directive := range strings.SplitSeq(x.Response.Headers.Get("Content-Security-Policy"), ";") {
			sources := strings.Fields(directive)
			allowed := slices.ContainsFunc(sources, func(s string) bool {
				return s == "*" || s == callback.Scheme+":" || strings.Contains(s, callback.Hostname())
			})
			asksWho := containsAny(strings.ToLower(x.Response.Body), `type="password"`, `type="email"`, `name="username"`, `name="login"`)
			if len(sources) > 0 && sources[0] == "form-action" && !allowed && !asksWho && (e.Callback == nil || e.attempt.Last(trace.ForBrowser) != nil && e.x.Method == http.MethodPost && e.status/100 == 3) {
				return found(x, "").saw(strings.TrimSpace(directive), "form-action 'self' "+parse.Origin(callback.String()))
			}
		}
		break
	}
	return nil
}
