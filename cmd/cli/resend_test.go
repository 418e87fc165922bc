package cli_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	shared "mcpwalk/internal/mock"
)

const (
	scopeInMeta = `"_meta":{"mcp/www_authenticate":["Bearer error=\"insufficient_scope\", scope=\"write\""]}`
	loginInMeta = `"_meta":{"mcp/www_authenticate":["Bearer error=\"invalid_token\""]}`
)

var served = answer(`{"content":[{"type":"text","text":"done"}]}`)

// resultWithStatus sends a JSON-RPC result under any HTTP status.
func resultWithStatus(status int, result string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { send(status, response(r, result), headers...)(w, r) }
}

func refusalAfterProgress(w http.ResponseWriter, r *http.Request) {
	const progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`
	refusal := response(r, `{"content":[],"isError":true,`+scopeInMeta+`}`)
	send(200, "data: "+progress+"\n\ndata: "+refusal+"\n\n", "Content-Type", "text/event-stream")(w, r)
}

func refusalAfterALog(w http.ResponseWriter, r *http.Request) {
	const logged = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"row inserted"}}`
	refusal := response(r, `{"content":[],"isError":true,`+scopeInMeta+`}`)
	send(200, "data: "+logged+"\n\ndata: "+refusal+"\n\n", "Content-Type", "text/event-stream")(w, r)
}

func TestWriteIsNotStartedAgainAfterARoundOfInput(t *testing.T) {
	asks := answer(`{"resultType":"input_required","requestState":"half done"}`)
	m := newMock(t)
	m.Modern().On("tools/call", inTurn(asks, needsWrite, served))
	m.do(t, "call", "write").exits(4).tells("call-not-resent")
	m.on("tools/call", asks)
	if out := m.do(t, "call", "write", "--json").exits(1).stdout; gjson.Get(out, "outcome").Str != "failed" {
		t.Errorf("a call that never completes gave %.200s", out)
	}
}

func TestOnlyAReadIsSentAgainWhenItMayHaveRun(t *testing.T) {
	for name, c := range map[string]struct {
		reply http.HandlerFunc
		exit  int
	}{
		"scope challenge without isError": {answer(`{"content":[],` + scopeInMeta + `}`), 4},
		"login challenge without isError": {answer(`{"content":[],` + loginInMeta + `}`), 1},
		"isError is null":                 {answer(`{"content":[],"isError":null,` + scopeInMeta + `}`), 4},
		"success under a 401":             {resultWithStatus(401, `{"content":[]}`), 1},
		"success under a 403":             {resultWithStatus(403, `{"content":[]}`, "WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`), 4},
		"success under a 404":             {resultWithStatus(404, `{"content":[]}`), 1},
		"refusal after a log":             {refusalAfterALog, 4},
		"refusal after progress":          {refusalAfterProgress, 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMock(t).withSessions().on("tools/call", inTurn(c.reply, served))
			m.do(t, "call", "write").exits(c.exit).tells("call-not-resent")
			if calls := len(m.seen("tools/call")); calls != 1 {
				t.Errorf("the write was sent %d times", calls)
			}
			m.on("tools/call", inTurn(c.reply, served)).do(t, "call", "read").exits(0).prints("done")
		})
	}
}

func TestWriteThatWasTurnedAwayIsSentAgain(t *testing.T) {
	for name, reply := range map[string]http.HandlerFunc{
		"401":          challenge,
		"403":          needsWrite,
		"lost session": http.NotFound,
		"isError":      answer(`{"content":[],"isError":true,` + scopeInMeta + `}`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newMock(t).withSessions().on("tools/call", inTurn(reply, served)).do(t, "call", "write").exits(0).prints("done")
		})
	}
}

func TestOtherMethodsAreSentAgainOnlyIfTheyRead(t *testing.T) {
	for method, want := range map[string]int{"notes/erase": 1, "resources/read": 2, "prompts/list": 2} {
		m := newMock(t).on(method, inTurn(answer(`{`+scopeInMeta+`}`), answer(`{}`)))
		m.do(t, "request", method, "--params", `{"name":"read"}`) // a read-only tool's name says nothing about another method
		if got := len(m.seen(method)); got != want {
			t.Errorf("%s was sent %d times, want %d", method, got, want)
		}
	}
}

func TestDenialWith403FailsTheCallButNotTheChain(t *testing.T) {
	m := newMock(t).on("tools/call", send(403, `{"error":"not_in_project"}`))
	d := m.do(t, "check", "--login", "--json").exits(0).document()
	if got := rulesOf(d, trace.Warning); !slices.Contains(got, "denial-as-http-error") {
		t.Errorf("the warnings are %v", got)
	}
	m.do(t, "call", "write").exits(1).tells("403", "denial-as-http-error")
	out := m.do(t, "call", "write", "--json").exits(1).stdout
	if got := gjson.Get(out, "[ok,outcome,status,verdict]").Raw; got != `[false,"failed",403,null]` {
		t.Errorf("got %s", got)
	}
}

// On the screen the probes run in the walk that makes the user's calls, and a rate limit may be their doing.
func TestWriteIsNotSentAgainAfterAPauseForTheProbes(t *testing.T) {
	m := newMock(t).open().on("tools/call", inTurn(send(429, ""), served))
	config := flow.Config{Probes: true}
	config.Endpoint, config.Timeout = m.endpoint, time.Minute
	walker := flow.New(config, new(redact.Log))
	defer walker.Close()
	_, err := walker.Call(t.Context(), flow.Request{Request: mcp.ToolCall("write", "")})
	if calls := len(m.seen("tools/call")); err == nil || calls != 1 {
		t.Errorf("sent %d times, and ended with %v", calls, err)
	}
}

func TestLoginHoldsOnlyIfTheTokenGetsACallThrough(t *testing.T) {
	for name, refusal := range map[string]http.HandlerFunc{
		"403":       send(403, `{"error":"no"}`),
		"rpc error": shared.RPCError(200, -32001, "Unauthorized"),
		"isError":   shared.ToolError("Unauthorized: invalid token"),
	} {
		m := newMock(t)
		m.On("/mcp", m.ServeOpenly).On("tools/call", shared.ByToken(refusal, challenge))
		if summary := m.do(t, "check", "--login", "--json").document().Summary; strings.Contains(summary, "login included") {
			t.Errorf("%s: %s", name, summary)
		}
	}
}
