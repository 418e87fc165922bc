package detail

import (
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/compare"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// Why is a step's lesson, with the values of the attempt, which may be nil.
func (s *Sheet) Why(step trace.Step, a *chain.Attempt) {
	s.Width = min(s.Width, 100)
	lesson := teach.Why(step, s.Walk, a)
	s.write(new(text.Theme.Accent.Bold(true)), "", lesson.Title)
	for _, section := range lesson.Sections {
		s.heading(section.Heading)
		s.rows(text.Wrap(section.Text, s.Width)...)
		for _, row := range section.Figure {
			content := strings.TrimLeft(row, " ")
			s.write(&text.Theme.Accent, row[:len(row)-len(content)], content)
		}
	}
	s.gap()
	s.aside(lesson.Source)
}

// Diff shows how an attempt differs from the one before it.
func (s *Sheet) Diff(before, after *chain.Attempt) {
	for _, x := range slices.Concat(before.Exchanges, after.Exchanges) {
		if len(x.Response.Body) > maxResult {
			s.aside("A reply is too large to compare here. Save the walks, and use mcpwalk diff.")
			return
		}
	}
	s.aside("Against the attempt before, leaving out nonces, ids and dates.")
	s.gap()
	changes := compare.Attempts(before, after)
	s.rows(report.ChangeLines(first(changes, maxFields), s.Width)...)
	if len(changes) == 0 {
		s.say("Nothing has changed.")
	}
}

// Verdict says how the walk stands, and how each host is expected to fare.
func (s *Sheet) Verdict(mark text.Mark, headline string, predictions []hosts.Prediction) {
	s.marked(mark, headline)
	if verdict := s.Walk.Verdict(); verdict != nil {
		s.gap()
		s.Finding(*verdict)
	}
	s.heading("Hosts, predicted")
	for _, p := range report.Grouped(predictions) {
		s.marked(report.HostMark(p), p.Name)
		s.write(&text.Theme.Faint, "  ", p.Why)
	}
}

// Tool says what a tool does, what it needs and whether the token is enough.
func (s *Sheet) Tool(tool chain.Tool) {
	s.heading(tool.Name)
	s.say(tool.Description)
	s.gap()
	label := func(name string) string { return text.Theme.Key.Render(text.Pad(name, 8)) }
	s.add(pane.Line{Label: label("effect") + text.Effect(tool).Style.Render(text.Effect(tool).Word), Term: "readOnlyHint"},
		pane.Line{Label: label("scopes"), Text: text.Head(words(tool.Scopes), 2000), Term: "securitySchemes"})
	s.rows(label("token") + text.Coverage(tool.CoveredBy(s.Token)).Label())
	properties := Properties(tool.Schema)
	s.heading("Arguments")
	if len(properties) == 0 {
		s.aside("None.")
	}
	for _, p := range properties {
		kind := p.Shape()
		if p.Required {
			kind = strings.TrimPrefix(kind+", required", ", ")
		}
		s.write(&text.Theme.Faint, text.Theme.Key.Render(text.Clip(p.Name, s.Width-2))+"  ", kind+" ")
		s.write(nil, "  ", p.Description)
	}
}
