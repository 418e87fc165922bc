package chain

import (
	"slices"
	"strings"

	"mcpwalk/inspect/trace"
)

// TokenPassed reports whether the token of the latest login has got through a request that needs one.
// A public handshake, list or tool takes any token, and so shows nothing.
func (w *Walk) TokenPassed() bool {
	gate := w.gate()
	for _, a := range slices.Backward(w.Attempts) {
		if a.Login != w.login {
			continue
		}
		if a.Step == trace.StepAuthorize || a.Step == trace.StepToken {
			return false
		}
		for _, x := range a.Exchanges {
			if carriesToken(a, x) && gotThrough(a, x) && gate.guards(x.Call) {
				return true
			}
		}
	}
	return false
}

func carriesToken(a *Attempt, x *Exchange) bool {
	sent := x.Headers.Get("Authorization")
	if a.State.Token == nil || sent == "" {
		return false
	}
	return !a.Edited || strings.HasSuffix(sent, a.State.Token.Access)
}

// gotThrough also counts the complaint about a call that was bound to fail, unless a rule finds fault with that.
func gotThrough(a *Attempt, x *Exchange) bool {
	if x.Purpose != trace.ForMCP || x.Call == nil || x.Call.Challenge != nil {
		return false
	}
	accepted := a.Outcome == trace.Passed && x.Call == a.Call && len(a.Findings) == 0
	return x.Call.Ending == trace.CallOK || accepted && (!a.Own || a.State.isBoundToFail(x.Call))
}

// gate is what the requests without a token have shown of where the server wants one.
type gate struct {
	tools         *Tools
	total         bool            // the handshake is refused, and so nothing is public
	refusedMethod map[string]bool // at least once
	servedTool    map[string]bool // the latest time
}

func (w *Walk) gate() gate {
	g := gate{tools: w.Tools, refusedMethod: map[string]bool{}, servedTool: map[string]bool{}}
	for _, x := range w.Exchanges {
		if x.Call == nil || x.Headers.Has("Authorization") {
			continue
		}
		method, refused := x.RPC.Method, x.Call.Challenge != nil
		if method == "tools/call" {
			g.servedTool[x.Call.Name] = x.Call.Ending == trace.CallOK || !refused && w.Challenge == nil
		}
		if refused {
			opens := method == "server/discover" || method == "initialize" || x.Purpose == trace.ForStream
			g.refusedMethod[method] = true
			g.total = g.total || opens && !x.Purpose.Aside()
		}
	}
	return g
}

// guards takes a tool to need a token, unless it says that it does not or has been served without one.
func (g gate) guards(call *Call) bool {
	if g.total {
		return true
	}
	if call.Method != "tools/call" {
		return g.refusedMethod[call.Method]
	}
	tool, _ := g.tools.Find(call.Name)
	return tool.CoveredBy(nil) != Open && !g.servedTool[call.Name]
}
