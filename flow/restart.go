package flow

import (
	"context"
	"net/http"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Reconnect starts over with a server that may have been restarted: a new session and its tool list.
// It goes on with the token and the client for as long as the server takes them, and replaces them if it does not.
func (w *Walker) Reconnect(ctx context.Context) error {
	if token := w.State().Token; token != nil {
		w.tokens.presumed = token.Access // The server may have forgotten it, so a 401 now leads to a new one.
	}
	w.conversation.opening = nil
	w.agenda.replace(w.agenda.steps.between(trace.StepConnect, trace.StepTools, trace.WhyRetry)...)
	return w.runWithFreshLogin(ctx)
}

// Repeat makes a call after Reconnect, with whatever login it turns out to need.
func (w *Walker) Repeat(ctx context.Context, request Request) error {
	w.planCall(request, trace.WhyRetry)
	return w.runWithFreshLogin(ctx)
}

// runWithFreshLogin logs in anew, once, if the server fails on a credential that it has forgotten.
func (w *Walker) runWithFreshLogin(ctx context.Context) error {
	err := w.Run(ctx)
	stopped := w.agenda.stopped
	if stopped == nil || ctx.Err() != nil || !w.mayHaveForgotten(stopped.attempt) {
		return err
	}
	w.agenda.stopped = nil
	if stopped.attempt.step != trace.StepRefresh {
		w.agenda.first(stopped.attempt.task)
	}
	w.remedies.replaceLogin(trace.StepRegister)
	return w.Run(ctx)
}

// mayHaveForgotten reports whether an attempt has failed as it does on a server that has lost its clients and tokens.
// Such a server seldom says so properly: the TypeScript SDK answers 500 if a verifier throws a plain Error.
func (w *Walker) mayHaveForgotten(failed *attempt) (forgotten bool) {
	if failed.step == trace.StepRefresh {
		return true
	}
	if failed.step == trace.StepCall || !w.tokens.mayBeStale() { // A call that failed may have run.
		return false
	}
	failed.Read(func(walk *chain.Walk) {
		x := walk.Attempt(failed.ID).Last(trace.ForMCP)
		forgotten = x != nil && x.Response.Status == http.StatusInternalServerError
	})
	return forgotten
}

// hasLostSession reports whether the latest request was turned away for the session that is still in use.
func (l *link) hasLostSession() (lost bool) {
	l.record.Read(func(walk *chain.Walk) {
		for _, x := range slices.Backward(walk.Exchanges) {
			if x.Purpose == trace.ForMCP {
				lost = walk.Session != nil && x.LostSession() && x.Headers.Get("Mcp-Session-Id") == walk.Session.ID
				return
			}
		}
	})
	return lost
}
