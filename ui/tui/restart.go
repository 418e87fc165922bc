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

// reconnect is the one key after a restart. The call waits for the new tool list, since its tool may now write.
func (w *workspace) reconnect() {
	last := w.lastCall()
	if last == nil {
		w.work("Reconnecting", w.Walker.Reconnect)
		return
	}
	r := requestOf(last)
	level := pageOf[*logPage](w).levelName()
	w.start("Reconnecting", func(ctx context.Context) error {
		defer w.Walker.KeepUp(ctx, w.inbox, level) // None of the call's log messages is to be lost.
		return w.Walker.Reconnect(ctx)
	})
	w.job.then = func() {
		if w.failure() != nil || len(w.Plan.Steps) > 0 {
			showSummary(w)
			return
		}
		w.caller.perform(r, func(ctx context.Context) error { return w.Walker.Repeat(ctx, r) })
	}
}
