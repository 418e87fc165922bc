package flow

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// heldRequest stays out through a soak, to see whether something on the way cuts quiet connections. It is the user's
// long call, or else a stream for notifications. It has a session of its own, so that the walk's can fall idle.
type heldRequest struct {
	fork   *Walker
	call   *mcp.Request
	cancel func()
	ended  chan struct{}
	last   *chain.Exchange // nil if nothing was sent
	lasted time.Duration
}

// hold takes a call that may be nil.
func (w *Walker) hold(ctx context.Context, call *mcp.Request, duration time.Duration) *heldRequest {
	h := &heldRequest{fork: w.fork(nil), call: call, ended: make(chan struct{})}
	patient := w.wire.Config
	patient.Timeout += duration // The soak ends it first.
	h.fork.wire = wire.NewClient(patient)
	// A call that became a task would be answered at once, and hold no connection.
	h.fork.mcp.Extensions = chain.Without(h.fork.mcp.Extensions, []string{chain.TasksExtension})
	inherited := w.State().Session
	ctx, h.cancel = context.WithCancel(ctx)
	go func() {
		defer close(h.ended)
		defer h.fork.wire.CloseIdleConnections()
		defer h.fork.closeFork(inherited)
		a := h.fork.begin(h.fork.record, newSession)
		if inherited.ID != "" && h.fork.conversation.openSession(ctx, a).Halt != nil {
			return
		}
		start := time.Now()
		h.last = h.send(ctx, a)
		h.lasted = time.Since(start).Round(time.Second)
	}()
	return h
}

func (h *heldRequest) send(ctx context.Context, a *attempt) *chain.Exchange {
	const enough = 64 << 10
	known, client := a.State(), h.fork.mcp
	if h.call != nil {
		return client.Exchange(ctx, a.Leg, client.Build(known, *h.call))
	}
	if known.Session.ID == "" && !known.Session.IsModern() {
		return nil // Such a server has nothing to send, and may not serve a second request meanwhile.
	}
	stream := client.Listening(known).For(trace.SoakStream)
	stream.Standing = true
	stream.OnStream = func(_ int, text string) bool { return len(text) > enough }
	return a.Do(ctx, stream)
}

// end hangs up, records the request in the attempt, and says what it has shown.
func (h *heldRequest) end(a *attempt) (summary string) {
	h.fork.record.Append(trace.Event{Facts: &trace.Facts{Token: a.State().Token}}) // Deleting the session takes a current token.
	h.cancel()
	<-h.ended
	a.TakeTrial(h.fork.record)
	switch {
	case h.call != nil:
		return h.sumUpCall(a)
	case h.last != nil && h.last.Response.Status == http.StatusOK && h.last.Response.IsStream():
		a.Note(chain.SoakNoLongCall, fmt.Sprintf("No long call was made. A stream stood in for one, and was open for %v.", h.lasted), "--soak")
		return fmt.Sprintf("stream: %v", h.lasted)
	}
	a.Note(chain.SoakNoLongCall, "No long call was made, and the server gave no stream to hold open, so nothing is known of long requests.", "--soak")
	return "no stream"
}

func (h *heldRequest) sumUpCall(a *attempt) string {
	var outcome string
	x := h.last
	switch {
	case x == nil:
		outcome = "was not sent, because no session could be opened for it"
	case x.Call != nil && x.Call.Ending == trace.CallOK:
		return fmt.Sprintf("long call: %v", h.lasted)
	case x.Response.Failure != nil && x.Response.Failure.Kind == trace.FailCancelled:
		return fmt.Sprintf("long call: still out after %v", h.lasted)
	default:
		outcome = fmt.Sprintf("did not succeed, and ended after %v (%s)", h.lasted, describeAnswer(x))
	}
	a.Note(chain.SoakLongCallFailed, "The call of "+h.call.Tool()+" "+outcome+".", "--soak-tool")
	return "long call: failed"
}
