package demo_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"mcpwalk/demo"
)

func TestChallenges(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	pointer := `Bearer resource_metadata="` + h.origin + `/.well-known/oauth-protected-resource/mcp", `
	expect(t, h.call("", "list_notes", "{}"), `^401.*`+pointer+`scope="notes:read"\r.*"isError":true.*"mcp/www_authenticate":\["Bearer`)
	expect(t, h.call(h.login("").token(), "run_report", "{}"), `^403.*`+pointer+`scope="notes:run", error="insufficient_scope"`)
	for _, method := range []string{"tools/list", "resources/list", "prompts/list"} {
		expect(t, h.rpc("", method, "{}"), `^200.*"name"`)
		expect(t, h.rpc("junk", method, "{}"), `^401.*error="invalid_token"`)
	}
	expect(t, h.fetch(h.URL, "Authorization", "Bearer junk"), `^401.*error="invalid_token"`)
	expect(t, h.fetch(h.origin+"/.well-known/oauth-protected-resource"), `^200`)
	expect(t, h.fetch(h.URL+"/.well-known/oauth-protected-resource"), `^404`)
}

func TestTheGateReadsACallAsTheToolDoes(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	token := h.login("").token()
	expect(t, h.rpc(token, "tools/call", `{"name":"delete_note","Name":"read_note","arguments":{"id":"note-a1"}}`), `^403`)
	expect(t, h.rpc(token, "tools/call", `{"name":"list_notes","_meta":{"notes/access":"other"}}`), `^200.*note-a1`)
	expect(t, h.rpc(token, "tools/call", `null`), `^400`)
	expect(t, h.do(http.MethodPost, h.URL, `[{"jsonrpc":"2.0","id":1,"method":"tools/call"}]`, h.mcpHeaders("")...), `^400`)
}

func TestBrowserAccess(t *testing.T) {
	h := start(t, demo.Options{})
	for _, address := range []string{h.URL, h.Issuer + "/register", h.Issuer + "/token",
		h.Issuer + "/.well-known/oauth-authorization-server", h.origin + "/.well-known/oauth-protected-resource/mcp"} {
		expect(t, h.do(http.MethodOptions, address, "", "Origin", "http://localhost:6274", "Access-Control-Request-Headers", "authorization"),
			`^204.*Allow-Headers: authorization.*Allow-Origin: \*.*Expose-Headers: WWW-Authenticate, Mcp-Session-Id`)
	}
	expect(t, h.rpc("", "ping", "{}", "Origin", "https://other.invalid"), `^403`)
	expect(t, h.fetch(h.OwnerURL, "Host", "other.invalid"), `^403`)
	expect(t, h.submit(h.OwnerURL+"/revoke", nil, "Sec-Fetch-Site", "cross-site"), `^403`)
}

func TestConsentPage(t *testing.T) {
	h := start(t, demo.Options{})
	h.register("none", callback)
	page := h.authorize()
	expect(t, page, `&lt;b&gt;Test.*<form method="post">.*value="product" checked.*id="approve".*id="deny"`)
	expect(t, h.answer(page, "deny", "product"), `^303.*error=access_denied.*state=s1`)
	expect(t, h.answer(page, "approve", "product"), `^400.*already answered`)

	token := h.redeem(h.answer(h.authorize(), "approve", "personal")).token()
	expect(t, h.call(token, "list_notes", "{}"), `note-c1`)
	expect(t, h.call(token, "read_note", readA1), `not_found`)

	page = h.authorize()
	h.client.Jar = nil
	expect(t, h.answer(page, "approve", "product"), `^400.*another browser`)
}

func TestAuthorizationRefusals(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	expect(t, h.authorize("client_id", "nobody"), `^400.*invalid_client`)
	expect(t, h.authorize("redirect_uri", "http://127.0.0.1:7777/other"), `^400.*not registered`)
	expect(t, h.authorize("code_challenge_method", "plain"), `error=invalid_request`)
	expect(t, h.authorize("resource", "https://other.invalid/mcp"), `error=invalid_target`)
	expect(t, h.redeem(h.authorize(), "resource", "https://other.invalid/mcp"), `^400.*invalid_target`)
	expect(t, h.refresh(h.login(""), "scope", "notes:write"), `^400.*invalid_scope`)
	expect(t, h.asClient("/token", "grant_type", "client_credentials"), `^400.*unauthorized_client`)
	expect(t, h.register("none", "http://other.invalid/callback"), `^400.*invalid_redirect_uri`)
}

func TestClientKinds(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	for _, method := range []string{"client_secret_basic", "client_secret_post"} {
		h.register(method, "http://127.0.0.1:1/callback")
		expect(t, h.login("notes:read offline_access"), `^200.*no-store.*refresh_token`)
		h.clientSecret = "wrong"
		expect(t, h.login(""), `^401.*invalid_client`)
	}
	h.clientID, h.clientSecret = demo.ConfidentialClientID, demo.ConfidentialSecret
	expect(t, h.call(h.asClient("/token", "grant_type", "client_credentials").token(), "read_note", readA1), `Q3 launch`)
}

func TestTokenVerifiesAgainstThePublishedKey(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	tokens := h.login("")
	var keys jose.JSONWebKeySet
	must(t, json.Unmarshal([]byte(h.fetch(h.Issuer+"/jwks.json").body), &keys))
	parsed, err := jwt.ParseSigned(tokens.token(), []jose.SignatureAlgorithm{jose.ES256})
	must(t, err)
	var claims jwt.Claims
	must(t, parsed.Claims(keys, &claims))
	must(t, claims.Validate(jwt.Expected{Issuer: h.Issuer, AnyAudience: jwt.Audience{h.URL}}))
	for _, secret := range []string{tokens.token(), tokens.get("refresh_token"), h.verifier} {
		if !slices.Contains(h.Secrets(), secret) {
			t.Errorf("Secrets lacks %s", secret)
		}
	}
}

func TestAGrantEnds(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	for name, end := range map[string]func(tokens reply){
		"by revocation":             func(tokens reply) { h.asClient("/revoke", "token", tokens.get("refresh_token")) },
		"by revoking its JWT":       func(tokens reply) { h.asClient("/revoke", "token", tokens.token()) },
		"by a reused refresh token": func(tokens reply) { h.refresh(tokens); h.refresh(tokens) },
	} {
		t.Run(name, func(t *testing.T) {
			tokens := h.login("")
			end(tokens)
			expect(t, h.call(tokens.token(), "list_notes", "{}"), `^401`)
			expect(t, h.refresh(tokens), `invalid_grant`)
		})
	}
}

func TestStaleAccessEndsWithTheToken(t *testing.T) {
	t.Parallel()
	h := start(t, demo.Options{AutoApprove: true, Check: demo.TokenOnly, TokenLifetime: time.Second})
	tokens := h.login("")
	must(t, h.Revoke())
	expect(t, h.call(tokens.token(), "read_note", readA1), `Q3 launch`)
	eventually(t, func() bool { return matches(`^401.*expired`, h.call(tokens.token(), "read_note", readA1)) })
	expect(t, h.refresh(tokens), `invalid_grant`)
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}
