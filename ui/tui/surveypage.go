package tui

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

const maxLogins = 4 // columns that the narrowest screen holds

func (s *survey) count() int {
	switch {
	case s.watch != nil:
		return len(s.rows)
	case s.grid != nil:
		return len(s.grid.IDs)
	}
	return 0
}

// result is the selected call of a row. It is zero if that has not been made.
func (s *survey) result(row int) trace.Result {
	if s.watch != nil {
		return s.rows[row].change.Result
	}
	if cell := s.grid.Cell(row, s.column); cell != nil {
		return *cell
	}
	return trace.Result{}
}

// gridRow lays out an id and a cell for each login.
func (s *survey) gridRow(id string, width int, cell func(column, width int) string) string {
	idWidth := min(width/4, 30)
	cellWidth, row := min((width-idWidth)/len(s.grid.Logins)-2, 44), text.Pad(text.Clip(id, idWidth), idWidth)
	for column := range s.grid.Logins {
		row += pane.Fit(cell(column, cellWidth), cellWidth+2)
	}
	return row
}

func (m *model) surveyRow(i, width int) string {
	s := &m.survey
	if s.watch != nil {
		return s.watchRow(s.rows[i], width)
	}
	return s.gridRow(s.grid.IDs[i], width, func(column, width int) string {
		cell := report.GridCell(s.grid.Cell(i, column), width)
		if i == m.lists[accessPage].At && column == s.column && len(s.grid.Logins) > 1 {
			return "[" + cell + "]"
		}
		return " " + cell
	})
}

func (m *model) aboveSurvey(width int) []string {
	s := &m.survey
	if s.grid == nil {
		return nil
	}
	return []string{text.Theme.Key.Render(s.gridRow(s.grid.Key, width, func(column, width int) string {
		return " " + text.Clip(s.grid.Logins[column], width)
	}))}
}

// watchRow is a change of outcome, or a line of what came of a mark, which opens the change before it.
type watchRow struct {
	change trace.Sample
	mark   string
}

// listWatch puts the changes and the marks in the order of time.
func (s *survey) listWatch() {
	const width, indent = minWidth - 5, len("15:04:05.000  marked  ")
	marks, row := s.watch.Marks, watchRow{}
	s.rows, s.outcomeWidth = s.rows[:0], 0
	listMarks := func(before time.Time) {
		for ; len(marks) > 0 && !marks[0].At.After(before); marks = marks[1:] {
			first, rest, _ := strings.Cut(ansi.Wrap(report.WatchMark(s.watch, marks[0]), width, ""), "\n")
			s.rows = append(s.rows, watchRow{row.change, first})
			for line := range strings.Lines(ansi.Wrap(strings.ReplaceAll(rest, "\n", " "), width-indent, "")) {
				s.rows = append(s.rows, watchRow{row.change, strings.Repeat(" ", indent) + strings.TrimSpace(line)})
			}
		}
	}
	for _, change := range s.watch.Changes {
		change.At = change.At.Add(change.Took) // a call under way at the mark may be the one that shows it
		listMarks(change.At)
		row.change = change
		s.rows, s.outcomeWidth = append(s.rows, row), max(s.outcomeWidth, text.Width(outcomeLabel(change)))
	}
	listMarks(time.Now())
}

// outcomeLabel words an ending as the other pages do, less the status, which has a column.
func outcomeLabel(change trace.Sample) string {
	mark := text.Ending(change.Outcome)
	mark.Word = strings.TrimPrefix(mark.Word, strconv.Itoa(change.Status)+" ")
	return mark.Label()
}

func (s *survey) watchRow(row watchRow, width int) string {
	if row.mark != "" {
		return row.mark
	}
	c := row.change
	line := fmt.Sprintf("%s  %3s  %s  %s  ", text.Theme.Faint.Render(c.At.Local().Format("15:04:05.000")), cmp.Or(when(c.Status == 0, "–"), strconv.Itoa(c.Status)),
		text.Pad(outcomeLabel(c), s.outcomeWidth), text.Theme.Faint.Render(text.PadLeft(text.Millis(c.Took), 6)))
	return pane.Spread(line+text.Clip(c.Detail, width), when(c.Wait > 0, "next in "+text.Millis(c.Wait)), width)
}

// sideways moves to the next column of the grid, or else between the list and the view.
func (m *model) sideways(by int) {
	s := &m.survey
	switch column := s.column + by; {
	case m.page == accessPage && !m.inDetail && s.grid != nil && column >= 0 && column < len(s.grid.Logins):
		s.column = column
	case by > 0:
		m.inDetail = true
	default:
		m.inDetail, m.zoomed = false, false
	}
}
