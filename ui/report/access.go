package report

import (
	"cmp"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

const maxDetail = 4 << 10 // in JSON and JUnit; a saved trace has the whole reply

// Survey writes a scenario's table, a grid, or the end of a watch.
func Survey(out io.Writer, s *access.Survey, width int) error {
	switch {
	case s.Kind == trace.ScenarioSurvey:
		return writeRun(out, s, width)
	case s.Kind == trace.GridSurvey:
		return writeGrid(out, s, width)
	case s.Stopped == "":
		return writeWatchEnd(out, &s.Watch)
	}
	return nil
}

// SurveyJSON writes a survey as one object. A saved one also has the members of its walk's report.
func SurveyJSON(out io.Writer, s *access.Survey, w *chain.Walk, isSaved bool) error {
	object := struct {
		OK bool `json:"ok"`
		*runJSON
		*gridJSON
		*watchJSON
		Verdict *trace.Finding `json:"verdict"`
		*Document
	}{OK: s.OK(), Verdict: s.Verdict}
	switch s.Kind {
	case trace.ScenarioSurvey:
		object.runJSON = newRunJSON(s)
	case trace.GridSurvey:
		object.gridJSON = newGridJSON(s)
	default:
		object.watchJSON = newWatchJSON(&s.Watch)
	}
	if isSaved {
		object.Document = new(NewDocument(w))
		if !s.OK() {
			object.Verdict = cmp.Or(s.Verdict, w.Verdict())
		}
	}
	return WriteJSON(out, object)
}

// resultJSON is how a call ended, in a scenario's row, a grid's cell or a watch's change.
type resultJSON struct {
	Status  int          `json:"status"`
	Outcome trace.Ending `json:"outcome"`
	Detail  string       `json:"detail"`
	MS      float64      `json:"ms"`
	Expires time.Time    `json:"token_expires,omitzero"`
}

func newResultJSON(r trace.Result) resultJSON {
	return resultJSON{r.Status, r.Outcome, text.Head(r.Detail, maxDetail), MS(r.Took), r.Expires.UTC()}
}

func statusCode(status int) string {
	if status == 0 {
		return "  –"
	}
	return strconv.Itoa(status)
}

// columns aligns rows of escaped cells under a faint first row.
func columns(rows [][]string) []string {
	lines := aligned(rows, math.MaxInt)
	lines[0] = text.Theme.Faint.Render(strings.TrimRight(lines[0], " "))
	return lines
}

// aligned pads each cell to the width of its column, and adds a gap. A cell beyond widest shifts only its own row.
func aligned(rows [][]string, widest int) []string {
	lines := make([]string, len(rows))
	for column := range rows[0] {
		width := 0
		for _, row := range rows {
			width = max(width, min(text.Width(row[column]), widest))
		}
		for i, row := range rows {
			lines[i] += text.Pad(row[column], width) + "  "
		}
	}
	return lines
}
