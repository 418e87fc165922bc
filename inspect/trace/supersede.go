package trace

import "slices"

// supersede sets aside the failures of a step, and of the steps that follow from it.
func (w *Walk) supersede(step Step) {
	later := []Step{step}
	if i := slices.Index(ChainSteps, step); i >= 0 && i <= slices.Index(ChainSteps, StepToken) {
		later = ChainSteps[i:]
	}
	for _, step := range later {
		for _, a := range w.unsettled[step] {
			a.Superseded = true
		}
		delete(w.unsettled, step)
	}
}

// end keeps a failed attempt for a later one to supersede.
func (w *Walk) end(a *Attempt, outcome Outcome) {
	if outcome == Failed {
		w.unsettled[a.Step] = append(w.unsettled[a.Step], a)
	}
}
