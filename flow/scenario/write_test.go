package scenario

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
)

func TestWrittenScenarioRuns(t *testing.T) {
	server, err := demo.Start(demo.Options{AutoApprove: true})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	config := flow.Config{Endpoint: server.URL, Timeout: 30e9, Mode: flow.Follow}
	walkerOn := func(log *redact.Log) func(flow.Config) *flow.Walker {
		return func(c flow.Config) *flow.Walker {
			walker := flow.New(c, log)
			t.Cleanup(walker.Close)
			return walker
		}
	}
	made, again := &redact.Log{}, &redact.Log{}
	walker := walkerOn(made)(config)
	for _, request := range []mcp.Request{
		mcp.Read("notes://guide"), mcp.ToolCall("read_note", `{"id":"note-b1"}`), mcp.Read("notes://report"),
		mcp.ToolCall("list_notes", `{"password":"hunter2-hunter2"}`),
	} {
		if _, err := walker.Call(t.Context(), flow.Request{Request: request}); err != nil {
			t.Fatal(err)
		}
	}
	file, _ := Write(server.URL, chain.Reduce(made.Events()).MadeCalls())
	s, err := Parse(file, env)
	if err != nil || strings.Contains(file, "hunter2") || !strings.HasPrefix(file, "# Secrets are masked") || strings.Contains(file, "_meta") {
		t.Fatalf("%v\n%s", err, file)
	}
	s.Run(t.Context(), survey.Server{Config: config, Log: again, NewWalker: walkerOn(again)}, Person{Tell: func(string) {}})
	if run := access.Fold(again.Events()); !run.OK() || len(run.Rows) != 4 {
		t.Errorf("%+v\n%s", run, file)
	}
}

func TestWrittenValuesReadBack(t *testing.T) {
	const params = `{"<<":"","a":["1","true","null","007"," x\n y\u001b","${saved.x}","${HOME}",12345678901234567890123,1.50,1e3,null,false,{},[]],"k: v":"#"}`
	file, _ := Write("https://a.example", []chain.MadeCall{{Method: "x", Params: []byte(params), Ending: "ok"}})
	s, err := Parse(file, env)
	if err != nil {
		t.Fatalf("%v\n%s", err, file)
	}
	if got := new(filler).json(s.steps[0].task.(call).request.Params); !sameJSON(gjson.Parse(got), gjson.Parse(params)) {
		t.Errorf("got %s from\n%s", got, file)
	}
}
