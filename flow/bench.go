package flow

import (
	"context"
	"slices"

	"mcpwalk/flow/experiment"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
)

// experiment looks for the cause of a halt by trying the step again. It returns the changes that get past it, if any do.
func (w *Walker) experiment(ctx context.Context, a *attempt, c chain.Conclusion) []trace.Change {
	known := w.State()
	var control chain.Exchange
	var inquiry rules.Inquiry
	a.Suppose(c.Halt, func(walk *chain.Walk, halted *chain.Attempt) {
		if x := walk.Deciding(halted); x != nil {
			control, inquiry = *x, rules.Inquire(walk, halted)
		}
	})
	if inquiry == rules.Settled || !w.mayRepeat(a, known) {
		return nil
	}
	w.prober.finish(false)
	failure := experiment.Failure{Step: a.step, Control: &control, Known: known, Endpoint: w.endpoint()}
	return experiment.Run(ctx, bench{w, a}, failure.Plan(inquiry == rules.Vary))
}

// mayRepeat reports whether a step can be tried again at no cost to the user.
func (w *Walker) mayRepeat(a *attempt, known chain.State) bool {
	switch {
	case a.isEdited(), a.step == trace.StepRevoke, known.Session != nil && known.Session.OverSSE:
		return false
	case a.step == trace.StepRefresh:
		return w.config.Disposable
	case a.step == trace.StepCall:
		return a.Attempt().Task == nil && changesNothing(a.request.Method, a.request.Tool(), known.Tools)
	}
	return true
}

// bench runs the trials of a failed attempt, each in a fork of the walk, and records them in that attempt.
type bench struct {
	*Walker
	failed *attempt
}

// route lists the steps of a trial: from the first that a change concerns, up to the one that failed.
func (b bench) route(changes []trace.Change) []task {
	failed := task{step: b.failed.step, request: b.failed.request, why: "trial"}
	concerns := func(purpose trace.Purpose) bool {
		return slices.ContainsFunc(changes, func(c trace.Change) bool { return c.In == purpose })
	}
	wantsNewCode := failed.step == trace.StepToken && b.config.Mode == Follow && changes[0].Name != experiment.SameCode
	var login []task
	switch {
	case concerns(trace.ForRegister):
		login = b.agenda.steps.between(trace.StepRegister, trace.StepToken, "")
	case concerns(trace.ForBrowser), wantsNewCode:
		login = b.agenda.steps.between(trace.StepAuthorize, trace.StepToken, "")
	}
	i := positionIn(login, failed.step)
	if i >= 0 {
		login = login[:i]
	}
	return append(login, failed)
}

func (b bench) CanTry(changes []trace.Change) bool {
	route := b.route(changes)
	before := route[:len(route)-1]
	switch {
	case includes(route, trace.StepRegister) && !b.registrations.mayAddAnother():
		return false
	case includes(before, trace.StepAuthorize) && b.config.Mode != Follow:
		return false
	}
	return !includes(before, trace.StepToken) || b.tokens.given == ""
}

func (b bench) Try(ctx context.Context, changes []trace.Change) (trial experiment.Trial) {
	if changes[0].Kind == trace.ChangeNothing {
		b.wire.CloseIdleConnections()
	}
	fork := b.fork(changes)
	defer b.failed.TakeTrial(fork.record)
	defer fork.closeFork(b.State().Session)
	for _, t := range b.route(changes) {
		a := fork.begin(fork.record, t)
		c := fork.agenda.steps[t.step].perform(ctx, a)
		err := fork.end(a, c)
		a.Read(func(walk *chain.Walk) {
			trial.Exchange = walk.Deciding(walk.Attempt(a.ID))
			trial.Partial = t.step == b.failed.step && rules.AwaitsPerson(walk, walk.Attempt(a.ID))
		})
		if t.step == b.failed.step {
			// A 401 is the right answer to a request without a token.
			asksForLogin := c.Remedy == chain.LogIn && c.Exchange != nil && b.State().Token == nil
			trial.Passed = c.Halt == nil || asksForLogin || trial.Partial
		} else if err != nil && !b.mayGoOnAfter(a) {
			break
		}
	}
	return trial
}

func (b bench) Record(experiment trace.Experiment) {
	b.failed.Append(trace.Event{Experiment: &experiment})
}

// fork is a walk that starts where this one stands, with some changes. It asks the person nothing, and keeps nothing.
func (w *Walker) fork(changes []trace.Change) *Walker {
	config := w.config
	config.Mode = Follow
	config.Probes, config.Attended, config.Disposable = false, false, true
	config.OnToken, config.OnEra, config.Hold, config.Overlap = nil, nil, nil, false
	config.Ask = func(context.Context, trace.Question) (string, error) { return "", context.Canceled }
	config.RedirectURI = w.browser.lastRedirectURI
	l := &link{config: config, record: w.record.Fork(), wire: w.wire, ignored: w.ignored, registrations: w.registrations}
	l.change(slices.Concat(w.changes, changes))
	fork := assemble(l)
	fork.identity.credentials = w.identity.credentials
	fork.scopes.wanted = w.scopes.wanted
	fork.tokens.login, fork.tokens.given = w.tokens.login, w.tokens.given
	return fork
}

// closeFork deletes a session of the fork's own.
func (w *Walker) closeFork(inherited *chain.Session) {
	if w.State().Session != inherited {
		w.conversation.close()
	}
	w.mcp.Close()
}
