package report

import (
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Unreached is some steps that check could not try, for one reason.
type Unreached struct {
	Steps []trace.Step `json:"steps"`
	Why   string       `json:"why"`
}

func (u Unreached) String() string {
	names := make([]string, len(u.Steps))
	for i, step := range u.Steps {
		names[i] = string(step)
	}
	return "Not reached: " + strings.Join(names, ", ") + ". " + u.Why
}

// NotReached lists where more faults may hide, after a check that has met an error.
func NotReached(w *chain.Walk) []Unreached {
	obstacle := lastObstacle(w)
	if obstacle == nil {
		return nil
	}
	blocked, unasked := Unreached{Why: whyStopped(obstacle)}, Unreached{Why: "They need --login."}
	firstOfLogin := slices.Index(trace.ChainSteps, trace.StepRegister)
	for i, step := range w.Steps() {
		latest := w.Latest(step)
		switch {
		case latest != nil && latest.Outcome != trace.Deferred, !applies(w, step):
		case !w.Login && i >= firstOfLogin:
			unasked.Steps = append(unasked.Steps, step)
		default:
			blocked.Steps = append(blocked.Steps, step)
		}
	}
	return slices.DeleteFunc([]Unreached{blocked, unasked}, func(u Unreached) bool { return u.Steps == nil })
}

// lastObstacle is the last attempt whose error check tried to get past, or nil. No step depends on the refresh.
func lastObstacle(w *chain.Walk) *chain.Attempt {
	for _, a := range slices.Backward(w.Attempts) {
		if a.WentOn && a.Step != trace.StepRefresh {
			return a
		}
	}
	return nil
}

// applies reports whether a step has a part in this kind of login.
func applies(w *chain.Walk, step trace.Step) bool {
	tokenGiven := w.Token != nil && w.Token.Source == trace.FromUser
	switch step {
	case trace.StepRegister, trace.StepExchange, trace.StepToken:
		return !tokenGiven
	case trace.StepAuthorize:
		return !tokenGiven && !w.Machine
	case trace.StepRefresh:
		return w.Token == nil || w.Token.Refresh != ""
	}
	return true
}

func whyStopped(a *chain.Attempt) string {
	hasCommand := slices.ContainsFunc(a.Findings, func(f trace.Finding) bool { return f.Basis == trace.Confirmed && f.Command != "" })
	switch {
	case slices.ContainsFunc(a.Findings, func(f trace.Finding) bool { return f.Rule == "host-stops" }):
		return "The host would not go on. A check without --as tries them."
	case a.Halt == nil:
		return "Going on could put a credential at risk."
	case hasCommand:
		return fmt.Sprintf("Getting past the %s step takes another run, with its command.", a.Step)
	}
	return fmt.Sprintf("No way past the %s step was found.", a.Step)
}

// whyNoCallSucceeded is empty if one did, or if none was made.
func whyNoCallSucceeded(w *chain.Walk) (why string) {
	for _, a := range w.Attempts {
		switch {
		case a.Step != trace.StepCall || a.Call == nil || a.Outcome == trace.Deferred || a.Interrupted:
		case a.Call.Name == chain.NoSuchTool:
			why = "no tool is marked read-only, so only a made-up name was tried"
		case a.Call.Ending == trace.CallOK:
			return ""
		default:
			why = "the last one ended as " + string(a.Call.Ending)
		}
	}
	return why
}
