package tui

import (
	"fmt"
	"image"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

func (m *model) View() tea.View {
	frame := strings.Join(m.frame(), "\n")
	if !m.joinsEmoji {
		frame = text.SimpleEmoji(frame)
	}
	v := tea.NewView(frame)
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
	switch room := m.height - 1 - m.footRows(); {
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
	rows = append(rows, make([]string, max(0, m.height-m.footRows()-len(rows)))...)
	for _, row := range m.said {
		rows = append(rows, " "+pane.Fit(row, m.width-1))
	}
	return append(rows, " "+m.keyBar(m.width-1))
}

func (m *model) body() (rows []string) {
	l := m.layout()
	left, right := m.listPane(l.list), append(m.detailPane(l.detail), m.diagramPane(l.diagram)...)
	rows = make([]string, m.height-headRows-m.footRows()-len(l.drawer))
	for _, column := range [][]string{left, right} {
		for i, row := range column {
			rows[i] += row
		}
	}
	if m.dialog != nil {
		m.aimAtDialog(headRows+len(rows), m.height-m.footRows())
	}
	return append(rows, l.drawer...)
}

func (m *model) listPane(area image.Rectangle) []string {
	if area.Empty() {
		return nil
	}
	p, list, focused := pageAt(m.page), &m.lists[m.page], !m.inDetail && m.dialog == nil
	var above []string
	if p.above != nil {
		for _, row := range p.above(m, area.Dx()-4) {
			above = append(above, " "+row)
		}
	}
	inner := area.Inset(1)
	inner.Min.Y, inner.Max.Y = inner.Min.Y+len(above), max(inner.Min.Y+len(above)+1, inner.Max.Y)
	listed, more := list.View(p.count(m), inner.Dx(), inner.Dy(), focused, func(i, width int) string { return p.row(m, i, width) })
	if len(listed) == 0 && m.job == nil {
		listed = pane.Rows([]pane.Line{{Label: " ", Text: m.whyEmpty(), Style: &text.Theme.Faint}}, inner.Dx()-1)
	}
	m.onWheel(area, func(by int) { m.selectRow(list.At + by) })
	m.onClick(inner, func(at image.Point) tea.Cmd { m.inDetail = false; m.selectRow(list.Top() + at.Y); return nil })
	box := pane.Box{Title: text.Theme.Title.Render(text.Clip(m.title(), area.Dx()-4)), Footer: text.Theme.Faint.Render(text.Clip(m.footer(), area.Dx()-4)), Focused: focused}
	box.More, box.MoreOnTop = more, true
	return box.View(append(above, listed...), area.Dx(), area.Dy())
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

// diagramPane shows the messages that lead up to the selected step, with its own standing out.
func (m *model) diagramPane(area image.Rectangle) []string {
	if area.Empty() {
		return nil
	}
	end, selected, width := len(m.arrows), m.selectedAttempt(), area.Dx()-4
	if selected != nil {
		end, _ = slices.BinarySearchFunc(m.arrows, selected.ID+1, func(a teach.Arrow, id int) int { return a.Attempt - id })
	}
	rows := []string{" " + detail.Parties(width)}
	for _, arrow := range m.arrows[max(0, end-area.Dy()+3):end] {
		row := detail.ArrowRow(arrow, width)
		if selected == nil || arrow.Attempt != selected.ID {
			row = text.Theme.Faint.Render(ansi.Strip(row))
		}
		rows = append(rows, " "+row)
	}
	m.onClick(area, func(image.Point) tea.Cmd { m.showPage(diagramPage); m.selectRow(end - 1); return nil })
	return pane.Box{Title: text.Theme.Title.Render("Messages")}.View(rows, area.Dx(), area.Dy())
}
