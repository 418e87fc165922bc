package tui

import (
	"cmp"
	"image"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// prompt is the overlay that takes a query in the status line.
type prompt struct {
	*shell
	input    pane.Input
	onChange func(query string) // hears an empty query on Esc
	onEnter  func(query string)
}

func (p *prompt) keys() keyTable {
	return keyTable{
		{keys: "enter", label: "search", do: func() { p.closeOverlay(); p.onEnter(p.input.Value()) }},
		{keys: "esc", label: "cancel", do: func() { p.closeOverlay(); p.onChange("") }},
	}
}

func (p *prompt) press(key tea.KeyPressMsg) {
	p.input.Press(key)
	p.onChange(p.input.Value())
}

func (p *prompt) paste(pasted string) {
	p.input.Insert(pasted)
	p.onChange(p.input.Value())
}

func (p *prompt) status(width int) []string {
	return []string{text.Theme.Accent.Render("/") + p.input.View(width-1, 1, false)[0]}
}

func (*prompt) draw(image.Rectangle) []string { return nil }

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
