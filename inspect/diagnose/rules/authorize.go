package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const checkDocument = "Check that its outbound address can fetch the URL, that client_id in the document equals it, and that unknown grants and auth methods are ignored."

func authorizeRules() []Rule {
	shared := Rule{Step: trace.StepAuthorize, Owner: trace.AuthServer, Source: "RFC 6749 §4.1.2.1", Check: showReply}
	return family(shared, []Rule{{
		ID: "scope-required", Owner: trace.MCPServer, Source: mcpAuth + ", Scope Selection Strategy",
		Basis: trace.Stated, About: topics{diagnose.Scope},
		ConfirmedBy: changeTo("scope"),
		Summary:     "The authorization server wants a scope, and nothing told the client which.",
		Fix:         "Put scope in the challenge and scopes_supported in the resource metadata. Meanwhile pass --scope.",
		Needs:       needs{askedNoScope, either(both(refused, names(diagnose.Scope)), deniedUnasked)}, Explains: ids{"scope-rejected", "access-denied"},
	}, {
		ID: "loopback-port", Source: "RFC 8252 §7.3",
		Basis: trace.Stated, About: topics{diagnose.RedirectURI},
		ConfirmedBy: changeOf(trace.ChangeRedirectURI),
		Summary:     "The loopback redirect URI is refused over its port, which native clients choose anew each time.",
		Fix:         "Ignore the port for 127.0.0.1 and localhost. Meanwhile pass the registered one with --redirect-uri.",
		Needs:       needs{refused, loopbackPortRefused}, Explains: ids{"redirect-uri-mismatch"},
	}, {
		ID: "no-connection", Source: "Auth0's documentation on third-party applications",
		Basis: trace.Stated, About: topics{diagnose.Connection},
		Summary: "A newly registered client has no connection that users could sign in with.",
		Fix:     "Promote the connection to domain level: dynamically registered clients can use no other.",
		Needs:   needs{refused, says(vendors.NoConnection)}, Outranks: ids{"client-document-rejected"},
	}, {
		ID: "client-document-rejected", Source: mcpClients,
		Basis:   trace.Stated,
		Summary: "The authorization server refuses a client that is identified by a metadata document.",
		Fix:     checkDocument,
		Needs:   needs{refused, mentions("client"), sentClientDocument}, Explains: ids{"client-unknown"},
		Check: func(e *evidence) *match {
			return &match{Seen: e.Answer, Fix: checkDocument, Suspects: []trace.Suspect{{
				Cause: "The authorization server cannot fetch the document.", Fix: "Let its outbound address reach the URL.",
				Check: "Fetch the document from the authorization server's own machine.",
			}, {
				Cause: "It refuses something in the document.", Fix: "Ignore unknown grants and auth methods.",
				Check: "Try a document that has only client_id, client_name and redirect_uris.",
			}}}
		},
	}, {
		ID:    "client-unknown",
		Basis: trace.Stated, About: topics{diagnose.UnknownClient},
		Summary: "The authorization endpoint does not know the client.",
		Fix:     "Keep registrations in storage that all instances share and that survives a restart. If a host has saved a lost client, remove and add the server there.",
		Needs:   needs{refused, saysClientUnknown}, Outranks: ids{"access-denied"},
		Check: func(e *evidence) *match {
			m := &match{Cause: "The authorization endpoint does not know the client " + sent(e, "client_id") + ".", Seen: e.Answer}
			if identifiedAs(e, trace.PreRegistered) {
				m.Owner, m.Fix = trace.Settings, "Check --client-id, and that the client belongs to this issuer."
			}
			return m
		},
	}, {
		ID:      "access-denied",
		Summary: "Consent was refused, by the person or by a policy.",
		Fix:     "Log in again and approve. If nobody pressed Deny, check that the user is assigned to the application and may grant these scopes.",
		Needs:   needs{consentDenied}, Expected: "a code",
	}, {
		ID: "authorization-refused", Fallback: true,
		Basis:   trace.Stated,
		Summary: "The authorization server refuses the request.",
		Fix:     readLog,
		Needs:   needs{halted, either(is4xx, both(haltedOnReply, calledBack))}, Explains: ids{"no-callback"}, Outranks: ids{"csp-blocks-callback"},
		Expected: "a code", Check: describeRefusal,
	}, {
		ID: "csp-blocks-callback", Source: "Content Security Policy Level 3, form-action", Fallback: true,
		Summary:  "The consent page's form-action does not allow the callback. Chromium applies it to the redirect too, so Approve does nothing.",
		Fix:      "Add the callback's origin to form-action, or answer the form with a page that navigates by itself.",
		Explains: ids{"needs-person", "no-callback"}, Check: cspBlocksCallback,
	}, {
		ID: "needs-person", Owner: trace.Settings, Source: ownLimits, Fallback: true,
		Summary: "--authorize follow ended on a page, which needs a person.",
		Fix:     "Use --authorize browser, or paste over SSH. For CI, use --grant client-credentials or --token.",
		Needs:   needs{haltedBy(trace.HaltNoCallback), is2xx, followedToPage}, Explains: ids{"no-callback"},
		Expected: "a redirect to the callback",
	}, {
		ID: "no-callback", Source: ownLimits, Fallback: true,
		Summary: "The browser did not come back to the callback within 10 minutes.",
		Fix:     "Read what the browser shows: errors about the client or the redirect URI stay there. If the browser is on another machine, use --authorize paste.",
		Needs:   needs{haltedBy(trace.HaltNoCallback), not(is5xx)},
		Check: func(e *evidence) *match {
			if e.Walk.Foreign {
				return &match{Cause: "The archive ends without the browser coming back to the callback."}
			}
			return &match{}
		},
	}})
}

func askedNoScope(e *evidence) bool { return sent(e, "scope") == "" }

// deniedUnasked holds for a bare access_denied that no person had the time to choose.
func deniedUnasked(e *evidence) bool { return e.Said == "access_denied" && e.Attempt.Person == 0 }

func sentClientDocument(e *evidence) bool {
	return identifiedAs(e, trace.MetadataDocument) || strings.HasPrefix(sent(e, "client_id"), "https://")
}

func followedToPage(e *evidence) bool { return e.Purpose == trace.ForBrowser && !e.Walk.Foreign }

func saysClientUnknown(e *evidence) bool {
	return e.Reason().Names(diagnose.UnknownClient) || e.Says("invalid_client", "invalid client", "client is invalid")
}

// consentDenied holds for access_denied, unless its description is about the request and not about the person.
func consentDenied(e *evidence) bool {
	reason := e.Reason()
	aboutRequest := reason.Specific && len(reason.Topics) > 0 && !reason.Names(diagnose.Account, diagnose.Scope)
	return e.Callback.Params().Get("error") == "access_denied" && !aboutRequest
}

func loopbackPortRefused(e *evidence) bool {
	asked, onFile := parse.URL(sent(e, "redirect_uri")), parse.URL(registeredURI(e))
	portDropped := !calledBack(e) && onFile.Hostname() == asked.Hostname() && onFile.Port() != asked.Port()
	stated := e.Says("redirect") && e.Says(" port")
	return parse.Loopback(asked.Hostname()) && (portDropped || stated)
}

// registeredURI is the redirect URI that registration said it has on file.
func registeredURI(e *evidence) string {
	registration := e.Walk.Latest(trace.StepRegister)
	if registration == nil {
		return ""
	}
	return gjson.Get(cmp.Or(registration.Last(trace.ForRegister), noExchange).Response.Body, "redirect_uris.0").Str
}

func describeRefusal(e *evidence) *match {
	m := suspecting(diagnose.Parameter, diagnose.Grant, diagnose.Account)(e)
	switch {
	case calledBack(e):
	case onLaterPage(e):
		m.Cause = "The login gets past the authorization endpoint, and fails at " + e.Address + "."
		m.Suspects = []trace.Suspect{{
			Cause: "A proxy does not route that path, or does not pass cookies both ways.", Owner: trace.Proxy,
			Fix: "Route all of the authorization server's paths, with their cookies.", Check: "Look for this request and its cookie in the authorization server's log.",
		}, {
			Cause: "The login's state is kept by another instance.", Fix: "Keep it in storage that all instances share.", Check: "Run one instance, and check again.",
		}}
	default:
		m.Cause = "The authorization server refuses the request and does not redirect back."
		m.Suspects = slices.Concat(otherLayer(e), e.Suspects(diagnose.RedirectURI, diagnose.UnknownClient, diagnose.Parameter))
	}
	return m
}

func cspBlocksCallback(e *evidence) *match {
	formRedirected := e.Attempt.Last(trace.ForBrowser) != nil && e.Method == "POST" && e.Status/100 == 3
	page := consentPage(e)
	if page == nil || calledBack(e) && !formRedirected {
		return nil
	}
	callback := parse.URL(sent(e, "redirect_uri"))
	allows := func(source string) bool {
		return source == "*" || source == callback.Scheme+":" || strings.Contains(source, callback.Hostname())
	}
	for directive := range strings.SplitSeq(page.Response.Headers.Get("Content-Security-Policy"), ";") {
		sources := strings.Fields(directive)
		if len(sources) > 0 && sources[0] == "form-action" && !slices.ContainsFunc(sources, allows) {
			return &match{Exchange: page, Seen: strings.TrimSpace(directive), Expected: "form-action 'self' " + parse.Origin(callback.String())}
		}
	}
	return nil
}

// consentPage is the last page with a form, unless that still asks who the person is.
func consentPage(e *evidence) *exchange {
	for _, x := range slices.Backward(e.Attempt.Exchanges) {
		if !x.OK() || !strings.Contains(x.Response.Body, "<form") {
			continue
		}
		if vendors.ContainsAny(strings.ToLower(x.Response.Body), `type="password"`, `type="email"`, `name="username"`, `name="login"`) {
			return nil
		}
		return x
	}
	return nil
}
