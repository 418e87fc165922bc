package flow

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	shortestPause = 2 * time.Second // at a rate limit
	briefPause    = 5 * time.Second // is sat out once, whoever has used up the limit
	// A limit that has served this many side requests would have had room for the walk.
	enoughServed = 5
	// A step that passes this often alone has not failed by chance.
	trialsAlone = 4
	maxDoubts   = 2
)

// crowd keeps a check's side requests, which are the probes, the samples and the hosts', from being taken for a fault of the server.
type crowd struct {
	walker *Walker

	pauses     int
	doubts     int // pauses for a limit that the side requests have only perhaps used up
	waited     time.Duration
	pausedAt   trace.Step
	spentLimit bool // the side requests are known to have used up a rate limit
	triedAlone bool
}

// relief is what to do about a step that the side requests may have made fail. The zero value leaves the step to be judged.
type relief struct {
	why   string // if set, the step is taken again after the pause
	pause time.Duration
	halt  *trace.Halt // they are the cause, and there is no way on
}

func (r relief) isNone() bool { return r == relief{} }

// await pauses before a step is taken again. It reports whether the time has passed.
func (c *crowd) await(ctx context.Context, pause time.Duration) bool {
	c.walker.prober.hushed = true
	c.hush()
	return wire.Sleep(ctx, pause)
}

func (c *crowd) relieve(ctx context.Context, a *attempt, conclusion chain.Conclusion) relief {
	w := c.walker
	mayHaveRun := a.step == trace.StepCall && !changesNothing(a.request.Method, a.request.Tool(), w.State().Tools)
	if !w.config.Probes || mayHaveRun || ctx.Err() != nil {
		return relief{}
	}
	failed := lastOverloaded(a)
	switch {
	case failed == nil:
		return relief{}
	case conclusion.Halt == nil && failed.RPC.Method == "notifications/initialized":
		c.greetAlone(ctx, a, failed)
		return relief{}
	case conclusion.Halt == nil && !failed.Throttled():
		return relief{}
	}
	if conclusion.Halt != nil {
		c.hush()
	}
	side := c.sideRequests()
	// A 503 may be an outage, unless a side request has met it too.
	isLimit := failed.Response.Status == http.StatusTooManyRequests || failed.Throttled() && slices.ContainsFunc(side, (*chain.Exchange).Throttled)
	if isLimit {
		return c.atLimit(ctx, a, failed, side)
	}
	if conclusion.Halt == nil || failed.Purpose != trace.ForMCP {
		return relief{}
	}
	return c.atServerError(ctx, a, failed, side)
}

// lastOverloaded is the attempt's last own exchange with a status that too much load can bring, or nil.
func lastOverloaded(a *attempt) (failed *chain.Exchange) {
	a.Read(func(walk *chain.Walk) {
		for _, x := range walk.Attempt(a.ID).Exchanges {
			if !x.Purpose.Aside() && x.Overloaded() {
				failed = x
			}
		}
	})
	return failed
}

// hush returns when no side request is out, and their sessions have been ended. No more are sent until the walk is over.
func (c *crowd) hush() {
	c.walker.tour.hush()
	c.walker.prober.finish(false)
	c.walker.prober.sampler.wait()
}

// sideRequests copies those that have been answered.
func (c *crowd) sideRequests() (side []*chain.Exchange) {
	collect := func(walk *chain.Walk) {
		for _, x := range walk.Exchanges {
			if x.Purpose.Aside() && x.Response.Status != 0 {
				side = append(side, new(*x))
			}
		}
	}
	w := c.walker
	w.record.Read(collect)
	if w.prober.sampler != nil {
		w.prober.sampler.samples.Read(collect)
	}
	if w.tour != nil {
		w.tour.fork.Read(collect)
	}
	return side
}

// atLimit waits for as long as a limit stays used up by the side requests, each time twice as long, and up to a minute in all.
func (c *crowd) atLimit(ctx context.Context, a *attempt, limited *chain.Exchange, side []*chain.Exchange) relief {
	asked, _ := access.RetryAfter(limited)
	pause := max(asked, shortestPause<<c.pauses)
	mayHaveSpentCode := limited.Response.Status == http.StatusServiceUnavailable && limited.Purpose == trace.ForToken
	isFirstAndBrief := c.pauses == 0 && asked <= briefPause && !mayHaveSpentCode
	isKnown := c.spentLimit && a.step != c.pausedAt && asked <= briefPause
	isOurs := isKnown || c.hasSpent(ctx, a, limited, side)
	// A limit that has been renewed since the refusal looks as if it had never been used up.
	mayBeOurs := c.doubts < maxDoubts && asked <= access.MaxRetryAfter-c.waited && ranDry(side, parse.Origin(limited.URL), 1)
	switch {
	case isOurs, isFirstAndBrief:
	case mayBeOurs:
		c.doubts++
	default:
		return relief{}
	}
	if c.waited+pause > access.MaxRetryAfter {
		const cause = "The check's own side requests have used up a rate limit at %s, which has not come back within a minute."
		return relief{halt: &trace.Halt{Kind: trace.HaltOwnLoad, Detail: fmt.Sprintf(cause, parse.Origin(limited.URL))}}
	}
	c.spentLimit = c.spentLimit || isOurs || ranDry(append(side, limited), parse.Origin(limited.URL), enoughServed)
	c.pauses, c.waited, c.pausedAt = c.pauses+1, c.waited+pause, a.step
	return relief{why: "after a pause", pause: pause}
}

// hasSpent reports whether the side requests have used up the limit that a request has met:
// many like it were served, or one that was served is now refused too.
func (c *crowd) hasSpent(ctx context.Context, a *attempt, limited *chain.Exchange, side []*chain.Exchange) bool {
	atOrigin := served(side, func(x *chain.Exchange) bool { return parse.Origin(x.URL) == parse.Origin(limited.URL) })
	atAddress := served(atOrigin, func(x *chain.Exchange) bool { return parse.SamePlace(x.URL, limited.URL) })
	alike := served(atAddress, func(x *chain.Exchange) bool { return x.Method == limited.Method && x.RPC.Method == limited.RPC.Method })
	if len(alike) >= enoughServed {
		return true
	}
	if len(atAddress) >= enoughServed && limited.Purpose == trace.ForMCP {
		return a.Do(ctx, c.walker.discoverAt(limited.URL, trace.ProbeLimit, nil)).Throttled()
	}
	documents := served(atOrigin, func(x *chain.Exchange) bool {
		return x.Method == http.MethodGet && strings.Contains(x.URL, "/.well-known/")
	})
	if len(atOrigin) < enoughServed || len(documents) == 0 {
		return false
	}
	return a.Do(ctx, wire.Get(trace.ProbeLimit, documents[0].URL)).Throttled()
}

// ranDry reports whether some address of an origin has both served that many side requests and throttled a request.
func ranDry(exchanges []*chain.Exchange, origin string, many int) bool {
	return slices.ContainsFunc(exchanges, func(limited *chain.Exchange) bool {
		isThere := func(x *chain.Exchange) bool { return parse.SamePlace(x.URL, limited.URL) }
		return limited.Throttled() && parse.Origin(limited.URL) == origin && len(served(exchanges, isThere)) >= many
	})
}

// served lists the matching exchanges that no limit has turned away.
func served(exchanges []*chain.Exchange, matches func(*chain.Exchange) bool) []*chain.Exchange {
	return slices.DeleteFunc(slices.Clone(exchanges), func(x *chain.Exchange) bool { return x.Throttled() || !matches(x) })
}

// atServerError takes a step again that has had side requests or their sessions for company, if it now passes alone every time.
func (c *crowd) atServerError(ctx context.Context, a *attempt, failed *chain.Exchange, side []*chain.Exchange) relief {
	opened, ended := countSessions(side)
	neededSession := failed.RPC.Method == "initialize" && opened > 0
	if c.triedAlone || !neededSession && !overlapsAny(failed, side) || !c.walker.mayRepeat(a, c.walker.State()) {
		return relief{}
	}
	c.triedAlone = true
	for range trialsAlone {
		trial := bench{c.walker, a}.Try(ctx, []trace.Change{{Kind: trace.ChangeNothing}})
		if trial.Passed {
			continue
		}
		if neededSession && opened-ended > 1 {
			const cause = "The server has opened %d sessions for the check's own side requests, has not ended them when asked, and now opens no more."
			return relief{halt: &trace.Halt{Kind: trace.HaltOwnLoad, Detail: fmt.Sprintf(cause, opened-ended)}}
		}
		return relief{}
	}
	return relief{why: "without side requests"}
}

func countSessions(exchanges []*chain.Exchange) (opened, ended int) {
	for _, x := range exchanges {
		switch {
		case !x.OK():
		case x.RPC.Method == "initialize" && x.Response.Headers.Has("Mcp-Session-Id"):
			opened++
		case x.Method == http.MethodDelete && x.Headers.Has("Mcp-Session-Id"):
			ended++
		}
	}
	return opened, ended
}

// overlapsAny reports whether another request was out at the same address at the same time.
func overlapsAny(x *chain.Exchange, others []*chain.Exchange) bool {
	end := func(x *chain.Exchange) time.Time { return x.At.Add(x.Response.Timing.Total) }
	return slices.ContainsFunc(others, func(other *chain.Exchange) bool {
		return parse.SamePlace(other.URL, x.URL) && other.At.Before(end(x)) && x.At.Before(end(other))
	})
}

// greetAlone sends the handshake's notification again. Its failure does not stop the step, but would be reported.
func (c *crowd) greetAlone(ctx context.Context, a *attempt, failed *chain.Exchange) {
	c.hush()
	side := c.sideRequests()
	wasLimited := failed.Throttled() && ranDry(append(side, failed), parse.Origin(failed.URL), enoughServed)
	if wasLimited {
		wire.Sleep(ctx, shortestPause)
	}
	if wasLimited || overlapsAny(failed, side) {
		c.walker.mcp.Greet(ctx, a.Leg)
	}
}
