package pane

import (
	"github.com/charmbracelet/x/ansi"

	"mcpwalk/ui/text"
)

// List is a cursor over rows that its owner draws on demand.
type List struct {
	At  int
	top int
}

// Select moves the cursor to a row, as near as the list allows.
func (l *List) Select(at, count int) { l.At = max(0, min(at, count-1)) }

// Top is the first visible row.
func (l *List) Top() int { return l.top }

// View draws the visible rows. The cursor takes one column of the width.
func (l *List) View(count, width, height int, focused bool, row func(i, width int) string) (rows []string, more string) {
	l.Select(l.At, count)
	margin := min(2, (height-1)/2)
	l.top = max(0, min(max(l.top, l.At+margin-height+1), l.At-margin, count-height))
	for i := l.top; i < min(count, l.top+height); i++ {
		rows = append(rows, Row(row(i, width-2), width, i == l.At, focused))
	}
	return rows, arrows(l.top > 0, l.top+height < count)
}

// Row draws a row of a list or a menu.
func Row(row string, width int, selected, focused bool) string {
	switch {
	case selected && focused:
		return text.Theme.Selected.Render(Fit("›"+ansi.Strip(row), width))
	case selected:
		return text.Theme.Accent.Bold(true).Render("›") + row
	}
	return " " + row
}
