package survey_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/survey"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
)

// watch returns what a number of calls showed, and how many of them the log holds.
func watch(t *testing.T, count int, denies func(id int64) bool) (seen access.Watch, recorded int) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		id := gjson.GetBytes(body, "id").Int()
		w.Header().Set("Content-Type", wire.JSON)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":{"supportedVersions":[%q],"content":[],"isError":%t}}`, id, trace.Modern, id > 1 && denies(id))
	}))
	defer server.Close()
	log := &trace.Log{}
	walker := flow.New(flow.Config{Config: wire.Config{Endpoint: server.URL, Timeout: time.Minute}}, log)
	defer walker.Close()
	survey.Login{Walker: walker, Log: log}.Watch(t.Context(), mcp.ToolCall("read", ""), survey.Schedule{Count: count}, func(s access.Sample) { seen.Observe(s) })
	events, _ := log.Since(0)
	for _, a := range trace.Reduce(events).Attempts {
		if a.Step == trace.StepCall {
			recorded++
		}
	}
	return seen, recorded
}

func TestOnlyChangesAreRecorded(t *testing.T) {
	seen, recorded := watch(t, 200, func(id int64) bool { return id > 100 })
	if seen.Calls != 200 || len(seen.Changes) != 2 || recorded != 2 {
		t.Errorf("%d calls, %d changes, %d recorded", seen.Calls, len(seen.Changes), recorded)
	}
}

func TestAFlappingServerCannotFillTheLog(t *testing.T) {
	seen, recorded := watch(t, access.MaxChanges+50, func(id int64) bool { return id%2 == 1 })
	if len(seen.Changes) != access.MaxChanges || seen.Unlisted != 50 || recorded != access.MaxChanges {
		t.Errorf("%d changes, %d unlisted, %d recorded", len(seen.Changes), seen.Unlisted, recorded)
	}
}
