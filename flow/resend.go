package flow

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
)

// mayHaveWritten reports whether sending a refused request again could repeat a change.
func (w *Walker) mayHaveWritten(ctx context.Context, leg *wire.Leg, x *chain.Exchange) bool {
	if turnedAway(x) && !madeProgress(leg, x) {
		return false
	}
	tools := leg.State().Tools
	if tools == nil && x.RPC.Method == "tools/call" {
		// A call without arguments goes out before any list, and only the list says whether its tool is read-only.
		list := w.mcp.Build(leg.State(), mcp.Request{Method: "tools/list"})
		list.Purpose = trace.ProbeToken
		tools = chain.ReadTools(w.mcp.Exchange(ctx, leg, list))
	}
	return !changesNothing(x.RPC.Method, x.Call.Name, tools)
}

// turnedAway reports whether a reply that asks for a remedy also says that the request failed.
// A result is a success unless it has isError, whatever its status and its _meta say.
func turnedAway(x *chain.Exchange) bool {
	if result := x.Call.Reply.Result; result != "" {
		return gjson.Get(result, "isError").Type == gjson.True
	}
	return x.Response.Status < http.StatusInternalServerError
}

// madeProgress reports whether the server said that it was at work on the request before it refused it.
func madeProgress(leg *wire.Leg, x *chain.Exchange) (progressed bool) {
	leg.Read(func(walk *chain.Walk) {
		progressed = slices.ContainsFunc(walk.Attempt(x.Attempt).Messages, func(m trace.Message) bool {
			return gjson.Get(m.JSON, "method").Str == "notifications/progress"
		})
	})
	return progressed
}

// changesNothing reports whether a request is known to be read-only. The tool counts only for tools/call.
func changesNothing(method, tool string, tools *chain.Tools) bool {
	switch method {
	case "tools/call":
		listed, _ := tools.Find(tool)
		return listed.ReadOnly || tool == noSuchTool
	case "", "server/discover", "initialize", "ping", "resources/read", "prompts/get", "completion/complete":
		return true // no method is the GET that opens a stream
	}
	return strings.HasSuffix(method, "/list")
}

// withholdResend ends a request that has a remedy but may have run, and says why the remedy is not tried.
func withholdResend(leg *wire.Leg, x *chain.Exchange) (trace.Ended, error) {
	leg.Append(trace.Event{Finding: new(rules.Reported("call-not-resent", "", x.ID))})
	if x.Call.Challenge == nil {
		return trace.Ended{}, errReply
	}
	return passed("")
}
