// Package experiment does what an expert would with a step that has failed: repeat it, to see
// whether it is steady, and then change one thing at a time until it passes.
package experiment

import (
	"context"
	"net/http"
	"slices"
	"time"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Bounds of one search.
const (
	maxTrials   = 40
	maxDuration = 20 * time.Second
	maxOffers   = 3
	samples     = 6 // of a step that turns out to be unsteady
	usualPause  = 700 * time.Millisecond
	maxPause    = 5 * time.Second
)

// Bench runs the failed step again, apart from the walk.
type Bench interface {
	// CanTry reports whether the changes can be tried without a person, and within the limit on registrations.
	CanTry([]trace.Change) bool
	Try(context.Context, []trace.Change) Trial
	Record(trace.Experiment)
}

// Trial is how one run on the bench ended.
type Trial struct {
	Exchange *chain.Exchange // the deciding one
	Passed   bool
	Partial  bool // it got as far as a page that needs a person
}

// Variation is one change, or several that are worth trying at once.
type Variation []trace.Change

// Plan is what to try for a failure.
type Plan struct {
	Control    *chain.Exchange
	Repeats    []Variation
	Variations []Variation
}

type search struct {
	Plan
	ctx      context.Context
	bench    Bench
	deadline time.Time
	trials   int
	pace     Variation // goes with every trial once the server has asked for that
	stopped  bool
}

// Run records its experiments on the bench. It returns the change that gets past the failure every time, if there is one.
func Run(ctx context.Context, bench Bench, plan Plan) (cure Variation) {
	s := &search{Plan: plan, ctx: ctx, bench: bench, deadline: time.Now().Add(maxDuration)}
	if s.Control.Throttled() {
		return s.slowDown()
	}
	if !s.failsSteadily() {
		return nil
	}
	for _, variation := range s.Variations {
		if !s.try(variation).Passed {
			continue
		}
		return s.confirm(s.narrow(variation))
	}
	s.offer(func(v Variation) bool { return !bench.CanTry(v) })
	return nil
}

// try returns an empty Trial for changes that cannot be tried, or no longer.
func (s *search) try(changes Variation) Trial {
	trial := s.run(changes)
	s.record(changes, trial, false)
	return trial
}

func (s *search) run(changes Variation) Trial {
	if s.stopped || s.trials == maxTrials || time.Now().After(s.deadline) || s.ctx.Err() != nil || !s.bench.CanTry(changes) {
		return Trial{}
	}
	s.trials++
	trial := s.bench.Try(s.ctx, slices.Concat(changes, s.pace))
	if trial.Exchange != nil && trial.Exchange.Response.Status == http.StatusTooManyRequests {
		alreadySlow := s.pace != nil || changes[0].Kind == trace.ChangePace
		s.pace = paceFor(trial.Exchange)
		s.stopped = alreadySlow || s.pace == nil
	}
	return trial
}

func (s *search) record(changes Variation, trial Trial, cure bool) {
	if trial.Exchange != nil {
		experiment := s.describe(changes)
		experiment.Trial, experiment.Passed, experiment.Cure = trial.Exchange.ID, trial.Passed, cure
		s.bench.Record(experiment)
	}
}

func (s *search) describe(changes Variation) trace.Experiment {
	_, after := trace.Sides(changes)
	return trace.Experiment{Change: after, Control: s.Control.ID, Changes: changes, Flags: flagsFor(changes)}
}

// paceFor is the pace that a throttled reply asks for, or nil if that is too slow to wait for.
func paceFor(throttled *chain.Exchange) Variation {
	pause := usualPause
	if throttled.Response.Headers.Has("Retry-After") {
		pause, _ = access.RetryAfter(throttled)
	}
	if pause > maxPause {
		return nil
	}
	return Variation{{Kind: trace.ChangePace, To: max(pause, usualPause).String()}}
}

// slowDown tells a rate limit, under which every paced request passes, from an outage or a dead instance.
func (s *search) slowDown() (cure Variation) {
	const tries = 3
	pace := paceFor(s.Control)
	if pace == nil {
		return nil
	}
	var passes []Trial
	for range tries {
		if trial := s.try(pace); trial.Passed {
			passes = append(passes, trial)
		}
	}
	switch len(passes) {
	case 0:
	case tries:
		s.record(pace, passes[0], true)
		return pace
	default:
		s.record(unchanged, passes[0], true)
	}
	return nil
}

// failsSteadily repeats the step. It is false too if the repeats show nothing, because they cannot get as far as the failure.
func (s *search) failsSteadily() bool {
	for _, repeat := range s.Repeats {
		trial := s.run(repeat)
		if trial.Partial {
			s.offer(func(Variation) bool { return true })
			return false
		}
		s.record(repeat, trial, false)
		if trial.Passed {
			s.sample(trial)
			return false
		}
	}
	return true
}

// sample shows how an unsteady step goes on, after the trial that has given it away.
func (s *search) sample(passed Trial) {
	for s.trials < samples && s.try(unchanged).Exchange != nil {
	}
	s.record(unchanged, passed, true)
}

// narrow halves a group of changes that passes, and then drops what is not needed, one by one.
func (s *search) narrow(changes Variation) Variation {
	for len(changes) > 2 {
		first, second := changes[:len(changes)/2], changes[len(changes)/2:]
		if s.try(first).Passed {
			changes = first
		} else if s.try(second).Passed {
			changes = second
		} else {
			break
		}
	}
	for i := len(changes) - 1; i >= 0 && len(changes) > 1; i-- {
		if rest := slices.Delete(slices.Clone(changes), i, i+1); s.try(rest).Passed {
			changes = rest
		}
	}
	return changes
}

// confirm rules out luck: the trial must pass again, and the step as it was must still fail.
func (s *search) confirm(changes Variation) (cure Variation) {
	s.trials, s.deadline = min(s.trials, maxTrials-2), time.Now().Add(maxDuration) // These two are always worth their time.
	again, control := s.try(changes), s.try(unchanged)
	switch {
	case control.Passed:
		s.record(unchanged, control, true)
	case again.Passed && control.Exchange != nil:
		s.record(changes, again, true)
		return changes
	}
	return nil
}

// offer records the likeliest experiments that the person could run with a flag.
func (s *search) offer(untried func(Variation) bool) {
	offered := 0
	for _, variation := range s.Variations {
		if experiment := s.describe(variation); offered < maxOffers && experiment.Flags != nil && untried(variation) {
			offered++
			s.bench.Record(experiment)
		}
	}
}
