package cli_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpwalk/inspect/trace"
)

func toolError(text string) http.HandlerFunc {
	return answer(`{"isError":true,"content":[{"type":"text","text":"` + text + `"}]}`)
}

// byToken serves requests by whether they carry any token.
func byToken(with, without http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		map[bool]http.HandlerFunc{true: with, false: without}[r.Header.Get("Authorization") != ""](w, r)
	}
}

func refusing(params string) http.HandlerFunc {
	return send(401, "", "WWW-Authenticate", `Bearer resource_metadata="$`+resourcePath+`"`+params)
}

// None of these servers says in so many words what is wrong.
func TestVerdictsFromEvidenceAlone(t *testing.T) {
	issuing := func(m *mock, token string) *mock {
		return m.on("/token", send(200, `{"access_token":"`+token+`","token_type":"Bearer"}`))
	}
	withKeys := serverMetadata(`"jwks_uri":"$/keys",`)
	for want, breakIt := range map[string]func(m *mock){
		"session token-ignored":  func(m *mock) { m.on(serverPath, withKeys).on("/mcp", refusing("")) },
		"session token-unsteady": func(m *mock) { m.on("initialize", challenge) },
		"session token-rejected": func(m *mock) {
			issuing(m, unsigned(`{"iss":"`+m.URL+`","aud":"api://1"}`)).on("/mcp", byToken(refusing(`, error_description="not a member"`), challenge))
		},
		"session scope-as-401": func(m *mock) {
			issuing(m, unsigned(`{"iss":"`+m.URL+`","aud":"`+m.endpoint+`","scope":""}`)).on("/mcp", refusing(`, scope="read", error="invalid_token", error_description="no"`))
		},
		"token wrong-audience": func(m *mock) {
			issuing(m, unsigned(`{"aud":"tenant"}`)).on("/mcp", byToken(refusing(`, error_description="unexpected aud claim: tenant"`), challenge))
		},
		"token token-malformed":          func(m *mock) { issuing(m, "Bearer "+mockToken) },
		"token token-endpoint-protected": func(m *mock) { m.on("/token", refusing("")) },
		"challenge accepts-any-token":    func(m *mock) { m.on("/mcp", byToken(m.serveOpenly, challenge)) },
		"challenge login-as-tool-error": func(m *mock) {
			m.on("/mcp", m.serveOpenly).on("tools/call", byToken(answer(`{"content":[]}`), toolError("Who are you?")))
		},
		"session refusal-cached":         func(m *mock) { m.on("/mcp", send(401, "Who?", "X-Cache-Status", "HIT")) },
		"connect proxy-refused":          func(m *mock) { m.on("/mcp", send(403, "<h1>403 Forbidden</h1><hr><center>nginx</center>")) },
		"connect tls-client-certificate": func(m *mock) { m.on("/mcp", send(400, "No required SSL certificate was sent")) },
		"register body-too-large":        func(m *mock) { m.on("/register", send(413, "")) },
		"register needs-tls":             func(m *mock) { m.on("/register", send(400, "The plain HTTP request was sent to HTTPS port")) },
		"authorize upstream-login-refused": func(m *mock) {
			m.on("/authorize", send(302, "", "Location", "$/upstream?client_id=up&redirect_uri=$/back")).on("/upstream", send(400, "invalid_redirect_uri"))
		},
		"connect login-redirect": func(m *mock) { m.on("/mcp", send(302, "", "Location", "http://localhost:1/gate?rd=x")) },
		"authorize loopback-port": func(m *mock) {
			m.on("/register", send(201, `{"client_id":"c","redirect_uris":["http://127.0.0.1/callback"]}`)).on("/authorize", send(400, ""))
		},
		"session session-lost": func(m *mock) {
			m.on("initialize", answer(`{"protocolVersion":"2025-11-25"}`, "Mcp-Session-Id", "session-0123456789"))
			m.on("tools/list", send(400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Bad Request"}}`))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			m := newMock(t)
			breakIt(m)
			m.do(t, "check", "--login", "--json").blames(want)
		})
	}
}

func TestOddButHealthyServersRaiseNoAlarm(t *testing.T) {
	onlyWrites := oneTool(`"inputSchema":{"type":"object"}`)
	for name, change := range map[string]func(m *mock){
		"a denial in the words of a login": func(m *mock) { m.on("tools/call", toolError("Unauthorized: not your project")) },
		"an allow-list of tools":           func(m *mock) { m.on("tools/list", onlyWrites).on("tools/call", send(403, "")) },
		"404 for an unknown tool": func(m *mock) {
			m.on("tools/list", onlyWrites).on("tools/call", send(404, `{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"no"}}`))
		},
		"a secret that was not asked for": func(m *mock) {
			m.on("/register", send(201, `{"client_id":"c","client_secret":"given-secret-77"}`)).on("/token", byToken(m.route("/token", nil), send(401, "")))
		},
		"a tool that wants a session_id": func(m *mock) {
			m.on("tools/call", send(400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"missing session_id"}}`))
		},
		"a rate limit that the probes trip": func(m *mock) { m.on("/token", inTurn(send(429, ""), m.route("/token", nil))) },
		"Basic that needs client_id in the body": func(m *mock) {
			m.on(serverPath, serverMetadata(`"token_endpoint_auth_methods_supported":["client_secret_post","client_secret_basic"],`))
			m.on("/register", send(201, `{"client_id":"c","client_secret":"given-secret-77"}`)).on("/token", byToken(send(401, ""), m.route("/token", nil)))
		},
		"an error in a 200 before the OpenID document": func(m *mock) {
			m.on(serverPath, send(200, `{"error":"not found"}`))
			m.on("/.well-known/openid-configuration", serverMetadata(`"jwks_uri":"$/k","subject_types_supported":[],"id_token_signing_alg_values_supported":[],`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMock(t)
			change(m)
			if found := rulesOf(m.do(t, "check", "--login", "--json").exits(0).document(), trace.Error, trace.Warning); found != nil {
				t.Errorf("found %v", found)
			}
		})
	}
}

func TestPublicToolDoesNotHideTheChallenge(t *testing.T) {
	const readOnly = `"annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}`
	m := newMock(t).on("tools/list", answer(`{"tools":[{"name":"status",`+readOnly+`},{"name":"private",`+readOnly+`}]}`))
	m.on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		map[bool]http.HandlerFunc{true: m.serveMCP, false: m.serveOpenly}[strings.Contains(bodyOf(r), `"private"`)](w, r)
	})
	found := rulesOf(m.do(t, "check", "--login", "--json").exits(0).document(), trace.Warning, trace.Info)
	if !slices.Contains(found, "late-challenge") || slices.Contains(found, "accepts-any-token") {
		t.Errorf("found %v", found)
	}
}
