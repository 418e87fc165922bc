package tui

import (
	"cmp"
	"image"
	"strings"

	"mcpwalk/inspect/teach"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// topic tells one document from another. While it stays the same, so does the place in the document.
type topic struct {
	row, attempt int
	tab, name    string
	concealed    bool
}

// version is what else the lines of a document depend on.
type version struct {
	cursor, width int
	onLight       bool
}

const leastDetail = 36

// layOut divides the room. A list that would leave the document too few columns takes turns with it.
func (p *panes) layOut(room image.Rectangle, o outline) (inset image.Rectangle) {
	p.listArea, p.detailArea = image.Rectangle{}, image.Rectangle{}
	split := max(o.width.least, min(room.Dx()*o.width.percent/100, o.width.most))
	switch alone := p.zoomed || room.Dx()-split < leastDetail; {
	case room.Dy() < 3:
	case alone && p.inDetail:
		p.detailArea = room
	case alone:
		p.listArea = room
	default:
		p.listArea, p.detailArea = room, room
		p.listArea.Max.X, p.detailArea.Min.X = split, split
		isLong := p.tab == "Wire" // The reply lies below the request, and needs the room more.
		if o.inset != nil && !isLong && room.Dy() >= 28 && p.detailArea.Dx() >= 72 {
			p.detailArea.Max.Y -= room.Dy() * 3 / 8
			return image.Rect(split, p.detailArea.Max.Y, room.Max.X, room.Max.Y)
		}
	}
	return inset
}

func (p *panes) drawPanes(room image.Rectangle, hasFocus bool) (rows []string) {
	o := p.page.outline()
	p.list.At = p.at()
	inset := p.layOut(room, o)
	var right []string
	if !p.listArea.Empty() {
		rows = p.drawList(o, hasFocus && !p.inDetail)
	}
	if !p.detailArea.Empty() {
		right = p.drawDetail(hasFocus && p.inDetail)
	}
	if !inset.Empty() {
		right = append(right, o.inset(inset)...)
	}
	rows = padRows(rows, room.Dy())
	for i, row := range right {
		rows[i] += row
	}
	return rows
}

func (p *panes) drawList(o outline, focused bool) (rows []string) {
	area, inner := p.listArea, p.listArea.Inset(1)
	if o.heading != nil && inner.Dy() > 1 {
		rows = []string{" " + o.heading(inner.Dx()-2)}
		inner.Min.Y++
	}
	listed, more := p.list.View(p.page.count(), inner.Dx(), inner.Dy(), focused, p.page.row)
	if len(listed) == 0 && p.job == nil {
		listed = pane.Rows([]pane.Line{{Label: " ", Text: o.empty, Style: &text.Theme.Faint}}, inner.Dx()-1)
		if o.sketch != nil {
			listed = append(listed, o.sketch(inner.Dx()-2)...)
		}
		listed = listed[:min(len(listed), max(0, inner.Dy()))]
	}
	p.onMouse(inner, func(row int) { p.inDetail = false; p.selectRow(p.list.Top + row) }, p.moveRows)
	title, footer := text.Theme.Title.Render(text.Clip(o.title, area.Dx()-4)), faint(text.Clip(o.footer, area.Dx()-4))
	return pane.Box{Title: title, Footer: footer, More: more, MoreOnTop: true, Focused: focused}.View(append(rows, listed...), area)
}

func (p *panes) drawDetail(focused bool) []string {
	area, box := p.detailArea, pane.Box{Focused: focused}
	tabs, active := p.activeTab()
	for i, t := range tabs {
		box.Title += when(i > 0, "  ")
		left := area.Min.X + 2 + text.Width(box.Title)
		p.onMouse(image.Rect(left, area.Min.Y, left+len(t.name), area.Min.Y+1), func(int) { p.tab = t.name }, nil)
		box.Title += either(i == active, text.Theme.Accent.Bold(true).Underline(true).Render(t.name), faint(t.name))
	}
	p.onMouse(area.Inset(1), func(row int) { p.inDetail = true; p.doc.Click(row) }, p.doc.Scroll)

	isNew := p.loadDocument(tabs[active], area.Dx()-4)
	p.doc.Resize(area.Dx()-3, area.Dy()-2)
	if term := p.guide().term; isNew && term != "" {
		p.doc.Show(term)
	}
	definition := when(focused, define(p.doc.Selected().Term, area))
	height := area.Dy() - 2 - len(definition)
	p.doc.Resize(area.Dx()-3, height)
	rows, more := p.doc.View(focused)
	box.More, box.Footer = more, when(p.revealed, text.Theme.Warn.Render("! secrets shown"))
	return box.View(append(padRows(rows, height), definition...), area)
}

// loadDocument builds the document again only if its subject, the log or the width has changed.
func (p *panes) loadDocument(t view, width int) (built bool) {
	s := p.selected()
	about := topic{cmp.Or(s.number, p.list.At), orZero(s.attempt).ID, t.name, s.words, p.concealed}
	latest := version{p.cursor, width, p.onLight}
	p.doc.Query, p.doc.Reveal = p.query, when(p.revealed, p.Log.Secrets.Reveal)
	if about == p.docTopic && latest == p.docVersion {
		return false
	}
	sheet := detail.Sheet{Walk: p.record, Width: width}
	t.write(&sheet)
	if about == p.docTopic {
		p.doc.Refresh(sheet.Lines)
	} else {
		p.doc.Open(sheet.Lines)
	}
	p.docTopic, p.docVersion = about, latest
	return true
}

// define explains a header or a field, at the foot of a pane.
func define(term string, area image.Rectangle) []string {
	if teach.Define(term) == "" {
		return nil
	}
	name := text.Clip(term, area.Dx()-8)
	rows := []string{faint(" ╌╌ ") + text.Theme.Key.Bold(true).Render(name) + " " + faint(strings.Repeat("╌", area.Dx()-8-text.Width(name)))}
	for _, row := range text.Wrap(teach.Define(term), area.Dx()-4) {
		rows = append(rows, " "+row)
	}
	return rows[:min(len(rows), max(0, area.Dy()-4))]
}
