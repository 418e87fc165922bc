package chain_test

import (
	"maps"
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

func TestListsFoldAndShowWhatChanged(t *testing.T) {
	log := &redact.Log{}
	recorder := chain.NewRecorder(log)
	page := func(params, result string) {
		span := recorder.Begin(trace.Began{Step: trace.StepCall})
		id := span.Request(trace.Request{Purpose: trace.ForMCP, Body: `{"jsonrpc":"2.0","id":1,"method":"prompts/list","params":` + params + `}`})
		span.Response(trace.Response{ID: id, Status: 200, Body: `{"jsonrpc":"2.0","id":1,"result":` + result + `}`})
		span.Append(trace.Event{Ended: &trace.Ended{Outcome: trace.Passed}})
	}
	page(`{}`, `{"prompts":[{"name":"same","title":"T"},{"name":"old"},{"name":"edited"}]}`)
	page(`{}`, `{"prompts":[{"title":"T","name":"same"}],"nextCursor":"2"}`)
	page(`{"cursor":"elsewhere"}`, `{"prompts":[{"name":"stray"}]}`)
	page(`{"cursor":"2"}`, `{"prompts":[{"name":"edited","arguments":[{"name":"id","required":true}]},{"name":"fresh"}]}`)

	latest, earlier := chain.Reduce(log.Events()).Listed(chain.Prompts)
	want := map[string]chain.ListChange{"old": chain.Removed, "edited": chain.Changed, "fresh": chain.Added}
	if got := latest.ChangesSince(earlier); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if latest.Pages != 2 || latest.Entries[1].Arguments[0] != (chain.Argument{Name: "id", Required: true}) {
		t.Errorf("got %+v", latest)
	}
}
