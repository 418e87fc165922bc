package tui

import (
	"cmp"
	"image"
	"slices"

	"mcpwalk/ui/text"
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

// at is the selected row, even if the cursor is beyond an end of the list.
func (p *panes) at() int { return max(0, min(p.list.At, p.lastRow())) }

func (p *panes) selectRow(row int) { p.list.At, p.following = row, false }

func (p *panes) moveRows(rows int) { p.selectRow(p.list.At + rows) }

func (p *panes) keys() keyTable {
	return keyTable{
		{keys: "esc", do: func() { show[*chainPage](p.workspace) }},
		when(p.page.count() > 0, binding{keys: "enter", label: when(!p.inDetail, "open"), do: p.focusDetail}),
	}
}

// backKey has Esc end a search or leave the document, if there is one to end or leave.
func (p *panes) backKey() binding {
	back := either(p.query != "", func() { p.query = "" }, p.focusList)
	return when(p.query != "" || p.inDetail, binding{keys: "esc", label: "back", do: back})
}

func (p *panes) lookKeys() keyTable {
	noQuery := when(p.query == "", "Search with / first.")
	return keyTable{
		{help: "Look"},
		{keys: "space", label: "fold", help: "Fold or unfold JSON, or the Chain's earlier attempts", off: when(!p.inDetail || !p.doc.CanFold(), "Move the cursor into JSON first."), do: p.doc.Fold},
		{keys: "n", label: "next match", help: "Go to the next match", off: noQuery, do: func() { p.find(1) }},
		{keys: "N", help: "Go to the match before", off: noQuery, do: func() { p.find(-1) }},
		{keys: "tab ]", label: when(!p.detailArea.Empty() && len(p.page.tabs()) > 1, "view"), help: "Next view: Summary, Trials, Wire, Timing, Why, Diff", do: func() { p.nextTab(1) }},
		{keys: "shift+tab [", help: "The view before", do: func() { p.nextTab(-1) }},
		{keys: "right l", label: when(!p.inDetail, "inspect"), rank: hidden, help: "Go into the view, where each field explains itself", do: p.focusDetail},
		{keys: "left h", help: "Go back to the list", do: p.focusList},
		{keys: "/", label: "search", rank: either(p.inDetail, 1, hidden), help: "Search the pane, or filter the Tools page", do: p.startSearch},
		{keys: "z", label: when(p.inDetail && !p.listArea.Empty(), "zoom"), rank: 2, help: "Give the view the whole width", do: func() { p.zoomed, p.inDetail = !p.zoomed, true }},
		{keys: "v", help: "Reveal or mask the secrets", off: when(p.isFile(), "A saved walk holds no secrets."), do: func() { p.revealed = !p.revealed }},
	}
}

func (p *panes) moveKeys() keyTable {
	keys := cursorKeys("", p.height/2, p.moveRows, p.moveRows, func(toEnd bool) { p.selectRow(when(toEnd, p.lastRow())) })
	if p.inDetail {
		keys = cursorKeys("", p.height/2, p.doc.Move, p.doc.Scroll, p.doc.Jump)
	}
	noView := when(p.detailArea.Empty(), "No view is open.")
	return append(keys,
		binding{keys: "J", help: "Scroll the view down, from the list too", off: noView, do: func() { p.doc.Scroll(wheelRows) }},
		binding{keys: "K", help: "Scroll the view up", off: noView, do: func() { p.doc.Scroll(-wheelRows) }})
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

func (p *panes) startSearch() {
	p.overlay = &prompt{shell: p.shell, onChange: func(string) {}, onEnter: func(query string) {
		if query != "" {
			p.query = query
			p.find(0)
		}
	}}
}

// find goes to the next match in a direction; 0 starts at the cursor.
// A query that no row of the list matches is looked for in the document.
func (p *panes) find(direction int) {
	count, step := when(!p.inDetail, p.page.count()), cmp.Or(direction, 1)
	for n := range count {
		row := (p.list.At + direction + n*step + 2*count) % count
		if pane.Contains(p.page.subject(row).searchText(), p.query) {
			p.selectRow(row)
			return
		}
	}
	p.doc.Query = p.query
	if p.detailArea.Empty() || !p.doc.Find(direction) {
		p.notice, p.query = cannot("Nothing here matches "+p.query), ""
		return
	}
	p.inDetail = true
}

func (p *panes) advice() string {
	switch plan := p.Plan; {
	case len(p.Attempts) == 0:
		return "Nothing has been sent yet. Press Enter for one step, or a to run them all."
	case len(plan.Steps) > 0 && len(plan.Preview) > 0:
		next := "Next: " + plan.Steps[0].Title() + when(plan.Why != "", " ("+plan.Why+")") + " · " + plan.Preview[0].Name + " " + plan.Preview[0].Value
		return text.Clip(next, p.width-2) // The pane has it whole.
	case len(plan.Steps) == 0 && len(p.calls) == 0:
		return p.headline().text
	}
	return ""
}
