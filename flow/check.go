package flow

import (
	"cmp"
	"context"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const maxWorkarounds = 4

// Check walks the plan, then makes one read-only call and refreshes. Unlike Run and Verify, it goes on
// past each fault where that risks no credential, so that one run finds them all. It returns the first Stop.
func (w *Walker) Check(ctx context.Context) error {
	if w.config.Hosts {
		w.tour = w.startTour(ctx, w.config.visitors())
		defer w.endTour(ctx)
	}
	if !w.config.Replicas {
		return w.checkChain(ctx)
	}
	w.prober.sampler = newSampler(ctx, w.link)
	stop := w.checkChain(ctx)
	w.prober.finish(false)
	return cmp.Or(stop, w.prober.sampler.finish(w.crowd.hush))
}

// AwaitRoom waits out a rate limit that the samples of Check have met, for the sake of what follows it.
func (w *Walker) AwaitRoom(ctx context.Context) {
	if w.prober.sampler != nil {
		w.prober.sampler.awaitRoom(ctx)
	}
}

func (w *Walker) checkChain(ctx context.Context) error {
	c := &checker{Walker: w}
	c.verify(ctx, c.complete(ctx, w.Run(ctx)))
	return c.firstStop
}

// Verify ends a check as Check does, but stops at the first fault.
func (w *Walker) Verify(ctx context.Context) error {
	c := &checker{Walker: w, stopsAtFault: true}
	c.verify(ctx, true)
	return c.firstStop
}

// verify makes one read-only call if the walk has got that far, then a refresh and the call again with the new token.
func (c *checker) verify(ctx context.Context, walked bool) {
	if c.State().Token == nil || ctx.Err() != nil {
		return
	}
	call := readOnlyCall(c.State())
	tryCall := func() bool {
		_, err := c.Call(ctx, call)
		return c.complete(ctx, err)
	}
	called := walked && tryCall()
	// A refresh does not depend on the MCP server, so it is worth trying even if that has refused the token.
	mayRefresh := called || c.tokens.canRefresh() && !c.stopsAtFault
	if !mayRefresh || ctx.Err() != nil {
		return
	}
	before := c.State().Token
	if c.complete(ctx, c.Do(ctx, trace.StepRefresh)) && called && c.State().Token != before {
		tryCall()
	}
}

type checker struct {
	*Walker
	stopsAtFault bool
	firstStop    error
	workarounds  int
	unsafe       bool // discovery has found something that no login should follow
}

// complete takes what a run of the agenda has ended with, and goes on as far as it can. It reports whether that was to the end.
func (c *checker) complete(ctx context.Context, err error) bool {
	for err != nil {
		if c.firstStop == nil {
			c.firstStop = err
		}
		if c.stopsAtFault || ctx.Err() != nil {
			return false
		}
		c.agenda.stopped.attempt.Append(trace.Event{WentOn: &trace.WentOn{}})
		if !c.getPast(*c.agenda.stopped) {
			return false
		}
		err = c.Run(ctx)
	}
	return !c.unsafe
}

// getPast takes up the agenda again after a stoppage, if there is a safe way.
func (c *checker) getPast(stopped stoppage) bool {
	failed := stopped.attempt.task
	if stopped.halted {
		return c.workAround(stopped)
	}
	if !c.mayGoOnAfter(stopped.attempt) {
		// Reading metadata sends no credential, whatever is wrong with it.
		if failed.step != trace.StepResourceMetadata || len(c.State().Resource.Servers) == 0 {
			return false
		}
		c.unsafe = true
		c.agenda.endAt(Discovery)
	}
	c.agenda.stopped = nil
	c.accept(failed)
	return true
}

// workAround plans a halted step again, with the change that an experiment has found or at the place where a probe has found its document.
func (c *checker) workAround(stopped stoppage) bool {
	changes := stopped.cure
	if changes == nil {
		changes = detour(stopped.attempt)
	}
	if changes == nil || c.workarounds == maxWorkarounds || stopped.attempt.step == trace.StepRefresh {
		return false
	}
	route := bench{c.Walker, stopped.attempt}.route(changes)
	if c.config.Mode != Follow && c.config.Grant.NeedsBrowser() && c.needsAnotherConsent(route, changes) {
		return false
	}
	c.workarounds++
	c.change(slices.Concat(c.changes, changes))
	c.FreePort()
	_, why := trace.Sides(changes)
	for i := range route {
		route[i].why = why
	}
	c.agenda.stopped = nil
	c.agenda.first(route...)
	return true
}

func (c *checker) needsAnotherConsent(route []task, changes []trace.Change) bool {
	spent := includes(route, trace.StepAuthorize, trace.StepToken)
	unreachable := slices.ContainsFunc(changes, func(c trace.Change) bool {
		return c.Kind == trace.ChangeRedirectURI && parse.URL(c.To).Port() == ""
	})
	return spent || unreachable
}

// detour leads a search for metadata to where a probe has found the document. It is nil if none has.
func detour(a *attempt) (changes []trace.Change) {
	probe, purpose := trace.ProbeResource, trace.ForResource
	if a.step == trace.StepServerMetadata {
		probe, purpose = trace.ProbeServer, trace.ForServer
	}
	a.Read(func(walk *chain.Walk) {
		for _, x := range walk.Attempt(a.ID).Exchanges {
			if changes == nil && x.Purpose == probe && chain.ReadServer(x) != nil {
				changes = []trace.Change{{Kind: trace.ChangeURL, In: purpose, To: x.URL}}
			}
		}
	})
	return changes
}

// mayGoOnAfter reports whether an attempt has given its result, and each of its errors leaves the credentials safe.
func (l *link) mayGoOnAfter(a *attempt) (safe bool) {
	a.Read(func(walk *chain.Walk) {
		judged := walk.Attempt(a.ID)
		safe = judged.Halt == nil && !slices.ContainsFunc(judged.Findings, func(f trace.Finding) bool { return f.Stops() && !f.Harmless })
	})
	return safe
}
