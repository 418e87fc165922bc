package tui

import (
	"image"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

func (m *model) header() string {
	left := " " + text.Theme.Accent.Bold(true).Render("mcpwalk") + "  "
	if m.session == nil {
		return left + text.Theme.Faint.Render("a debugger for logging in to remote MCP servers")
	}
	if m.Demo != nil {
		left += text.Theme.Faint.Render("demo, "+design(m.TokenOnly)) + "  "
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
	if scopes := chain.Without(m.Token.Granted, []string{"offline_access"}); len(scopes) > 0 {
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
