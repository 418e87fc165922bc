package survey_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/survey"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// watch returns what a number of calls showed, and how many of them the log holds.
func watch(t *testing.T, count int, denies func(id int64) bool) (seen access.Watch, recorded int) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		id := gjson.GetBytes(body, "id").Int()
		w.Header().Set("Content-Type", wire.JSON)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":{"supportedVersions":[%q],"content":[],"isError":%t}}`, id, chain.Modern, id > 1 && denies(id))
	}))
	defer server.Close()
	return watchAt(t, server.URL, count)
}

func watchAt(t *testing.T, url string, count int) (seen access.Watch, recorded int) {
	log := &redact.Log{}
	walker := flow.New(flow.Config{Endpoint: url, Timeout: time.Minute}, log)
	defer walker.Close()
	survey.Login{Walker: walker, Log: log}.Watch(t.Context(), mcp.ToolCall("read", ""), survey.Schedule{Count: count})
	survey.Conclude(t.Context(), log, nil)
	events := log.Events()
	seen = access.Fold(events).Watch
	if most := 30 + 8*len(seen.Changes); len(events) > most {
		t.Errorf("%d calls left %d events, want at most %d", count, len(events), most)
	}
	for _, a := range chain.Reduce(events).Attempts {
		if a.Step == trace.StepCall {
			recorded++
		}
	}
	return seen, recorded
}

func TestOnlyChangesAreRecorded(t *testing.T) {
	seen, recorded := watch(t, 200, func(id int64) bool { return id > 100 })
	if seen.Last.Calls != 200 || len(seen.Changes) != 2 || recorded != 2 {
		t.Errorf("%d calls, %d changes, %d recorded", seen.Last.Calls, len(seen.Changes), recorded)
	}
}

func TestAFlappingServerCannotFillTheLog(t *testing.T) {
	seen, recorded := watch(t, access.MaxChanges+50, func(id int64) bool { return id%2 == 1 })
	if len(seen.Changes) != access.MaxChanges || seen.Last.Changes-access.MaxChanges != 50 || recorded != access.MaxChanges {
		t.Errorf("%d changes, %d unlisted, %d recorded", len(seen.Changes), seen.Last.Changes-access.MaxChanges, recorded)
	}
}

func TestSessionsLostBetweenCallsDoNotFillTheLog(t *testing.T) {
	var sessions, used atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch gjson.GetBytes(body, "method").Str {
		case "initialize":
			w.Header().Set("Mcp-Session-Id", fmt.Sprintf("session-%08d", sessions.Add(1)))
		case "tools/call":
			if used.Swap(sessions.Load()) == sessions.Load() {
				http.NotFound(w, r)
				return
			}
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":{"protocolVersion":%q}}`, gjson.GetBytes(body, "id").Int(), chain.LatestLegacy)
	}))
	defer server.Close()
	if seen, recorded := watchAt(t, server.URL, 100); len(seen.Changes) != 1 || recorded != 1 || sessions.Load() != 100 {
		t.Errorf("%d changes, %d recorded, %d sessions", len(seen.Changes), recorded, sessions.Load())
	}
}

func TestALiveViewCountsCallsThatTheLogDoesNotKeep(t *testing.T) {
	log := &redact.Log{}
	var seen access.Survey
	var calls, lengths []int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if gjson.GetBytes(body, "method").Str == "tools/call" {
			seen.Follow(&log.Log, nil)
			events := log.Events()
			calls, lengths = append(calls, seen.Watch.Last.Calls), append(lengths, len(events))
		}
		w.Header().Set("Content-Type", wire.JSON)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"supportedVersions":[%q],"content":[]}}`, gjson.GetBytes(body, "id").Raw, chain.Modern)
	}))
	walker := flow.New(flow.Config{Endpoint: server.URL, Timeout: time.Minute}, log)
	defer walker.Close()
	survey.Login{Walker: walker, Log: log}.Watch(t.Context(), mcp.ToolCall("read", ""), survey.Schedule{Count: 5})
	server.Close()
	if !slices.Equal(calls, []int{0, 1, 2, 3, 4}) || lengths[1] != lengths[4] {
		t.Errorf("at each call, the view had counted %v and the log had %v events", calls, lengths)
	}
}
