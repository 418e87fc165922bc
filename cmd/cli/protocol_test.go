package cli_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"
)

func TestWriteThatMayHaveRunIsNotSentAgain(t *testing.T) {
	written := answer(`{"content":[],"isError":false,"_meta":{"mcp/www_authenticate":["Bearer error=\"insufficient_scope\", scope=\"more\""]}}`)
	for name, handler := range map[string]http.HandlerFunc{"500": send(500, ""), "cut": hangUp, "a success with a challenge": written} {
		m := newMock(t).on("tools/call", handler)
		if r := m.do(t, "call", "write", "-H", "Idempotency-Key: k1"); r.code == 0 || len(m.seen("tools/call")) != 1 {
			t.Errorf("%s: exit %d after %d calls", name, r.code, len(m.seen("tools/call")))
		}
	}
}

func TestOddRequests(t *testing.T) {
	m := newMock(t).open()
	m.do(t, "request", "notifications/initialized").exits(0).tells("202")
	m.do(t, "request", "").exits(2).tells("method is empty")
	m.on("/mcp", send(404, `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`))
	m.do(t, "tools", "-H", "Mcp-Session-Id: stale").exits(1).tells("Session not found")
}

func TestMissingScopeExitsFourAtAnyStep(t *testing.T) {
	newMock(t).on("tools/list", needsWrite).do(t, "tools", "--no-step-up").exits(4)
	newMock(t).on("initialize", needsWrite).do(t, "call", "read", "--no-step-up").exits(4)
	newMock(t).on("tools/call", needsWrite).do(t, "call", "read", "--no-step-up", "--json").exits(4).warnsOf("step-up-no-pointer")
}

func TestCheckAwaitsAResponseOnAResumedStream(t *testing.T) {
	m, held := newMock(t).open(), make(chan string, 1)
	m.on("tools/call", func(w http.ResponseWriter, r *http.Request) {
		held <- response(r, `{"content":[]}`)
		send(200, "id: 1\nretry: 1\ndata:\n\n", "Content-Type", eventStream)(w, r)
	})
	m.on("", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Last-Event-ID") == "1" {
			w.Header().Set("Content-Type", eventStream)
			_, _ = io.WriteString(w, "data: "+<-held+"\n\n")
		}
	})
	m.do(t, "check").exits(0).prints("needs no login")
}

func TestModernListIsOptionalAndPaged(t *testing.T) {
	modern := func(method string, handler http.HandlerFunc) *mock { return newMock(t).modern().on(method, handler) }
	modern("tools/list", send(500, "")).do(t, "call", "read", "s=x").exits(0).prints("done")

	paged := modern("tools/list", inTurn(answer(`{"tools":[{"name":"a"}],"nextCursor":""}`), answer(`{"tools":[{"name":"a"}]}`))).do(t, "tools", "--json").exits(0)
	if gjson.Get(paged.stdout, "tools.#").Int() != 2 {
		t.Errorf("listed %s", gjson.Get(paged.stdout, "tools"))
	}
}
