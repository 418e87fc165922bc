// Package survey makes one call many times, to see who may do what and for how long.
// What it hands out has been through the log, so it is masked. Whether a tool
// that is not read-only may be repeated is for the caller to ask the person.
package survey

import (
	"context"

	"mcpwalk/flow"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
)

const maxKeptBytes = 16 << 20 // of the replies that one watch or grid records

// Login is a walker with the log that it writes.
type Login struct {
	Walker *flow.Walker
	Log    *redact.Log
}

// Call makes a request and reads how it ended from the log.
func (l Login) Call(ctx context.Context, request flow.Request) access.Result {
	result, _ := l.call(ctx, request)
	return result
}

// call also returns the exchange, which is not masked, and is nil if the walk stopped before one.
func (l Login) call(ctx context.Context, request flow.Request) (access.Result, *chain.Exchange) {
	before, _ := l.Log.Since(0)
	x, _ := l.Walker.Call(ctx, request) // the log has why it stopped
	events, _ := l.Log.Since(len(before))
	result := access.Read(events)
	if token := l.Walker.State().Token; token != nil {
		result.Expires = token.Expires
	}
	return result, x
}

// outcomeOf stands for a call that was not recorded. It has no detail, which only the log would mask.
func outcomeOf(x *chain.Exchange) *access.Result {
	return &access.Result{At: x.At, Took: x.Response.Timing.Total, Outcome: x.Call.Ending, Status: x.Call.Status}
}
