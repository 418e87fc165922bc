package tui

import (
	"cmp"
	"image"
	"slices"

	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// panes is what every page has: a list and a document, and the person's place in them.
type panes struct {
	*workspace
	page page // that embeds this

	list             pane.List
	doc              pane.Doc
	tab              string // by name, so that it stays the same from row to row
	query            string
	inDetail, zoomed bool // the document has the focus, and the whole width

	listArea, detailArea image.Rectangle // in the last frame; empty if the pane was not shown
	docTopic             topic
	docVersion           version
}

func (p *panes) base() *panes { return p }

func (p *panes) show() {
	p.active, p.query = p.page, ""
	p.focusList()
}

func (p *panes) focusDetail() { p.inDetail = true }
func (p *panes) focusList()   { p.inDetail, p.zoomed = false, false }
func (p *panes) lastRow() int { return p.page.count() - 1 }

// at is the selected row, even if the list has just shrunk.
func (p *panes) at() int { return max(0, min(p.list.At, p.lastRow())) }

func (p *panes) selectRow(row int) {
	p.following = false
	p.list.Select(row, p.page.count())
}

func (p *panes) moveRows(rows int) { p.selectRow(p.list.At + rows) }

func (p *panes) keys() keyTable {
	return keyTable{
		{keys: "esc", do: func() { show[*chainPage](p.workspace) }},
		when(p.page.count() > 0, binding{keys: "enter", label: when(!p.inDetail, "open"), do: p.focusDetail}),
	}
}

// backKeys has Esc end a search or leave the document, if there is one to end or leave.
func (p *panes) backKeys() keyTable {
	if p.query != "" {
		return keyTable{{keys: "esc", label: "back", do: func() { p.query = "" }}}
	}
	return when(p.inDetail, keyTable{{keys: "esc", label: "back", do: p.focusList}})
}

func (p *panes) lookKeys() keyTable {
	noQuery := when(p.query == "", "Search with / first.")
	return keyTable{
		{help: "Look"},
		{keys: "space", label: "fold", help: "Fold or unfold JSON", off: when(!p.inDetail || !p.doc.CanFold(), "Move the cursor into JSON first."), do: p.doc.Fold},
		{keys: "n", label: "next match", help: "Go to the next match", off: noQuery, do: func() { p.find(1) }},
		{keys: "N", help: "Go to the match before", off: noQuery, do: func() { p.find(-1) }},
		{keys: "tab ]", label: when(!p.detailArea.Empty() && len(p.page.tabs()) > 1, "view"), help: "Next view: Summary, Wire, Timing, Why, Diff", do: func() { p.nextTab(1) }},
		{keys: "shift+tab [", help: "The view before", do: func() { p.nextTab(-1) }},
		{keys: "right l", label: when(!p.inDetail, "inspect"), rank: pageDecides, help: "Go into the view, where each field explains itself", do: p.focusDetail},
		{keys: "left h", help: "Go back to the list", do: p.focusList},
		{keys: "/", label: "search", rank: cmp.Or(when(p.inDetail, 1), pageDecides), help: "Search the pane, or filter the tools", do: p.startSearch},
		{keys: "z", label: when(p.inDetail && !p.listArea.Empty(), "zoom"), rank: 2, help: "Give the view the whole width", do: func() { p.zoomed, p.inDetail = !p.zoomed, true }},
		{keys: "v", help: "Reveal or mask the secrets", off: when(p.isReplay(), "A saved walk holds no secrets."), do: func() { p.revealed = !p.revealed }},
	}
}

func (p *panes) moveKeys() keyTable {
	keys := cursorKeys("", p.height/2, p.moveRows, p.moveRows, func(toEnd bool) { p.selectRow(when(toEnd, p.lastRow())) })
	if p.inDetail {
		keys = cursorKeys("", p.height/2, p.doc.Move, p.doc.Scroll, p.doc.Jump)
	}
	hidden := when(p.detailArea.Empty(), "No view is open.")
	return append(keys,
		binding{keys: "J", help: "Scroll the view down, from the list too", off: hidden, do: func() { p.doc.Scroll(wheelRows) }},
		binding{keys: "K", help: "Scroll the view up", off: hidden, do: func() { p.doc.Scroll(-wheelRows) }})
}

// activeTab lists the subject's tabs, and finds the chosen one, or else the first.
func (p *panes) activeTab() (tabs []view, active int) {
	tabs = p.page.tabs()
	if tabs == nil {
		tabs = []view{{"Summary", func(*detail.Sheet) {}}}
	}
	return tabs, max(0, slices.IndexFunc(tabs, func(t view) bool { return t.name == p.tab }))
}

func (p *panes) nextTab(direction int) {
	if p.detailArea.Empty() {
		p.focusDetail()
		return
	}
	tabs, active := p.activeTab()
	p.tab = tabs[(active+direction+len(tabs))%len(tabs)].name
}
