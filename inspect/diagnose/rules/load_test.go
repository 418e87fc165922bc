package rules_test

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func underFullLoad(r *rig) { r.config.Hosts, r.config.Replicas = true, true }

// cappedAt allows that many sessions at once. A DELETE frees a place only if mayEnd is true.
func cappedAt(places int, mayEnd bool, refusal http.HandlerFunc) setup {
	const initialized = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}`
	return func(r *rig) {
		var mu sync.Mutex
		opened, ended := 0, 0
		r.mock.On("initialize", func(w http.ResponseWriter, request *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if opened-ended == places {
				refusal(w, request)
				return
			}
			opened++
			Answer(initialized, "Mcp-Session-Id", fmt.Sprint("session-000000", opened))(w, request)
		})
		r.mock.On("", func(w http.ResponseWriter, request *http.Request) {
			if request.Method != http.MethodDelete || !mayEnd {
				w.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			ended++
		})
	}
}

// bucket allows a burst on all routes together, and then so many requests a second.
func bucket(burst, perSecond float64, refusal http.HandlerFunc) setup {
	return func(r *rig) {
		var mu sync.Mutex
		left, since := burst, time.Now()
		isEmpty := func(*http.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			left, since = min(burst, left+time.Since(since).Seconds()*perSecond), time.Now()
			if left < 1 {
				return true
			}
			left--
			return false
		}
		for _, route := range []string{"/mcp", ResourcePath, ServerPath, "/register", "/authorize", "/token"} {
			refuseIf(route, isEmpty, refusal)(r)
		}
	}
}

// oneAtATime answers 500 to a request that comes while another is being served, as a shared McpServer does.
func oneAtATime(r *rig) {
	var busy sync.Mutex
	for _, method := range []string{"server/discover", "initialize", "notifications/initialized", "tools/list", "tools/call"} {
		serve := r.mock.Route(method, RPCError(200, -32601, "Method not found"))
		r.mock.On(method, func(w http.ResponseWriter, request *http.Request) {
			if !busy.TryLock() {
				RPCError(500, -32603, "Internal server error")(w, request)
				return
			}
			defer busy.Unlock()
			time.Sleep(40 * time.Millisecond)
			serve(w, request)
		})
	}
}

// usedUpBeforeTheSession has a limit run out for an hour as the token is issued.
func usedUpBeforeTheSession(r *rig) {
	r.mock.On("/token", func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost {
			r.mock.On("/mcp", Send(429, "", "Retry-After", "3600"))
		}
		Issuing(Token)(w, request)
	})
}

func everyHostWasTried(r *rig) {
	for _, p := range hosts.Predict(r.walk) {
		if p.Outlook() == trace.Unknown {
			r.t.Errorf("%s is unknown: %s", p.Host, p.Why)
		}
	}
}

func checkingOrigin(r *rig) {
	refuseIf("/mcp", func(request *http.Request) bool { return request.Header.Get("Origin") != "" }, Send(403, ""))(r)
}

func callsATool(r *http.Request) bool { return gjson.Get(BodyOf(r), "method").Str == "tools/call" }

// loadCases are servers that serve any one client well, and not all that a check sends at once.
func loadCases() []row {
	full := RPCError(500, -32603, "No room")
	return []row{
		when("load: the demo has room for two sessions", underFullLoad, onDemo(demo.Options{Era: demo.Sessions, MaxSessions: 2})).and(stopping("opencode")),
		when("load: a full server answers 500", underFullLoad, open, checkingOrigin, cappedAt(2, true, full)).and(stopping()).and(everyHostWasTried),
		when("load: a full server answers 503 after a login", underFullLoad, cappedAt(3, true, Send(503, ""))).and(stopping()).and(everyHostWasTried),
		when("load: a full server ends no session", underFullLoad, cappedAt(4, false, full)).and(stopping()),
		when("load: a limit refills slowly", underFullLoad, bucket(20, 1, Send(429, ""))).and(stopping()).waiting(),
		when("load: a limit answers 503", underFullLoad, bucket(20, 2, Send(503, ""))).and(stopping()).waiting(),
		when("load: a window does not say when it ends", underFullLoad, limitedTo(30, 5*time.Second, Send(429, ""))).and(stopping()).waiting(),
		when("load: a window is too long to wait for", underFullLoad, usedUpBeforeTheSession).
			and(stopping()).fails("session check-incomplete").on(trace.Settings).saying("own side requests"),
		when("load: a limit on an open server", underFullLoad, open, checkingOrigin, bucket(20, 1, Send(429, ""))).and(stopping()).waiting(),
		when("load: an open server fails on two requests at once", underFullLoad, open, oneAtATime, checkingOrigin).warns("fails-concurrently").and(stopping()).waiting(),
		when("load: the same behind a login", underFullLoad, oneAtATime).warns("fails-concurrently").saying("alone", "McpServer").and(stopping()).waiting(),
		when("load: a quota on calls is not the check's doing", underFullLoad, refuseIf("/mcp", callsATool, Send(429, "", "Retry-After", "3600"))).
			fails("call rate-limited"),
	}
}
