package flow

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	maxTools = 100_000
	maxPages = 1_000
)

// connect makes first contact. It passes once the server speaks JSON-RPC or asks for a token.
func (w *Walker) connect(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	w.opening = nil
	x := w.mcp.Open(ctx, leg)
	unreadable := x.Call.Unread != nil && x.Call.Challenge == nil && x.Response.Status != http.StatusBadRequest
	inDoubt := unreadable || w.mcp.MayBeGated(leg, x)
	if inDoubt {
		var err error
		x, err = w.mcp.Negotiate(ctx, leg, x)
		if err != nil {
			return trace.Ended{}, err
		}
	}
	summary := describeConnection(x)
	switch {
	case x.Call.Challenge != nil:
		ended, err := w.settle(ctx, leg, t, x)
		if ended.Outcome == trace.Deferred {
			return passed(summary)
		}
		return ended, err
	case x.Call.Unread != nil && inDoubt, x.Call.Ending == trace.CallFailed && x.Response.Status == http.StatusForbidden:
		w.investigate(ctx, leg, x)
		return trace.Ended{}, errReply
	}
	w.opening = x
	if w.State().Token == nil && len(w.plan) > 0 && w.plan[0].step == trace.StepChallenge {
		// The handshake is public, so the 401, if there is one, lies further on.
		w.plan = slices.Concat(tasks("", trace.StepSession, trace.StepTools), w.loginFrom(trace.StepChallenge, ""), tasks(whyWithToken, trace.StepTools))
	}
	w.prove(x)
	return passed(summary)
}

func describeConnection(x *chain.Exchange) string {
	r := x.Response
	return fmt.Sprintf("%d from %s, %s", r.Status, parse.URL(x.URL).Host, cmp.Or(r.Peer.TLS, "no TLS"))
}

func (w *Walker) openSession(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	x, err := w.opening, error(nil)
	switch w.opening = nil; {
	case t.why == whyNewSession:
		x = w.mcp.Reopen(ctx, leg)
	case x == nil:
		x = w.mcp.Open(ctx, leg)
	default:
		leg.Note("first reply", x.RPC.Method, "the connect step")
	}
	if x, err = w.mcp.Negotiate(ctx, leg, x); err != nil {
		return trace.Ended{}, err
	}
	if mcp.Agreed(leg, x) {
		w.prove(x)
		return passed(describeSession(leg.State().Session))
	}
	if ended, err := w.settle(ctx, leg, t, x); ended.Outcome == trace.Deferred || err != nil {
		return ended, err
	}
	return trace.Ended{}, errReply
}

func describeSession(s *chain.Session) string { return s.Version + ", " + s.Kind() }

func (w *Walker) listTools(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	request, cursors := mcp.Request{Method: "tools/list"}, map[string]bool{}
	for received := 0; ; {
		x, err := w.mcp.Send(ctx, leg, request)
		if err != nil {
			return trace.Ended{}, err
		}
		if failure := x.Call.Reply.Error; failure != nil && failure.Code == parse.CodeMethodNotFound {
			return skipped("the server has no tools")
		}
		if ended, err := w.settle(ctx, leg, t, x); ended.Outcome == trace.Deferred || err != nil || x.Call.Challenge != nil {
			return ended, err
		}
		tools := leg.State().Tools
		switch received += len(x.Response.Body); {
		case x.Call.Ending != trace.CallOK:
			return trace.Ended{}, errReply
		case len(tools.List) > maxTools:
			return halted(trace.HaltLimit, fmt.Sprintf("%d tools", maxTools))
		case !tools.More:
			return passed(describeTools(tools))
		case cursors[tools.Next]:
			return halted(trace.HaltLimit, "one use of each cursor")
		case tools.Pages >= maxPages:
			return halted(trace.HaltLimit, fmt.Sprintf("%d pages of tools", maxPages))
		case received > 2*wire.MaxReply:
			return halted(trace.HaltLimit, fmt.Sprintf("%d MiB of tool pages", 2*wire.MaxReply>>20))
		}
		cursors[tools.Next], request.Params = true, wire.Encode(map[string]string{"cursor": tools.Next})
	}
}

func describeTools(tools *chain.Tools) string {
	readOnly := 0
	for _, tool := range tools.List {
		if tool.ReadOnly {
			readOnly++
		}
	}
	if len(tools.List) == 1 {
		return fmt.Sprintf("1 tool, %d read-only", readOnly)
	}
	return fmt.Sprintf("%d tools, %d read-only", len(tools.List), readOnly)
}

func (w *Walker) call(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	request := t.request.Request
	tools := cmp.Or(leg.State().Tools, &chain.Tools{})
	if i := slices.IndexFunc(tools.Rejected, func(tool chain.Tool) bool { return tool.Name == request.Tool() }); i >= 0 {
		return halted(trace.HaltInvalidTool, tools.Rejected[i].Invalid.Error())
	}
	tool, _ := tools.Find(request.Tool())
	request.Listen = w.config.Attended && !tool.ReadOnly && !t.request.rough
	x, err := w.mcp.Send(ctx, leg, request)
	if w.last = x; err != nil {
		return trace.Ended{}, err
	}
	switch {
	case x.Call == nil && !x.OK():
		return trace.Ended{}, errReply
	case x.Call == nil: // a notification has no response
		return passed(fmt.Sprintf("%s: %d", request.Method, x.Response.Status))
	}
	ended, err := w.settle(ctx, leg, t, x)
	if ended.Outcome != trace.Deferred {
		ended.Summary = cmp.Or(x.Call.Name, x.Call.Method) + ": " + string(x.Call.Ending)
	}
	return ended, err
}
