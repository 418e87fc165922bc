package har

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func isHandshake(x *exchange) bool {
	return x.Purpose == trace.ForMCP && (x.RPC.Method == "server/discover" || x.RPC.Method == "initialize")
}

func isInitialized(x *exchange) bool { return x.RPC.Method == "notifications/initialized" }

func opensStream(x *exchange) bool {
	return x.Purpose == trace.ForStream && (x.Response.IsStream() || x.Response.Status == http.StatusUnauthorized)
}

// converse plays the next MCP request, with those that belong to the same step.
func (r *replay) converse() {
	next, step := r.rest[0].first(), trace.StepCall
	switch {
	case isInitialized(next), next.Purpose == trace.ForStream && r.connected && !r.nextIs(opensStream): // these decide nothing
		r.rest = r.rest[1:]
		return
	case !r.connected && (isHandshake(next) || next.Purpose == trace.ForStream):
		step = trace.StepConnect
	case isHandshake(next), next.Purpose == trace.ForStream:
		step = trace.StepSession
	case next.RPC.Method == "tools/list":
		step = trace.StepTools
	}
	r.connected = true
	a := r.begin(step)
	x := r.send(a)
	if step == trace.StepConnect && x.Call != nil && x.Call.Unread == nil && x.Call.Challenge == nil {
		r.pass(a, fmt.Sprintf("%d from %s", x.Response.Status, parse.URL(x.URL).Host))
		a, step = r.beginNow(trace.StepSession), trace.StepSession
	}
	for x.Call != nil && x.Call.Challenge == nil {
		fallsBack := x.RPC.Method == "server/discover" && r.nextIs(func(y *exchange) bool { return y.RPC.Method == "initialize" }) ||
			slices.Contains([]int{400, 404, 405}, x.Response.Status) && r.nextIs(opensStream)
		turnsPage := step == trace.StepTools && x.Call.Ending == trace.CallOK && cmp.Or(r.State().Tools, &chain.Tools{}).More &&
			r.nextIs(func(y *exchange) bool { return y.RPC.Method == "tools/list" })
		if !fallsBack && !turnsPage {
			break
		}
		x = r.send(a)
	}
	if blind := a.blind; x.RPC.Method == "initialize" && r.nextIs(isInitialized) {
		r.record(a)
		a.blind = blind
	}
	r.settle(a, step, x)
}

// send notes a token that no reply in the archive has granted, and plays the request.
func (r *replay) send(a *attempt) *chain.Exchange {
	scheme, access, _ := strings.Cut(r.rest[0].first().Headers.Get("Authorization"), " ")
	if known := r.State().Token; strings.EqualFold(scheme, "Bearer") && access != "" && (known == nil || known.Access != access) {
		a.Learn(trace.Facts{Token: chain.NewToken(access, trace.FromUser)})
	}
	x := r.record(a)
	// On the HTTP+SSE transport, replies come on a stream that archives do not keep.
	a.blind = a.blind || x.Response.Status == http.StatusAccepted || x.Purpose == trace.ForStream && x.Response.IsStream()
	return x
}

// settle reads a refusal in the light of what the client did next.
func (r *replay) settle(a *attempt, step trace.Step, x *chain.Exchange) {
	known, call := r.State(), cmp.Or(x.Call, &chain.Call{Ending: trace.CallFailed})
	stale := known.Token != nil && (known.Token == r.proven || known.Token.Source == trace.FromUser)
	switch {
	case call.Challenge != nil && !x.Headers.Has("Authorization") && known.Token != nil && !r.later(askedForToken):
		// Browsers take the Authorization header out of an archive unless they are told not to.
		r.end(a, trace.Skipped, fmt.Sprintf("%d, but the HAR shows no Authorization header", call.Status), "")
	case call.Challenge != nil && !x.Headers.Has("Authorization"):
		outcome := trace.Deferred
		if step == trace.StepConnect {
			outcome = trace.Passed
		}
		r.end(a, outcome, "login required", "")
		if !r.failed {
			r.pass(r.beginNow(trace.StepChallenge), fmt.Sprintf("%d on %s", call.Status, cmp.Or(call.Method, x.Method)))
		}
	case call.Ending == trace.CallUnauthorized && stale && r.later(askedForToken):
		r.end(a, trace.Deferred, "401: the token is no longer good", "")
	case call.Ending == trace.CallNeedsScope && known.Token != nil && len(chain.Without(call.Missing(), known.Token.Requested)) == 0:
		r.halt(a, trace.HaltNoNewScope)
	case call.Ending == trace.CallNeedsScope && r.later(usedBrowser):
		r.end(a, trace.Deferred, "403: needs "+strings.Join(call.Missing(), " "), "")
	case call.Ending == trace.CallNeedsScope:
		r.halt(a, trace.HaltNoStepUp)
	case call.Status == http.StatusNotFound && x.Headers.Has("Mcp-Session-Id") && r.nextIs(isHandshake) && r.later(gotThrough):
		r.end(a, trace.Deferred, "404: the session is gone", "")
	case call.Ending == trace.CallUnauthorized, call.Ending == trace.CallFailed, step != trace.StepCall && call.Ending != trace.CallOK:
		r.halt(a, trace.HaltReply)
	case step == trace.StepCall && call.Ending != trace.CallOK && known.Token == nil && !r.later(askedForToken) && r.finds(a, "login-as-tool-error"):
		r.halt(a, trace.HaltReply)
	case step == trace.StepCall:
		if x.Headers.Has("Authorization") {
			r.proven = known.Token
		}
		r.pass(a, cmp.Or(call.Name, call.Method)+": "+string(call.Ending))
	case step == trace.StepTools:
		r.pass(a, fmt.Sprintf("%d listed", len(cmp.Or(known.Tools, &chain.Tools{}).List)))
	case known.Session == nil:
		r.halt(a, trace.HaltVersion)
	default:
		r.pass(a, known.Session.Version+", "+known.Session.Kind())
	}
}
