package survey

import (
	"context"
	"crypto/sha256"
	"time"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const maxBackoff = time.Minute

// Schedule says how a watch repeats its call. Without Count and For it runs until it is cancelled.
type Schedule struct {
	Interval time.Duration
	Count    int
	For      time.Duration // from the end of the first call
	Content  bool          // another result text is a change too
}

// Watch repeats a call and hands over each sample. Only the first call may log in, since a
// new login would hide a revocation; tokens are refreshed, as a host would. Only changes are recorded.
func (l Login) Watch(ctx context.Context, request mcp.Request, schedule Schedule, observe func(access.Sample)) {
	w := watcher{Login: l, content: schedule.Content}
	var end time.Time
	for calls := 1; ; calls++ {
		sample := w.sample(ctx, flow.Request{Request: request, NoLogin: calls > 1}, schedule.Interval)
		if ctx.Err() != nil {
			return // a cancelled call is no change
		}
		if observe(sample); calls == 1 {
			end = time.Now().Add(schedule.For)
		}
		wait := max(sample.Wait, time.Until(sample.At.Add(schedule.Interval)))
		if calls == schedule.Count || schedule.For > 0 && wait > time.Until(end) || !flow.Sleep(ctx, wait) {
			return
		}
	}
}

type watcher struct {
	Login
	content         bool
	kind            string // of the latest sample
	kept, keptBytes int
	backoff         time.Duration
}

func (w *watcher) sample(ctx context.Context, request flow.Request, interval time.Duration) access.Sample {
	var kind string
	var unrecorded *access.Result
	request.Keep = func(x *chain.Exchange) bool {
		if x == nil || x.Call == nil || ctx.Err() != nil {
			return ctx.Err() == nil
		}
		kind = w.kindOf(access.Result{Outcome: x.Call.Ending, Status: x.Call.Status, Detail: x.Call.Detail()})
		if kind == w.kind || w.kept >= access.MaxChanges || w.keptBytes >= maxKeptBytes {
			unrecorded = outcomeOf(x)
			return false
		}
		w.kept, w.keptBytes = w.kept+1, w.keptBytes+len(x.Response.Body)
		return true
	}
	token := w.Walker.State().Token
	result, x := w.call(ctx, request)
	sample := access.Sample{Result: result, Refreshed: request.NoLogin && w.Walker.State().Token != token}
	if unrecorded != nil {
		sample.Result = *unrecorded
		sample.Expires = result.Expires
	}
	if kind != "" {
		w.backoff = 0
	} else {
		// The walk stopped before the call, and such steps are always recorded: so try them ever less often.
		kind, w.backoff = w.kindOf(result), min(max(interval, 2*w.backoff), maxBackoff)
	}
	if asked, ok := access.RetryAfter(x); ok && asked > interval {
		sample.Wait = asked
	} else if w.backoff > interval {
		sample.Wait = w.backoff
	}
	sample.Changed, w.kind = kind != w.kind, kind
	return sample
}

func (w *watcher) kindOf(r access.Result) string {
	if w.content && r.Outcome == trace.CallOK {
		sum := sha256.Sum256([]byte(r.Detail))
		return string(sum[:])
	}
	return r.Kind()
}
