package flow

import (
	"context"

	"mcpwalk/inspect/trace"
)

// heldStream is a GET stream that stays open through a soak, to see whether something on the way cuts quiet connections.
// It has a session of its own, so that the walk's can fall idle.
type heldStream struct {
	fork   *Walker
	cancel func()
	ended  chan struct{}
}

// holdStream returns nil unless the server has sessions.
func (w *Walker) holdStream(ctx context.Context) *heldStream {
	const enough = 64 << 10
	inherited := w.State().Session
	if inherited.ID == "" {
		return nil
	}
	h := &heldStream{fork: w.fork(nil), ended: make(chan struct{})}
	ctx, h.cancel = context.WithCancel(ctx)
	go func() {
		defer close(h.ended)
		defer h.fork.closeFork(inherited)
		a := h.fork.begin(h.fork.record, newSession)
		if h.fork.conversation.openSession(ctx, a).Halt != nil {
			return
		}
		stream := h.fork.mcp.Stream(a.State()).For(trace.SoakStream)
		stream.Standing = true
		stream.OnStream = func(_ int, text string) bool { return len(text) > enough }
		a.Do(ctx, stream)
	}()
	return h
}

// end hangs up, and records the stream in the attempt.
func (h *heldStream) end(a *attempt) {
	if h == nil {
		return
	}
	h.fork.record.Append(trace.Event{Facts: &trace.Facts{Token: a.State().Token}}) // Deleting the session takes a current token.
	h.cancel()
	<-h.ended
	a.TakeTrial(h.fork.record)
}
