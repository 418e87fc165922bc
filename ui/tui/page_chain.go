package tui

import (
	"image"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// chainPage lists every attempt at a step, its redirects, and the steps to come.
type chainPage struct {
	panes
	unfolded bool // the old attempts are shown
}

func stepRows(s *snapshot) (rows []subject) {
	previous := map[trace.Step]*chain.Attempt{}
	for _, a := range s.Attempts {
		if a.Step == trace.StepUpkeep { // The Timeline has its requests.
			continue
		}
		rows = append(rows, subject{attempt: a, repeats: when(a.Why != "" || a.Edited, previous[a.Step])})
		previous[a.Step] = a
		for _, x := range detail.Redirects(a) {
			rows = append(rows, subject{exchange: x})
		}
	}
	last := s.last()
	for i, step := range s.Plan.Steps {
		// The plan is announced between steps, so one under way still heads it.
		underWay := i == 0 && last != nil && last.Step == step && last.Outcome == trace.Running
		if !underWay {
			rows = append(rows, subject{step: step, position: i})
		}
	}
	return rows
}

// foldOld puts one row in place of the attempts that later ones have made old. An error that stands is never folded.
func foldOld(rows []subject) []subject {
	const keptAttempts, keptCalls = 2, 5
	later, old, beforeReconnect := map[trace.Step]int{}, map[int]bool{}, false
	for _, row := range slices.Backward(rows) {
		a := row.attempt
		if a == nil {
			continue
		}
		kept := either(a.Step == trace.StepCall, keptCalls, keptAttempts)
		stands := !a.Superseded && slices.ContainsFunc(a.Findings, trace.Finding.Stops)
		if !stands && later[a.Step] >= either(beforeReconnect, 1, kept) {
			old[a.ID] = true
		}
		later[a.Step]++
		beforeReconnect = beforeReconnect || a.Step == trace.StepConnect
	}
	if len(old) < 2 {
		return rows
	}
	folded := slices.DeleteFunc(slices.Clone(rows), func(row subject) bool {
		return row.attempt != nil && old[row.attempt.ID] || row.exchange != nil && old[row.exchange.Attempt]
	})
	return slices.Insert(folded, 0, subject{words: text.Count(len(old), "earlier attempt")})
}

func (p *chainPage) rows() []subject { return either(p.unfolded, p.steps, p.foldedSteps) }

func (p *chainPage) toggleFold() {
	p.unfolded = !p.unfolded
	p.selectRow(0)
}

// remark says why a step was repeated, in words that cannot be taken for how it ended.
func remark(why string) string {
	switch why {
	case "token refused":
		return "after refusal"
	case "token expired":
		return "after expiry"
	case "session lost":
		return "reopened"
	case "header mismatch":
		return "refreshed"
	}
	return why
}

// showSummary opens the Chain page on its first tab.
func showSummary(w *workspace) {
	pageOf[*chainPage](w).tab = ""
	show[*chainPage](w)
}

func (p *chainPage) outline() outline {
	o := outline{
		name: "Chain", title: "Steps", width: listWidth{30, 32, 46}, inset: p.drawMessages, newest: p.newest,
		ranks: ranks{"C": 0, "e": when(p.failure() != nil, 1), "o": 1, "c": 3, "right l": 3, "w": hidden, "A": hidden},
	}
	if p.Session != nil {
		o.footer = either(p.Session.IsModern(), "MCP "+p.Session.Version, p.Session.Kind())
	}
	return o
}

func (p *chainPage) count() int            { return len(p.rows()) }
func (p *chainPage) subject(i int) subject { return p.rows()[i] }

// keys leaves Enter to take the next step, and Esc to the guide.
func (p *chainPage) keys() keyTable {
	if p.inDetail || len(p.foldedSteps) == len(p.steps) {
		return nil
	}
	return keyTable{{keys: "space", label: either(p.unfolded, "fold", "unfold"), rank: when(p.at() > 0, 2), do: p.toggleFold}}
}

func (p *chainPage) row(i, width int) string {
	switch row := p.rows()[i]; {
	case row.words != "":
		return faint("▸ " + row.words)
	case row.attempt != nil:
		return detail.AttemptRow(row.attempt, remark(row.attempt.Why), width)
	case row.exchange != nil:
		return detail.RedirectRow(row.exchange, width)
	case row.position == 0 && p.failure() == nil:
		return pane.Spread(text.Theme.Accent.Render("○ ")+text.Clip(row.step.Title(), width), text.Theme.Accent.Render("next"), width)
	default:
		return faint("· " + text.Clip(row.step.Title(), width))
	}
}

// newest is the row of the latest attempt or, if the guide asks for it, of the one that the verdict is about.
func (p *chainPage) newest() int {
	verdict := when(p.guide().showsVerdict, p.verdict)
	for i, row := range slices.Backward(p.rows()) {
		if a := row.attempt; a != nil && !detail.IsUpkeep(a.Began) && (verdict == nil || !a.Superseded && slices.ContainsFunc(a.Findings, verdict.Is)) {
			return i
		}
	}
	return 0
}

func (p *chainPage) tabs() []view {
	s, tabs := p.selected(), p.panes.tabs()
	switch {
	case s.words != "":
		return []view{{"Summary", func(doc *detail.Sheet) {
			doc.Lines = []pane.Line{{Text: "These steps have run again since. Space shows them."}}
		}}}
	case s.step != "":
		return []view{{"Summary", func(doc *detail.Sheet) { doc.Planned(s.position) }}, p.whyTab(s.step, nil)}
	case s.exchange != nil:
		return slices.Insert(tabs, 0, p.summaryTab(p.selectedAttempt()))
	case s.repeats != nil:
		return append(tabs, view{"Diff", func(doc *detail.Sheet) { doc.Diff(s.repeats, s.attempt) }})
	}
	return tabs
}

func (p *chainPage) advice() string {
	switch {
	case len(p.Plan.Steps) > 0 || len(p.tools()) == 0:
		return p.panes.advice()
	case len(p.calls) == 0:
		return p.panes.advice() + " Press Enter to call a tool."
	}
	return "Press Enter to pick another tool, or Tab to see what went over the wire."
}

// drawMessages shows the messages that lead up to the selected step, with its own standing out.
func (p *chainPage) drawMessages(area image.Rectangle) []string {
	end, selected, width := len(p.arrows), p.selectedAttempt(), area.Dx()-4
	if selected != nil {
		end, _ = slices.BinarySearchFunc(p.arrows, selected.ID+1, func(a teach.Arrow, id int) int { return a.Attempt - id })
	}
	rows := []string{" " + detail.Parties(p.arrows, width)}
	for _, arrow := range p.arrows[max(0, end-area.Dy()+3):end] {
		row := detail.ArrowRow(arrow, width)
		if selected == nil || arrow.Attempt != selected.ID {
			row = faint(ansi.Strip(row))
		}
		rows = append(rows, " "+row)
	}
	p.onMouse(area, func(int) {
		show[*diagramPage](p.workspace)
		p.active.base().selectRow(end - 1)
	}, nil)
	return pane.Box{Title: text.Theme.Title.Render("Messages")}.View(rows, area)
}
