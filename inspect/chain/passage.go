package chain

import (
	"slices"
	"strings"

	"mcpwalk/inspect/trace"
)

// TokenPassed reports whether the token of the latest login has got through a request that needs one.
// A public handshake, list or tool takes any token, and so shows nothing.
func (w *Walk) TokenPassed() bool {
	served := w.servedWithoutToken()
	for _, a := range slices.Backward(w.Attempts) {
		if a.Login != w.login || a.Why == trace.WhyAudit {
			continue
		}
		if a.Step == trace.StepAuthorize || a.Step == trace.StepToken {
			return false
		}
		for _, x := range a.Exchanges {
			if carriesToken(a, x) && gotThrough(a, x) && w.needsToken(x.Call, served) {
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

// servedWithoutToken lists the tools whose latest call without a token was not refused.
func (w *Walk) servedWithoutToken() map[string]bool {
	served := map[string]bool{}
	for _, x := range w.Exchanges {
		if x.Call != nil && x.RPC.Method == "tools/call" && !x.Headers.Has("Authorization") {
			served[x.Call.Name] = x.Call.Ending == trace.CallOK || w.Challenge == nil
		}
	}
	return served
}

// needsToken takes a tool to need a token, unless it says that it does not or has been served without one.
func (w *Walk) needsToken(call *Call, served map[string]bool) bool {
	if w.Gates("initialize") || w.Gates("") { // The handshake is refused, and so nothing is public.
		return true
	}
	if call.Method != "tools/call" {
		return w.Gates(call.Method)
	}
	tool, _ := w.Tools.Find(call.Name)
	return tool.CoveredBy(nil) != Open && !served[call.Name]
}
