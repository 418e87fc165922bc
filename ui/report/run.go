package report

import (
	"fmt"
	"io"
	"strconv"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// writeRun writes a scenario's table, a paragraph for each miss, and the count.
func writeRun(out io.Writer, run *access.Survey, width int) error {
	width = max(width, minWidth)
	table := [][]string{{"", "#", "CALL", "STATUS", "OUTCOME", "TIME", "DETAIL"}}
	var misses []string
	for i, row := range run.Rows {
		mark, outcome := text.Outcome(trace.Passed), text.Ending(row.Outcome).Style.Render(string(row.Outcome))
		if row.Stale {
			outcome = text.Theme.Bad.Render("ok, stale access")
		}
		if row.Missed {
			mark = text.Outcome(trace.Failed)
			label := fmt.Sprintf("%s %d  ", mark.Icon(), i+1)
			misses = append(misses, hang(label, paragraph(miss(row), width-text.Width(label)))...)
		}
		table = append(table, []string{mark.Icon(), strconv.Itoa(i + 1), text.Clip(row.Name, width*2/5), statusCode(row.Status), outcome, text.Millis(row.Took), ""})
	}
	room := max(width-text.Width(columns(table)[0])+len("DETAIL"), 20)
	for i, row := range run.Rows {
		table[i+1][6] = text.Clip(access.Reason(row.Result), room)
	}
	var lines []string
	if len(run.Rows) > 0 {
		lines = columns(table)
	}
	mark, summary := text.Outcome(trace.Passed), fmt.Sprintf("%d of %s ended as expected.", len(run.Rows)-run.Faults(), text.Count(len(run.Rows)+len(run.Skipped), "call"))
	if run.Faults() > 0 || run.Stopped != "" {
		mark = text.Outcome(trace.Failed)
	}
	if run.Stopped != "" {
		summary += " The run stopped at " + run.Stopped
	}
	return writeSections(out, lines, misses, hang(mark.Icon()+" ", paragraph(summary, width-2)))
}

func miss(row trace.Row) string {
	if row.Stale {
		return fmt.Sprintf("Stale access: line %d expects %s, but a token from before the change still works. %s", row.Line, row.Expected, TokenLife(row.Result))
	}
	if row.Why != "" {
		return fmt.Sprintf("Line %d: %s", row.Line, row.Why)
	}
	return fmt.Sprintf("Line %d expects %s, but the call ended %s: %s", row.Line, row.Expected, row.Outcome, text.Head(row.Detail, 300))
}

type rowJSON struct {
	Name string `json:"name"`
	resultJSON
	Login    string `json:"login"`
	Line     int    `json:"line"`
	Expected string `json:"expected"`
	OK       bool   `json:"ok"`
	Stale    bool   `json:"stale"`
	Why      string `json:"why,omitempty"`
}

type runJSON struct {
	Rows    []rowJSON `json:"rows"`
	Stopped string    `json:"stopped,omitempty"`
	Skipped []string  `json:"skipped,omitempty"`
}

func newRunJSON(run *access.Survey) *runJSON {
	rows := []rowJSON{}
	for _, r := range run.Rows {
		rows = append(rows, rowJSON{r.Name, newResultJSON(r.Result), r.Login, r.Line, r.Expected, !r.Missed, r.Stale, r.Why})
	}
	return &runJSON{rows, run.Stopped, run.Skipped}
}

// RunJUnit writes a case for each call, and one for a step that stopped the run.
func RunJUnit(out io.Writer, run *access.Survey) error {
	var cases []testCase
	for i, row := range run.Rows {
		c := testCase{Name: fmt.Sprint(i+1, " ", row.Name), Took: row.Took, Detail: text.Head(row.Detail, maxDetail)}
		if row.Missed {
			c.Failure = miss(row)
		}
		cases = append(cases, c)
	}
	if run.Stopped != "" {
		cases = append(cases, testCase{Name: "the steps between the calls", Failure: run.Stopped})
	}
	for i, name := range run.Skipped {
		cases = append(cases, testCase{Name: fmt.Sprint(len(run.Rows)+i+1, " ", name), Skipped: true})
	}
	return writeJUnit(out, run.Name, cases)
}
