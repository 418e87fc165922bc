package flow

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	maxTools = 100_000
	maxPages = 1_000
)

// connect makes first contact. It passes once the server speaks JSON-RPC or asks for a token.
func (w *Walker) connect(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	x, err := w.mcp.Open(ctx, leg), error(nil)
	if w.opening = x; x.Call.Unread != nil && x.Call.Challenge == nil && x.Response.Status != http.StatusBadRequest {
		w.opening = nil
		if x, err = w.mcp.Negotiate(ctx, leg, x); err != nil {
			return trace.Ended{}, err
		}
	}
	summary := describeConnection(x)
	switch {
	case x.Call.Challenge != nil:
		w.opening = nil
		ended, err := w.settle(ctx, leg, t, x)
		if ended.Outcome == trace.Deferred {
			return passed(summary)
		}
		return ended, err
	case x.Call.Unread != nil && w.opening == nil, x.Call.Ending == trace.CallFailed && x.Response.Status == http.StatusForbidden:
		w.investigate(ctx, leg, x)
		return trace.Ended{}, errReply
	}
	w.opening = x
	if w.Chain().Token == nil && len(w.plan) > 0 && w.plan[0].step == trace.StepChallenge {
		// The handshake is public, so the 401, if there is one, lies further on.
		w.plan = slices.Concat(tasks("", trace.StepSession, trace.StepTools), w.loginFrom(trace.StepChallenge, ""), tasks(whyWithToken, trace.StepTools))
	}
	w.prove(x)
	return passed(summary)
}

func describeConnection(x *trace.Exchange) string {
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
		return passed(describeSession(leg.Chain().Session))
	}
	if ended, err := w.settle(ctx, leg, t, x); ended.Outcome == trace.Deferred || err != nil {
		return ended, err
	}
	return trace.Ended{}, errReply
}

func describeSession(s *trace.Session) string { return s.Version + ", " + s.Kind() }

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
		tools := leg.Chain().Tools
		switch received += len(x.Response.Body); {
		case x.Call.Ending != trace.CallOK:
			return trace.Ended{}, errReply
		case len(tools.List) > maxTools:
			return halted(trace.HaltLimit, fmt.Sprintf("%d tools", maxTools))
		case tools.Next == "":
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

func describeTools(tools *trace.Tools) string {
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
	tools := cmp.Or(leg.Chain().Tools, &trace.Tools{})
	if i := slices.IndexFunc(tools.Rejected, func(tool trace.Tool) bool { return tool.Name == request.Tool() }); i >= 0 {
		return halted(trace.HaltInvalidTool, tools.Rejected[i].Invalid.Error())
	}
	tool, _ := tools.Find(request.Tool())
	request.Listen = w.config.Attended && !tool.ReadOnly && !t.request.rough
	x, err := w.mcp.Send(ctx, leg, request)
	if w.last = x; err != nil {
		return trace.Ended{}, err
	}
	ended, err := w.settle(ctx, leg, t, x)
	if ended.Outcome != trace.Deferred {
		ended.Summary = cmp.Or(x.Call.Name, x.Call.Method) + ": " + string(x.Call.Ending)
	}
	return ended, err
}

// challenge presents the 401, and first looks for one if none has come.
func (w *Walker) challenge(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	x := w.refused
	if w.refused = nil; x == nil {
		request, rough := w.harmless(leg.Chain())
		request.Token, t.request.rough = "", rough
		if x = leg.Do(ctx, request); x.Call == nil || x.Call.Challenge == nil {
			return w.unchallenged(ctx, leg, t, x)
		}
		w.gated[x.RPC.Method] = true
	}
	challenge := leg.Chain().Challenge
	summary := fmt.Sprintf("%d on %s", challenge.Status, cmp.Or(challenge.Method, "GET"))
	if scope := challenge.Param("scope"); scope != "" {
		summary += ", scope " + scope
	}
	return passed(summary)
}

func (w *Walker) unchallenged(ctx context.Context, leg *wire.Leg, t task, x *trace.Exchange) (trace.Ended, error) {
	if x.Call != nil {
		if ended, err := w.settle(ctx, leg, t, x); ended.Outcome == trace.Deferred || err != nil {
			return ended, err
		}
	}
	return skipped("no 401, even on " + cmp.Or(x.RPC.Method, "GET"))
}

// harmless builds a request that changes nothing and is likely to need a token.
// Rough says that the server may well find fault with it.
func (w *Walker) harmless(chain trace.Chain) (request wire.Request, rough bool) {
	method := "tools/call"
	if chain.Challenge != nil {
		method = chain.Challenge.Method
	}
	switch {
	case method == "":
		return w.mcp.Stream(trace.Chain{Token: chain.Token}), false
	case method == "initialize":
		return w.mcp.Build(chain, w.mcp.Initialize(trace.LatestLegacy)), false
	case method == "server/discover" || chain.Session == nil:
		return w.mcp.Build(chain, w.mcp.First()), false
	case method == "tools/list":
		return w.mcp.Build(chain, mcp.Request{Method: method}), false
	}
	call := ReadOnlyCall(chain)
	return w.mcp.Build(chain, call.Request), call.rough
}

// ReadOnlyCall is the call that mcpwalk may make of its own accord. It prefers a read-only tool that
// wants a token, needs no arguments and is covered. With no read-only tool, it names one that does not exist.
func ReadOnlyCall(chain trace.Chain) Request {
	best, bestRank, rough := "mcpwalk-no-such-tool", -1, true
	for _, tool := range cmp.Or(chain.Tools, &trace.Tools{}).List {
		if !tool.ReadOnly {
			continue
		}
		rank, coverage, needsArguments := 0, tool.CoveredBy(chain.Token), gjson.Get(tool.Schema, "required.0").Exists()
		for _, merit := range []bool{coverage != trace.Open, coverage != trace.Uncovered, slices.Contains(tool.Schemes, "oauth2"), !needsArguments} {
			if rank *= 2; merit {
				rank++
			}
		}
		if rank > bestRank {
			best, bestRank, rough = tool.Name, rank, needsArguments
		}
	}
	return Request{Request: mcp.ToolCall(best, ""), rough: rough}
}
