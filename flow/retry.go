package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
)

// Edit changes the next planned step before it runs.
func (w *Walker) Edit(edit trace.Edit) {
	if len(w.plan) > 0 {
		w.plan[0].edit = edit
	}
}

// sources names the step whose output a step uses up or depends on. A retry
// starts there, because that is where a fix on the server often shows.
var sources = map[trace.Step]trace.Step{
	trace.StepResourceMetadata: trace.StepChallenge,
	trace.StepServerMetadata:   trace.StepResourceMetadata,
	trace.StepRegister:         trace.StepServerMetadata,
	trace.StepAuthorize:        trace.StepChallenge,
	trace.StepToken:            trace.StepRegister,
}

// Retry runs a step again, changed by the edit.
func (w *Walker) Retry(ctx context.Context, step trace.Step, edit trace.Edit) error {
	defer w.announce()
	if !slices.Contains(trace.ChainSteps, step) || step == trace.StepCall && w.request.Method == "" {
		return fmt.Errorf("%s cannot be retried", step)
	}
	failed := w.failure != nil && w.failure.task.step == step
	if w.failure != nil && w.failure.task.step != trace.StepCall { // a call that failed may have run, so only its own retry repeats it
		w.first(w.failure.task)
	}
	if token := w.State().Token; token != nil && w.failure != nil {
		w.proven = token.Access // the fix may need a new token, so a 401 now leads to one
	}
	w.failure, w.spent, w.opening = nil, budget{}, nil
	switch {
	case step == trace.StepCall:
		w.replace(task{step: step, why: whyRetry, request: w.request})
	case slices.Contains(loginSteps, step):
		w.replanLogin(step, failed)
	case failed:
		w.plan[0].why = whyRetry
	default:
		w.first(task{step: step, why: whyRetry})
	}
	at := slices.IndexFunc(w.plan, func(t task) bool { return t.step == step })
	if at < 0 {
		return fmt.Errorf("%s is not part of this login", step)
	}
	w.plan[at].edit = edit
	for range at + 1 {
		if err := w.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// replanLogin plans the login again from a step, or from what the step needs.
func (w *Walker) replanLogin(step trace.Step, failed bool) {
	from, start := step, w.loginStart()
	if source, ok := sources[step]; ok && (failed || step == trace.StepToken) {
		from = source
	}
	if slices.Index(loginSteps, start) < slices.Index(loginSteps, from) && from != trace.StepServerMetadata {
		from = start
	}
	if issuer := w.State().Issuer; failed && issuer != nil && issuer.Legacy { // the fix may be the metadata that was missing
		from = trace.StepChallenge
	}
	if failed {
		w.allowed, w.trusted = nil, nil
	}
	login := w.loginFrom(from, whyRetry)
	at := slices.IndexFunc(login, func(t task) bool { return t.step == step })
	for i := range login[at+1:] {
		login[at+1+i].why = ""
	}
	// With a token in hand and nothing pending, a second look at the metadata needs no new login.
	if len(w.plan) == 0 && slices.Index(loginSteps, step) <= slices.Index(loginSteps, trace.StepServerMetadata) {
		login = login[:at+1]
	}
	w.plan = slices.DeleteFunc(w.plan, func(t task) bool { return slices.Contains(loginSteps, t.step) })
	w.first(login...)
}

// Ignore goes on in spite of the rule that stopped the walk.
func (w *Walker) Ignore() error {
	if w.failure == nil {
		return errors.New("no rule has stopped the walk")
	}
	defer w.announce()
	f, rule := w.failure, w.failure.stop.Finding.Rule
	if err := rules.CanIgnore(rule); err != nil {
		return err
	}
	if f.halted && !rules.CanIgnoreHalt(rule) {
		return errors.New("the step gave nothing to go on with")
	}
	w.ignored.Store(rule, true)
	w.record.Append(trace.Event{Ignored: &trace.Ignored{Rule: rule}})
	var next *trace.Finding
	w.record.Read(func(walk *chain.Walk) {
		findings := walk.Latest(f.task.step).Findings
		if i := slices.IndexFunc(findings, trace.Finding.Stops); i >= 0 {
			next = new(findings[i])
		}
	})
	switch {
	case f.halted:
		w.failure = nil
		w.first(f.task)
	case next != nil:
		f.stop = &Stop{*next}
	default:
		w.failure = nil
		w.conclude(f.task)
	}
	return nil
}
