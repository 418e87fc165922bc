package tui

import (
	"cmp"
	"fmt"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

const (
	chainPage = iota
	toolsPage
	callsPage
	timelinePage
	diagramPage
	findingsPage
	accessPage
	pageCount
)

// page is a list, whose selected row is the subject of the document beside it.
type page struct {
	name, empty string
	share       int // of the width that the list takes, in percent
	least, most int // columns; a list that would leave the document too few takes turns with it
	count       func(*model) int
	subject     func(m *model, i int) subject
	row         func(m *model, i, width int) string
	above       func(m *model, width int) []string
}

func pageAt(i int) page {
	return [pageCount]page{
		chainPage: {
			name: "Chain", share: 30, least: 32, most: 46, row: (*model).chainRow,
			count:   func(m *model) int { return len(m.chain) },
			subject: func(m *model, i int) subject { return m.chain[i] },
		},
		toolsPage: {
			name: "Tools", empty: "The server lists no tools. Press m to send any other method.", share: 45, least: 44, most: 70,
			count:   func(m *model) int { return len(m.filtered()) },
			subject: func(m *model, i int) subject { return subject{tool: m.filtered()[i]} },
			row:     func(m *model, i, width int) string { return detail.ToolRow(*m.filtered()[i], m.Token, width) },
		},
		callsPage: {
			name: "Calls", empty: "No call so far.", share: 36, least: 32, most: 64,
			count:   func(m *model) int { return len(m.calls) },
			subject: func(m *model, i int) subject { return subject{attempt: m.calls[i]} },
			row: func(m *model, i, width int) string {
				return detail.AttemptRow(m.calls[i], strings.TrimPrefix(cmp.Or(m.calls[i].Call, &chain.Call{}).Arguments, "{}"), width)
			},
		},
		timelinePage: {
			name: "Timeline", empty: "Nothing has been sent.", share: 55, least: 78, most: 110,
			count:   func(m *model) int { return len(m.Exchanges) },
			subject: func(m *model, i int) subject { return subject{exchange: m.Exchanges[i]} },
			row: func(m *model, i, width int) string {
				return detail.ExchangeRow(m.Exchanges[i], m.Exchanges[0].At, width)
			},
		},
		diagramPage: {
			name: "Diagram", empty: "Nothing has been sent.", share: 60, least: 96, most: 120,
			count: func(m *model) int { return len(m.arrows) },
			row:   func(m *model, i, width int) string { return detail.ArrowRow(m.arrows[i], width) },
			above: func(_ *model, width int) []string { return []string{detail.Parties(width)} },
			subject: func(m *model, i int) subject {
				if x := m.Exchange(m.arrows[i].Exchange); x != nil {
					return subject{exchange: x}
				}
				return subject{attempt: m.Attempt(m.arrows[i].Attempt)}
			},
		},
		findingsPage: {
			name: "Findings", share: 30, least: 30, most: 46,
			count: func(m *model) int { return 1 + len(m.findings) },
			subject: func(m *model, i int) subject {
				if i == 0 {
					return subject{verdict: true}
				}
				return subject{finding: &m.findings[i-1], exchange: m.Exchange(m.findings[i-1].Exchange)}
			},
			row: func(m *model, i, width int) string {
				if i == 0 {
					return detail.VerdictRow(&m.snapshot.Walk)
				}
				return detail.FindingRow(m.findings[i-1], width)
			},
		},
		accessPage: {
			name: "Access", share: 58, least: 88, most: 130, row: (*model).surveyRow, above: (*model).aboveSurvey,
			empty:   "Select a tool or a call, then press A for a grid or w to watch it.",
			count:   func(m *model) int { return m.survey.count() },
			subject: func(m *model, i int) subject { return subject{attempt: m.Attempt(m.survey.result(i).Attempt)} },
		},
	}[i]
}

func (m *model) chainRow(i, width int) string {
	switch row := m.chain[i]; {
	case row.attempt != nil:
		return detail.AttemptRow(row.attempt, row.attempt.Why, width)
	case row.exchange != nil:
		return detail.RedirectRow(row.exchange, width)
	case row.position == 0 && m.failure() == nil:
		return pane.Spread(text.Theme.Accent.Render("○ ")+text.Clip(row.step.Title(), width), text.Theme.Accent.Render("next"), width)
	default:
		return text.Theme.Faint.Render("· " + text.Clip(row.step.Title(), width))
	}
}

// subject is what a row stands for. The zero subject is that of an empty list.
type subject struct {
	attempt, before *chain.Attempt // before is the attempt that this one repeats
	exchange        *chain.Exchange
	tool            *chain.Tool
	finding         *trace.Finding
	step            trace.Step // a step to come, and its position in the plan
	position        int
	verdict         bool
}

func (m *model) selected() subject {
	p := pageAt(m.page)
	if count := p.count(m); count > 0 {
		return p.subject(m, max(0, min(m.lists[m.page].At, count-1)))
	}
	return subject{}
}

// selectedAttempt is the attempt that the selected row belongs to, or nil.
func (m *model) selectedAttempt() *chain.Attempt {
	s := m.selected()
	if s.exchange != nil {
		return m.Attempt(s.exchange.Attempt)
	}
	return s.attempt
}

// words is what a search of the list looks in.
func (s subject) words() string {
	switch {
	case s.finding != nil:
		return s.finding.Rule + " " + s.finding.Cause
	case s.attempt != nil:
		return detail.Name(s.attempt) + " " + s.attempt.Why + " " + s.attempt.Summary + " " + cmp.Or(s.attempt.Call, &chain.Call{}).Arguments
	case s.exchange != nil:
		return s.exchange.Step.Title() + " " + report.Gist(s.exchange) + " " + cmp.Or(s.exchange.Call, &chain.Call{}).Name
	}
	return s.step.Title()
}

// toolFilter remembers which tools match a query.
type toolFilter struct {
	query, applied string
	of             *chain.Tools
	matches        []*chain.Tool
}

func (m *model) filtered() []*chain.Tool {
	f := &m.filter
	if f.of == m.Tools && f.applied == f.query {
		return f.matches
	}
	f.of, f.applied, f.matches = m.Tools, f.query, nil
	for i := range m.tools() {
		tool := &m.Tools.List[i]
		if pane.Contains(tool.Name, f.query) || pane.Contains(tool.Description, f.query) || pane.Contains(strings.Join(tool.Scopes, " "), f.query) {
			f.matches = append(f.matches, tool)
		}
	}
	return f.matches
}

// title is the caption above the list.
func (m *model) title() string {
	switch noun := [pageCount]string{toolsPage: "tool", callsPage: "call", timelinePage: "exchange", diagramPage: "message"}[m.page]; {
	case noun != "":
		return text.Count(pageAt(m.page).count(m), noun)
	case m.page == findingsPage:
		return text.Count(len(m.findings), "finding")
	case m.page == accessPage:
		return cmp.Or(m.survey.title, "Who may do what")
	}
	return "Steps"
}

// whyEmpty stands in for a list with no rows.
func (m *model) whyEmpty() string {
	switch {
	case m.page == toolsPage && m.filter.query != "":
		return "No tool matches. Esc clears the filter."
	case m.page == accessPage && m.replay != nil:
		return "A saved walk keeps the calls of a watch or a grid on page 3."
	case m.page == toolsPage && m.replay != nil:
		return "No tools were listed."
	case m.page == toolsPage && m.Tools == nil && m.failure() != nil:
		return "The walk stopped before the tools were listed. Page 1 says why."
	case m.page == toolsPage && m.Tools == nil && len(m.Plan.Steps) > 0:
		return "The tools are not listed yet. Press a to take the steps that lead there."
	}
	return pageAt(m.page).empty
}

// footer is the caption under the list.
func (m *model) footer() string {
	count := pageAt(m.page).count(m)
	switch {
	case m.page == chainPage && m.Session.IsModern():
		return "MCP " + m.Session.Version
	case m.page == chainPage && m.Session != nil:
		return m.Session.Kind()
	case m.page == toolsPage && m.filter.query != "":
		return fmt.Sprintf("%d of %d match /%s", count, len(m.tools()), m.filter.query)
	case m.page == toolsPage && count > 0:
		return "✓ covered  ▲ step-up  ◆ login"
	case m.page == accessPage && m.survey.watch != nil:
		return report.WatchSummary(m.survey.watch) + when(!m.watching(), " · ended")
	}
	return ""
}

// tab is one view of a subject.
type tab struct {
	name  string
	lines func(width int) []pane.Line
}

func (m *model) tabs() (tabs []tab) {
	s, w, a := m.selected(), &m.snapshot.Walk, m.selectedAttempt()
	add := func(applies bool, name string, lines func(width int) []pane.Line) {
		if applies {
			tabs = append(tabs, tab{name, lines})
		}
	}
	exchanges, step := []*chain.Exchange{s.exchange}, s.step
	if a != nil {
		step = a.Step
	}
	if s.attempt != nil {
		exchanges = detail.Exchanges(w, a)
	}
	add(s.verdict, "Summary", func(width int) []pane.Line { return detail.Verdict(w, m.hosts, width) })
	add(s.finding != nil, "Summary", func(width int) []pane.Line { return detail.Finding(w, *s.finding, width) })
	add(s.tool != nil, "Summary", func(width int) []pane.Line { return detail.Tool(*s.tool, w.Token, width) })
	add(s.step != "", "Summary", func(width int) []pane.Line { return detail.Planned(w, s.position, width) })
	add(s.attempt != nil || a != nil && m.page == chainPage, "Summary", func(width int) []pane.Line { return detail.Summary(w, a, width) })
	add(s.tool != nil, "JSON", func(int) []pane.Line { return pane.JSON(s.tool.JSON) })
	add(a != nil, "Wire", func(width int) []pane.Line { return detail.Wire(exchanges, width) })
	add(a != nil, "Timing", func(width int) []pane.Line {
		return detail.Timing(exchanges, cmp.Or(s.attempt, &chain.Attempt{}).Person, width)
	})
	add(step != "", "Why", func(width int) []pane.Line { return detail.Why(w, step, a, width) })
	add(s.before != nil, "Diff", func(width int) []pane.Line { return detail.Diff(s.before, a, width) })
	add(tabs == nil, "Summary", func(int) []pane.Line { return nil })
	return tabs
}
