package rules

import (
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

func registerRules() []Rule {
	shared := Rule{Step: trace.StepRegister, Owner: trace.AuthServer, Layer: diagnose.Admission, Check: showReply}
	return family(shared, []Rule{{
		ID: "no-client-identity", Owner: trace.Settings, Source: mcpClients,
		Summary: "The authorization server does not register clients by itself, and no client id was given.",
		Fix:     "Create a client at the provider, then pass --client-id and --redirect-uri.",
		Needs:   needs{haltedBy(trace.HaltNoIdentity)},
		Check: func(e *evidence) *match {
			fix := "Create a client at the provider with the redirect URI http://127.0.0.1:8976/callback. Then pass --client-id ID and --redirect-uri with that URI."
			if takesClientDocuments(e) {
				fix += " This server also takes --client-metadata-url."
			}
			return &match{Exchange: noExchange, Seen: "no registration_endpoint", Fix: fix}
		},
	}, {
		ID: "issuer-changed", Owner: trace.Settings, Source: mcpClients + ", Authorization Server Binding", Safeguard: true,
		Summary: "The resource now names another issuer than the one that the client credentials belong to. They were not sent.",
		Fix:     "If the move is real, get credentials from the new issuer and name it with --issuer.",
		Needs:   needs{haltedBy(trace.HaltIssuerChanged), issuerKnown},
		Check: func(e *evidence) *match {
			return &match{Exchange: noExchange, Seen: e.Issuer.URL, Expected: e.Halt.Detail}
		},
	}, {
		ID: "redirect-uri-rejected", Source: "RFC 7591 §3.2.2",
		Basis: trace.Stated, About: topics{diagnose.RedirectURI},
		ConfirmedBy: changeOf(trace.ChangeRedirectURI),
		Summary:     "Registration refuses the redirect URI.",
		Fix:         "Allow loopback redirect URIs for native clients (RFC 8252 §7.3), and each host's callback. To try another, pass --redirect-uri.",
		Needs:       needs{haltedOnReply, is4xx, names(diagnose.RedirectURI)}, Outranks: ids{"registration-closed"}, Expected: registered,
		Check: func(e *evidence) *match {
			return &match{Cause: "Registration refuses the redirect URI " + gjson.Get(e.Body, "redirect_uris.0").Str + ".", Seen: e.Answer}
		},
	}, {
		ID: "registration-closed", Source: "RFC 7591 §3", Hints: vendors.OpenRegistration,
		Basis: trace.Stated, About: topics{diagnose.Registration},
		Summary:  "Registration is advertised, but open only to approved clients or with an initial access token.",
		Fix:      "Allow anonymous registration {hints}, or get a client from the vendor and pass --client-id.",
		Needs:    needs{haltedOnReply, is4xx, either(status(401, 403), names(diagnose.Registration))},
		Explains: ids{"endpoint-dead"}, Expected: registered,
		Check: func(e *evidence) *match {
			return &match{Seen: e.Answer, Suspects: slices.Concat(otherLayer(e), filters(e))}
		},
	}, {
		ID: "registration-rejected", Source: "RFC 7591 §3.2.2", Fallback: true,
		Basis:   trace.Stated,
		Summary: "Registration refuses the client.",
		Fix:     registerPart,
		Needs:   needs{haltedOnReply, status(400, 401, 403, 409, 415, 422)}, Expected: registered,
		Check: func(e *evidence) *match {
			m := suspecting(diagnose.Parameter, diagnose.Registration, diagnose.Encoding)(e)
			if e.Reason().Names(diagnose.Grant, diagnose.ClientSecret, diagnose.Parameter) {
				m.Fix = registerPart
			}
			return m
		},
	}, {
		ID: "registration-reply-invalid", Source: "RFC 7591 §3.2.1",
		Summary: "Registration succeeds, but its reply has no client_id.",
		Fix:     "Answer 201 with a JSON object that has client_id at its top level. A web page here means that a catch-all route took the request.",
		Needs:   needs{haltedOnReply, is2xx}, Expected: "a JSON object with client_id",
	}})
}

const (
	registered   = "201 with a client_id"
	registerPart = "Register the part that the server supports and say so in the reply, rather than demanding one exact set: hosts differ in what they ask for."
)

func identifiedAs(e *evidence, identity trace.Identity) bool {
	return e.Client != nil && e.Client.Identity == identity
}
