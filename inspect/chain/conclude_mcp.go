package chain

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Remedy is what a client does about a refusal before it sends the request again.
type Remedy int

// The remedies that the specification gives.
const (
	NoRemedy   Remedy = iota
	LogIn             // a 401 to a request without a token, or a refresh that was refused
	RenewToken        // a 401 to a token
	StepUp            // insufficient_scope
	NewSession        // a 404 to a session id
	ListTools         // the call's headers do not fit the tool's schema
	UseNonce          // the proof lacks the server's nonce
)

// NoSuchTool is what mcpwalk calls when a server has no read-only tool.
const NoSuchTool = "mcpwalk-no-such-tool"

func (w *Walk) concludeMCP(a *Attempt) (c Conclusion) {
	x := w.Deciding(a)
	switch {
	case a.Step == trace.StepChallenge && (x == nil || x.Call != nil && x.Call.Challenge != nil):
		return Passed(describeChallenge(w.Challenge))
	case x == nil:
		return Halted(trace.HaltReply, "")
	case a.Step == trace.StepChallenge:
		c = w.readEnding(a, x, Skipped("no 401, even on "+cmp.Or(x.RPC.Method, "GET")))
	case a.Step == trace.StepConnect:
		c = w.concludeConnect(a, x)
	case a.Step == trace.StepSession:
		c = w.concludeSession(a, x)
	case a.Step == trace.StepTools:
		c = w.concludeTools(a, x)
	default:
		c = w.concludeCall(a, x)
	}
	c.Exchange = x
	return c
}

// readEnding names the remedy for a refusal and halts on a failure. Any other ending is the server's answer.
func (w *Walk) readEnding(a *Attempt, x *Exchange, answered Conclusion) Conclusion {
	call := cmp.Or(x.Call, &Call{})
	switch {
	case call.Challenge != nil && !x.Headers.Has("Authorization"):
		return withRemedy(LogIn, "login required")
	case x.ProofError() != "":
		return readProofRefusal(x)
	case call.Ending == trace.CallUnauthorized:
		return withRemedy(RenewToken, "401: the token is no longer good")
	case call.Ending == trace.CallNeedsScope:
		return w.readScopeChallenge(call)
	case call.Status == http.StatusNotFound && x.LostSession():
		return withRemedy(NewSession, "404: the session is gone")
	case call.FailedWith(parse.CodeHeaderMismatch):
		return withRemedy(ListTools, "the tool's headers may have changed")
	case call.Ending == trace.CallFailed && !w.failsAsExpected(a, x), x.DisownsSession():
		return Halted(trace.HaltReply, "")
	}
	return answered
}

func (w *Walk) readScopeChallenge(call *Call) Conclusion {
	added := Without(call.Needed(), w.Token.AskedFor())
	c := withRemedy(StepUp, "403: needs "+strings.Join(added, " "))
	c.Halt.Kind = trace.HaltNoStepUp
	if len(added) == 0 {
		c.Halt.Kind = trace.HaltNoNewScope
	}
	return c
}

// failsAsExpected reports whether a call that mcpwalk made by itself, and that was bound to fail, got what a healthy server gives to it.
func (w *Walk) failsAsExpected(a *Attempt, x *Exchange) bool {
	isOwn := a.Own || a.Step == trace.StepChallenge
	return isOwn && w.isBoundToFail(x.Call) && faultsTheCall(x)
}

// isBoundToFail reports whether a call without arguments has a made-up name, or a tool that needs some.
func (s State) isBoundToFail(call *Call) bool {
	tool, _ := s.Tools.Find(call.Name)
	return call.Name == NoSuchTool || tool.NeedsArguments()
}

// faultsTheCall reports whether a status is one that healthy servers give to a made-up name or to missing arguments.
func faultsTheCall(x *Exchange) bool {
	switch x.Response.Status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return true
	case http.StatusNotFound:
		return !x.Headers.Has("Mcp-Session-Id")
	case http.StatusForbidden:
		return x.Call.Name == NoSuchTool && x.Headers.Has("Authorization")
	}
	return false
}

// concludeConnect passes once the server speaks JSON-RPC or asks for a token.
func (w *Walk) concludeConnect(a *Attempt, x *Exchange) Conclusion {
	r := x.Response
	reached := Passed(fmt.Sprintf("%d from %s, %s", r.Status, parse.URL(x.URL).Host, describeTLS(x)))
	call := cmp.Or(x.Call, &Call{Unread: ErrNoResponse})
	if call.Challenge != nil {
		c := w.readEnding(a, x, reached)
		c.deferral = reached.Ended
		return c
	}
	// Many servers of an earlier era answer the first request with a bare 400. The session step sorts that out.
	mayBeOlder := r.Status == http.StatusBadRequest && x.RPC.Method == a.Exchanges[0].RPC.Method
	forbidden := call.Ending == trace.CallFailed && r.Status == http.StatusForbidden
	if forbidden || call.Unread != nil && !mayBeOlder {
		return Halted(trace.HaltReply, "")
	}
	return reached
}

// describeTLS names only the scheme for an archive, which does not say the version.
func describeTLS(x *Exchange) string {
	if parse.URL(x.URL).Scheme == "https" {
		return cmp.Or(x.Response.Peer.TLS, "TLS")
	}
	return "no TLS"
}

func describeChallenge(challenge *Challenge) string {
	summary := fmt.Sprintf("%d on %s", challenge.Status, cmp.Or(challenge.Method, "GET"))
	if scope := challenge.Param("scope"); scope != "" {
		summary += ", scope " + scope
	}
	return summary
}

func (w *Walk) concludeSession(a *Attempt, x *Exchange) Conclusion {
	if w.Session != nil && w.Session.Exchange == x.ID {
		return Passed(w.Session.Version + ", " + w.Session.Kind())
	}
	if x.Call != nil && x.Call.Ending == trace.CallOK {
		return Skipped("none: no version was agreed")
	}
	return w.readEnding(a, x, Halted(trace.HaltReply, ""))
}

// OfferedVersions lists the protocol versions that a reply names.
func (x *Exchange) OfferedVersions() []string {
	if x.Call == nil {
		return nil
	}
	if failure := x.Call.Reply.Error; failure != nil {
		return parse.Strings(gjson.Get(failure.Data, "supported"))
	}
	return parse.Strings(gjson.Get(x.Call.Reply.Result, "supportedVersions"))
}

func (w *Walk) concludeTools(a *Attempt, x *Exchange) Conclusion {
	switch {
	case x.Call.FailedWith(parse.CodeMethodNotFound):
		return Skipped("the server has no tools")
	case x.Call == nil || x.Call.Ending != trace.CallOK:
		return w.readEnding(a, x, Halted(trace.HaltReply, ""))
	}
	tools, readOnly := w.Tools.List, 0
	for _, tool := range tools {
		if tool.ReadOnly {
			readOnly++
		}
	}
	if len(tools) == 1 {
		return Passed(fmt.Sprintf("1 tool, %d read-only", readOnly))
	}
	return Passed(fmt.Sprintf("%d tools, %d read-only", len(tools), readOnly))
}

func (w *Walk) concludeCall(a *Attempt, x *Exchange) Conclusion {
	switch {
	case x.Call == nil && x.OK(): // A notification has no response.
		return Passed(fmt.Sprintf("%s: %d", x.RPC.Method, x.Response.Status))
	case x.Call == nil:
		return Halted(trace.HaltReply, "")
	}
	c := w.readEnding(a, x, Passed(""))
	c.Summary = cmp.Or(x.Call.Name, x.Call.Method) + ": " + string(x.Call.Ending)
	switch {
	case a.Task == nil:
	case x.Call.IsHandle:
		c.Summary = x.Call.Name + ": " + a.Task.LastSeen()
	default:
		c.Summary += ", as a task"
	}
	return c
}
