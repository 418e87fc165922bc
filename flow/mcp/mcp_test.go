package mcp_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
)

// turn is one request to a scripted server.
type turn struct {
	http.ResponseWriter
	request *http.Request
	body    gjson.Result
}

func (t turn) result(json string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, t.body.Get("id").Raw, json)
}

func (t turn) reply(status int, json string) {
	t.Header().Set("Content-Type", "application/json")
	t.WriteHeader(status)
	fmt.Fprint(t, json)
}

func (t turn) refuse(status, code int, data string) {
	t.reply(status, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"no","data":%s}}`, t.body.Get("id").Raw, code, data))
}

func (t turn) event(lines string) {
	t.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(t, lines+"\n\n")
	t.ResponseWriter.(http.Flusher).Flush()
}

func (t turn) hangUp() { panic(http.ErrAbortHandler) }

const done = `{"content":[{"type":"text","text":"done"}]}`

// script holds a server's answers by JSON-RPC method, or else by HTTP method.
type script map[string]func(turn)

var legacyServer = script{
	"server/discover": func(t turn) { t.refuse(http.StatusOK, -32601, "null") },
	"initialize": func(t turn) {
		t.reply(http.StatusOK, t.result(`{"protocolVersion":`+t.body.Get("params.protocolVersion").Raw+`,"capabilities":{}}`))
	},
	"notifications/initialized": func(t turn) { t.WriteHeader(http.StatusAccepted) },
	"tools/call":                func(t turn) { t.reply(http.StatusOK, t.result(done)) },
}

// conversation is what came of calling a tool.
type conversation struct {
	heard   []string // the script's keys, in order
	version string
	answer  string // the result's text
	stop    string // the rule that stopped the walk
}

// converse calls a tool on a legacy server that the script changes.
func converse(t *testing.T, changes script, timeout time.Duration) (c conversation) {
	t.Helper()
	var mu sync.Mutex
	var heard []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		key := r.Method
		if method := gjson.GetBytes(body, "method"); method.Exists() {
			key = method.Str
		}
		mu.Lock()
		heard = append(heard, key)
		mu.Unlock()
		for _, s := range []script{changes, legacyServer} {
			if answer := s[key]; answer != nil {
				answer(turn{w, r, gjson.ParseBytes(body)})
				return
			}
		}
		http.NotFound(w, r)
	}))
	walker := flow.New(flow.Config{Endpoint: server.URL + "/mcp", Timeout: timeout}, new(redact.Log))
	x, err := walker.Call(t.Context(), flow.Request{Request: mcp.ToolCall("work", "")})
	if stop, ok := errors.AsType[*flow.Stop](err); ok {
		c.stop = stop.Finding.Rule
	} else {
		c.version, c.answer = walker.State().Session.Version, x.Call.Detail()
	}
	walker.Close()
	server.Close()
	c.heard = heard
	return c
}

func TestOldServersAreFoundHoweverTheyRefuseDiscovery(t *testing.T) {
	for name, refusal := range map[string]func(turn){
		"method not found": legacyServer["server/discover"],
		"no session":       func(t turn) { t.refuse(http.StatusBadRequest, -32000, "null") },
		"empty result":     func(t turn) { t.reply(http.StatusOK, t.result("{}")) },
		"accepted":         func(t turn) { t.WriteHeader(http.StatusAccepted) },
		"crash":            func(t turn) { t.WriteHeader(http.StatusInternalServerError) },
		"gateway's crash":  func(t turn) { t.WriteHeader(http.StatusBadGateway) },
		"cut stream":       func(t turn) { t.event(": open"); t.hangUp() },
	} {
		if c := converse(t, script{"server/discover": refusal}, time.Minute); c.answer != "done" || c.version != chain.LatestLegacy {
			t.Errorf("%s: %+v", name, c)
		}
	}
}

func TestVersionErrorLeadsToTheNewestVersionInCommon(t *testing.T) {
	offering := func(versions string) script {
		return script{"server/discover": func(t turn) { t.refuse(http.StatusBadRequest, -32022, `{"supported":`+versions+`}`) }}
	}
	if c := converse(t, offering(`["2025-03-26","2025-06-18","2099-01-01"]`), time.Minute); c.version != "2025-06-18" {
		t.Errorf("%+v", c)
	}
	if c := converse(t, offering(`["2099-01-01"]`), time.Minute); c.stop != "protocol-version" {
		t.Errorf("%+v", c)
	}
}

func TestLostHeadersAreNotHiddenByAnOlderEra(t *testing.T) {
	c := converse(t, script{"server/discover": func(t turn) { t.refuse(http.StatusBadRequest, -32020, "null") }}, time.Minute)
	if c.stop != "mcp-headers-lost" {
		t.Errorf("%+v", c)
	}
}

func TestServersOwnRequestsAreAnsweredAndTheCallGoesOn(t *testing.T) {
	for method, want := range map[string]string{"ping": `"id":"q","result":{}`, "roots/list": `"id":"q","error":{"code":-32601`} {
		answers := make(chan string, 1)
		c := converse(t, script{
			"POST": func(t turn) { answers <- t.body.Raw },
			"tools/call": func(turn turn) {
				turn.event(`data: {"jsonrpc":"2.0","id":"q","method":"` + method + `"}`)
				if answer := <-answers; !strings.Contains(answer, want) {
					t.Errorf("%s was answered with %s", method, answer)
				}
				turn.event("data: " + turn.result(done))
			},
		}, time.Minute)
		if c.answer != "done" {
			t.Errorf("%s: %+v", method, c)
		}
	}
}

func TestCutStreamIsResumedFromItsLastEvent(t *testing.T) {
	response := make(chan string, 1)
	c := converse(t, script{
		"tools/call": func(t turn) { response <- t.result(done); t.event("id: 7\ndata:"); t.hangUp() },
		"GET": func(t turn) {
			if t.request.Header.Get("Last-Event-ID") == "7" {
				t.event("data: " + <-response)
			}
		},
	}, time.Minute)
	if c.answer != "done" {
		t.Errorf("%+v", c)
	}
}

func TestStreamThatTimesOutIsNotResumed(t *testing.T) {
	c := converse(t, script{"tools/call": func(t turn) { t.event("id: 7\ndata:"); <-t.request.Context().Done() }}, time.Second)
	if c.stop == "" || !slices.Contains(c.heard, "tools/call") || slices.Contains(c.heard, "GET") {
		t.Errorf("%+v", c)
	}
}

// oldServer speaks HTTP+SSE, and names this endpoint.
func oldServer(endpoint string) script {
	responses := make(chan string, 1)
	onStream := func(result string) func(turn) {
		return func(t turn) {
			if t.request.URL.Path != "/messages" {
				t.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			responses <- t.result(result)
			t.WriteHeader(http.StatusAccepted)
		}
	}
	return script{
		"server/discover": onStream(""),
		"initialize":      onStream(`{"protocolVersion":"2024-11-05","capabilities":{}}`),
		"tools/call":      onStream(done),
		"GET": func(t turn) {
			for t.event("event: endpoint\ndata: " + endpoint); ; {
				select {
				case response := <-responses:
					t.event(strings.Repeat("event: ping\ndata: 12:00\n\n", 10_001) + "data: " + response)
				case <-t.request.Context().Done():
					return
				}
			}
		},
	}
}

func TestOldTransportOverlooksKeepAliveEvents(t *testing.T) {
	if c := converse(t, oldServer("/messages"), time.Minute); c.answer != "done" || c.version != chain.OldSSE {
		t.Errorf("%+v", c)
	}
}

func TestOldTransportStaysOnItsOrigin(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another origin was contacted") }))
	defer elsewhere.Close()
	if c := converse(t, oldServer(elsewhere.URL+"/messages"), time.Minute); c.stop != "sse-no-endpoint" {
		t.Errorf("%+v", c)
	}
}
