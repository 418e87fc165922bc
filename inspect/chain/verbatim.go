package chain

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// dataOf takes the data from an attempt that is not masked.
func dataOf(a *Attempt) (data trace.Verbatim) {
	if a.Step == trace.StepTools && a.State.Tools != nil {
		for _, tool := range slices.Concat(a.State.Tools.List, a.State.Tools.Rejected) {
			data.Tools = append(data.Tools, tool.JSON)
		}
	}
	if a.Step != trace.StepCall && a.Step != trace.StepUpkeep {
		return data
	}
	if listing := a.listing(); listing != nil {
		for _, entry := range listing.Entries {
			data.Entries = append(data.Entries, entry.JSON)
		}
	}
	data.Request = a.Asked()
	if a.Call != nil && slices.Contains([]trace.Ending{trace.CallOK, trace.CallIsError, trace.CallRPCError}, a.Call.Ending) {
		data.Reply, data.Ending = a.Call.Reply, a.Call.Ending
	}
	return data
}

// verbatimTools reads the entries of an attempt's tool list as the server gave them.
func verbatimTools(a *Attempt, entries []string) *Tools {
	if a.State.Tools == nil || entries == nil {
		return nil
	}
	tools := &Tools{Paging: a.State.Tools.Paging}
	for _, entry := range entries {
		tools.add(readTool(gjson.Parse(entry)), a.State.Session.IsModern())
	}
	return tools
}

// Asked is the JSON-RPC request with which a call began, as the user gave it.
func (a *Attempt) Asked() parse.Message {
	if a.Verbatim != nil {
		return a.Verbatim.Request
	}
	if a.sender() != a {
		return a.sender().Asked()
	}
	for _, x := range a.Exchanges {
		if x.Purpose == trace.ForMCP {
			return x.RPC
		}
	}
	return parse.Message{}
}

// Result is how a call ended, with the data as the server gave it. It is nil if no reply came.
func (a *Attempt) Result() *Call {
	if a.Call == nil || a.Verbatim == nil || a.Verbatim.Ending == "" {
		return a.Call
	}
	call := *a.Call
	call.Reply, call.Ending = a.Verbatim.Reply, a.Verbatim.Ending
	return &call
}

// Withheld reports whether a credential is masked in the attempt's data.
func (a *Attempt) Withheld() bool { return a != nil && a.Verbatim != nil && a.Verbatim.Withheld }

// ListedTools is the tool list as the server gave it, or nil.
func (w *Walk) ListedTools() *Tools {
	for _, a := range slices.Backward(w.Attempts) {
		if a.State.Tools == w.Tools && a.listed != nil {
			return a.listed
		}
	}
	return w.Tools
}

// ListedTools is the list that the attempt fetched, as the server gave it.
func (a *Attempt) ListedTools() *Tools { return cmp.Or(a.listed, a.State.Tools) }
