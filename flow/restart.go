package flow

import (
	"context"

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
	return w.runPastRefresh(ctx)
}

// Repeat makes a call after Reconnect, with whatever login it turns out to need.
func (w *Walker) Repeat(ctx context.Context, request Request) error {
	w.planCall(request, trace.WhyRetry)
	return w.runPastRefresh(ctx)
}

// runPastRefresh logs in anew if a refresh fails in any way. A server that has lost its clients seldom says so properly.
func (w *Walker) runPastRefresh(ctx context.Context) error {
	err := w.Run(ctx)
	stopped := w.agenda.stopped
	if stopped == nil || stopped.attempt.step != trace.StepRefresh || ctx.Err() != nil {
		return err
	}
	w.agenda.stopped = nil
	w.remedies.replaceLogin(trace.StepRegister)
	return w.Run(ctx)
}
