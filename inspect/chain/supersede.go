package chain

import (
	"slices"

	"mcpwalk/inspect/trace"
)

// supersedeAtStart sets aside the failures of a step that mcpwalk tries again. A new login also sets aside those of the steps after it.
func (w *Walk) supersedeAtStart(a *Attempt) {
	w.supersede(silenceOf(a))
	if w.Foreign || a.Step == trace.StepAudit || a.Step == trace.StepSoak { // Each audit or round is another test, not a repeat.
		return
	}
	steps := []trace.Step{a.Step}
	if i := slices.Index(trace.ChainSteps, a.Step); i >= 0 && i <= slices.Index(trace.ChainSteps, trace.StepToken) {
		steps = trace.ChainSteps[i:]
	}
	for _, step := range steps {
		w.supersede(topic{step: step, login: a.Login})
	}
}

func (w *Walk) supersede(step topic) {
	for _, a := range w.failures[step] {
		a.Superseded = !a.WentOn
	}
	delete(w.failures, step)
}

// end lets an attempt replace what earlier ones found, and keeps it for a later one to supersede.
func (w *Walk) end(a *Attempt, outcome trace.Outcome) {
	w.nameInterruption(a)
	if a.Halt != nil && a.Call != nil && a.Call.Ending == trace.CallOK && a.Call.ResultType == InputRequired {
		a.Call.Ending, a.Call.failure = trace.CallFailed, "the server still asks for input"
	}
	if outcome == trace.Failed {
		failed := stepOf(a)
		if w.Foreign && a.Halt != nil && a.Halt.Kind != trace.HaltReply {
			failed = topicOf(a) // A scope that one call lacks is not made good by another call.
		}
		if a.Halt != nil && (a.Halt.Kind == trace.HaltSilent || a.Halt.Kind == trace.HaltRefusedCA) {
			failed = silenceOf(a)
		}
		w.failures[failed] = append(w.failures[failed], a)
	}
	// Another client's next try is often a fallback, which would bury the cause, so it counts only if it passes.
	if w.Foreign && outcome == trace.Passed {
		w.supersede(stepOf(a))
		w.supersede(topicOf(a))
	}
	if w.Recorded && outcome == trace.Passed && a.Step == trace.StepToken { // The person has come back from the page after all.
		w.supersede(topic{step: trace.StepAuthorize, login: a.Login})
	}
	if a.Why == trace.WhyRetry || a.Why == trace.WhyNewLogin {
		w.retried = a.ID
	}
	about := topicOf(a)
	if a.Halt == nil && (outcome == trace.Passed || outcome == trace.Skipped) {
		w.outdate(about, a)
		if a.Step == trace.StepRefresh {
			w.outdate(topic{step: trace.StepToken, login: a.Login}, a)
		}
	}
	if a.Why == trace.WhyRetry && outcome == trace.Skipped {
		w.dropEchoes(a)
	}
	if len(a.Findings) > 0 {
		w.remarked[about] = append(w.remarked[about], a)
	}
}

// topic is what an attempt looked at.
type topic struct {
	step                    trace.Step
	login                   string
	method, name, arguments string // of a call
}

func stepOf(a *Attempt) topic { return topic{step: a.Step, login: a.Login} }

// silenceOf is the topic of a recorded client's silence, which its next request ends whatever the step.
func silenceOf(a *Attempt) topic { return topic{login: a.Login} }

func topicOf(a *Attempt) topic {
	about := stepOf(a)
	if a.Step == trace.StepCall && a.Call != nil {
		about.method, about.name, about.arguments = a.Call.Method, a.Call.Name, a.Call.Arguments
	}
	return about
}

// outdate sets aside the findings that an attempt has taken a second look at, be they warnings or notes.
func (w *Walk) outdate(about topic, newer *Attempt) {
	var kept []*Attempt
	for _, older := range w.remarked[about] {
		if w.replaces(newer, older) {
			older.Superseded = true
		} else {
			kept = append(kept, older)
		}
	}
	delete(w.remarked, about)
	if kept != nil {
		w.remarked[about] = kept
	}
}

// replaces reports whether an attempt is a second look at the same thing. A repeat that the flow makes
// by itself is not: it has another token or session, and what the first one met can be met again.
func (w *Walk) replaces(newer, older *Attempt) bool {
	switch {
	case newer.Edited && !older.Edited, older.WentOn:
		return false
	case newer.Step != older.Step:
		return older.ID < w.retried && grantDiffers(older.State.Token, newer.State.Token)
	case older.ID < w.retried, newer.Step == trace.StepProbe:
		return true
	}
	return newer.Step == trace.StepCall && older.Outcome == trace.Passed && older.State.Token == newer.State.Token
}

// grantDiffers reports whether a refresh has brought a token for another audience or other scopes.
func grantDiffers(before, after *trace.Token) bool {
	if before == nil || after == nil {
		return false
	}
	return before.JWT.Claim("aud").Raw != after.JWT.Claim("aud").Raw || !slices.Equal(before.Granted, after.Granted)
}

// dropEchoes takes out what a retry that met nothing has found only in the replies of earlier attempts.
func (w *Walk) dropEchoes(a *Attempt) {
	a.Findings = slices.DeleteFunc(a.Findings, func(f trace.Finding) bool {
		x := w.Exchange(f.Exchange)
		return x != nil && x.Attempt < a.ID
	})
}
