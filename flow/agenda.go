package flow

import (
	"slices"

	"mcpwalk/inspect/trace"
)

// task is a planned attempt.
type task struct {
	step    trace.Step
	why     string // for the reader of the record
	request Request
	edit    trace.Edit

	afterLogin bool    // it waits for the token, and goes if the login does
	optional   bool    // the walk goes on if it fails
	forSchemas bool    // the list serves only to check a call
	presents   bool    // the challenge has come already, so there is nothing to send
	reopens    bool    // the session was lost, and its version is known
	trigger    trigger // of a refresh
}

func (t task) isEdited() bool {
	return t.edit.NoToken || len(t.edit.Headers)+len(t.edit.Params) > 0 || t.request.Edited
}

// trigger is what led to a refresh.
type trigger int

const (
	onDemand trigger = iota
	onExpiry
	onRefusal
)

var toolsWithToken = task{step: trace.StepTools, why: "with the token", afterLogin: true}

// agenda is what a walk will do next.
type agenda struct {
	steps   steps
	tasks   []task
	stopped *stoppage // the task that failed; those after it wait for a retry
	spent   budget
}

type stoppage struct {
	attempt *attempt
	cure    []trace.Change // what an experiment has found to get past it
	err     error
	halted  bool // the step gave nothing to go on with
}

// budget counts the remedies that were tried for one request, so that none can loop.
type budget struct {
	authorizations                       int
	refreshed, renewed, reopened, listed bool
}

// replace drops the plan and any stoppage for tasks that the user has asked for.
func (g *agenda) replace(tasks ...task) {
	g.tasks, g.stopped, g.spent = tasks, nil, budget{}
}

// first puts tasks at the head of the plan.
func (g *agenda) first(tasks ...task) { g.tasks = slices.Concat(tasks, g.tasks) }

// take removes the next task from the plan.
func (g *agenda) take() task {
	next := g.tasks[0]
	g.tasks = g.tasks[1:]
	return next
}

func (g *agenda) position(step trace.Step) int {
	return positionIn(g.tasks, step)
}

// positionIn finds the first task that is one of the steps. It is -1 if none is.
func positionIn(tasks []task, steps ...trace.Step) int {
	return slices.IndexFunc(tasks, func(t task) bool { return slices.Contains(steps, t.step) })
}

func includes(tasks []task, steps ...trace.Step) bool { return positionIn(tasks, steps...) >= 0 }

// dropLogin takes the steps of a login out of the plan, with what was to be repeated after it.
func (g *agenda) dropLogin() {
	g.tasks = slices.DeleteFunc(g.tasks, func(t task) bool { return g.steps.isLogin(t.step) || t.afterLogin })
}

// endAt cuts the plan at the goal.
func (g *agenda) endAt(goal Goal) {
	last := map[Goal]trace.Step{Discovery: trace.StepServerMetadata, Login: trace.StepToken}[goal]
	if i := g.position(last); i >= 0 {
		g.tasks = g.tasks[:i+1]
	}
}

// forbidsLogin reports whether the plan leads up to a request for which a refusal is the answer.
func (g *agenda) forbidsLogin() bool {
	return slices.ContainsFunc(g.tasks, func(t task) bool { return t.request.NoLogin })
}

// resumesTask reports whether the plan leads up to a further poll of an MCP task.
func (g *agenda) resumesTask() bool {
	return slices.ContainsFunc(g.tasks, func(t task) bool { return t.request.SameTask })
}

// plan is the agenda as a view shows it.
func (g *agenda) plan() (plan trace.Plan) {
	for _, t := range g.tasks {
		plan.Steps = append(plan.Steps, t.step)
	}
	if len(g.tasks) == 0 || g.stopped != nil {
		return plan
	}
	next := g.tasks[0]
	plan.Why = next.why
	if preview := g.steps[next.step].preview; preview != nil {
		plan.Preview = preview(next)
	}
	return plan
}
