package tui

import (
	"image"
	"slices"
	"strings"

	"mcpwalk/inspect/teach"
	"mcpwalk/ui/text"
)

const (
	minWidth, minHeight = 80, 24
	headRows            = 2
	maxStatusRows       = 3
	leastDetail         = 36 // columns
)

// layout is where things go. A pane that is not shown has an empty rectangle.
type layout struct {
	list, detail image.Rectangle
	diagram      image.Rectangle // under the document of a step, on a large screen
	drawer       []string        // a dialog or the tour, under the panes
}

// docKey says what a document was built from.
type docKey struct {
	topic
	cursor, width int
}

// topic tells one document from another. While it stays the same, so does the place in the document.
type topic struct {
	page, row, attempt int
	tab, tool          string
	concealed          bool
}

func (m *model) fits() bool { return m.width >= minWidth && m.height >= minHeight }

func (m *model) footRows() int { return len(m.said) + 1 }

func (m *model) layout() (l layout) {
	room := m.height - headRows - m.footRows()
	l.drawer = m.drawer(room)
	body := image.Rect(0, headRows, m.width, headRows+room-len(l.drawer))
	if body.Dy() < 3 {
		return l
	}
	p := pageAt(m.page)
	split := max(p.least, min(m.width*p.share/100, p.most))
	switch alone := m.zoomed || m.width-split < leastDetail; {
	case alone && m.inDetail:
		l.detail = body
	case alone:
		l.list = body
	default:
		l.list, l.detail = body, body
		l.list.Max.X, l.detail.Min.X = split, split
		if m.page == chainPage && body.Dy() >= 28 && l.detail.Dx() >= 72 {
			l.diagram = l.detail
			l.detail.Max.Y -= body.Dy() * 3 / 8
			l.diagram.Min.Y = l.detail.Max.Y
		}
	}
	return l
}

// activeTab is the chosen tab if the subject has it, or else its first.
func (m *model) activeTab(tabs []tab) int {
	return max(0, slices.IndexFunc(tabs, func(t tab) bool { return t.name == m.tab[m.page] }))
}

// arrange builds the document if its subject, the log or the width has changed.
func (m *model) arrange() {
	list := &m.lists[m.page]
	list.Select(list.At, pageAt(m.page).count(m))
	area, tabs := m.layout().detail, m.tabs()
	if area.Empty() || !m.fits() {
		return
	}
	active := tabs[m.activeTab(tabs)]
	key := docKey{topic{page: m.page, row: list.At, tab: active.name, concealed: m.concealed}, m.cursor, area.Dx()}
	if s := m.selected(); s.tool != nil {
		key.tool = s.tool.Name
	} else if s.attempt != nil {
		key.attempt = s.attempt.ID
	}
	if m.doc.Reveal, m.doc.Query = nil, m.query; m.revealed {
		m.doc.Reveal = m.Log.Secrets.Reveal
	}
	switch old := m.shown; {
	case key == old:
	case key.topic == old.topic:
		m.doc.Refresh(active.lines(area.Dx() - 4))
	default:
		m.doc.Open(active.lines(area.Dx() - 4))
	}
	m.shown = key
	m.doc.Resize(area.Dx()-3, area.Dy()-2)
	m.doc.Resize(area.Dx()-3, area.Dy()-2-len(m.definition(area)))
}

// definition explains the selected header or field.
func (m *model) definition(area image.Rectangle) []string {
	if !m.inDetail || m.dialog != nil {
		return nil
	}
	term := m.doc.Selected().Term
	if teach.Define(term) == "" {
		return nil
	}
	name := text.Clip(term, area.Dx()-8)
	rows := []string{text.Theme.Faint.Render(" ╌╌ ") + text.Theme.Key.Bold(true).Render(name) + " " + text.Theme.Faint.Render(strings.Repeat("╌", area.Dx()-8-text.Width(name)))}
	for _, row := range text.Wrap(teach.Define(term), area.Dx()-4) {
		rows = append(rows, " "+row)
	}
	return rows[:min(len(rows), max(0, area.Dy()-4))]
}
