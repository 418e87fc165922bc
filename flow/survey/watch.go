package survey

import (
	"context"
	"crypto/sha256"
	"time"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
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

// Watch repeats a call. Only the first call may log in, since a new login would hide a revocation;
// tokens are refreshed, as a host would. Only changes are recorded: the log just holds the latest other call.
func (l Login) Watch(ctx context.Context, request mcp.Request, schedule Schedule) {
	Record(l.Log, trace.Event{Survey: &trace.Survey{Kind: trace.WatchSurvey, Name: request.Tool()}})
	w := watcher{Login: l, Schedule: schedule}
	var end time.Time
	for ctx.Err() == nil {
		sample := w.sample(ctx, request)
		if ctx.Err() != nil {
			return // A cancelled call is no change.
		}
		w.record(sample)
		if sample.Calls == 1 {
			end = time.Now().Add(schedule.For)
		}
		wait := max(sample.Wait, time.Until(sample.At.Add(schedule.Interval)))
		if sample.Calls == schedule.Count || schedule.For > 0 && wait > time.Until(end) {
			return
		}
		wire.Sleep(ctx, wait)
	}
}

type watcher struct {
	Login
	Schedule
	seen      access.Survey // for the person's marks
	totals    trace.Totals
	kind      string // of the latest sample
	keptBytes int
	backoff   time.Duration
}

func (w *watcher) sample(ctx context.Context, request mcp.Request) trace.Sample {
	var kind string
	isRepeat, token := w.totals.Calls > 0, w.Walker.State().Token
	reply := w.Call(ctx, flow.Request{Request: request, NoLogin: isRepeat}, func(x *chain.Exchange) bool {
		kind = w.kindOf(trace.Result{Outcome: x.Call.Ending, Status: x.Call.Status, Detail: x.Call.Detail()})
		if kind == w.kind || w.totals.Changes >= access.MaxChanges || w.keptBytes >= maxKeptBytes || ctx.Err() != nil {
			return false
		}
		w.keptBytes += len(x.Response.Body)
		return true
	})
	if kind != "" {
		w.backoff = 0
	} else {
		// The walk stopped before the call, and such steps are always recorded: so try them ever less often.
		kind, w.backoff = w.kindOf(reply.Result), min(max(w.Interval, 2*w.backoff), maxBackoff)
	}
	sample := trace.Sample{Result: reply.Result, Changed: kind != w.kind, Refreshed: isRepeat && w.Walker.State().Token != token}
	if wait, asked := access.RetryAfter(reply.exchange); asked && wait > w.Interval {
		sample.Wait = wait
	} else if w.backoff > w.Interval {
		sample.Wait = w.backoff
	}
	w.totals.Calls++
	if sample.Changed {
		w.totals.Changes++
	}
	if sample.Refreshed {
		w.totals.Refreshes++
	}
	w.kind, sample.Totals = kind, w.totals
	return sample
}

func (w *watcher) record(sample trace.Sample) {
	w.seen.Follow(&w.Log.Log, nil)
	isListed := sample.Changed && sample.Changes <= access.MaxChanges
	if isListed || sample.Refreshed || w.seen.Watch.Closes(sample) {
		Record(w.Log, trace.Event{Sample: &sample})
	} else {
		w.Log.Hold(trace.Event{At: time.Now().UTC(), Sample: &sample}) // Its detail, if any, comes from the log.
	}
}

func (w *watcher) kindOf(r trace.Result) string {
	if w.Content && r.Outcome == trace.CallOK {
		sum := sha256.Sum256([]byte(r.Detail))
		return string(sum[:])
	}
	return access.Kind(r)
}
