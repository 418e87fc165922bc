package cli_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestFaultsThatTheDemoLacks(t *testing.T) {
	const html = "text/html"
	for _, c := range []struct {
		name, route string
		handler     http.HandlerFunc
		want        string
	}{
		{"teapot", "/mcp", send(418, "short and stout"), "connect unexpected-reply"},
		{"another protocol", "/mcp", notHTTP, "connect malformed-http"},
		{"fragment reply", "/authorize", callBack("#code=c"), "authorize callback-in-fragment"},
		{"odd token error", "/token", send(400, `{"error":"invalid_request"}`), "token token-refused"},
		{"header dropped", "initialize", send(401, "Missing Authorization header"), "session authorization-header-lost"},
		{"header limit", "initialize", send(431, ""), "session header-too-large"},
		{"list refused", "tools/list", send(200, `{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"db down"}}`), "tools request-refused"},
		{"crash", "/mcp", send(500, "panic"), "connect server-error"},
		{"rest api", "/mcp", send(200, `{"status":"ok"}`), "connect not-mcp"},
		{"accept dropped", "/mcp", send(406, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Not Acceptable"}}`), "session mcp-headers-lost"},
		{"no location", "/mcp", send(307, ""), "connect redirect-invalid"},
		{"400 for no token", "/mcp", send(400, `{"error":"Missing Authorization header"}`), "challenge challenge-not-401"},
		{"relative pointer", "/mcp", send(401, "", "WWW-Authenticate", `Bearer resource_metadata="`+resourcePath+`"`), "resource-metadata invalid-url"},
		{"empty metadata", resourcePath, send(200, ""), "resource-metadata metadata-not-json"},
		{"array for metadata", resourcePath, send(200, `[]`), "resource-metadata metadata-not-json"},
		{"wrong document", resourcePath, serverMetadata(""), "resource-metadata resource-missing"},
		{"half a segment", resourcePath, send(200, `{"resource":"$/mc","authorization_servers":["$"]}`), "resource-metadata resource-mismatch"},
		{"fragment", resourcePath, send(200, `{"resource":"$/mcp#x","authorization_servers":["$"]}`), "resource-metadata resource-fragment"},
		{"issuer is an endpoint", resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["$/authorize"]}`), "server-metadata server-metadata-misplaced"},
		{"no server metadata", serverPath, http.NotFound, "server-metadata no-server-metadata"},
		{"server metadata down", serverPath, send(500, ""), "server-metadata metadata-unavailable"},
		{"implicit only", serverPath, serverMetadata(`"response_types_supported":["token"],`), "server-metadata code-flow-unsupported"},
		{"script for a page", serverPath, serverMetadata(`"authorization_endpoint":"javascript:alert(1)",`), "server-metadata insecure-url"},
		{"relative endpoint", serverPath, serverMetadata(`"token_endpoint":"/token",`), "server-metadata insecure-url"},
		{"no register route", "/register", http.NotFound, "register endpoint-dead"},
		{"no client id", "/register", send(201, `{"clientId":"x"}`), "register registration-reply-invalid"},
		{"no authorize route", "/authorize", http.NotFound, "authorize endpoint-dead"},
		{"odd refusal", "/authorize", callBack("error=temporarily_unavailable"), "authorize authorization-refused"},
		{"no code", "/authorize", callBack("ok=1"), "authorize authorization-refused"},
		{"login page", "/authorize", send(200, "<h1>Welcome</h1>", "Content-Type", html), "authorize needs-person"},
		{"code unknown", "/token", send(400, `{"error":"invalid_grant"}`), "token code-rejected"},
		{"json only", "/token", send(415, ""), "token grant-unsupported"},
		{"error with 200", "/token", send(200, `{"error":"bad_verification_code"}`), "token token-missing"},
		{"dpop", "/token", send(200, `{"access_token":"abcdefgh1","token_type":"DPoP"}`), "token token-type"},
		{"token redirect", "/token", send(302, "", "Location", "$/token/"), "token redirect-drops-post"},
		{"token unknown", "/token", send(200, `{"access_token":"abcdefgh1","token_type":"Bearer"}`), "session token-rejected"},
		{"future version", "initialize", answer(`{"protocolVersion":"2024-01-01","capabilities":{}}`), "session protocol-version"},
		{"no tools array", "tools/list", answer(`{"items":[]}`), "tools tool-list-invalid"},
		{"other id", "tools/list", send(200, `{"jsonrpc":"2.0","id":9999,"result":{}}`), "tools not-mcp"},
		{"scope unnamed", "tools/call", send(403, "", "WWW-Authenticate", `Bearer error="insufficient_scope"`), "call step-up-stuck"},
		{"denial as 401", "tools/call", send(401, `{"error":"You may not read this project"}`), "call denial-as-401"},
		{"crash with a code", "tools/call", send(500, `{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"x"}}`), "call server-error"},
		{"tool crashes", "tools/call", send(500, "boom"), "call server-error"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			newMock(t).on(c.route, c.handler).do(t, "check", "--login", "--json").blames(c.want)
		})
	}
}

func TestUnknownFailureQuotesTheServer(t *testing.T) {
	newMock(t).on("/mcp", send(418, "short and stout")).do(t, "check").exits(1).prints("connect step", "418: short and stout", "Likely causes")
}

func TestOpenServerIsASuccess(t *testing.T) {
	m := newMock(t).open()
	m.do(t, "check", "--login").exits(0).prints("needs no login")
	if r := m.do(t, "token").exits(0).tells("needs no login"); r.stdout != "" {
		t.Errorf("printed %q", r.stdout)
	}
	if slices.ContainsFunc(m.seen(), func(r request) bool { return r.tool() == "write" }) {
		t.Error("a tool that is not read-only was called")
	}
}

func TestLegacyPathIsNotEnteredAfterAnOutage(t *testing.T) {
	for _, status := range []int{429, 500, 503} {
		m := newMock(t).on("/mcp", send(401, "")).on(resourcePath, send(status, ""))
		if v := m.do(t, "check", "--login", "--json").exits(1).document().Verdict; v.Step != "resource-metadata" || len(m.seen(serverPath, "/register")) > 0 {
			t.Errorf("after %d: %+v, and %d requests on the legacy path", status, v, len(m.seen(serverPath, "/register")))
		}
	}
}

func TestOnlyALoginGuessesTheDefaultEndpoints(t *testing.T) {
	m := newMock(t).on(resourcePath, http.NotFound).on(serverPath, http.NotFound)
	m.on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("Authorization"), mockToken) {
			m.serveOpenly(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	m.do(t, "check", "--json").blames("resource-metadata no-resource-metadata")
	m.do(t, "call", "read").exits(0).prints("done").tells("guess")
}

func TestDeadServerIsNamed(t *testing.T) {
	m := newMock(t)
	mcpwalk(t, "check", "--json", strings.Replace(m.endpoint, "http:", "https:", 1)).blames("connect not-tls")
	m.Close()
	m.do(t, "check", "--json").blames("connect connection-refused")
}
