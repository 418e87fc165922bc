package rules

import (
	"net/http"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func registerRules() []Rule {
	const step, rfc = trace.StepRegister, "RFC 7591 §3.2."
	return []Rule{{
		ID: "no-client-identity", Step: step, Severity: trace.Error, Owner: trace.Settings, Source: mcpClients,
		Summary: "The authorization server does not register clients by itself, and no client id was given.",
		Fix:     "Create a client at the provider, then pass --client-id and --redirect-uri.",
		check: func(e *evidence) *hit {
			h := found(nil, "").saw("no registration_endpoint", "").advise("Create a client at the provider with the redirect URI http://127.0.0.1:8976/callback. Then pass --client-id ID and --redirect-uri with that URI.")
			if e.Server.Field("client_id_metadata_document_supported").Bool() {
				h.fix += " This server also takes --client-metadata-url."
			}
			return h.when(e.halt.Kind == trace.HaltNoIdentity)
		},
	}, {
		ID: "issuer-changed", Step: step, Severity: trace.Error, Owner: trace.Settings, Source: mcpClients + ", Authorization Server Binding", Firm: true,
		Summary: "The resource now names another issuer than the one that the client credentials belong to. They were not sent.",
		Fix:     "If the move is real, get credentials from the new issuer and name it with --issuer.",
		check: func(e *evidence) *hit {
			if e.halt.Kind != trace.HaltIssuerChanged {
				return nil
			}
			return found(nil, "").saw(e.Issuer.URL, e.halt.Detail)
		},
	}, {
		ID: "redirect-uri-rejected", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + "2",
		Summary: "Registration refuses the redirect URI.",
		Fix:     "Allow loopback redirect URIs for native clients (RFC 8252 §7.3), and each host's callback. To try another, pass --redirect-uri.",
		check: func(e *evidence) *hit {
			return e.reply("201 with a client_id", "Registration refuses the redirect URI %s.", gjson.Get(e.x.Body, "redirect_uris.0").Str).when(e.failed && e.status/100 == 4 && e.says("redirect"))
		},
	}, {
		ID: "registration-closed", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 7591 §3",
		Summary: "Registration is advertised, but open only to approved clients or with an initial access token.",
		Fix:     "Allow anonymous registration (Keycloak: the Trusted Hosts policy), or get a client from the vendor and pass --client-id.",
		check: func(e *evidence) *hit {
			closed := e.status == http.StatusUnauthorized || e.status == http.StatusForbidden || e.status/100 == 4 && e.says("disabled", "not enabled", "unapproved")
			return e.reply("201 with a client_id", "").when(e.failed && closed)
		},
	}, {
		ID: "registration-rejected", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + "2",
		Summary: "Registration refuses the client's metadata, such as its grant types or its auth method.",
		Fix:     "Register the part that the server supports and say so in the reply, rather than demanding one exact set: hosts differ in what they ask for.",
		check: func(e *evidence) *hit {
			return e.reply("201 with a client_id", "").when(e.failed && (e.status == http.StatusBadRequest || e.status == http.StatusUnprocessableEntity))
		},
	}, {
		ID: "endpoint-dead", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 8414 §2", at: oauthSteps,
		Summary: "An endpoint that the metadata advertises is not served.",
		Fix:     "Route it, or correct its URL in the metadata: a path prefix is often missing behind a proxy.",
		check: func(e *evidence) *hit {
			dead := e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed
			return e.reply("", "The metadata advertises %s, but it answers %d.", parse.Address(e.x.URL), e.status).when(e.halt.Kind != "" && dead && !e.says("client") && !e.laterPage())
		},
	}, {
		ID: "registration-reply-invalid", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + "1",
		Summary: "Registration succeeds, but its reply has no client_id.",
		Fix:     "Answer 201 with a JSON object that has client_id at its top level. A web page here means that a catch-all route took the request.",
		check:   func(e *evidence) *hit { return e.reply("a JSON object with client_id", "").when(e.failed && e.x.OK()) },
	}}
}
