package cli_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/trace"
)

// polls lists the Last-Event-ID of each GET that has one.
func (m *mock) polls() (ids []string) {
	for _, r := range m.seen("/mcp") {
		if id := r.Header.Get("Last-Event-ID"); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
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
			m.on("", m.Resuming("tools/call", "id: 2\ndata: @\n\n", doneResult))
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
		m.Resuming("tools/call", "data: @\n\n", doneResult)(w, r)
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

func TestHandshakeIsResumedInItsSession(t *testing.T) {
	const session = "0f6c1e0a-session"
	m := newMock(t).open().on("initialize", send(200, "id: 1\ndata:\n\n", "Content-Type", eventStream, "Mcp-Session-Id", session))
	m.on("", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("Mcp-Session-Id") != session {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		m.Resuming("initialize", "data: @\n\n", `{"protocolVersion":"2025-11-25","capabilities":{}}`)(w, r)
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
}

func TestBatchIsRead(t *testing.T) {
	const batch = `[{"jsonrpc":"2.0","id":"q","method":"ping"},@]`
	march := answer(`{"protocolVersion":"2025-03-26","capabilities":{"tools":{}}}`)
	m := newMock(t).open().on("initialize", march).on("tools/call", streaming("data: "+batch+"\n\n", doneResult, stall))
	m.do(t, "call", "write", "--json").exits(0).endsAs(trace.CallOK).prints("done").warnsOf("rpc-batch")
	if !slices.ContainsFunc(m.seen(), func(r request) bool { return strings.Contains(r.Text, `"id":"q","result"`) }) {
		t.Error("the ping in the batch was not answered")
	}
}

func TestResponseThatClientsMissIsStillPrinted(t *testing.T) {
	m := newMock(t).open().on("tools/call", streaming("event: result\ndata: @\n\n", doneResult))
	m.do(t, "call", "write", "--json").prints("done").blames("call sse-event-name")
	m.do(t, "call", "write", "--ignore", "sse-event-name").exits(0).prints("done")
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
				got = append(got, gjson.Get(notice.Text, "params.requestId").Raw)
			}
			if c.cancelled {
				want = []string{gjson.Get(c.mock.seen(c.method)[0].Text, "id").Raw}
			}
			if !slices.Equal(got, want) {
				t.Errorf("cancelled %v, want %v", got, want)
			}
		})
	}
}
