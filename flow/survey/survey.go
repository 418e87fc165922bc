// Package survey makes one call many times, to see who may do what and for how long. It writes what it finds
// to the log. Whether a tool that is not read-only may be repeated is for the caller to ask the person.
package survey

import (
	"context"
	"time"

	"mcpwalk/flow"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

const maxKeptBytes = 16 << 20 // of the replies that one watch or grid records

// Record adds an event of a survey to the log. It is safe for concurrent use.
func Record(log *redact.Log, e trace.Event) {
	e.At = time.Now().UTC()
	log.Append(log.Secrets.MaskEvent(e, ""))
}

// Conclude closes a grid or a watch. The error, if any, is what has stopped it.
func Conclude(ctx context.Context, log *redact.Log, err error) {
	var conclusion trace.Conclusion
	if err != nil {
		conclusion = trace.Conclusion{Stopped: err.Error(), Interrupted: ctx.Err() != nil}
		if events := log.Events(); len(access.Fold(events).Cells) == 0 { // The refusals in a grid's cells are not the cause.
			conclusion.Verdict = chain.Reduce(events).Verdict()
		}
	}
	Record(log, trace.Event{Conclusion: &conclusion})
}

// Login is a walker with the log that it writes.
type Login struct {
	Walker *flow.Walker
	Log    *redact.Log
}

// Reply is how a call ended. Only its Result is masked.
type Reply struct {
	trace.Result
	Given    string // the whole detail as the server gave it, to be compared and never shown
	exchange *chain.Exchange
}

// Call is the server's answer, which is not masked. It is empty if there was none.
func (r Reply) Call() *chain.Call {
	if r.exchange == nil || r.exchange.Call == nil {
		return &chain.Call{}
	}
	return r.exchange.Call
}

// Call makes a request and reads how it ended from the log. Keep, unless it is nil, decides whether
// a call that was answered is recorded. One that is not has no detail, which only the log would mask.
func (l Login) Call(ctx context.Context, request flow.Request, keep func(*chain.Exchange) bool) (reply Reply) {
	var unrecorded *chain.Exchange
	if keep != nil {
		request.Keep = func(x *chain.Exchange) bool {
			unrecorded = nil
			if x == nil || x.Call == nil {
				return ctx.Err() == nil
			}
			if !keep(x) {
				unrecorded = x
			}
			return unrecorded == nil
		}
	}
	before := l.Log.Events()
	reply.exchange, _ = l.Walker.Call(ctx, request) // The log has why it stopped.
	if x := unrecorded; x != nil {
		reply.Result = trace.Result{At: x.At, Took: x.Response.Timing.Total, Outcome: x.Call.Ending, Status: x.Call.Status}
	} else {
		events, _ := l.Log.Since(len(before))
		reply.Result, reply.Given = access.Read(events)
	}
	if token := l.Walker.State().Token; token != nil {
		reply.Expires = token.Expires
	}
	return reply
}
