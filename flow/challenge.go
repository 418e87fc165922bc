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
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const (
	noSuchTool      = "mcpwalk-no-such-tool"
	maxProvocations = 3
)

// challenge presents the 401, and first looks for one if none has come.
func (w *Walker) challenge(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	x := w.refused
	if w.refused = nil; x == nil {
		if x, t.request.rough = w.provoke(ctx, leg); x.Call == nil || x.Call.Challenge == nil {
			return w.unchallenged(ctx, leg, t, x)
		}
		w.gated[x.RPC.Method] = true
	}
	challenge := leg.State().Challenge
	summary := fmt.Sprintf("%d on %s", challenge.Status, cmp.Or(challenge.Method, "GET"))
	if scope := challenge.Param("scope"); scope != "" {
		summary += ", scope " + scope
	}
	return passed(summary)
}

// provoke sends harmless requests without a token. Where one read-only tool is served, the next may not be.
func (w *Walker) provoke(ctx context.Context, leg *wire.Leg) (x *chain.Exchange, rough bool) {
	known := leg.State()
	for tries := 1; ; tries++ {
		var request wire.Request
		request, rough = w.harmless(known)
		request.Token = ""
		x = w.mcp.Exchange(ctx, leg, request)
		if x.RPC.Method != "tools/call" || x.Call.Ending != trace.CallOK || known.Tools == nil || tries == maxProvocations {
			return x, rough
		}
		untried := slices.DeleteFunc(slices.Clone(known.Tools.List), func(tool chain.Tool) bool {
			return tool.Name == x.Call.Name || !tool.ReadOnly || tool.CoveredBy(nil) == chain.Open
		})
		if known.Tools = (&chain.Tools{List: untried}); len(untried) == 0 {
			return x, rough
		}
	}
}

func (w *Walker) unchallenged(ctx context.Context, leg *wire.Leg, t task, x *chain.Exchange) (trace.Ended, error) {
	if x.Call != nil {
		if ended, err := w.settle(ctx, leg, t, x); ended.Outcome == trace.Deferred || err != nil {
			return ended, err
		}
	}
	return skipped("no 401, even on " + cmp.Or(x.RPC.Method, "GET"))
}

// harmless builds a request that changes nothing and is likely to need a token.
// Rough says that the server may well find fault with it.
func (w *Walker) harmless(known chain.State) (request wire.Request, rough bool) {
	method := "tools/call"
	if known.Challenge != nil {
		method = known.Challenge.Method
	}
	switch {
	case method == "":
		return w.mcp.Stream(chain.State{Token: known.Token}), false
	case method == "initialize":
		return w.mcp.Build(known, w.mcp.Initialize(chain.LatestLegacy)), false
	case method == "server/discover" || known.Session == nil:
		return w.mcp.Build(known, w.mcp.First()), false
	case method == "tools/list":
		return w.mcp.Build(known, mcp.Request{Method: method}), false
	}
	call := ReadOnlyCall(known)
	return w.mcp.Build(known, call.Request), call.rough
}

// ReadOnlyCall is the call that mcpwalk may make of its own accord. It prefers a read-only tool that
// wants a token, needs no arguments and is covered. With no read-only tool, it names one that does not exist.
func ReadOnlyCall(known chain.State) Request {
	best, bestRank, rough := noSuchTool, -1, true
	for _, tool := range cmp.Or(known.Tools, &chain.Tools{}).List {
		if !tool.ReadOnly {
			continue
		}
		rank, coverage, needsArguments := 0, tool.CoveredBy(known.Token), gjson.Get(tool.Schema, "required.0").Exists()
		challenged := known.Challenge != nil && known.Challenge.Tool == tool.Name && known.Challenge.Status != http.StatusForbidden
		for _, merit := range []bool{coverage != chain.Open, coverage != chain.Uncovered, challenged, slices.Contains(tool.Schemes, "oauth2"), !needsArguments} {
			if rank *= 2; merit {
				rank++
			}
		}
		if rank > bestRank {
			best, bestRank, rough = tool.Name, rank, needsArguments
		}
	}
	return Request{Request: mcp.ToolCall(best, ""), rough: rough, own: true}
}
