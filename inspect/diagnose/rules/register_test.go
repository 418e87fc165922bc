package rules_test

import (
	"net/http"

	"mcpwalk/flow"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func registerCases() []row {
	return []row{
		demoFault("no-registration").fails("register no-client-identity").on(trace.Settings).saying("--client-id"),
		when("only client metadata documents", publishing(`"registration_endpoint":"","client_id_metadata_document_supported":true,`)).
			fails("register no-client-identity").saying("--client-metadata-url"),
		when("the issuer changes under a secret", withSecret, issuerMoves).fails("register issuer-changed").on(trace.Settings),
		demoFault("dcr-redirect").fails("register redirect-uri-rejected").saying("http://127.0.0.1"),
		demoFault("closed-dcr").fails("register registration-closed"),
		when("registration is disabled", on("/register", Send(400, `{"message":"dynamic client registration is disabled"}`))).fails("register registration-closed"),
		demoFault("dcr-grants").fails("register registration-rejected").saying("grant_types must be"),
		when("no registration route", on("/register", http.NotFound)).fails("register endpoint-dead").saying("$/register"),
		when("no client_id in the reply", on("/register", Send(201, `{"clientId":"x"}`))).fails("register registration-reply-invalid"),
		when("the callback's port is taken", func(r *rig) { r.config.Mode, r.config.RedirectURI = flow.Browser, r.mock.URL+"/callback" }).
			fails("register client-settings").saying("port cannot be opened"),
	}
}

// issuerMoves names another issuer once the login is done, and then refuses the token.
func issuerMoves(r *rig) {
	other := New(r.t)
	r.mock.On("tools/call", InTurn(Answer(Done), Challenge)).On("/token", Granting(`"refresh_token":"mock-refresh-1"`))
	r.mock.On("tools/list", func(w http.ResponseWriter, request *http.Request) {
		listing(other.URL)(r)
		Answer(Tools)(w, request)
	})
}
