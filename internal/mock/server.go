// Package mock is a minimal MCP and authorization server for tests, in which any route can be replaced.
// It serves for the faults that the demo does not have. It speaks the earlier handshake, and challenges the first request.
package mock

import (
	"bytes"
	"cmp"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// What the healthy server serves, and where.
const (
	ResourcePath = "/.well-known/oauth-protected-resource/mcp"
	ServerPath   = "/.well-known/oauth-authorization-server"
	Token        = "mock-access-4f9a1c77"
	Done         = `{"content":[{"type":"text","text":"done"}]}`
	Cacheable    = `"resultType":"complete","ttlMs":0,"cacheScope":"private"` // members that 2026-07-28 requires
	Tools        = `{"tools":[{"name":"write","inputSchema":{"type":"object"}},{"name":"read","annotations":{"readOnlyHint":true},` +
		`"inputSchema":{"type":"object","properties":{"n":{"type":"integer"},"s":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}]}`
)

// Server is a running mock. Its methods are safe for concurrent use.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	routes   map[string]http.HandlerFunc
	requests []Request
}

// Request is a request that the server has received.
type Request struct {
	*http.Request
	Text string // the body
}

// Tool is the name of the tool that the request calls.
func (r Request) Tool() string { return gjson.Get(r.Text, "params.name").Str }

// Values is the body, read as a form.
func (r Request) Values() url.Values {
	values, _ := url.ParseQuery(r.Text)
	return values
}

// New serves plain http on loopback until the test ends.
func New(t testing.TB) *Server { return Start(t, (*httptest.Server).Start) }

// Start is New with a choice of how the server is started, as for TLS.
func Start(t testing.TB, start func(*httptest.Server)) *Server {
	s := &Server{}
	s.routes = map[string]http.HandlerFunc{
		"/mcp":       s.ServeMCP,
		ResourcePath: Describing("/mcp"),
		ServerPath:   ServerMetadata(""),
		"/register":  register,
		"/authorize": CallBack("code=mock-code-81d2"),
		"/token":     Issuing(Token),
		"initialize": Answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}`),
		"tools/list": Answer(Tools),
		"tools/call": Answer(Done),

		"notifications/initialized": Send(202, ""),
	}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // handshakes fail on purpose
	start(s.Server)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// On replaces a route: a path, or a JSON-RPC method. The empty route gets the MCP requests that have no method, such as a GET.
func (s *Server) On(route string, handler http.HandlerFunc) *Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes[route] = handler
	return s
}

// Route returns a route's handler, or the other one if it has none.
func (s *Server) Route(route string, otherwise http.HandlerFunc) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	if handler := s.routes[route]; handler != nil {
		return handler
	}
	return otherwise
}

// Seen lists the requests so far: all of them, or those to some routes.
func (s *Server) Seen(routes ...string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return routes != nil && !slices.Contains(routes, r.URL.Path) && !slices.Contains(routes, gjson.Get(r.Text, "method").Str)
	})
}

// BodyOf reads a request's body, and leaves it to be read again.
func BodyOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	seen := Request{r, BodyOf(r)}
	s.mu.Lock()
	s.requests = append(s.requests, seen)
	s.mu.Unlock()
	s.Route(r.URL.Path, http.NotFound)(w, r)
}

// ServeMCP is the endpoint, behind the check of the token.
func (s *Server) ServeMCP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+Token {
		Challenge(w, r)
		return
	}
	s.ServeOpenly(w, r)
}

// ServeOpenly is the endpoint without that check.
func (s *Server) ServeOpenly(w http.ResponseWriter, r *http.Request) {
	s.Route(gjson.Get(BodyOf(r), "method").Str, RPCError(200, -32601, "Method not found"))(w, r)
}

// Open makes the server need no login.
func (s *Server) Open() *Server { return s.On("/mcp", s.ServeOpenly).On(ResourcePath, http.NotFound) }

// Modern makes the server speak 2026-07-28.
func (s *Server) Modern() *Server {
	return s.On("server/discover", Answer(`{`+Cacheable+`,"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`))
}

// WithSessions makes the server give out a session id.
func (s *Server) WithSessions() *Server {
	return s.On("initialize", Answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}`,
		"Mcp-Session-Id", "session-0123456789"))
}

// register echoes the redirect URIs, which some clients insist on.
func register(w http.ResponseWriter, r *http.Request) {
	Send(201, `{"client_id":"mock-client","redirect_uris":`+cmp.Or(gjson.Get(BodyOf(r), "redirect_uris").Raw, "[]")+`}`)(w, r)
}
