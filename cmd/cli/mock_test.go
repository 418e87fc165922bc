package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// mock is a second, minimal MCP and authorization server, for faults that the demo does not have.
// It speaks the earlier handshake, and challenges the first request.
type mock struct {
	*httptest.Server
	endpoint string

	mu       sync.Mutex
	routes   map[string]http.HandlerFunc // by path, or by JSON-RPC method
	requests []request
}

type request struct {
	*http.Request
	body string
}

func (r request) tool() string     { return gjson.Get(r.body, "params.name").Str }
func (r request) form() url.Values { values, _ := url.ParseQuery(r.body); return values }

const (
	resourcePath = "/.well-known/oauth-protected-resource/mcp"
	serverPath   = "/.well-known/oauth-authorization-server"
	mockToken    = "mock-access-4f9a1c77"
	mockTools    = `{"tools":[{"name":"write","inputSchema":{"type":"object"}},{"name":"read","annotations":{"readOnlyHint":true},` +
		`"inputSchema":{"type":"object","properties":{"n":{"type":"integer"},"s":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}]}`
)

func newMock(t testing.TB) *mock { return startMock(t, (*httptest.Server).Start) }

func startMock(t testing.TB, start func(*httptest.Server)) *mock {
	m := &mock{}
	m.routes = map[string]http.HandlerFunc{
		"/mcp":       m.serveMCP,
		resourcePath: send(200, `{"resource":"$/mcp","authorization_servers":["$"],"scopes_supported":["read"]}`),
		serverPath:   serverMetadata(""),
		"/register":  send(201, `{"client_id":"mock-client"}`),
		"/authorize": callBack("code=mock-code-81d2"),
		"/token":     send(200, `{"access_token":"`+mockToken+`","token_type":"Bearer"}`, "Cache-Control", "no-store"),
		"initialize": answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}`),
		"tools/list": answer(mockTools),
		"tools/call": answer(`{"content":[{"type":"text","text":"done"}]}`),

		"notifications/initialized": send(202, ""),
	}
	m.Server = httptest.NewUnstartedServer(m)
	start(m.Server)
	t.Cleanup(func() {
		m.CloseClientConnections()
		m.Close()
	})
	m.endpoint = m.URL + "/mcp"
	return m
}

// on replaces a route.
func (m *mock) on(route string, handler http.HandlerFunc) *mock {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.routes[route] = handler
	return m
}

func (m *mock) route(name string, otherwise http.HandlerFunc) http.HandlerFunc {
	m.mu.Lock()
	defer m.mu.Unlock()
	if handler := m.routes[name]; handler != nil {
		return handler
	}
	return otherwise
}

// seen lists the requests so far: all of them, or those to some routes.
func (m *mock) seen(routes ...string) []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r request) bool {
		return routes != nil && !slices.Contains(routes, r.URL.Path) && !slices.Contains(routes, gjson.Get(r.body, "method").Str)
	})
}

func bodyOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	seen := request{r, bodyOf(r)}
	m.mu.Lock()
	m.requests = append(m.requests, seen)
	m.mu.Unlock()
	m.route(r.URL.Path, http.NotFound)(w, r)
}

func (m *mock) serveMCP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+mockToken {
		challenge(w, r)
		return
	}
	m.serveOpenly(w, r)
}

func (m *mock) serveOpenly(w http.ResponseWriter, r *http.Request) {
	unknown := send(200, `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Method not found"}}`)
	m.route(gjson.Get(bodyOf(r), "method").Str, unknown)(w, r)
}

var challenge = send(401, `{"error":"invalid_token"}`, "WWW-Authenticate", `Bearer resource_metadata="$`+resourcePath+`"`)

// send replies with JSON, unless a header says otherwise. A $ stands for the server's origin.
func send(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		origin := map[bool]string{true: "http://", false: "https://"}[r.TLS == nil] + r.Host
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], strings.ReplaceAll(pair[1], "$", origin))
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "$", origin))
	}
}

func response(r *http.Request, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, gjson.Get(bodyOf(r), "id").Raw, result)
}

func answer(result string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { send(200, response(r, result), headers...)(w, r) }
}

// serverMetadata puts its members first, where they win over the usual ones.
func serverMetadata(members string) http.HandlerFunc {
	return send(200, `{`+members+`"issuer":"$","authorization_endpoint":"$/authorize","token_endpoint":"$/token",`+
		`"registration_endpoint":"$/register","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`)
}

func callBack(params string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		send(302, "", "Location", r.FormValue("redirect_uri")+"?"+params+"&state="+r.FormValue("state"))(w, r)
	}
}

// inTurn uses each handler once, and the last one from then on.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[0]
		if len(handlers) > 1 {
			handlers = handlers[1:]
		}
		mu.Unlock()
		handler(w, r)
	}
}

// do runs a command on the mock's endpoint, with no person needed.
func (m *mock) do(t testing.TB, name string, args ...string) result {
	return mcpwalk(t, append([]string{name, m.endpoint, "--authorize", "follow"}, args...)...)
}
