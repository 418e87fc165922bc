package tui

import (
	"context"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// lastCall is the person's latest call, or nil.
func (s *snapshot) lastCall() *chain.Attempt {
	for _, a := range slices.Backward(s.calls) {
		if !a.Own && a.Login == "" && a.Last(trace.ForMCP) != nil {
			return a
		}
	}
	return nil
}

// reconnect is the one key after a restart. It ends with the last call, if there was one.
func (w *workspace) reconnect() {
	last := w.lastCall()
	if last == nil {
		w.work("Reconnecting", w.Walker.Reconnect)
		return
	}
	w.connectAndCall("Reconnecting", w.Walker.Reconnect, requestOf(last))
}

// connectAndCall has a call wait for the tool list, which says whether its tool writes.
func (w *workspace) connectAndCall(name string, connect func(context.Context) error, r Request) {
	level := pageOf[*logPage](w).levelName()
	w.start(name, func(ctx context.Context) error {
		defer w.Walker.KeepUp(ctx, w.inbox, level) // None of the call's log messages is to be lost.
		return connect(ctx)
	})
	w.job.then = func() {
		if w.failure() != nil || len(w.Plan.Steps) > 0 {
			showSummary(w)
			return
		}
		w.caller.perform(r, func(ctx context.Context) error { return w.Walker.Repeat(ctx, r) })
	}
}
