package tui

import (
	"image"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// overlay takes the keyboard while it is open: a dialog, the help or a search.
type overlay interface {
	keys() keyTable
	press(tea.KeyPressMsg) // gets pasted text, and the keys that are not in its table
	status(width int) []string
	draw(room image.Rectangle) []string
}

// help lists a key table.
type help struct {
	*shell
	doc pane.Doc
}

func showHelp(s *shell) {
	var lines []pane.Line
	for _, b := range s.keyTable() {
		line := pane.Line{Label: "  " + text.Theme.Accent.Render(text.Pad(strings.Join(keyNames(b.keys), " "), 15)), Text: b.help}
		if b.off != "" {
			line.Text, line.Style = b.help+". Not now: "+strings.ToLower(b.off[:1])+b.off[1:], &text.Theme.Faint
		}
		if b.keys != "" {
			lines = append(lines, line)
		} else if b.help != "" {
			lines = append(lines, pane.Line{}, pane.Line{Text: b.help, Style: &text.Theme.Title})
		}
	}
	h := &help{shell: s}
	h.doc.Open(append(lines[1:], pane.Line{}, pane.Line{Text: "The mouse selects and scrolls. Hold Shift to select text. Ctrl-C quits from anywhere.", Style: &text.Theme.Faint}))
	s.overlay = h
}

func (h *help) keys() keyTable {
	return append(cursorKeys("scroll", h.height/2, h.doc.Scroll, h.doc.Scroll, h.doc.Jump), binding{keys: "esc ? q", label: "close", do: h.closeOverlay})
}

func (*help) press(tea.KeyPressMsg) {}
func (*help) status(int) []string   { return nil }

func (h *help) draw(room image.Rectangle) []string {
	h.doc.Resize(room.Dx()-3, room.Dy()-2)
	h.onMouse(room, nil, h.doc.Scroll)
	rows, more := h.doc.View(false)
	return pane.Box{Title: text.Theme.Title.Render("Keys"), More: more, Focused: true}.View(rows, room)
}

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

func (p *prompt) status(width int) []string {
	return []string{text.Theme.Accent.Render("/") + p.input.View(width-1, 1, false)[0]}
}

func (*prompt) draw(image.Rectangle) []string { return nil }
