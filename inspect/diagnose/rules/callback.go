package rules

import (
	"cmp"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// callbackRules check that the answer belongs to this login before anything in it is believed.
func callbackRules() []Rule {
	shared := Rule{Step: trace.StepAuthorize, Owner: trace.AuthServer, Source: "RFC 6749 §4.1.2", Layer: diagnose.Admission}
	return family(shared, []Rule{{
		ID: "stray-callback", Severity: trace.Warning, Owner: trace.Settings, Source: "RFC 6749 §10.12",
		Summary: "A request reached the callback listener that is not the answer to this login. The wait goes on.",
		Fix:     "Close the tabs of earlier logins. If this was the login just approved, the authorization server lost or changed state.",
		Needs:   needs{reportedByFlow},
	}, {
		ID:      "callback-in-fragment",
		Summary: "The response comes in the URL's fragment, which a browser never sends to the callback.",
		Fix:     "Return code and state in the query.",
		Needs:   needs{calledBack, not(callbackHas("code")), codeInFragment}, Outranks: ids{"state-mismatch"},
	}, {
		ID:       "state-mismatch",
		Summary:  "The callback's state is not the one that was sent, so it may belong to another login.",
		Fix:      "Return state exactly as it came, also through an upstream login. If you pasted the address, take it from this login's tab.",
		Outranks: ids{"iss-mismatch", "iss-missing"}, Check: stateMismatch,
	}, {
		ID: "iss-mismatch", Source: "RFC 9207 §2.4",
		Summary: "The callback's iss is not the issuer that the login was started with, so nothing in it was used.",
		Fix:     "Send iss exactly as the metadata's issuer. A facade must rewrite the iss of the server behind it.",
		Needs:   needs{callbackHas("iss")}, Outranks: ids{"callback-post"},
		Check: func(e *evidence) *match {
			iss, issuer := e.Callback.Params().Get("iss"), e.Server.Text("issuer")
			if issuer == "" || iss == issuer {
				return nil
			}
			return &match{Seen: iss, Expected: issuer}
		},
	}, {
		ID: "iss-missing", Source: "RFC 9207 §2.4",
		Summary: "The metadata promises iss in the callback, and the callback has none.",
		Fix:     "Send iss with every authorization response, or drop authorization_response_iss_parameter_supported.",
		Needs:   needs{calledBack, promisesIss, not(callbackHas("iss"))}, Outranks: ids{"callback-post"},
		Check: func(e *evidence) *match {
			m := &match{Seen: "(none)", Expected: "iss=" + e.Server.Text("issuer")}
			if e.Callback.Params().Has("error") {
				m.Cause = "The callback reports an error without the iss that the metadata promises. It may be from another server, so it was not believed."
				m.Fix = "Send iss with error responses too. The authorization server's log says whether it refused this login, and why."
			}
			return m
		},
	}, {
		ID: "callback-post", Source: "RFC 9700 §4.12", Hints: vendors.Send303,
		Harmless: always,
		Summary:  "The consent form is answered with 307, so the browser posts the form to the callback. Hosts answer 405.",
		Fix:      "Redirect with 303 {hints}.",
		Needs:    needs{calledBack},
		Check: func(e *evidence) *match {
			if e.Callback.Method == "GET" {
				return nil
			}
			return &match{Seen: e.Callback.Method + " to the callback", Expected: "GET"}
		},
	}, {
		ID: "iss-unadvertised", Severity: trace.Warning, Source: "RFC 9207 §2.3",
		Summary: "The callback has iss, but the metadata does not say so, as it must. A client may discard such a callback.",
		Fix:     "Set authorization_response_iss_parameter_supported to true.",
		Needs:   needs{callbackHas("iss"), serverPublished, not(promisesIss)},
	}})
}

// Stray is the finding for a request that reached the callback listener but is not the awaited one.
func Stray(x *chain.Exchange, awaited *trace.Authorization) trace.Finding {
	seen := x.Method + " " + parse.URL(x.URL).Path + ", state " + orNone(parse.Query(x.URL).Get("state"))
	return report("stray-callback", match{Exchange: x, Seen: seen, Expected: "state " + awaited.Param("state")})
}

func calledBack(e *evidence) bool { return e.Callback != nil }

func callbackHas(param string) fact {
	return func(e *evidence) bool { return e.Callback.Params().Has(param) }
}

func codeInFragment(e *evidence) bool {
	return parse.Form(parse.URL(e.Callback.URL).Fragment).Has("code")
}

func stateMismatch(e *evidence) *match {
	var got parse.Fields
	var stray *exchange
	if calledBack(e) {
		got = parse.Query(e.Callback.URL)
	} else {
		stray = e.First(trace.ForCallback, func(x *exchange) bool { return parse.Query(x.URL).Has("code") })
		got = parse.Query(cmp.Or(stray, noExchange).URL)
	}
	sent := e.Authorization.Param("state")
	errorOnly := !got.Has("state") && !got.Has("code") // The error says more than its missing state.
	if errorOnly || got.Get("state") == sent {
		return nil
	}
	m := &match{Exchange: stray, Seen: orNone(got.Get("state")), Expected: sent}
	if got.Get("state") != "" {
		m.Cause = hosts.StateDamage(sent, got.Get("state"))
	}
	if e.Walk.As != "" {
		m.Cause = cmp.Or(m.Cause, "The callback's state is not the one that was sent.") + " The user of " + hosts.NameOf(e.Walk.As) + " sees: " + hosts.StateMessage(e.Walk.As) + "."
	}
	return m
}
