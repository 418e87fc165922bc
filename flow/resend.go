package flow

import (
	"context"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
)

// mayHaveWritten reports whether sending a refused request again could repeat a change.
func (r remedies) mayHaveWritten(ctx context.Context, a *attempt, x *chain.Exchange) bool {
	task := a.Attempt().Task
	if task != nil {
		return task.Settled // Until then, only the polling is repeated.
	}
	if x.Call.TurnedAway() && !beganWork(a) {
		return false
	}
	tools := a.State().Tools
	if tools == nil && x.RPC.Method == "tools/call" {
		// A call without arguments goes out before any list, and only the list says whether its tool is read-only.
		list := r.mcp.Build(a.State(), listTools).For(trace.ProbeToken)
		tools = chain.ReadTools(r.mcp.Exchange(ctx, a.Leg, list))
	}
	return !changesNothing(x.RPC.Method, x.Call.Name, tools)
}

// beganWork reports whether the server was at work on the request before it refused it:
// it has told of its progress, logged something, asked for input, or made a task of it.
func beganWork(a *attempt) (began bool) {
	askedForInput := func(x *chain.Exchange) bool { return x.Call != nil && x.Call.ResultType == chain.InputRequired }
	a.Read(func(walk *chain.Walk) {
		recorded := walk.Attempt(a.ID)
		began = recorded.Task != nil || len(recorded.Messages) > 0 || slices.ContainsFunc(recorded.Exchanges, askedForInput)
	})
	return began
}

// mayHaveRun reports whether a call that was cut short may have changed something.
func mayHaveRun(a *attempt) bool {
	return a.step == trace.StepCall && beganWork(a) && !changesNothing(a.request.Method, a.request.Tool(), a.State().Tools)
}

// changesNothing reports whether a request is known to be read-only. The tool counts only for tools/call.
func changesNothing(method, tool string, tools *chain.Tools) bool {
	switch method {
	case "tools/call":
		listed, _ := tools.Find(tool)
		return listed.ReadOnly || tool == chain.NoSuchTool
	case "", "server/discover", "initialize", "ping", "resources/read", "prompts/get", "completion/complete":
		return true // no method is the GET that opens a stream
	}
	return strings.HasSuffix(method, "/list")
}

// withholdResend ends a request that has a remedy but may have run, and says why the remedy is not tried.
func withholdResend(a *attempt, c chain.Conclusion) chain.Conclusion {
	a.Append(trace.Event{Finding: new(rules.Reported("call-not-resent", "", c.Exchange.ID))})
	if c.Exchange.Call.Challenge == nil {
		return c
	}
	return c.Accepted("")
}
