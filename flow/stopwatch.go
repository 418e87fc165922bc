package flow

import (
	"context"
	"fmt"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// stopwatch times requests that the walk has made before.
type stopwatch struct{ *link }

// timed is something to send many times. It returns its last exchange, or nil.
type timed struct {
	name string
	send func(context.Context, *wire.Leg) *chain.Exchange
}

// TimeCall repeats a call that has just been made. It neither logs in nor refreshes.
func (w *Walker) TimeCall(ctx context.Context, request mcp.Request, n int) access.Timing {
	s := stopwatch{w.link}
	return s.measure(ctx, timed{request.Method, s.sender(request)}, task{step: trace.StepCall}, n)
}

// TimeLegs repeats each leg that the walk has got through without a token.
func (w *Walker) TimeLegs(ctx context.Context, n int) (timings []access.Timing) {
	s := stopwatch{w.link}
	for _, leg := range s.publicLegs() {
		timing := s.measure(ctx, leg, task{step: trace.StepProbe, edit: trace.Edit{NoToken: true}}, n)
		timings = append(timings, timing)
		if timing.Stopped != "" {
			break
		}
	}
	return timings
}

func (s stopwatch) sender(request mcp.Request) func(context.Context, *wire.Leg) *chain.Exchange {
	return func(ctx context.Context, leg *wire.Leg) *chain.Exchange {
		if x, err := s.mcp.Send(ctx, leg, request); err == nil {
			return x
		}
		return nil
	}
}

func (s stopwatch) publicLegs() (legs []timed) {
	known := s.State()
	if known.Session != nil && !known.Gates("initialize") && !known.Gates("") {
		if known.Session.IsModern() {
			legs = append(legs, timed{"server/discover", s.sender(mcp.Discover)})
		} else if known.Session.Version != chain.OldSSE {
			legs = append(legs, timed{"initialize", s.sender(s.mcp.Initialize(known.Session.Version))})
		}
		if known.Tools != nil && !known.Gates("tools/list") {
			legs = append(legs, timed{"tools/list", s.sender(listTools)})
		}
	}
	if known.Challenge != nil {
		legs = append(legs, timed{string(trace.StepChallenge), func(ctx context.Context, leg *wire.Leg) *chain.Exchange {
			return leg.Do(ctx, s.harmlessRequest(known))
		}})
	}
	for _, purpose := range []trace.Purpose{trace.ForResource, trace.ForServer} {
		if urls := s.searched(purpose); urls != nil {
			legs = append(legs, timed{string(purpose), func(ctx context.Context, leg *wire.Leg) (x *chain.Exchange) {
				for _, url := range urls {
					x = leg.Do(ctx, wire.Get(purpose, url))
				}
				return x
			}})
		}
	}
	return legs
}

// searched lists where the walk looked for a document until it found it: a host pays for the misses too.
func (s stopwatch) searched(purpose trace.Purpose) (found []string) {
	s.record.Read(func(walk *chain.Walk) {
		var urls []string
		redirected := false
		for _, x := range walk.Exchanges {
			if x.Purpose != purpose {
				continue
			}
			if !redirected {
				urls = append(urls, x.URL)
			}
			redirected = x.Followed()
			if x.OK() {
				found = urls
				return
			}
		}
	})
	return found
}

// measure takes n samples, cold and warm by turns so that a slow spell touches both. None is recorded.
// It stops when the answer changes, because the times of two answers cannot be compared.
func (s stopwatch) measure(ctx context.Context, what timed, t task, n int) access.Timing {
	const maxRefusals = 3 // in a row
	timing := access.Timing{Name: what.name}
	var first string
	for taken, refusals := 0, 0; taken < n && timing.Stopped == ""; {
		if taken%2 == 0 {
			s.wire.CloseIdleConnections()
		}
		leg := s.begin(s.record.Draft(), t).Leg
		x := what.send(ctx, leg)
		wait, asked := access.RetryAfter(x)
		asked = asked && leg.Attempt().Task == nil // After a refused poll, the call has run all the same.
		switch answer := describeAnswer(x); {
		case ctx.Err() != nil:
			timing.Stopped = "it was interrupted"
		case asked && (wait > access.MaxRetryAfter || refusals == maxRefusals):
			timing.Stopped = fmt.Sprintf("the server answered %d and asks to wait %s", x.Response.Status, wait)
		case asked:
			refusals, timing.Waited = refusals+1, timing.Waited+wait
			wire.Sleep(ctx, wait)
		case x == nil || x.Response.Failure != nil:
			timing.Stopped = "the request failed: " + answer
		case taken > 0 && answer != first:
			timing.Stopped = "the answer changed from " + first + " to " + answer
		default:
			leg.Read(func(walk *chain.Walk) { timing.Add(walk.Attempt(leg.ID)) })
			taken, refusals, first, timing.Status = taken+1, 0, answer, x.Response.Status
		}
		if opened := leg.State(); opened.Session != s.State().Session && opened.Session.ID != "" {
			leg.Do(context.WithoutCancel(ctx), s.mcp.End(opened)) // or the samples would fill the server with sessions
		}
	}
	return timing
}

// describeAnswer uses none of the server's words, so it needs no masking.
func describeAnswer(x *chain.Exchange) string {
	switch {
	case x == nil:
		return "no result"
	case x.Response.Failure != nil:
		return string(x.Response.Failure.Kind)
	case x.Call != nil:
		return fmt.Sprintf("%d %s", x.Response.Status, x.Call.Ending)
	}
	return fmt.Sprint(x.Response.Status)
}
