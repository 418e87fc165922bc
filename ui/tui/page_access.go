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

func (p *accessPage) await(title string, planned trace.Survey) {
	p.title, p.planned, p.awaited = title, access.Survey{Survey: planned}, p.surveys+1
	p.list, p.column, p.rows = pane.List{}, 0, nil
	p.show()
}

func (p *accessPage) shown() *access.Survey {
	return cmp.Or(when(p.surveys < p.awaited, &p.planned), &p.survey)
}

func (p *accessPage) outline() outline {
	s := p.shown()
	o := outline{
		name: "Access", title: cmp.Or(p.title, when(s.Kind != "", string(s.Kind)+": "+s.Name), "Who may do what"), width: listWidth{58, 88, 130},
		empty: cmp.Or(when(p.isReplay(), "No grid, watch or scenario so far."), "Select a tool or a call, then press A for a grid or w to watch it."),
		ranks: ranks{"a": 0, "o": 0, "c": 0, "e": 1, "w": 1, "A": 1},
	}
	switch s.Kind {
	case trace.WatchSurvey:
		o.footer, o.newest = report.WatchSummary(&s.Watch)+when(!p.watching(), " · ended"), p.lastRow
	case trace.GridSurvey:
		o.heading = func(width int) string {
			return text.Theme.Key.Render(p.gridLine(s.Key, width, func(column, width int) string { return " " + text.Clip(s.Logins[column], width) }))
		}
	case trace.ScenarioSurvey:
		o.footer = fmt.Sprintf("%d of %s ended as expected", len(s.Rows)-s.Faults(), text.Count(len(s.Rows)+len(s.Skipped), "call"))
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
	inputs := [3]int{p.cursor, s.Watch.Last.Calls, p.column}
	if p.rows != nil && inputs == p.rowInputs {
		return p.rows
	}
	p.rows, p.rowInputs = slices.Concat(p.gridRows(), watchRows(&s.Watch), scenarioRows(s.Rows)), inputs
	if s.Stopped != "" && !s.Interrupted {
		p.rows = append(p.rows, remarkRows(0, "Stopped: "+s.Stopped, 2)...)
	}
	return p.rows
}

func (p *accessPage) gridRows() (rows []accessRow) {
	for i, id := range p.shown().IDs {
		drawCell := func(column, width int) string {
			cell := report.GridCell(p.shown().Cell(i, column), width)
			if i == p.list.At && column == p.column && len(p.shown().Logins) > 1 {
				return "[" + cell + "]"
			}
			return " " + cell
		}
		selected := cmp.Or(p.shown().Cell(i, p.column), &trace.Result{})
		rows = append(rows, accessRow{selected.Attempt, func(width int) string { return p.gridLine(id, width, drawCell) }})
	}
	return rows
}

// gridLine lays out an id and a cell for each login.
func (p *accessPage) gridLine(id string, width int, drawCell func(column, width int) string) string {
	idWidth, columns := min(width/4, 30), len(p.shown().Logins)
	line := text.Pad(text.Clip(id, idWidth), idWidth)
	for column := range columns {
		cellWidth := max(1, min((width-idWidth)/columns-2, 44))
		line += pane.Fit(drawCell(column, cellWidth), cellWidth+2)
	}
	return line
}

// watchRows puts the changes and the marks in the order of time. A mark opens the change before it.
func watchRows(watch *access.Watch) (rows []accessRow) {
	marks, previous, outcomeWidth := watch.Marks, 0, 0
	listMark := func() {
		rows = append(rows, remarkRows(previous, ansi.Strip(report.WatchMark(watch, marks[0])), len("15:04:05.000  marked  "))...)
		marks = marks[1:]
	}
	for _, change := range watch.Changes {
		arrived := change.At.Add(change.Took) // A call that was under way at the mark may be the one that shows it.
		for len(marks) > 0 && !marks[0].At.After(arrived) {
			listMark()
		}
		previous, outcomeWidth = change.Attempt, max(outcomeWidth, text.Width(outcomeLabel(change.Result)))
		rows = append(rows, accessRow{change.Attempt, func(width int) string {
			line := faint(arrived.Local().Format("15:04:05.000")) + resultColumns(change.Result, outcomeWidth) + text.Clip(change.Detail, width)
			return pane.Spread(line, when(change.Wait > 0, "next in "+text.Millis(change.Wait)), width)
		}})
	}
	for len(marks) > 0 {
		listMark()
	}
	return rows
}

func scenarioRows(calls []trace.Row) (rows []accessRow) {
	for _, call := range calls {
		mark := text.Outcome(cmp.Or(when(call.Missed, trace.Failed), trace.Passed))
		rows = append(rows, accessRow{call.Attempt, func(width int) string {
			name := text.Pad(text.Clip(call.Name, width/3), width/3)
			return mark.Icon() + " " + name + resultColumns(call.Result, len("x insufficient_scope")) + text.Clip(access.Reason(call.Result), width)
		}})
		if call.Missed {
			rows = append(rows, remarkRows(call.Attempt, "  "+report.Miss(call), 2)...)
		}
	}
	return rows
}

// remarkRows wraps a text to the narrowest list, and indents all but its first row.
func remarkRows(attempt int, remark string, indent int) (rows []accessRow) {
	const width = minWidth - 5
	lines := text.Wrap(text.Line(remark), width)
	lines = append(lines[:1], when(len(lines) > 1, text.Wrap(strings.Join(lines[1:], " "), width-indent))...)
	for i, line := range lines {
		rows = append(rows, accessRow{attempt, func(int) string { return strings.Repeat(" ", when(i > 0, indent)) + line }})
	}
	return rows
}

func resultColumns(r trace.Result, outcomeWidth int) string {
	status := cmp.Or(when(r.Status == 0, "–"), strconv.Itoa(r.Status))
	return fmt.Sprintf("  %3s  %s  %s  ", status, text.Pad(outcomeLabel(r), outcomeWidth), faint(text.PadLeft(text.Millis(r.Took), 6)))
}

// outcomeLabel words an ending as the other pages do, less the status, which has a column.
func outcomeLabel(r trace.Result) string {
	mark := text.Ending(r.Outcome)
	mark.Word = strings.TrimPrefix(mark.Word, strconv.Itoa(r.Status)+" ")
	return mark.Label()
}
