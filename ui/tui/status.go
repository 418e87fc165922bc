package tui

import (
	"cmp"
	"slices"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// status answers the last key, or else says what to do next. It has at least one row.
func (m *model) status() []string {
	width := max(m.width, minWidth) - 2
	rows, style := []string{""}, text.Theme.Faint
	switch n := m.notice; {
	case m.search != nil:
		return []string{text.Theme.Accent.Render("/") + m.search.View(width-1, 1, false)[0]}
	case n.text != "":
		rows, style = statusRows(n.mark.Symbol+" "+n.text, width), n.mark.Style
	case m.help != nil:
	case m.dialog != nil:
		rows = m.dialog.hint(width)
	case m.session != nil:
		return statusRows(m.advice(), width)
	}
	for i, row := range rows {
		rows[i] = style.Render(row)
	}
	return rows
}

func statusRows(s string, width int) []string {
	rows := text.Wrap(text.Head(s, 2000), width)
	if len(rows) > maxStatusRows {
		rows[maxStatusRows-1] = text.Clip(rows[maxStatusRows-1]+" …", width)
	}
	return rows[:min(len(rows), maxStatusRows)]
}

func (m *model) advice() string {
	switch idle := len(m.Plan.Steps) == 0; {
	case m.replay != nil:
		return m.replay.status()
	case m.awaitsBrowser() && m.Demo != nil:
		return "Waiting for consent. Give it in the browser, or press Enter to approve here."
	case m.awaitsBrowser():
		return "Waiting for the browser to come back."
	case m.watching() && m.Demo != nil:
		return "Press o and revoke, which marks the moment. Then try the other design, with c."
	case m.watching():
		return "Revoke on the server now, and press x at that moment."
	case m.job != nil:
		return "… " + m.job.name
	case m.tour != nil:
		return ""
	case m.concealed:
		return "That is the symptom. What is the cause? Look around, then press d."
	case m.practice != nil && m.Faulty:
		return m.practice.Name + ": " + m.practice.Summary
	case m.failure() != nil:
		return m.stopped()
	case idle && m.faultHidden():
		return "The fault has not shown yet. Press a to go on: a call, a refresh and more."
	case idle && m.Verdict() != nil:
		return "The " + string(m.Verdict().Step) + " step found an error. Press 6 for the findings."
	case m.page == toolsPage && len(m.tools()) > 0:
		return m.toolAdvice()
	case len(m.Attempts) == 0:
		return "Nothing has been sent yet. Press Enter for one step, or a to run them all."
	case !idle && len(m.Plan.Preview) > 0:
		next := "Next: " + m.Plan.Steps[0].Title() + when(m.Plan.Why != "", " ("+m.Plan.Why+")") + " · " + m.Plan.Preview[0].Name + " " + m.Plan.Preview[0].Value
		return text.Clip(next, m.width-2) // the pane has it whole
	case idle && len(m.calls) == 0:
		_, headline := report.Headline(&m.snapshot.Walk)
		return headline + when(len(m.tools()) > 0 && m.page == chainPage, " Press Enter to call a tool.")
	case idle && m.page == chainPage && len(m.tools()) > 0:
		return "Press Enter to pick another tool, or Tab to see what went over the wire."
	}
	return ""
}

// stopped names the keys that can get a stopped walk going again.
func (m *model) stopped() string {
	const stopped = "The walk has stopped. "
	ignoring, likely := when(m.cannotIgnore() == "", " Or press i to ignore the rule."), m.likelyURL()
	switch {
	case detail.Cancelled(m.failure()):
		return "Cancelled. Press r to run it again."
	case m.Faulty:
		return stopped + "Press f to fix the demo server, then r to retry." + cmp.Or(when(likely != "", " Or press u to try "+likely+" instead."), ignoring)
	case likely != "":
		return stopped + "Press u to try " + likely + " instead."
	case m.failure().Step == trace.StepConnect:
		return stopped + "Fix the cause and press r, or u to change the URL." + ignoring
	}
	return stopped + "Fix the cause, then press r to retry." + ignoring
}

func (m *model) toolAdvice() string {
	if len(m.calls) == 0 {
		return ""
	}
	tool := m.selected().tool
	return when(tool != nil && tool.Name == detail.Name(m.calls[len(m.calls)-1]), "You have just called this one: ↑ and ↓ pick another. ") +
		when(m.Demo != nil, "Try read_note with note-b1 for a denial, and edit_note for a step-up.")
}

// faultHidden reports whether the demo has a fault that no step has run into.
func (m *model) faultHidden() bool {
	return m.Faulty && !slices.ContainsFunc(m.findings, func(f trace.Finding) bool { return f.Severity == trace.Error })
}
