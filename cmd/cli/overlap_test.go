package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// secure is a mock on https, where requests overlap, and a home that all its commands share.
type secure struct {
	*mock
	t   *testing.T
	ca  string
	env []string
}

func newSecure(t *testing.T) secure {
	t.Parallel()
	m := startMock(t, (*httptest.Server).StartTLS)
	return secure{m, t, writePEM(t, "CERTIFICATE", m.Certificate().Raw), command(t).Env}
}

func (s secure) run(name string, args ...string) result {
	cmd := command(s.t, append([]string{name, s.endpoint, "--cacert", s.ca, "--authorize", "follow", "--timeout", "20s"}, args...)...)
	cmd.Env = s.env
	return finish(s.t, cmd)
}

// holdUntil keeps the replies of some routes back until another route is asked. A client that waits for them gets nowhere.
func (s secure) holdUntil(awaited string, held ...string) {
	asked := make(chan struct{})
	tell, serve := sync.OnceFunc(func() { close(asked) }), s.Route(awaited, nil)
	s.on(awaited, func(w http.ResponseWriter, r *http.Request) {
		tell()
		serve(w, r)
	})
	for _, route := range held {
		serve := s.Route(route, nil)
		s.on(route, func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-asked:
				serve(w, r)
			case <-r.Context().Done():
				s.t.Errorf("%s was not sent while %s was out", awaited, route)
			}
		})
	}
}

// methodsOf lists the JSON-RPC methods that a command sends, sorted.
func (s secure) methodsOf(name string, args ...string) (methods []string) {
	before := len(s.seen("/mcp"))
	s.run(name, args...).exits(0)
	for _, r := range s.seen("/mcp")[before:] {
		methods = append(methods, gjson.Get(r.Text, "method").Str)
	}
	slices.Sort(methods)
	return methods
}

func TestACallGoesBesideTheList(t *testing.T) {
	for name, era := range map[string]func(*mock) *mock{"modern": (*mock).modern, "sessions": (*mock).withSessions} {
		t.Run(name, func(t *testing.T) {
			s := newSecure(t)
			era(s.mock).on("tools/list", answer(`{"tools":[{"name":"read","inputSchema":{"type":"object"},"outputSchema":{"type":"object"}}]}`))
			s.holdUntil("tools/call", "tools/list")
			s.run("call", "read", "--token", mockToken).exits(0).prints("done").tells("output-schema-mismatch")
			both := s.seen("tools/list", "tools/call")
			if id := gjson.Get(both[0].Text, "id").Raw; id == gjson.Get(both[1].Text, "id").Raw {
				t.Errorf("both requests had the id %s", id)
			}
		})
	}
}

func TestAServerThatTakesOneRequestAtATimeGetsTheCallAlone(t *testing.T) {
	s := newSecure(t)
	var busy sync.Mutex
	greeted, collided := make(chan struct{}), make(chan struct{})
	collide, list, call := sync.OnceFunc(func() { close(collided) }), s.Route("tools/list", nil), s.Route("tools/call", nil)
	alone := func(serve http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			<-greeted
			if !busy.TryLock() {
				send(500, "Already connected to a transport")(w, r)
				collide()
				return
			}
			defer busy.Unlock()
			serve(w, r)
		}
	}
	s.on("tools/list", alone(list)).on("tools/call", alone(call))
	s.on("notifications/initialized", func(w http.ResponseWriter, r *http.Request) {
		busy.Lock()
		defer busy.Unlock()
		close(greeted)
		select {
		case <-collided:
		case <-r.Context().Done():
		}
		w.WriteHeader(http.StatusAccepted)
	})
	s.run("call", "write", "--token", mockToken).exits(0).prints("done").tells("2 tools")
	if lists, calls := len(s.seen("tools/list")), len(s.seen("tools/call")); lists != 2 || calls != 1 {
		t.Errorf("%d lists and %d calls, want the list repeated and one call", lists, calls)
	}
}

func TestASessionIsInitializedBeforeItIsUsed(t *testing.T) {
	s := newSecure(t)
	s.withSessions().on("notifications/initialized", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(100 * time.Millisecond) // time enough for a hasty client to go on
		w.WriteHeader(http.StatusAccepted)
	})
	saved := t.TempDir() + "/walk.jsonl"
	s.run("call", "read", "--token", mockToken, "--save", saved).exits(0)
	file, err := os.Open(saved)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	events, _, err := trace.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	exchanges := chain.Reduce(events).Exchanges
	greeting := exchanges[slices.IndexFunc(exchanges, func(x *chain.Exchange) bool { return x.RPC.Method == "notifications/initialized" })]
	for _, x := range exchanges {
		if strings.HasPrefix(x.RPC.Method, "tools/") && x.At.Sub(greeting.At) < greeting.Response.Timing.Total {
			t.Errorf("%s left before the notification was answered", x.RPC.Method)
		}
	}
}

func TestARefusedListLeavesTheLoginToTheCall(t *testing.T) {
	s := newSecure(t)
	s.modern().on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(bodyOf(r), "tools/") {
			s.ServeMCP(w, r)
		} else {
			s.ServeOpenly(w, r)
		}
	})
	s.run("call", "write").exits(0).prints("done").tells("401 on tools/call", "2 tools")
	if logins := len(s.seen("/authorize")); logins != 1 {
		t.Errorf("logged in %d times", logins)
	}
}

func TestResourceMetadataIsFetchedBesideTheFirstRequest(t *testing.T) {
	s := newSecure(t)
	s.holdUntil(resourcePath, "/mcp")
	s.run("call", "read").exits(0).prints("done")
}

func TestThePointerOutranksMetadataFetchedAhead(t *testing.T) {
	s := newSecure(t)
	s.on("/elsewhere", s.Route(resourcePath, nil))
	s.on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["$/wrong"]}`))
	s.on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			s.ServeMCP(w, r)
			return
		}
		send(401, "", "WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/elsewhere"`)(w, r)
	})
	s.holdUntil(resourcePath, "/elsewhere")
	report := s.run("call", "read", "--json").exits(0).prints("done").stdout
	if !strings.Contains(report, resourcePath) {
		t.Errorf("the record lacks the request that was sent in vain:\n%s", report)
	}
	if slices.ContainsFunc(s.seen(), func(r request) bool { return strings.Contains(r.URL.Path, "wrong") }) {
		t.Error("the issuer of the wrong document was asked")
	}
}

func TestAKeptLoginRemembersTheEra(t *testing.T) {
	s := newSecure(t)
	expect := func(when string, want ...string) {
		t.Helper()
		if got := s.methodsOf("call", "write"); !slices.Equal(got, want) {
			t.Errorf("%s, the call sent %v, want %v", when, got, want)
		}
	}
	s.run("login", "--no-keyring").exits(0)
	expect("at first", "initialize", "notifications/initialized", "server/discover", "tools/call", "tools/list")
	expect("in the earlier era", "initialize", "notifications/initialized", "tools/call", "tools/list")

	initialize := s.Route("initialize", nil)
	s.modern().on("initialize", send(400, `{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"Unsupported","data":{"supported":["2026-07-28"]}}}`))
	expect("after an upgrade", "initialize", "server/discover", "tools/call", "tools/list")
	expect("in the modern era", "tools/call", "tools/list")

	s.on("initialize", initialize).on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("MCP-Protocol-Version") == "2026-07-28" {
			send(400, "Unsupported protocol version")(w, r)
			return
		}
		s.ServeMCP(w, r)
	})
	expect("after a rollback", "initialize", "notifications/initialized", "server/discover", "server/discover", "tools/call", "tools/call", "tools/list", "tools/list")
	expect("in the earlier era again", "initialize", "notifications/initialized", "tools/call", "tools/list")
}
