package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/trace"
)

const doneResult = `{"content":[{"type":"text","text":"done"}]}`

func writeEvents(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", eventStream)
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// streaming sends events in which an @ stands for the response with this result. Other handlers may follow.
func streaming(events, result string, then ...http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		writeEvents(w, strings.ReplaceAll(events, "@", response(r, result)))
		for _, handler := range then {
			handler(w, r)
		}
	}
}

// resuming answers each GET with events in which an @ stands for the response to the latest request of the method.
func (m *mock) resuming(method, events, result string, then ...http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		asked := m.seen(method)
		r.Body = io.NopCloser(strings.NewReader(asked[len(asked)-1].body))
		streaming(events, result, then...)(w, r)
	}
}

// polls lists the Last-Event-ID of each GET that has one.
func (m *mock) polls() (ids []string) {
	for _, r := range m.seen("/mcp") {
		if id := r.Header.Get("Last-Event-ID"); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// overOldTransport makes the mock speak HTTP+SSE. It sends the response to tools/call as these events.
func (m *mock) overOldTransport(events string) *mock {
	outbox := make(chan string, 8)
	m.open().on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		writeEvents(w, "event: endpoint\ndata: /messages\n\n")
		for {
			select {
			case text := <-outbox:
				writeEvents(w, text)
			case <-r.Context().Done():
				return
			}
		}
	})
	return m.on("/messages", func(w http.ResponseWriter, r *http.Request) {
		switch gjson.Get(bodyOf(r), "method").Str {
		case "initialize":
			outbox <- "data: " + response(r, `{"protocolVersion":"2024-11-05","capabilities":{}}`) + "\n\n"
		case "tools/call":
			outbox <- strings.ReplaceAll(events, "@", response(r, doneResult))
		}
		w.WriteHeader(http.StatusAccepted)
	})
}

func (r result) endsAs(want trace.Ending) result {
	r.Helper()
	if got := gjson.Get(r.stdout, "outcome").Str; got != string(want) {
		r.Errorf("the outcome is %q, want %s", got, want)
	}
	return r
}

func (r result) warnsOf(rule string) result {
	r.Helper()
	if warnings := rulesOf(r.document(), trace.Warning); !slices.Contains(warnings, rule) {
		r.Errorf("the warnings are %v, want %s", warnings, rule)
	}
	return r
}

func TestResumptionRepeatsAnEventThatWasCutShort(t *testing.T) {
	for name, rest := range map[string]string{"after its id": "", "in its data": `data: {"jsonrpc":`, "before its blank line": "data: @\n"} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t).open().on("tools/call", streaming("id: 1\ndata:\n\nid: 2\n"+rest, doneResult, hangUp))
			m.on("", m.resuming("tools/call", "id: 2\ndata: @\n\n", doneResult))
			m.do(t, "call", "write").exits(0).prints("done")
			if polls := m.polls(); !slices.Equal(polls, []string{"1"}) {
				t.Errorf("resumed from %v", polls)
			}
		})
	}
}

func TestSlowToolIsPolledUntilItAnswers(t *testing.T) {
	t.Parallel()
	const emptyPolls = 11
	var polls atomic.Int32
	m := newMock(t).open().on("tools/call", streaming("id: 0\nretry: 10\ndata:\n\n", ""))
	m.on("", func(w http.ResponseWriter, r *http.Request) {
		if n := polls.Add(1); n <= emptyPolls {
			writeEvents(w, fmt.Sprintf("id: %d\ndata:\n\n", n))
			return
		}
		m.resuming("tools/call", "data: @\n\n", doneResult)(w, r)
	})
	m.do(t, "call", "write").exits(0).prints("done")
	if calls := len(m.seen("tools/call")); calls != 1 {
		t.Errorf("the tool was called %d times", calls)
	}
}

func TestPollingEndsAtTheTimeout(t *testing.T) {
	for retry, mostPolls := range map[string]int{"0": 6, "60000": 0} {
		t.Run("retry "+retry, func(t *testing.T) {
			t.Parallel()
			primer := streaming("id: 1\nretry: "+retry+"\ndata:\n\n", "")
			m := newMock(t).open().on("tools/call", primer).on("", primer)
			m.do(t, "call", "write", "--json", "--timeout", "2s").endsAs(trace.CallFailed).blames("call timeout")
			if polls, notices := len(m.polls()), len(m.seen("notifications/cancelled")); polls > mostPolls || notices != 1 {
				t.Errorf("%d polls and %d cancellations", polls, notices)
			}
		})
	}
}

func TestPollingThatCannotSucceedIsNamed(t *testing.T) {
	polled := func(handler http.HandlerFunc) result {
		return newMock(t).open().on("tools/call", streaming("id: 1\ndata:\n\n", "")).on("", handler).do(t, "call", "write", "--json")
	}
	polled(send(405, "")).blames("call stream-not-resumed")
	polled(send(200, "<html>", "Content-Type", "text/html")).blames("call stream-not-resumed")
	polled(streaming(": "+strings.Repeat("x", 33<<20)+"\n\n", "")).blames("call limit-exceeded")
}

func TestHandshakeIsResumedInItsSession(t *testing.T) {
	const session = "0f6c1e0a-session"
	m := newMock(t).open().on("initialize", send(200, "id: 1\ndata:\n\n", "Content-Type", eventStream, "Mcp-Session-Id", session))
	m.on("", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("Mcp-Session-Id") != session {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		m.resuming("initialize", "data: @\n\n", `{"protocolVersion":"2025-11-25","capabilities":{}}`)(w, r)
	})
	m.do(t, "call", "write").exits(0).prints("done")
}

func TestSubscriptionIsHealthyOnceAcknowledged(t *testing.T) {
	t.Parallel()
	const acknowledged = `data: {"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"notifications":{"toolsListChanged":true}}}` + "\n\n"
	const changed = `data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}` + "\n\n"
	listen := func(handler http.HandlerFunc) result {
		return newMock(t).open().modern().on("subscriptions/listen", handler).do(t, "request", "subscriptions/listen", "--json", "--timeout", "2s")
	}
	listen(streaming(acknowledged+changed, "", stall)).exits(0).endsAs(trace.CallOK).prints("toolsListChanged")
	listen(streaming(acknowledged+"data: @\n\n", `{"resultType":"complete"}`)).exits(0).prints("complete")
	listen(streaming(": open\n\n", "", stall)).blames("call stream-stalled")
	listen(streaming(acknowledged, "", hangUp)).blames("call connection-cut")
}

func TestBatchIsRead(t *testing.T) {
	const batch = `[{"jsonrpc":"2.0","id":"q","method":"ping"},@]`
	march := answer(`{"protocolVersion":"2025-03-26","capabilities":{"tools":{}}}`)
	m := newMock(t).open().on("initialize", march).on("tools/call", streaming("data: "+batch+"\n\n", doneResult, stall))
	m.do(t, "call", "write", "--json").exits(0).endsAs(trace.CallOK).prints("done").warnsOf("rpc-batch")
	if !slices.ContainsFunc(m.seen(), func(r request) bool { return strings.Contains(r.body, `"id":"q","result"`) }) {
		t.Error("the ping in the batch was not answered")
	}

	m.on("tools/call", func(w http.ResponseWriter, r *http.Request) { send(200, "["+response(r, doneResult)+"]")(w, r) })
	m.do(t, "call", "write", "--json").exits(0).prints("done").warnsOf("rpc-batch")
	for _, notBatch := range []string{`[]`, `[1]`, `[{"a":1}]`, `[{"jsonrpc":"2.0","id":3,"result":{}}`} {
		m.on("tools/call", send(200, notBatch)).do(t, "call", "write", "--json").blames("call not-mcp")
	}
}

func TestResponseThatClientsMissIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		events string
		then   []http.HandlerFunc
		rule   string
	}{
		"no line end":        {"data: @", nil, "sse-event-unfinished"},
		"no blank line":      {"data: @\n", nil, "sse-event-unfinished"},
		"left open":          {"data: @\n", []http.HandlerFunc{stall}, "sse-event-unfinished"},
		"another name":       {"event: result\ndata: @\n\n", nil, "sse-event-name"},
		"another name, open": {"event: result\ndata: @\n\n", []http.HandlerFunc{stall}, "sse-event-name"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			direct := newMock(t).open().on("tools/call", streaming(c.events, doneResult, c.then...))
			resumed := newMock(t).open().on("tools/call", streaming("id: 1\ndata:\n\n", ""))
			resumed.on("", resumed.resuming("tools/call", c.events, doneResult, c.then...))
			for _, m := range []*mock{direct, resumed, newMock(t).overOldTransport(c.events)} {
				m.do(t, "call", "write", "--json", "--timeout", "2s").prints("done").blames("call " + c.rule)
			}
			direct.do(t, "call", "write", "--timeout", "2s", "--ignore", c.rule).exits(0).prints("done")

			handshake := streaming(c.events, `{"protocolVersion":"2025-11-25","capabilities":{}}`, c.then...)
			newMock(t).on("initialize", handshake).do(t, "check", "--login", "--json", "--timeout", "2s").blames("session " + c.rule)
		})
	}
	for _, events := range []string{"data: @\n\n", "event: message\r\ndata: @\r\n\r\n", "event: ping\ndata: 1\n\ndata: @\r\r: cut"} {
		newMock(t).open().on("tools/call", streaming(events, doneResult)).do(t, "call", "write").exits(0)
	}
}

func TestLegacyRequestThatTimesOutIsCancelled(t *testing.T) {
	opened := streaming(": open\n\n", "", stall)
	for name, c := range map[string]struct {
		mock      *mock
		method    string
		cancelled bool
	}{
		"a silent call": {newMock(t).on("tools/call", stall), "tools/call", true},
		"a stream":      {newMock(t).on("tools/call", opened), "tools/call", true},
		"a list":        {newMock(t).on("resources/list", stall), "resources/list", true},
		"old transport": {newMock(t).overOldTransport(": working\n\n"), "tools/call", true},
		"initialize":    {newMock(t).on("initialize", stall), "initialize", false},
		"modern":        {newMock(t).modern().on("tools/call", stall), "tools/call", false},
		"discovery":     {newMock(t).on("server/discover", stall), "server/discover", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.mock.do(t, "request", c.method, "--timeout", "2s").exits(1).tells("timed out")
			var got, want []string
			for _, notice := range c.mock.seen("notifications/cancelled") {
				got = append(got, gjson.Get(notice.body, "params.requestId").Raw)
			}
			if c.cancelled {
				want = []string{gjson.Get(c.mock.seen(c.method)[0].body, "id").Raw}
			}
			if !slices.Equal(got, want) {
				t.Errorf("cancelled %v, want %v", got, want)
			}
		})
	}
}
