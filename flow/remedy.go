package flow

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const maxAuthorizations = 3 // for one request

// budget counts the remedies tried for one request, so that none can loop.
type budget struct {
	authorizations                            int
	refreshed, renewed, reinitialized, listed bool
}

// spend takes a remedy that may be used once.
func spend(remedy *bool) (available bool) {
	available, *remedy = !*remedy, true
	return available
}

// anticipate plans what the next request is known to need.
func (w *Walker) anticipate() {
	t, known := w.plan[0], w.State()
	if !slices.Contains([]trace.Step{trace.StepConnect, trace.StepSession, trace.StepTools, trace.StepCall}, t.step) {
		return
	}
	mayMirror := known.Session.IsModern() && t.request.Tool() != "" && gjson.Get(t.request.Params, "arguments").Raw != "{}"
	switch {
	case known.Token != nil && known.Token.Expired() && w.canRefresh() && spend(&w.spent.refreshed):
		w.first(task{step: trace.StepRefresh, why: whyExpired})
	case t.step != trace.StepSession && t.step != trace.StepConnect && w.mcp.Dropped() && spend(&w.spent.reinitialized):
		w.first(task{step: trace.StepSession, why: whyNewSession})
	case mayMirror && known.Tools == nil && spend(&w.spent.listed):
		w.first(task{step: trace.StepTools, why: whyHeaders}) // the schema says which arguments are also headers
	}
}

// settle reads the reply to an MCP request. It passes, plans a remedy and the task again, or halts.
func (w *Walker) settle(ctx context.Context, leg *wire.Leg, t task, x *chain.Exchange) (trace.Ended, error) {
	status, failure := x.Response.Status, x.Call.Reply.Error
	again := task{step: t.step, request: t.request, edit: t.edit}
	mismatch := failure != nil && failure.Code == parse.CodeHeaderMismatch
	sessionGone := status == http.StatusNotFound && x.Headers.Has("Mcp-Session-Id") && x.Call.Ending == trace.CallFailed
	mayRefresh := x.Call.Ending == trace.CallUnauthorized && x.Headers.Has("Authorization") && w.stale() && w.canRefresh() && !w.spent.renewed
	switch {
	case ctx.Err() != nil && x.Call.Ending == trace.CallFailed:
		return trace.Ended{}, ctx.Err()
	case x.Call.Challenge != nil && (t.edit.NoToken || t.edit.Headers.Has("Authorization")):
		return passed("refused, as edited")
	case x.Call.Challenge != nil && t.request.NoLogin && !mayRefresh:
		return passed("")
	case (x.Call.Challenge != nil || sessionGone || mismatch) && w.mayHaveWritten(ctx, leg, x):
		return withholdResend(leg, x)
	case x.Call.Challenge != nil && w.loginForbidden() && !mayRefresh:
		w.plan, w.last = nil, x // the refusal of the handshake stands for the call's
		return deferred("refused, and no login is wanted")
	case x.Call.Challenge != nil && !x.Headers.Has("Authorization"):
		return w.demandLogin(again, x)
	case x.Call.Ending == trace.CallUnauthorized:
		return w.renew(ctx, leg, again, x)
	case x.Call.Ending == trace.CallNeedsScope:
		w.prove(x)
		return w.stepUp(again, x.Call)
	case sessionGone && w.State().Session != nil && spend(&w.spent.reinitialized):
		w.first(task{step: trace.StepSession, why: whyNewSession}, again)
		return deferred("404: the session is gone")
	case mismatch && t.step == trace.StepCall && spend(&w.spent.listed):
		w.first(task{step: trace.StepTools, why: "header mismatch"}, again)
		return deferred("the tool's headers may have changed")
	case x.Call.Ending == trace.CallFailed && (!t.request.rough || !faultsTheCall(x)), mismatch, x.DisownsSession():
		if !reportDenial(leg) {
			w.investigate(ctx, leg, x)
			return trace.Ended{}, errReply
		}
	}
	w.prove(x)
	return passed("")
}

// reportDenial records a 403 that is the server's answer to one call, and reports whether that is how the attempt ended.
func reportDenial(leg *wire.Leg) bool {
	var denial *trace.Finding
	leg.Read(func(walk *chain.Walk) { denial = rules.Denial(walk, walk.Attempt(leg.ID)) })
	if denial == nil {
		return false
	}
	leg.Append(trace.Event{Finding: denial})
	return true
}

// faultsTheCall reports whether a status is one that healthy servers give to a made-up name or to missing arguments.
func faultsTheCall(x *chain.Exchange) bool {
	switch x.Response.Status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return true
	case http.StatusNotFound:
		return !x.Headers.Has("Mcp-Session-Id")
	case http.StatusForbidden:
		return x.Call.Name == noSuchTool && x.Headers.Has("Authorization")
	}
	return false
}

// prove notes that a token was let through. A 401 on it later means that it has gone stale, not that it was never good.
func (w *Walker) prove(x *chain.Exchange) {
	if token := w.State().Token; token != nil && x.Headers.Has("Authorization") && (w.gated[x.RPC.Method] || x.RPC.Method == "tools/call") {
		w.proven = token.Access
	}
}

// stale reports whether the token is the walk's own and has worked before.
func (w *Walker) stale() bool {
	token := w.State().Token
	return token != nil && token.Access == w.proven && token.Source != trace.FromUser
}

// loginForbidden reports whether the plan leads up to a request for which a refusal is the answer.
func (w *Walker) loginForbidden() bool {
	return slices.ContainsFunc(w.plan, func(t task) bool { return t.request.NoLogin })
}

func (w *Walker) demandLogin(again task, x *chain.Exchange) (trace.Ended, error) {
	if w.spent.authorizations++; w.spent.authorizations > maxAuthorizations {
		return halted(trace.HaltLoginLimit, "")
	}
	w.refused, w.gated[x.RPC.Method], w.gated["initialize"] = x, true, w.gated["initialize"] || x.RPC.Method == "server/discover"
	w.dropLogin()
	w.repeat(again)
	w.first(w.loginFrom(trace.StepChallenge, "")...)
	return deferred("login required")
}

// repeat plans a refused task again. The session step stands in for connect.
func (w *Walker) repeat(again task) {
	if again.step != trace.StepConnect {
		w.first(again)
	}
}

// renew answers a 401 on a token. One that has worked is replaced, after a new look
// at the metadata, since the server may have moved. A fresh one is a fault to explain.
func (w *Walker) renew(ctx context.Context, leg *wire.Leg, again task, x *chain.Exchange) (trace.Ended, error) {
	if !w.stale() || !spend(&w.spent.renewed) {
		w.investigate(ctx, leg, x)
		return trace.Ended{}, errReply
	}
	w.repeat(again)
	if w.canRefresh() {
		w.first(task{step: trace.StepRefresh, why: whyRefused})
	} else {
		w.loginInstead()
	}
	discovery := loginSteps[slices.Index(loginSteps, w.discoveryStart()):slices.Index(loginSteps, trace.StepRegister)]
	w.first(tasks(whyRefused, discovery...)...)
	return deferred("401: the token is no longer good")
}

// loginInstead plans a login in place of one that cannot be refreshed.
func (w *Walker) loginInstead() {
	if w.loginForbidden() {
		return
	}
	w.spent.authorizations++
	w.former = w.State().Token.Requested
	w.first(w.loginFrom(trace.StepRegister, whyRefused)...)
}

// stepUp asks for the union of the old scopes and the challenge's, so that nothing is lost.
func (w *Walker) stepUp(again task, call *chain.Call) (trace.Ended, error) {
	var had []string
	if token := w.State().Token; token != nil {
		if had = token.Requested; len(had) == 0 {
			had = token.Granted
		}
	}
	added := chain.Without(call.Needed(), had)
	switch {
	case w.config.NoStepUp:
		return halted(trace.HaltNoStepUp, "")
	case len(added) == 0:
		return halted(trace.HaltNoNewScope, "")
	case w.spent.authorizations >= maxAuthorizations:
		return halted(trace.HaltLoginLimit, "")
	}
	w.spent.authorizations++
	w.scopes = slices.Concat(had, added)
	w.repeat(again)
	w.first(w.loginFrom(w.loginStart(), whyStepUp)...)
	return deferred("403: needs " + strings.Join(added, " "))
}
