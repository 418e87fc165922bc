package report

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// Ending explains a call that did not end well, and says whether a login would help.
func Ending(call *chain.Call, tools *chain.Tools, width int) []string {
	mark, lines := text.Ending(call.Ending), paragraph(call.Detail(), width-2)
	switch call.Ending {
	case trace.CallIsError:
		lines = paragraph("The tool denied this or failed. The token was not refused, so logging in again will not help.", width-2)
	case trace.CallNeedsScope:
		lines = nil
		for i, scopes := range [][]string{call.Needed(), call.Granted, call.Missing()} {
			label := text.Theme.Faint.Render([]string{"needed   ", "granted  ", "missing  "}[i])
			lines = append(lines, hang(label, paragraph(cmp.Or(strings.Join(scopes, " "), "none named"), width-11))...)
		}
	}
	if _, listed := tools.Find(call.Name); tools != nil && !listed && call.Method == "tools/call" {
		lines = append(lines, paragraph("The server lists no tool named "+call.Name+".", width-2)...)
	}
	return append([]string{mark.Label()}, hang("  ", lines)...)
}

// callDocument is the report, with how a call ended.
type callDocument struct {
	Outcome trace.Ending  `json:"outcome"`
	Status  int           `json:"status"`
	Error   *rpcError     `json:"error,omitempty"`
	Task    *taskDocument `json:"task,omitempty"`
	Scopes  *scopeGap     `json:"scopes,omitempty"`
	Document
}

type rpcError struct {
	Code    int64           `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

type scopeGap struct {
	Needed  []string `json:"needed"`
	Granted []string `json:"granted"`
	Missing []string `json:"missing"`
}

func newCallDocument(w *chain.Walk, call *chain.Call) callDocument {
	d := callDocument{Outcome: call.Ending, Status: call.Status, Document: NewDocument(w)}
	if e := call.Reply.Error; e != nil {
		d.Error = &rpcError{e.Code, e.Message, json.RawMessage(e.Data)}
	}
	if call.Ending == trace.CallNeedsScope {
		d.Scopes = &scopeGap{listed(call.Needed()), listed(call.Granted), listed(call.Missing())}
	}
	d.Task = newTaskDocument(w.Latest(trace.StepCall))
	d.OK = d.OK && d.Outcome == trace.CallOK
	return d
}

// CallJSON writes how a call ended and its result, beside the report. The call is nil if the walk never got to it.
func CallJSON(out io.Writer, w *chain.Walk, call *chain.Call) error {
	call = cmp.Or(call, &chain.Call{Ending: trace.CallFailed})
	return writeJSONWith(out, newCallDocument(w, call), "result", cmp.Or(call.Reply.Result, "null"))
}

// ToolsJSON writes each tool as the server listed it, beside the report.
func ToolsJSON(out io.Writer, w *chain.Walk) error {
	var tools []string
	for _, tool := range cmp.Or(w.ListedTools(), &chain.Tools{}).List {
		tools = append(tools, tool.JSON)
	}
	return writeJSONWith(out, NewDocument(w), "tools", "["+strings.Join(tools, ",")+"]")
}

// listed is a list that encodes as [], not null, when it is empty.
func listed[T any](list []T) []T { return append([]T{}, list...) }
