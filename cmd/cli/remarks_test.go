package cli_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"mcpwalk/inspect/trace"
)

func unsigned(claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + ".c2ln"
}

func granting(members string) http.HandlerFunc {
	return send(200, `{"access_token":"`+mockToken+`","token_type":"Bearer",`+members+`}`)
}

func oneTool(members string) http.HandlerFunc {
	return answer(`{"tools":[{"name":"t",` + members + `}]}`)
}

// The healthy mock must not have the finding, and must have it after one change.
func TestWhatALoginSurvivesIsStillNamed(t *testing.T) {
	found := func(t *testing.T, m *mock) []string {
		return rulesOf(m.do(t, "check", "--login", "--json").exits(0).document(), trace.Warning, trace.Info)
	}
	healthy := found(t, newMock(t))
	for rule, c := range map[string]struct {
		route   string
		handler http.HandlerFunc
	}{
		"slash-downgrade":            {"/mcp/", send(307, "", "Location", "http://localhost:1/mcp")},
		"resource-spelling":          {resourcePath, send(200, `{"resource":"$/mcp/","authorization_servers":["$"]}`)},
		"metadata-sloppy":            {resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":"$"}`)},
		"no-scope-hint":              {resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["$"]}`)},
		"offline-access-on-resource": {resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["$"],"scopes_supported":["offline_access"]}`)},
		"iss-unadvertised":           {"/authorize", callBack("code=mock-code-81d2&iss=$")},
		"scope-narrowed":             {"/token", granting(`"scope":"other"`)},
		"token-cacheable":            {"/token", granting(`"scope":"read"`)},
		"refresh-not-rotated":        {"/token", granting(`"refresh_token":"always-the-same"`)},
		"session-id-invalid":         {"initialize", answer(`{"protocolVersion":"2025-11-25"}`, "Mcp-Session-Id", "1")},
		"tools-undeclared":           {"initialize", answer(`{"protocolVersion":"2025-11-25","capabilities":{}}`)},
		"notification-status":        {"notifications/initialized", send(200, "{}")},
		"sloppy-rpc-reply":           {"tools/list", answer(mockTools, "Content-Type", "text/plain")},
		"tool-schema-invalid":        {"tools/list", oneTool(`"inputSchema":{}`)},
		"write-not-retry-safe":       {"tools/list", oneTool(`"inputSchema":{"type":"object"},"annotations":{"destructiveHint":true}`)},
		"login-as-tool-error":        {"tools/call", answer(`{"isError":true,"content":[{"type":"text","text":"Token expired"}]}`)},
	} {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			if got := found(t, newMock(t).on(c.route, c.handler)); !slices.Contains(got, rule) || slices.Contains(healthy, rule) {
				t.Errorf("found %v, and on the healthy server %v", got, healthy)
			}
		})
	}
}

func TestFaultsThatNeedAFlagOrTwoChanges(t *testing.T) {
	check := func(m *mock, flags ...string) result {
		return m.do(t, "check", append([]string{"--login", "--json"}, flags...)...)
	}
	refusal := func(words string) http.HandlerFunc { return send(400, words, "Content-Type", "text/plain") }

	check(newMock(t).on("/authorize", refusal("The redirect URI has the wrong port.")), "--client-id", "mine").blames("authorize loopback-port")
	documents := newMock(t).on(serverPath, serverMetadata(`"client_id_metadata_document_supported":true,`)).on("/authorize", refusal("invalid_client"))
	check(documents, "--client-metadata-url", "https://app.invalid/client.json").blames("authorize client-document-rejected")
	check(newMock(t), "--token", unsigned(`{"exp":1000}`)).blames("token token-expired")

	misplaced := newMock(t).on("/mcp", send(401, "")).on(serverPath, http.NotFound)
	misplaced.on("/mcp/.well-known/oauth-protected-resource", misplaced.route(resourcePath, nil)).on(resourcePath, http.NotFound)
	misplaced.do(t, "check", "--json").blames("resource-metadata resource-metadata-misplaced")
	check(misplaced).blames("resource-metadata resource-metadata-misplaced")

	secure := startMock(t, func(s *httptest.Server) {
		s.Config.ErrorLog = quiet
		s.StartTLS()
	})
	mcpwalk(t, "check", "--json", secure.Listener.Addr().String()+"/mcp").blames("connect needs-tls")

	taken := newMock(t)
	mcpwalk(t, "token", taken.endpoint, "--redirect-uri", taken.URL+"/callback").exits(1).tells("port cannot be opened")
}

func notHTTP(w http.ResponseWriter, _ *http.Request) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	_, _ = io.WriteString(conn, "SSH-2.0-OpenSSH_9.2\r\n")
	_ = conn.Close()
}
