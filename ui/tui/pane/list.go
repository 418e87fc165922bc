package pane

import (
	"github.com/charmbracelet/x/ansi"

	"mcpwalk/ui/text"
)

// List is a cursor over rows that its owner draws on demand.
type List struct {
	At  int // the selected row, which the owner keeps within the list
	Top int // the first visible row
}

// View draws the visible rows. The cursor takes one column of the width.
func (l *List) View(count, width, height int, focused bool, row func(i, width int) string) (rows []string, more string) {
	margin := min(2, (height-1)/2)
	l.Top = max(0, min(max(l.Top, l.At+margin-height+1), l.At-margin, count-height))
	for i := l.Top; i < min(count, l.Top+height); i++ {
		rows = append(rows, Row(row(i, width-2), width, i == l.At, focused))
	}
	return rows, arrows(l.Top > 0, l.Top+height < count)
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
