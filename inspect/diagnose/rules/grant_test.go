package rules_test

import (
	"net/http"
	"strings"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func grantCases() []row {
	refusing := func(status int, body string) setup { return on("/token", Send(status, body)) }
	granting := func(members string) setup { return on("/token", Granting(members)) }
	return []row{
		when("the token endpoint wants a token", on("/token", Send(401, "", "WWW-Authenticate", "Bearer"))).fails("token token-endpoint-protected"),
		when("the token endpoint wants a CSRF token", refusing(403, "CSRF verification failed")).fails("token token-endpoint-protected"),
		demoFault("client-type").fails("token client-type").saying("auth method none"),
		when("a public client sends a secret", withSecret, refusing(401, `{"error":"invalid_client","error_description":"AADSTS700025: Client is public"}`)).fails("token client-type"),
		demoFault("basic-vs-post").fails("token client-auth-method").on(trace.AuthServer).saying("client_secret_basic"),
		when("a wrong secret", withSecret, refusing(401, `{"error":"invalid_client"}`)).fails("token client-rejected").on(trace.Settings),
		when("a new public client is unknown", refusing(401, `{"error":"invalid_client"}`)).fails("token client-rejected").on(trace.AuthServer),
		demoFault("pkce-broken").fails("token pkce-rejected").on(trace.AuthServer).saying("although it matches"),
		when("the token endpoint reads only JSON", refusing(415, "")).fails("token form-unread").saying("415"),
		when("the client may not use its grant", asMachine, refusing(400, `{"error":"unauthorized_client"}`)).fails("token grant-unsupported").saying("client_credentials"),
		when("the code is unknown", refusing(400, `{"error":"invalid_grant"}`)).fails("token code-rejected").alsoInItsHAR(),
		when("the token endpoint does not know the resource", refusing(400, `{"error":"invalid_target"}`)).fails("token resource-rejected").saying("$/mcp"),
		when("the token endpoint refuses the scope", refusing(400, `{"error":"invalid_scope"}`)).fails("token scope-rejected"),
		when("the token endpoint refuses the callback", refusing(400, `{"error":"invalid_grant","error_description":"redirect_uri differs"}`)).fails("token redirect-uri-mismatch"),
		when("an odd token error", refusing(400, `{"error":"invalid_request"}`)).fails("token token-refused").saying("invalid_request"),
		when("no token route", on("/token", http.NotFound)).fails("token endpoint-dead"),

		demoFault("token-html").fails("token token-reply-not-json"),
		demoFault("token-missing").fails("token token-missing"),
		when("a token error with 200", refusing(200, `{"error":"bad_verification_code"}`)).fails("token token-missing").saying("bad_verification_code"),
		when("a DPoP token", refusing(200, `{"access_token":"abcdefgh1","token_type":"DPoP"}`)).fails("token token-type").saying("DPoP"),
		when("Bearer inside the token", on("/token", Issuing("Bearer "+Token))).fails("token token-malformed"),

		demoQuirk("form-reply").warns("sloppy-token-reply").saying("form"),
		demoQuirk("string-expiry").warns("sloppy-token-reply").saying("expires_in"),
		when("fewer scopes are granted", granting(`"scope":"other"`)).warns("scope-narrowed").saying("lacks read"),
		when("Entra shortens a scope", withScopes("api://app/read", "openid"), granting(`"scope":"read"`)),
		when("an accepted token for another audience", issuingClaims(`{"aud":"api://1"}`), anyJWT).remarks("audience-unbound").saying("api://1"),
		demoQuirk("no-refresh-token").warns("no-refresh-token").on(trace.AuthServer),
		when("offline_access was not asked for", withScopes("read"), publishing(`"scopes_supported":["read","offline_access"],`), granting(`"expires_in":3600`)).
			warns("no-refresh-token").on(trace.Settings),
		when("a token reply that may be cached", refusing(200, `{"access_token":"`+Token+`","token_type":"Bearer"}`)).warns("token-cacheable"),

		demoFault("refresh-broken").fails("refresh refresh-rejected"),
		when("a public client keeps its refresh token", granting(`"refresh_token":"always-the-same"`)).warns("refresh-not-rotated"),
		when("a confidential client may keep it", withSecret, granting(`"refresh_token":"always-the-same"`)),
	}
}

// issuingClaims makes the token a JWT, which the mock's endpoint refuses.
func issuingClaims(claims string) setup {
	return on("/token", func(w http.ResponseWriter, r *http.Request) { Issuing(Unsigned(WithOrigin(claims, r)))(w, r) })
}

// anyJWT makes the endpoint accept such a token.
func anyJWT(r *rig) {
	r.mock.On("/mcp", func(w http.ResponseWriter, request *http.Request) {
		if strings.Count(request.Header.Get("Authorization"), ".") != 2 {
			Challenge(w, request)
			return
		}
		r.mock.ServeOpenly(w, request)
	})
}
