package observe

import (
	"net/http"
	"slices"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
)

// How long a recorded client may send nothing.
const (
	afterSuccess = 500 * time.Millisecond // before an attempt that has passed is closed
	afterRefusal = 3 * time.Second        // before any other is
	forProgram   = 10 * time.Second       // before it counts as silent
	forPerson    = 5 * time.Minute        // the same, where it may be waiting for a consent
)

// tick closes what the client has left open for too long.
func (o *Observer) tick(now time.Time) {
	quiet := now.Sub(o.live.activeAt)
	if o.live.waiting > 0 || o.live.silent || quiet < afterSuccess {
		return
	}
	if o.visit != nil {
		isOver := o.visit.reachedCallback() || o.visit.pages.last().Response.Status >= http.StatusBadRequest
		if quiet < afterRefusal || !isOver && quiet < forPerson {
			o.plan(trace.StepAuthorize)
			return
		}
	}
	mayGoOn := len(o.redirected) > 0 || o.open != nil && (o.open.blind || o.open.Conclude().Halt != nil)
	if mayGoOn && quiet < afterRefusal {
		return
	}
	o.endAll()
	due := o.stepDue()
	o.plan(due)
	if due != "" && quiet >= o.patience() {
		o.reportSilence(now)
	}
}

func (o *Observer) patience() time.Duration {
	ahead := o.stepsAhead()
	mayAskPerson := slices.Contains(ahead, trace.StepAuthorize) && o.record.State().Server != nil
	if mayAskPerson || o.isOutOfSight() || len(ahead) == len(loginSteps) { // Many hosts wait for a click after the 401.
		return forPerson
	}
	return forProgram
}

// isOutOfSight reports whether the rest of the login would not be recorded.
func (o *Observer) isOutOfSight() bool {
	ahead := o.stepsAhead()
	return len(ahead) > 0 && o.whyUnseen(ahead[0]) != "" && o.whyUnseen(trace.StepToken) != ""
}

// stepDue is the step that a client in the middle of a login should take next. It is empty for any other, and after an error.
func (o *Observer) stepDue() trace.Step {
	ahead, known := o.stepsAhead(), o.record.State()
	switch {
	case o.live.last == nil || o.hasFailed() || o.live.admitted && o.live.sentToken:
		return ""
	case o.live.last.step == trace.StepToken, o.live.last.step == trace.StepRefresh:
		return trace.StepSession
	case len(ahead) == 0, known.Challenge == nil && known.Resource == nil && known.Server == nil:
		return ""
	case ahead[0] == trace.StepRegister && known.Server != nil && (known.Client != nil || known.Server.Text("registration_endpoint") == ""):
		return trace.StepAuthorize
	}
	return ahead[0]
}

func (o *Observer) hasFailed() (failed bool) {
	o.record.Read(func(walk *chain.Walk) { failed = walk.Verdict() != nil })
	return failed
}

// plan names the step that is due, until the client's next request.
func (o *Observer) plan(due trace.Step) {
	if due != "" && !o.live.planned {
		o.live.planned = true
		o.record.Append(trace.Event{Plan: &trace.Plan{Steps: []trace.Step{due}}})
	}
}

// wake takes note that the client has sent something.
func (o *Observer) wake(at time.Time) {
	if o.live.planned {
		o.record.Append(trace.Event{At: at.UTC(), Plan: &trace.Plan{}})
	}
	o.live.activeAt, o.live.planned, o.live.silent = at, false, false
}

// reportSilence records the step that the client never took. One that could not have been seen is no failure.
func (o *Observer) reportSilence(at time.Time) {
	due, replied := o.stepDue(), o.live.replied
	o.wake(at)
	o.live.silent = true
	switch {
	case o.isOutOfSight():
		o.skipUnseen(o.stepsAhead(), at)
		o.live.loggedIn = true
		o.record.Append(trace.Event{Plan: &trace.Plan{Steps: []trace.Step{trace.StepSession}}})
		o.live.planned = true
		var finding trace.Finding
		o.record.Read(func(walk *chain.Walk) { finding = rules.LoginOutOfSight(walk) })
		o.live.last.Append(trace.Event{Finding: &finding})
		return
	case due == trace.StepAuthorize && o.whyUnseen(due) != "":
		o.skipUnseen([]trace.Step{due}, at)
		due = trace.StepToken
	}
	o.haltSilent(due, replied, at)
}

func (o *Observer) haltSilent(due trace.Step, replied *chain.Exchange, at time.Time) {
	o.begin(due, at).Finish(chain.Halted(trace.HaltSilent, ""), func(walk *chain.Walk, _ *chain.Attempt) []trace.Finding {
		return []trace.Finding{rules.Silence(walk, due, replied)}
	})
}

// leave ends a recorded client's walk. One that has said that it succeeded may well have meant only to log in.
func (o *Observer) leave(at time.Time, succeeded bool) {
	o.endAll()
	due := o.stepDue()
	switch {
	case o.live.silent:
	case due == "":
		o.reportRefusedReply(at)
	case succeeded && due == trace.StepSession && !o.refusesLastReply():
		o.wake(at)
	case due == trace.StepAuthorize && o.lacksIdentity():
		o.wake(at)
		o.finish(o.begin(trace.StepRegister, at), chain.Halted(trace.HaltNoIdentity, ""))
	default:
		o.reportSilence(at)
	}
}

// refusesLastReply reports whether the client is a host that is known not to go on from the last reply that it got.
func (o *Observer) refusesLastReply() (refuses bool) {
	if o.live.host == "" || o.live.replied == nil {
		return false
	}
	o.record.Read(func(walk *chain.Walk) {
		refuses = slices.ContainsFunc(hosts.Refusals(walk, o.live.replied), func(r hosts.Refusal) bool { return !r.Unsure })
	})
	return refuses
}

// reportRefusedReply explains why a client has left after its handshake or its tool list, where that is known.
func (o *Observer) reportRefusedReply(at time.Time) {
	if o.hasFailed() || !o.refusesLastReply() {
		return
	}
	switch o.live.last.step {
	case trace.StepSession:
		o.haltSilent(trace.StepTools, o.live.replied, at)
	case trace.StepTools:
		o.haltSilent(trace.StepCall, o.live.replied, at)
	}
}
