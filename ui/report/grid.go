package report

import (
	"io"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// GridCell is a cell's outcome, reason and time in exactly that width. A nil cell has not been called.
func GridCell(cell *access.Cell, width int) string {
	if cell == nil {
		return text.Pad(text.Theme.Faint.Render("·"), width)
	}
	const timeWidth = 8
	mark, room := text.Ending(cell.Outcome), max(1, width-2-timeWidth)
	reason := cell.Reason()
	if cell.Outcome == trace.CallOK || reason == "" {
		reason = dotted(mark.Word, reason)
	}
	return mark.Style.Render(mark.Symbol+" "+text.Pad(text.Clip(reason, room), room)) + text.Theme.Faint.Render(text.PadLeft(text.Millis(cell.Took), timeWidth))
}

// Grid writes a row an id and a column a login, and what the symbols mean.
func Grid(out io.Writer, g *access.Grid, width int) error {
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
			seen[cell.Outcome], legend = true, append(legend, text.Ending(cell.Outcome).Label())
		}
	}
	return writeSections(out, columns(rows), []string{dotted(append([]string{text.Count(len(g.Cells), "call")}, legend...)...)})
}

// GridJSON writes the cells that were called.
func GridJSON(out io.Writer, g *access.Grid, ok bool, verdict *trace.Finding) error {
	type cell struct {
		ID    string `json:"id"`
		Login string `json:"login"`
		resultJSON
	}
	cells := []cell{}
	for _, c := range g.Cells {
		cells = append(cells, cell{g.IDs[c.Row], g.Logins[c.Column], newResultJSON(c.Result)})
	}
	return WriteJSON(out, struct {
		OK      bool           `json:"ok"`
		Tool    string         `json:"tool"`
		Cells   []cell         `json:"cells"`
		Verdict *trace.Finding `json:"verdict"`
	}{ok, g.Tool, cells, verdict})
}
