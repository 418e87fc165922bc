package tui

import (
	"image"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// helpOverlay lists a key table.
type helpOverlay struct {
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
	h := &helpOverlay{shell: s}
	h.doc.Open(append(lines[1:], pane.Line{}, pane.Line{Text: "The mouse selects and scrolls. Hold Shift to select text. Ctrl-C quits from anywhere.", Style: &text.Theme.Faint}))
	s.overlay = h
}

func (h *helpOverlay) keys() keyTable {
	return append(cursorKeys("scroll", h.height/2, h.doc.Scroll, h.doc.Scroll, h.doc.Jump), binding{keys: "esc ? q", label: "close", do: h.closeOverlay})
}

func (*helpOverlay) press(tea.KeyPressMsg) {}
func (*helpOverlay) paste(string)          {}
func (*helpOverlay) status(int) []string   { return nil }

func (h *helpOverlay) draw(room image.Rectangle) []string {
	h.doc.Resize(room.Dx()-3, room.Dy()-2)
	h.targets.onWheel(room, h.doc.Scroll)
	rows, more := h.doc.View(false)
	return pane.Box{Title: text.Theme.Title.Render("Keys"), More: more, Focused: true}.View(rows, room.Dx(), room.Dy())
}
