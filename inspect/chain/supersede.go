package chain

import (
	"slices"

	"mcpwalk/inspect/trace"
)

// supersede sets aside the failures of a step, and of the steps that follow from it.
func (w *Walk) supersede(step trace.Step) {
	later := []trace.Step{step}
	if i := slices.Index(trace.ChainSteps, step); i >= 0 && i <= slices.Index(trace.ChainSteps, trace.StepToken) {
		later = trace.ChainSteps[i:]
	}
	for _, step := range later {
		for _, a := range w.unsettled[step] {
			a.Superseded = true
		}
		delete(w.unsettled, step)
	}
}

// end lets an attempt replace what earlier ones found, and keeps it for a later one to supersede.
func (w *Walk) end(a *Attempt, outcome trace.Outcome) {
	w.nameInterruption(a)
	if outcome == trace.Failed {
		w.unsettled[a.Step] = append(w.unsettled[a.Step], a)
	}
	if a.Why == "retry" || a.Why == "new login" {
		w.retried = a.ID
	}
	if w.remarked == nil {
		w.remarked = map[topic][]*Attempt{}
	}
	about := topicOf(a)
	if a.Halt == nil && (outcome == trace.Passed || outcome == trace.Skipped) {
		w.outdate(about, a)
		if a.Step == trace.StepRefresh {
			w.outdate(topic{step: trace.StepToken, login: a.Login}, a)
		}
	}
	if a.Why == "retry" && outcome == trace.Skipped {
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

func topicOf(a *Attempt) topic {
	about := topic{step: a.Step, login: a.Login}
	if a.Step == trace.StepCall && a.Call != nil {
		about.method, about.name, about.arguments = a.Call.Method, a.Call.Name, a.Call.Arguments
	}
	return about
}

// outdate sets aside the findings that an attempt has taken a second look at, be they warnings or notes.
func (w *Walk) outdate(about topic, newer *Attempt) {
	var standing []*Attempt
	for _, older := range w.remarked[about] {
		if w.replaces(newer, older) {
			older.Superseded = true
		} else {
			standing = append(standing, older)
		}
	}
	delete(w.remarked, about)
	if standing != nil {
		w.remarked[about] = standing
	}
}

// replaces reports whether an attempt is a second look at the same thing. A repeat that the flow makes
// by itself is not: it has another token or session, and what the first one met can be met again.
func (w *Walk) replaces(newer, older *Attempt) bool {
	switch {
	case newer.Edited && !older.Edited:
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
