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
	if len(w.agenda.tasks) > 0 {
		w.agenda.tasks[0].edit = edit
	}
}

// Retry runs a step again, changed by the edit.
func (w *Walker) Retry(ctx context.Context, step trace.Step, edit trace.Edit) error {
	defer w.announce()
	if !slices.Contains(trace.ChainSteps, step) || step == trace.StepCall && w.request.Method == "" {
		return fmt.Errorf("%s cannot be retried", step)
	}
	known := w.State()
	if known.Token != nil && w.agenda.stopped != nil {
		w.tokens.presumed = known.Token.Access // The fix may need a new token, so a 401 now leads to one.
	}
	w.conversation.opening = nil
	if step == trace.StepCall {
		w.planCall(w.request, trace.WhyRetry)
	} else {
		w.agenda.retry(step, known)
	}
	position := w.agenda.position(step)
	if position < 0 {
		return fmt.Errorf("%s is not part of this login", step)
	}
	w.agenda.tasks[position].edit = edit
	for w.agenda.position(step) >= 0 {
		w.remedies.anticipate() // A refresh or a new session may have to come first.
		isLast := w.agenda.position(step) == 0
		err := w.step(ctx)
		if err != nil || isLast {
			return err
		}
	}
	return nil
}

// retry plans a step again, and lets the tasks that a stoppage held up follow it.
func (g *agenda) retry(step trace.Step, known chain.State) {
	failed := g.stopped != nil && g.stopped.attempt.step == step
	if g.stopped != nil && g.stopped.attempt.step != trace.StepCall { // A call that failed may have run, so only its own retry repeats it.
		g.first(g.stopped.attempt.task)
	}
	g.replace(g.tasks...)
	switch {
	case g.steps.isLogin(step):
		g.retryLogin(step, failed, known)
	case failed:
		g.tasks[0].why = trace.WhyRetry
	default:
		g.first(task{step: step, why: trace.WhyRetry})
	}
}

func (g *agenda) retryLogin(step trace.Step, failed bool, known chain.State) {
	first, last := step, trace.StepToken
	switch source := g.steps[step].retryFrom; {
	case failed && known.Issuer != nil && known.Issuer.Legacy: // The fix may be the metadata that was missing.
		first = trace.StepChallenge
	case source != "" && (failed || step == trace.StepToken): // A code works only once.
		first = source
	}
	// With nothing pending, a second look at the metadata needs no new login.
	if len(g.tasks) == 0 && slices.Contains(g.steps.chainTo(trace.StepServerMetadata), step) {
		last = step
	}
	g.tasks = slices.DeleteFunc(g.tasks, func(t task) bool { return g.steps.isLogin(t.step) })
	g.first(g.steps.route(first, last, "")...)
	for i := range g.position(step) + 1 {
		g.tasks[i].why = trace.WhyRetry
	}
}

// Ignore goes on in spite of the rule that stopped the walk.
func (w *Walker) Ignore() error {
	stopped := w.agenda.stopped
	if stopped == nil {
		return errors.New("no rule has stopped the walk")
	}
	defer w.announce()
	stop, _ := errors.AsType[*Stop](stopped.err)
	rule := stop.Finding.Rule
	if err := rules.CanIgnore(rule); err != nil {
		return err
	}
	if stopped.halted && !rules.CanIgnoreHalt(rule) {
		return errors.New("the step gave nothing to go on with")
	}
	w.ignored.Store(rule, true)
	w.record.Append(trace.Event{Ignored: &trace.Ignored{Rule: rule}})
	w.record.Read(func(walk *chain.Walk) { stopped.err = firstStop(walk.Latest(stopped.attempt.step).Findings) })
	switch {
	case stopped.halted && mayHaveRun(stopped.attempt):
		return errors.New("the rule is ignored from now on; the call may have run, so retry it yourself")
	case stopped.halted:
		w.agenda.stopped = nil
		w.agenda.first(stopped.attempt.task)
	case stopped.err == nil:
		w.agenda.stopped = nil
		w.accept(stopped.attempt.task)
	}
	return nil
}
