package rules_test

import (
	"net/http"
	"strings"

	"mcpwalk/flow"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

const soundDocument = `"client_id":"$/client.json","client_name":"mine","redirect_uris":["http://127.0.0.1:3000/callback"]}`

// withDocument logs in by a client metadata document that the handler serves.
func withDocument(handler http.HandlerFunc) setup {
	return func(r *rig) {
		publishing(`"client_id_metadata_document_supported":true,"token_endpoint_auth_methods_supported":["none"],`)(r)
		r.mock.On("/client.json", handler)
		r.config.ClientMetadataURL = r.mock.URL + "/client.json"
	}
}

// documentWith puts members before the sound ones, so that they count.
func documentWith(members string) setup { return withDocument(Send(200, "{"+members+soundDocument)) }

func clientDocumentCases() []row {
	flawed := func(name string, document setup, seen string) row {
		return when(name, document).warns("client-document-invalid").on(trace.Settings).saying(seen, "mcpwalk client-metadata")
	}
	refusal := func(words string) setup { return on("/authorize", page(400, words)) }
	otherID, otherCallback := documentWith(`"client_id":"$/client.json/",`), documentWith(`"redirect_uris":["http://localhost/callback"],`)
	asText := withDocument(Send(200, "{"+soundDocument, "Content-Type", "text/plain"))
	return []row{
		when("a sound client document", documentWith("")).without("client-document-unchecked").and(sends("/client.json", 1)),
		flawed("a document with another id", otherID, `client_id is "$/client.json/"`),
		flawed("a document with another callback", otherCallback, "lacks http://127.0.0.1/callback"),
		flawed("a document without callbacks", withDocument(Send(200, `{"client_id":"$/client.json","client_name":"mine","redirect_uris":"http://127.0.0.1/callback"}`)), "not a list"),
		flawed("a document without a name", documentWith(`"client_name":"",`), "client_name is missing"),
		flawed("a document with a secret", documentWith(`"client_secret":"mock-secret-5521",`), "client secret"),
		flawed("a document with a private key", documentWith(`"jwks":{"keys":[{"kty":"EC","d":"x"}]},`), "private key"),
		flawed("a document for a key", documentWith(`"token_endpoint_auth_method":"private_key_jwt",`), "needs jwks or jwks_uri; it authenticates by private_key_jwt"),
		flawed("a document for machines", documentWith(`"grant_types":["client_credentials"],`), "lacks authorization_code"),
		flawed("a long document", documentWith(`"about":"`+strings.Repeat("a ", 3000)+`",`), "5 kB"),
		flawed("a document served as text", asText, "text/plain"),
		flawed("a page for a document", withDocument(Send(200, "<html>")), "not a JSON object"),
		flawed("no document", withDocument(http.NotFound), "404"),
		flawed("a document that has moved", withDocument(Send(301, "", "Location", "/moved.json")), "/moved.json").and(sends("/moved.json", 0)),
		when("a document is checked without a login", otherID, checking(flow.Discovery, nil)).warns("client-document-invalid"),
		when("a document out of reach", documentWith(""), func(r *rig) { r.config.ClientMetadataURL = "https://app.invalid/client.json" }).
			remarks("client-document-unchecked"),
		when("a document that the server does not take", documentWith(""), publishing("")).warns("client-document-unused"),

		when("a flawed document is refused", otherID, refusal("invalid_client")).
			fails("register client-document-at-fault").saying("client_id is").and(basedOn(trace.Observed)),
		when("a document's callback is refused", otherCallback, refusal("redirect_uri is not registered")).
			fails("register client-document-at-fault").saying("redirect_uris lacks").and(basedOn(trace.Observed)),
		when("a slight flaw is not taken for the cause", asText, refusal("invalid_client")).
			fails("authorize client-document-rejected"),
		when("a flawed document, and a refusal of something else", otherID, on("/authorize", CallBack("error=invalid_target&error_description=unknown+resource"))).
			fails("authorize resource-rejected"),
		when("a sound document is refused", documentWith(""), refusal("invalid_client")).fails("authorize client-document-rejected"),
	}
}
