package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// accessPage shows the latest grid, watch or scenario.
type accessPage struct {
	panes
	column int // of a grid

	// A survey that the person starts is shown as planned until the log has it.
	title   string
	planned access.Survey
	awaited int // the number of surveys in the log by then

	rows      []accessRow
	rowInputs [3]int // the rows are kept until one of these changes
}

type accessRow struct {
	attempt int
	draw    func(width int) string
}

const narrowestList = minWidth - 5

func fixedRow(attempt int, line string) accessRow {
	return accessRow{attempt, func(int) string { return line }}
}

func (p *accessPage) await(title string, planned trace.Survey) {
	p.title, p.planned, p.awaited = title, access.Survey{Survey: planned}, p.surveys+1
	p.list, p.column, p.rows = pane.List{}, 0, nil
	p.show()
}

func (p *accessPage) shown() *access.Survey {
	return either(p.surveys < p.awaited, &p.planned, &p.survey)
}

func (p *accessPage) outline() outline {
	s := p.shown()
	o := outline{
		name: "Access", title: cmp.Or(p.title, when(s.Kind != "", string(s.Kind)+": "+s.Name), "Who may do what"), width: listWidth{58, 88, 130},
		empty: either(p.isReplay(), "No grid, watch or scenario so far.", "Select a tool or a call, then press A for a grid or w to watch it."),
		ranks: ranks{"o": 0, "c": 0, "r": when(p.failure() == nil, hidden)},
	}
	switch s.Kind {
	case trace.WatchSurvey:
		o.footer, o.newest = report.WatchSummary(&s.Watch)+when(s.Concluded, " · ended"), p.lastRow
	case trace.GridSurvey:
		o.heading = func(width int) string {
			return text.Theme.Key.Render(p.gridLine(s.Key, width, func(column, width int) string { return " " + text.Clip(s.Logins[column], width) }))
		}
	}
	return o
}

func (p *accessPage) count() int              { return len(p.listed()) }
func (p *accessPage) row(i, width int) string { return p.listed()[i].draw(width) }
func (p *accessPage) subject(i int) subject {
	return subject{attempt: p.Attempt(p.listed()[i].attempt)}
}

// keys has the arrows go through a grid's columns before they leave the list.
func (p *accessPage) keys() keyTable {
	return append(p.panes.keys(),
		when(!p.inDetail && p.column+1 < len(p.shown().Logins), binding{keys: "right l", do: func() { p.column++ }}),
		when(!p.inDetail && p.column > 0, binding{keys: "left h", do: func() { p.column-- }}))
}

func (p *accessPage) listed() []accessRow {
	s := p.shown()
	if inputs := [3]int{p.cursor, s.Watch.Last.Calls, p.column}; p.rows == nil || inputs != p.rowInputs {
		p.rows, p.rowInputs = slices.Concat(p.gridRows(), watchRows(&s.Watch), scenarioRows(s)), inputs
	}
	return p.rows
}

func (p *accessPage) gridRows() (rows []accessRow) {
	for i, id := range p.shown().IDs {
		drawCell := func(column, width int) string {
			cell := report.GridCell(p.shown().Cell(i, column), width)
			isChosen := i == p.list.At && column == p.column && len(p.shown().Logins) > 1
			return either(isChosen, "["+cell+"]", " "+cell)
		}
		selected := orZero(p.shown().Cell(i, p.column))
		rows = append(rows, accessRow{selected.Attempt, func(width int) string { return p.gridLine(id, width, drawCell) }})
	}
	return rows
}

// gridLine lays out an id and a cell for each login.
func (p *accessPage) gridLine(id string, width int, drawCell func(column, width int) string) string {
	idWidth, columns := min(width/4, 30), len(p.shown().Logins)
	var line strings.Builder
	line.WriteString(text.Pad(text.Clip(id, idWidth), idWidth))
	for column := range columns {
		cellWidth := max(1, min((width-idWidth)/columns-2, 44))
		line.WriteString(pane.Fit(drawCell(column, cellWidth), cellWidth+2))
	}
	return line.String()
}

// watchRows puts the changes and the marks in the order of time. A mark opens the change before it.
func watchRows(watch *access.Watch) (rows []accessRow) {
	const indent = len("15:04:05.000  marked  ")
	marks, previous, outcomeWidth := watch.Marks, 0, 0
	listMark := func() {
		first, rest, _ := strings.Cut(ansi.Wrap(report.WatchMark(watch, marks[0]), narrowestList, ""), "\n")
		rows = append(rows, fixedRow(previous, first))
		for line := range strings.Lines(ansi.Wrap(strings.ReplaceAll(rest, "\n", " "), narrowestList-indent, "")) {
			rows = append(rows, fixedRow(previous, strings.Repeat(" ", indent)+strings.TrimSpace(line)))
		}
		marks = marks[1:]
	}
	for _, change := range watch.Changes {
		arrived := change.At.Add(change.Took) // A call that was under way at the mark may be the one that shows it.
		for len(marks) > 0 && !marks[0].At.After(arrived) {
			listMark()
		}
		ending, status := text.Ending(change.Outcome), either(change.Status == 0, "–", strconv.Itoa(change.Status))
		ending.Word = strings.TrimPrefix(ending.Word, status+" ") // The status has a column.
		previous, outcomeWidth = change.Attempt, max(outcomeWidth, text.Width(ending.Label()))
		rows = append(rows, accessRow{change.Attempt, func(width int) string {
			line := fmt.Sprintf("%s  %3s  %s  %s  %s", faint(arrived.Local().Format("15:04:05.000")), status,
				text.Pad(ending.Label(), outcomeWidth), faint(text.PadLeft(text.Millis(change.Took), 6)), text.Clip(change.Detail, width))
			return pane.Spread(line, when(change.Wait > 0, "next in "+text.Millis(change.Wait)), width)
		}})
	}
	for len(marks) > 0 {
		listMark()
	}
	return rows
}

// scenarioRows is the table that mcpwalk run prints: a heading, a row for each call, and remarks.
func scenarioRows(s *access.Survey) (rows []accessRow) {
	if s.Kind != trace.ScenarioSurvey {
		return nil
	}
	var table strings.Builder
	_ = report.Survey(&table, s, narrowestList) // A Builder takes every write.
	for line := range strings.Lines(table.String()) {
		rows = append(rows, fixedRow(0, strings.TrimSuffix(line, "\n")))
	}
	for i, call := range s.Rows {
		rows[i+1].attempt = call.Attempt
	}
	return rows
}
