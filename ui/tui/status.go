package tui

import (
	"cmp"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// guidingLine says what to do next. The page has its say when nothing is more pressing.
func (w *workspace) guidingLine() string {
	switch guide, idle := w.guide(), len(w.Plan.Steps) == 0; {
	case w.awaitsBrowser() && w.Demo != nil:
		return "Waiting for consent. Give it in the browser, or press Enter to approve here."
	case w.awaitsBrowser():
		return "Waiting for the browser to come back."
	case w.watching() && w.Demo != nil:
		return "Press o and revoke, which marks the moment. Then try the other design, with c."
	case w.watching():
		return "Revoke on the server now, and press x at that moment."
	case w.job != nil:
		return "… " + w.job.name
	case guide.advice != "" || guide.drawer != nil:
		return guide.advice
	case w.failure() != nil:
		return w.howToResume()
	case idle && w.faultHidden():
		return "The fault has not shown yet. Press a to go on: a call, a refresh and more."
	case idle && w.Verdict() != nil:
		return "The " + string(w.Verdict().Step) + " step found an error. Press 6 for the findings."
	}
	return w.active.advice()
}

func (p *panes) advice() string {
	switch plan := p.Plan; {
	case len(p.Attempts) == 0:
		return "Nothing has been sent yet. Press Enter for one step, or a to run them all."
	case len(plan.Steps) > 0 && len(plan.Preview) > 0:
		next := "Next: " + plan.Steps[0].Title() + when(plan.Why != "", " ("+plan.Why+")") + " · " + plan.Preview[0].Name + " " + plan.Preview[0].Value
		return text.Clip(next, p.width-2) // The pane has it whole.
	case len(plan.Steps) == 0 && len(p.calls) == 0:
		_, headline := report.Headline(p.record)
		return headline
	}
	return ""
}

// howToResume names the keys that can get a stopped walk going again. It is empty unless the walk has stopped.
func (w *workspace) howToResume() string {
	const stopped = "The walk has stopped. "
	failure := w.failure()
	if failure == nil {
		return ""
	}
	orIgnore, likely := when(w.cannotIgnore() == "", " Or press i to ignore the rule."), w.likelyURL()
	switch {
	case failure.Interrupted:
		return "Cancelled. Press r to run it again."
	case w.Faulty:
		return stopped + "Press f to fix the demo server, then r to retry." + cmp.Or(when(likely != "", " Or press u to try "+likely+" instead."), orIgnore)
	case likely != "":
		return stopped + "Press u to try " + likely + " instead."
	case failure.Step == trace.StepConnect:
		return stopped + "Fix the cause and press r, or u to change the URL." + orIgnore
	}
	return stopped + "Fix the cause, then press r to retry." + orIgnore
}
