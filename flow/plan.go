package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mcpwalk/flow/mcp"
	"mcpwalk/inspect"
	"mcpwalk/inspect/trace"
)

// Request is a call of a tool or of any other method.
type Request struct {
	mcp.Request
	Edited  bool
	NoLogin bool // never authorize for it: a refusal is the answer
	// Keep, if set, decides whether the attempt is recorded. One that needs a remedy always is.
	Keep func(*trace.Exchange) bool

	rough bool // mcpwalk's own call with a made-up name or no arguments, which may well be an error
}

// task is a planned attempt.
type task struct {
	step    trace.Step
	why     string
	request Request
	edit    trace.Edit
}

// Reasons for an attempt, some of which change how it runs.
const (
	whyRetry      = "retry"
	whyStepUp     = "step-up"
	whyWithToken  = "with the token"
	whyRefused    = "token refused"
	whyExpired    = "token expired"
	whyNewSession = "session lost"
	whyOnDemand   = "on demand"
	whyAudit      = "audit"
)

type failure struct {
	task   task
	stop   *Stop
	halted bool
}

func tasks(why string, steps ...trace.Step) (list []task) {
	for _, step := range steps {
		list = append(list, task{step: step, why: why})
	}
	return list
}

var loginSteps = []trace.Step{
	trace.StepChallenge, trace.StepResourceMetadata, trace.StepServerMetadata,
	trace.StepRegister, trace.StepAuthorize, trace.StepToken,
}

// loginFrom lists the steps of a login from one of them on.
func (w *Walker) loginFrom(first trace.Step, why string) []task {
	givenToken := w.config.Token != "" && w.Chain().Token == nil
	return slices.DeleteFunc(tasks(why, loginSteps[slices.Index(loginSteps, first):]...), func(t task) bool {
		return t.step == trace.StepAuthorize && (givenToken || w.config.ClientCredentials) || t.step == trace.StepRegister && givenToken
	})
}

// first puts tasks at the head of the plan.
func (w *Walker) first(list ...task) { w.plan = slices.Concat(list, w.plan) }

// dropLogin takes the steps of a login out of the plan, with what was to be repeated after it.
func (w *Walker) dropLogin() {
	w.plan = slices.DeleteFunc(w.plan, func(t task) bool { return slices.Contains(loginSteps, t.step) || t.why == whyWithToken })
}

// trim cuts the plan at the goal.
func (w *Walker) trim() {
	last := map[Goal]trace.Step{Discovery: trace.StepServerMetadata, Login: trace.StepToken}[w.config.Goal]
	if i := slices.IndexFunc(w.plan, func(t task) bool { return t.step == last }); i >= 0 {
		w.plan = w.plan[:i+1]
	}
}

// announce records the plan, so that a view can show what is to come.
func (w *Walker) announce() {
	w.trim()
	var plan trace.Plan
	for _, t := range w.plan {
		plan.Steps = append(plan.Steps, t.step)
	}
	if len(w.plan) > 0 && w.failure == nil {
		plan.Why, plan.Preview = w.plan[0].why, w.preview(w.plan[0])
	}
	w.record.Append(trace.Event{Plan: &plan})
}

// replace drops the plan and any failure for tasks that the user has asked for.
func (w *Walker) replace(list ...task) {
	w.plan, w.failure, w.spent, w.last = list, nil, budget{}, nil
	if len(list) > 0 && slices.Contains([]trace.Step{trace.StepTools, trace.StepCall}, list[0].step) && w.Chain().Session == nil {
		w.first(tasks("", trace.StepConnect, trace.StepSession)...)
	}
}

// Queue plans a request in place of all else. Step or Run sends it.
func (w *Walker) Queue(request Request) {
	w.request = request
	w.replace(task{step: trace.StepCall, request: request})
	w.announce()
}

// Call makes a request, with whatever login it needs. The exchange is the last
// try's, with its Call set; it is nil if the walk stopped before one.
func (w *Walker) Call(ctx context.Context, request Request) (*trace.Exchange, error) {
	w.request = request
	w.replace(task{step: trace.StepCall, request: request})
	var err error
	for len(w.plan) > 0 && err == nil {
		err = w.step(ctx)
	}
	return w.last, err
}

// Do runs one of the steps that stand on their own: connect, session, tools, refresh or revoke.
func (w *Walker) Do(ctx context.Context, step trace.Step) error {
	switch step {
	case trace.StepSession:
		w.replace(tasks("", trace.StepConnect, step)...)
	case trace.StepRefresh:
		w.replace(task{step: step, why: whyOnDemand})
	default:
		w.replace(task{step: step})
	}
	return w.Run(ctx)
}

// Relogin plans a new login, for exactly these scopes if any are given.
func (w *Walker) Relogin(scopes []string) {
	w.config.Token, w.scopes = "", scopes
	w.replace(append(w.loginFrom(w.loginStart(), "new login"), task{step: trace.StepTools, why: whyWithToken})...)
	if w.Chain().Session == nil {
		w.plan = slices.Insert(w.plan, len(w.plan)-1, task{step: trace.StepSession})
	}
	w.announce()
}

// loginStart is the first step that a further login needs.
func (w *Walker) loginStart() trace.Step {
	switch chain := w.Chain(); {
	case chain.Challenge == nil:
		return trace.StepChallenge
	case chain.Server == nil || chain.Server != w.trusted:
		return trace.StepResourceMetadata
	case !w.clientFits():
		return trace.StepRegister
	}
	return trace.StepAuthorize
}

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
	again, failed := task{step: step, why: whyRetry}, w.failure != nil && w.failure.task.step == step
	if step == trace.StepCall {
		again.request = w.request
	}
	if w.failure != nil {
		w.first(w.failure.task)
	}
	if token := w.Chain().Token; token != nil && w.failure != nil {
		w.proven = token.Access // the fix may need a new token, so a 401 now leads to one
	}
	w.failure, w.spent, w.opening = nil, budget{}, nil
	if slices.Contains(loginSteps, step) {
		w.replanLogin(step, failed)
	} else if failed {
		w.plan[0].why = whyRetry
	} else {
		w.first(again)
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
	if issuer := w.Chain().Issuer; failed && issuer != nil && issuer.Legacy { // the fix may be the metadata that was missing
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
	if err := inspect.CanIgnore(rule); err != nil {
		return err
	}
	if f.halted && rule != "private-address" {
		return errors.New("the step gave nothing to go on with")
	}
	w.ignored.Store(rule, true)
	w.record.Append(trace.Event{Ignored: &trace.Ignored{Rule: rule}})
	var next *trace.Finding
	w.record.Read(func(walk *trace.Walk) {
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
