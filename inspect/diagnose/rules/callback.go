package rules

import (
	"net/http"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Stray is the finding for a request that reached the callback listener but is not the awaited one.
func Stray(x *chain.Exchange, awaited *trace.Authorization) trace.Finding {
	rule, _ := Lookup("stray-callback")
	return rule.finding(found(x, "").saw(describeStray(x), "state "+awaited.Param("state")), trace.StepAuthorize)
}

func describeStray(x *chain.Exchange) string {
	return x.Method + " " + parse.URL(x.URL).Path + ", state " + orNone(parse.Query(x.URL).Get("state"))
}

func onCallback(check func(e *evidence, params parse.Fields) *hit) func(*evidence) *hit {
	return func(e *evidence) *hit {
		if e.Callback == nil {
			return nil
		}
		return check(e, e.Callback.Params())
	}
}

// callbackRules check that the answer belongs to this login before anything in it is believed.
func callbackRules() []Rule {
	const step, rfc = trace.StepAuthorize, "RFC 6749 §4.1.2"
	return []Rule{{
		ID: "stray-callback", Step: step, Severity: trace.Warning, Owner: trace.Settings, Source: "RFC 6749 §10.12",
		Summary: "A request reached the callback listener that is not the answer to this login. The wait goes on.",
		Fix:     "Close the tabs of earlier logins. If this was the login just approved, the authorization server lost or changed state.",
		check:   never, // Stray reports it at once, not at the attempt's end
	}, {
		ID: "callback-in-fragment", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc,
		Summary: "The response comes in the URL's fragment, which a browser never sends to the callback.",
		Fix:     "Return code and state in the query.",
		check: onCallback(func(e *evidence, params parse.Fields) *hit {
			return found(e.x, "").when(!params.Has("code") && parse.Form(parse.URL(e.Callback.URL).Fragment).Has("code"))
		}),
	}, {
		ID: "state-mismatch", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc,
		Summary: "The callback's state is not the one that was sent, so it may belong to another login.",
		Fix:     "Return state exactly as it came, also through an upstream login. If you pasted the address, take it from this login's tab.",
		check: func(e *evidence) *hit {
			x, url := e.x, ""
			if stray := e.first(trace.ForCallback, func(x *chain.Exchange) bool { return parse.Query(x.URL).Has("code") }); e.Callback != nil {
				url = e.Callback.URL
			} else if stray != nil {
				x, url = stray, stray.URL
			}
			got, sent := parse.Query(url), e.Authorization.Param("state")
			errorOnly := !got.Has("state") && !got.Has("code") // the error says more than its missing state
			return found(x, "").saw(orNone(got.Get("state")), sent).when(got.Get("state") != sent && !errorOnly)
		},
	}, {
		ID: "iss-mismatch", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 9207 §2.4",
		Summary: "The callback's iss is not the issuer that the login was started with, so nothing in it was used.",
		Fix:     "Send iss exactly as the metadata's issuer. A facade must rewrite the iss of the server behind it.",
		check: onCallback(func(e *evidence, params parse.Fields) *hit {
			issuer := e.Server.Text("issuer")
			return found(e.x, "").saw(params.Get("iss"), issuer).when(issuer != "" && params.Has("iss") && params.Get("iss") != issuer)
		}),
	}, {
		ID: "iss-missing", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 9207 §2.4",
		Summary: "The metadata promises iss in the callback, and the callback has none.",
		Fix:     "Send iss with every authorization response, or drop authorization_response_iss_parameter_supported.",
		check: onCallback(func(e *evidence, params parse.Fields) *hit {
			promised := e.Server.Field("authorization_response_iss_parameter_supported").Bool()
			h := found(e.x, "").saw("(none)", "iss="+e.Server.Text("issuer"))
			if params.Has("error") {
				h.cause = "The callback reports an error without the iss that the metadata promises. It may be from another server, so it was not believed."
				h.advise("Send iss with error responses too. The authorization server's log says whether it refused this login, and why.")
			}
			return h.when(promised && !params.Has("iss"))
		}),
	}, {
		ID: "callback-post", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 9700 §4.12",
		Summary: "The consent form is answered with 307, so the browser posts the form to the callback. Hosts answer 405.",
		Fix:     "Redirect with 303 (the default of Next.js is 307).",
		check: onCallback(func(e *evidence, _ parse.Fields) *hit {
			return found(e.x, "").saw(e.Callback.Method+" to the callback", "GET").when(e.Callback.Method != http.MethodGet)
		}),
	}}
}
