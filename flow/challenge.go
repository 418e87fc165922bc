package flow

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const maxCallsWithoutToken = 3

func (c *conversation) previewChallenge(t task) []trace.Note {
	if t.presents {
		return []trace.Note{{Name: "read", Value: "WWW-Authenticate", From: "the refusal that has just come; nothing to send"}}
	}
	known := c.State()
	known.Token = nil
	request := cmp.Or(harmless(c.mcp, known), c.mcp.First())
	return c.mcp.Preview(known, request, "no 401 yet, so a harmless request without a token has to find it")
}

// challenge presents the 401, and first looks for one if none has come.
// Where one read-only tool is served without a token, the next may not be.
func (c *conversation) challenge(ctx context.Context, a *attempt) chain.Conclusion {
	if a.presents {
		return a.Conclude()
	}
	known := a.State()
	for range maxCallsWithoutToken {
		request := c.harmlessRequest(known)
		request.Credential = nil
		x := c.mcp.Exchange(ctx, a.Leg, request)
		if x.RPC.Method != "tools/call" || x.Call.Ending != trace.CallOK || known.Tools == nil {
			break
		}
		untried := slices.DeleteFunc(slices.Clone(known.Tools.List), func(tool chain.Tool) bool {
			return tool.Name == x.Call.Name || !tool.ReadOnly || tool.CoveredBy(nil) == chain.Open
		})
		if len(untried) == 0 {
			break
		}
		known.Tools = &chain.Tools{List: untried}
	}
	return a.Conclude()
}

// harmlessRequest builds a request that changes nothing and is likely to need a token.
func (l *link) harmlessRequest(known chain.State) wire.Request {
	request := harmless(l.mcp, known)
	if request.Method == "" {
		return l.mcp.Stream(chain.State{Token: known.Token})
	}
	return l.mcp.Build(known, request)
}

// harmless repeats the method that was challenged. It has no method if that was the GET for a stream.
func harmless(client *mcp.Client, known chain.State) mcp.Request {
	method := "tools/call"
	if known.Challenge != nil {
		method = known.Challenge.Method
	}
	switch {
	case method == "":
		return mcp.Request{}
	case method == "initialize":
		return client.Initialize(chain.LatestLegacy)
	case method == "server/discover" || known.Session == nil:
		return client.First()
	case method == "tools/list":
		return listTools
	}
	return readOnlyCall(known).Request
}

// readOnlyCall is the call that mcpwalk may make of its own accord. With no read-only tool, it names one that does not exist.
func readOnlyCall(known chain.State) Request {
	best, bestRank := chain.NoSuchTool, -1
	for _, tool := range cmp.Or(known.Tools, &chain.Tools{}).List {
		if rank := rankForOwnCall(tool, known); tool.ReadOnly && rank > bestRank {
			best, bestRank = tool.Name, rank
		}
	}
	return Request{Request: mcp.ToolCall(best, ""), own: true}
}

// rankForOwnCall prefers a tool that wants a token, is covered by it and needs no arguments. Each merit outweighs all after it.
func rankForOwnCall(tool chain.Tool, known chain.State) (rank int) {
	coverage, challenge := tool.CoveredBy(known.Token), known.Challenge
	wasChallenged := challenge != nil && challenge.Tool == tool.Name && challenge.Status != http.StatusForbidden
	merits := []bool{coverage != chain.Open, coverage != chain.Uncovered, wasChallenged, slices.Contains(tool.Schemes, "oauth2"), !tool.NeedsArguments()}
	for _, merit := range merits {
		rank *= 2
		if merit {
			rank++
		}
	}
	return rank
}
