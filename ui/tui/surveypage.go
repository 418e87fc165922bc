package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/access"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

const maxLogins = 4 // columns that the narrowest screen holds

func (s *survey) count() int {
	switch {
	case s.watch != nil:
		return len(s.watch.Changes)
	case s.grid != nil:
		return len(s.grid.IDs)
	}
	return 0
}

// result is the selected call of a row. It is zero if that has not been made.
func (s *survey) result(row int) access.Result {
	if s.watch != nil {
		return s.watch.Changes[row].Result
	}
	if cell := s.grid.Cell(row, s.column); cell != nil {
		return cell.Result
	}
	return access.Result{}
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
		return report.WatchChange(s.watch.Changes[i], width)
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

// belowSurvey says how long access outlived the latest marks.
func (m *model) belowSurvey(width int) (rows []string) {
	watch := m.survey.watch
	if watch == nil {
		return nil
	}
	for _, mark := range watch.Marks[max(0, len(watch.Marks)-2):] {
		rows = append(append(rows, ""), strings.Split(ansi.Wrap(report.WatchMark(watch, mark), width, ""), "\n")...)
	}
	return rows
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
