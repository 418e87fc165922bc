package flow

import (
	"context"
	"slices"

	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Request is a call of a tool or of any other method.
type Request struct {
	mcp.Request
	Edited  bool
	NoLogin bool // never authorize for it: a refusal is the answer
	// Keep, if set, decides whether the call is recorded, with any new session that it took. Other remedies always are.
	Keep func(*chain.Exchange) bool

	own   bool // mcpwalk makes the call of its own accord
	rough bool // mcpwalk's own call with a made-up name or no arguments, which may well be an error
}

// task is a planned attempt.
type task struct {
	step    trace.Step
	why     string
	request Request
	edit    trace.Edit
	latest  *trace.Token // of a kept login that is about to be refreshed
}

func (t task) bringsToken() bool { return t.step == trace.StepToken || t.step == trace.StepRefresh }

// Reasons for an attempt, some of which change how it runs.
const (
	whyRetry      = "retry"
	whyStepUp     = "step-up"
	whyWithToken  = "with the token"
	whyRefused    = "token refused"
	whyExpired    = "token expired"
	whyNewSession = "session lost"
	whyOnDemand   = "on demand"
	whyHeaders    = "for the call's headers"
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
	givenToken := w.config.Token != "" && w.State().Token == nil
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
	if len(list) > 0 && slices.Contains([]trace.Step{trace.StepTools, trace.StepCall}, list[0].step) && w.State().Session == nil {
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
func (w *Walker) Call(ctx context.Context, request Request) (*chain.Exchange, error) {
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
	w.config.Token, w.scopes, w.former = "", scopes, nil
	w.replace(append(w.loginFrom(w.loginStart(), "new login"), task{step: trace.StepTools, why: whyWithToken})...)
	if w.State().Session == nil {
		w.plan = slices.Insert(w.plan, len(w.plan)-1, task{step: trace.StepSession})
	}
	w.announce()
}

// loginStart is the first step that a further login needs.
func (w *Walker) loginStart() trace.Step {
	switch known := w.State(); {
	case known.Challenge == nil:
		return trace.StepChallenge
	case known.Server == nil || known.Server != w.trusted:
		return w.discoveryStart()
	case !w.clientFits():
		return trace.StepRegister
	}
	return trace.StepAuthorize
}

// discoveryStart is the first step of a new look at the metadata. A walk that began with a kept login has
// seen no challenge to a request without a token, and many servers point to their metadata only there.
func (w *Walker) discoveryStart() trace.Step {
	if w.config.Stored != nil && w.trusted == nil && w.State().Pointer == "" {
		return trace.StepChallenge
	}
	return trace.StepResourceMetadata
}

// Verify ends a check: one read-only call, then a refresh and the call again with the new token.
func (w *Walker) Verify(ctx context.Context) error {
	if w.State().Token == nil {
		return nil
	}
	call := ReadOnlyCall(w.State())
	if _, err := w.Call(ctx, call); err != nil {
		return err
	}
	before := w.State().Token
	if err := w.Do(ctx, trace.StepRefresh); err != nil || w.State().Token == before {
		return err
	}
	_, err := w.Call(ctx, call)
	return err
}
