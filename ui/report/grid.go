package report

import (
	"io"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// GridCell is a cell's outcome, reason and time in exactly that width. A nil cell has not been called.
func GridCell(cell *trace.Result, width int) string {
	if cell == nil {
		return text.Pad(text.Theme.Faint.Render("·"), width)
	}
	const timeWidth = 8
	mark, room := text.Ending(cell.Outcome), max(1, width-2-timeWidth)
	reason := access.Reason(*cell)
	if cell.Outcome == trace.CallOK || reason == "" {
		reason = dotted(mark.Word, reason)
	}
	return mark.Style.Render(mark.Symbol+" "+text.Pad(text.Clip(reason, room), room)) + text.Theme.Faint.Render(text.PadLeft(text.Millis(cell.Took), timeWidth))
}

// writeGrid writes a row an id and a column a login, and what the symbols mean.
func writeGrid(out io.Writer, g *access.Survey, width int) error {
	if len(g.Cells) == 0 {
		return nil
	}
	rows, idWidth := [][]string{{text.Clip(g.Key, 60)}}, 0
	for _, id := range g.IDs {
		rows = append(rows, []string{text.Clip(id, 60)})
	}
	for _, row := range rows {
		idWidth = max(idWidth, text.Width(row[0]))
	}
	cellWidth := min(max((width-idWidth)/len(g.Logins)-2, 28), 60)
	for column, login := range g.Logins {
		rows[0] = append(rows[0], text.Clip(login, cellWidth))
		for row := range g.IDs {
			rows[row+1] = append(rows[row+1], GridCell(g.Cell(row, column), cellWidth))
		}
	}
	var legend []string
	seen := map[trace.Ending]bool{}
	for _, cell := range g.Cells {
		if !seen[cell.Outcome] {
			seen[cell.Outcome] = true
			legend = append(legend, text.Ending(cell.Outcome).Label())
		}
	}
	return writeSections(out, columns(rows), []string{dotted(append([]string{text.Count(len(g.Cells), "call")}, legend...)...)})
}

type cellJSON struct {
	ID    string `json:"id"`
	Login string `json:"login"`
	resultJSON
}

type gridJSON struct {
	Tool  string     `json:"tool"`
	Cells []cellJSON `json:"cells"`
}

func newGridJSON(g *access.Survey) *gridJSON {
	cells := []cellJSON{}
	for i, result := range g.Cells {
		cells = append(cells, cellJSON{g.IDs[i/len(g.Logins)], g.Logins[i%len(g.Logins)], newResultJSON(result)})
	}
	return &gridJSON{g.Name, cells}
}
