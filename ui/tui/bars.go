package tui

import (
	"image"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

func (m *model) header() string {
	left := " " + text.Theme.Accent.Bold(true).Render("mcpwalk") + "  "
	if m.session == nil {
		return left + text.Theme.Faint.Render("a debugger for logging in to remote MCP servers")
	}
	left += text.Clip(m.URL, m.width/2)
	parts, dot := m.standing(), text.Theme.Faint.Render(" · ")
	for len(parts) > 1 && text.Width(left+strings.Join(parts, dot))+3 > m.width {
		parts = parts[1:]
	}
	return pane.Spread(left, strings.Join(parts, dot), m.width-1)
}

// standing says where the walk stands, the most dispensable part first.
func (m *model) standing() (parts []string) {
	if m.Demo != nil {
		parts = append(parts, text.Theme.Faint.Render("demo, "+design(m.TokenOnly)))
	}
	if m.Session != nil {
		parts = append(parts, text.Theme.Faint.Render(text.Clip(m.Session.Version, 12)))
	}
	if m.Token == nil {
		return append(parts, text.Theme.Faint.Render("no token"))
	}
	now, token := m.now, text.Theme.Good.Render("token")
	if m.replay != nil {
		now = m.Now
	}
	switch left := m.Token.Expires.Sub(now); {
	case m.Token.Expires.IsZero():
	case left <= 0:
		token = text.Theme.Bad.Render("token expired")
	case left.Minutes() < 1:
		token = text.Theme.Warn.Render("token " + detail.Span(left))
	default:
		token = text.Theme.Good.Render("token " + detail.Span(left))
	}
	if scopes := trace.Without(m.Token.Granted, []string{"offline_access"}); len(scopes) > 0 {
		token += text.Theme.Faint.Render(" · ") + text.Clip(strings.Join(scopes, " "), m.width/2-17)
	}
	return append(parts, token)
}

func (m *model) pageTabs() string {
	row := ""
	for i := range pageCount {
		number, name, x := strconv.Itoa(i+1), pageAt(i).name, text.Width(row)
		if i == findingsPage {
			name += m.badge()
		}
		if i == m.page {
			row += text.Theme.Accent.Bold(true).Reverse(true).Render(" " + number + " " + name + " ")
		} else {
			row += " " + text.Theme.Faint.Render(number) + " " + name + " "
		}
		m.onClick(image.Rect(x, 1, text.Width(row), 2), func(image.Point) tea.Cmd { m.showPage(i); return nil })
	}
	return row
}

// badge counts the findings of the gravest kind, unless they are only notes.
func (m *model) badge() string {
	for _, severity := range []trace.Severity{trace.Error, trace.Warning} {
		count := len(slices.DeleteFunc(slices.Clone(m.findings), func(f trace.Finding) bool { return f.Severity != severity }))
		if mark := text.Severity(severity); count > 0 && m.page == findingsPage {
			return " " + mark.Symbol + strconv.Itoa(count)
		} else if count > 0 {
			return " " + mark.Style.Render(mark.Symbol+strconv.Itoa(count))
		}
	}
	return ""
}

// status answers the last key, or else says what to do next.
func (m *model) status() string {
	n := m.notice
	switch {
	case m.search != nil:
		return text.Theme.Accent.Render("/") + m.search.View(m.width-3, 1, false)[0]
	case n.text != "":
		return n.mark.Style.Render(n.mark.Symbol + " " + text.Clip(n.text, m.width-3))
	case m.help != nil:
		return ""
	case m.dialog != nil:
		return text.Theme.Faint.Render(text.Clip(m.dialog.hint(), m.width-1))
	case m.session == nil:
		return ""
	}
	return text.Clip(m.advice(), m.width-1)
}

func (m *model) advice() string {
	switch failure := m.failure(); {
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
	case failure != nil && m.Faulty:
		return "The walk has stopped. Press f to fix the demo server, then r to retry."
	case failure != nil:
		return "The walk has stopped. Fix the cause, then press r to retry."
	case m.Faulty && len(m.Plan.Steps) == 0 && !slices.ContainsFunc(m.findings, func(f trace.Finding) bool { return f.Severity == trace.Error }):
		return "The fault has not shown yet. Press C to check a call, a refresh and more."
	case len(m.Plan.Steps) == 0 && m.Verdict() != nil:
		return "The " + string(m.Verdict().Step) + " step found an error. Press 6 for the findings."
	case m.page == toolsPage:
		return when(m.Demo != nil && len(m.calls) > 0, "Try read_note with note-b1 for a denial, and edit_note for a step-up.")
	case len(m.Attempts) == 0:
		return "Nothing has been sent yet. Press Enter for one step, or a to run them all."
	case len(m.Plan.Preview) > 0 && len(m.Plan.Steps) > 0:
		return "Next: " + m.Plan.Steps[0].Title() + when(m.Plan.Why != "", " ("+m.Plan.Why+")") + " · " + m.Plan.Preview[0].Name + " " + m.Plan.Preview[0].Value
	case len(m.Plan.Steps) == 0 && len(m.calls) == 0:
		_, headline := report.Headline(&m.snapshot.Walk)
		const hint = " Press Enter to call a tool."
		return headline + when(len(m.tools()) > 0 && len(headline+hint) < m.width, hint)
	}
	return ""
}
