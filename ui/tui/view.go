package tui

import (
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

func (m *model) View() tea.View {
	v := tea.NewView(strings.Join(m.frame(), "\n"))
	v.AltScreen, v.MouseMode = true, tea.MouseModeCellMotion
	return v
}

func (m *model) frame() []string {
	m.targets = m.targets[:0]
	if m.width == 0 {
		return nil // the size is on its way
	}
	if !m.fits() {
		return text.Wrap(fmt.Sprintf("mcpwalk needs %dx%d. This terminal is %dx%d: enlarge it, or press Ctrl-C.", minWidth, minHeight, m.width, m.height), m.width)
	}
	rows := []string{m.header()}
	switch room := m.height - 1 - footRows; {
	case m.help != nil:
		m.help.Resize(m.width-3, room-2)
		m.onWheel(image.Rect(0, 0, m.width, m.height), m.help.Scroll)
		content, more := m.help.View(false)
		rows = append(rows, pane.Box{Title: text.Theme.Title.Render("Keys"), More: more, Focused: true}.View(content, m.width, room)...)
	case m.session == nil && m.dialog != nil:
		rows = append(append(rows, ""), m.dialog.view(m.width, room-1)...)
		m.aimAtDialog(2, len(rows))
	case m.session != nil:
		rows = append(append(rows, m.pageTabs()), m.body()...)
	}
	rows = append(rows, make([]string, max(0, m.height-footRows-len(rows)))...)
	return append(rows, " "+pane.Fit(m.status(), m.width-1), " "+m.keyBar(m.width-1))
}

func (m *model) body() (rows []string) {
	l := m.layout()
	left, right := m.listPane(l.list), m.detailPane(l.detail)
	rows = make([]string, m.height-headRows-footRows-len(l.drawer))
	for _, column := range [][]string{left, right} {
		for i, row := range column {
			rows[i] += row
		}
	}
	if m.dialog != nil {
		m.aimAtDialog(headRows+len(rows), m.height-footRows)
	}
	return append(rows, l.drawer...)
}

func (m *model) listPane(area image.Rectangle) []string {
	if area.Empty() {
		return nil
	}
	p, list, focused := pageAt(m.page), &m.lists[m.page], !m.inDetail && m.dialog == nil
	extra := func(draw func(*model, int) []string) (rows []string) {
		if draw != nil {
			for _, row := range draw(m, area.Dx()-4) {
				rows = append(rows, " "+row)
			}
		}
		return rows
	}
	above, below, inner := extra(p.above), extra(p.below), area.Inset(1)
	inner.Min.Y, inner.Max.Y = inner.Min.Y+len(above), max(inner.Min.Y+len(above)+1, inner.Max.Y-len(below))
	listed, more := list.View(p.count(m), inner.Dx(), inner.Dy(), focused, func(i, width int) string { return p.row(m, i, width) })
	if len(listed) == 0 && m.job == nil {
		listed = []string{" " + text.Theme.Faint.Render(p.empty)}
	}
	m.onWheel(area, func(by int) { m.selectRow(list.At + by) })
	m.onClick(inner, func(at image.Point) tea.Cmd { m.inDetail = false; m.selectRow(list.Top() + at.Y); return nil })
	box := pane.Box{Title: text.Theme.Title.Render(text.Clip(m.title(), area.Dx()-4)), Footer: text.Theme.Faint.Render(text.Clip(m.footer(), area.Dx()-4)), Focused: focused}
	box.More, box.MoreOnTop = more, true
	return box.View(slices.Concat(above, listed, below), area.Dx(), area.Dy())
}

func (m *model) detailPane(area image.Rectangle) []string {
	if area.Empty() {
		return nil
	}
	tabs, box := m.tabs(), pane.Box{Focused: m.inDetail && m.dialog == nil}
	for i, t := range tabs {
		name, x := text.Theme.Faint.Render(t.name), area.Min.X+2+text.Width(box.Title)
		if i == m.activeTab(tabs) {
			name = text.Theme.Accent.Bold(true).Underline(true).Render(t.name)
		}
		m.onClick(image.Rect(x, area.Min.Y, x+len(t.name), area.Min.Y+1), func(image.Point) tea.Cmd { m.tab[m.page] = t.name; return nil })
		box.Title += name + "  "
	}
	box.Title = strings.TrimSuffix(box.Title, "  ")
	rows, more := m.doc.View(box.Focused)
	if definition := m.definition(area); definition != nil {
		rows = append(append(rows, make([]string, max(0, area.Dy()-2-len(rows)-len(definition)))...), definition...)
	}
	if box.More = more; m.revealed {
		box.Footer = text.Severity(trace.Warning).Style.Render("! secrets shown")
	}
	m.onWheel(area, m.doc.Scroll)
	m.onClick(area.Inset(1), func(at image.Point) tea.Cmd { m.inDetail = true; m.doc.Click(at.Y); return nil })
	return box.View(rows, area.Dx(), area.Dy())
}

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
		token += " " + text.Clip(strings.Join(scopes, " "), m.width/2-16)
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
	case m.page == toolsPage:
		return when(m.Demo != nil && len(m.calls) > 0, "Try read_note with note-b1 for a denial, and edit_note for a step-up.")
	case len(m.Attempts) == 0:
		return "Nothing has been sent yet. Enter takes one step, and a takes them all."
	case len(m.Plan.Preview) > 0 && len(m.Plan.Steps) > 0:
		return "Next: " + m.Plan.Steps[0].Title() + " · " + m.Plan.Preview[0].Name + " " + m.Plan.Preview[0].Value
	case len(m.Plan.Steps) == 0 && len(m.calls) == 0 && len(m.tools()) > 0:
		return "The chain holds. Press Enter to call a tool."
	}
	return ""
}
