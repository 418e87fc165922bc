package report

import (
	"fmt"
	"io"
	"time"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

func clock(t time.Time) string { return t.Local().Format("15:04:05.000") }

// WatchNews writes the lines that a watch prints as it goes: one for a change, and one for a mark that is set or closed.
func WatchNews(out io.Writer, w *access.Watch, news access.News, width int) error {
	var lines []string
	if news.Sample.Changed {
		lines = append(lines, changeLine(news.Sample, width))
	}
	for _, m := range news.Marks {
		lines = append(lines, WatchMark(w, m))
	}
	return writeSections(out, lines)
}

func changeLine(s trace.Sample, width int) string {
	mark := text.Ending(s.Outcome)
	mark.Word = string(s.Outcome) // as a scenario spells it
	line := fmt.Sprintf("%s  %s  %s  %s  ", text.Theme.Faint.Render(clock(s.At)), statusCode(s.Status), mark.Label(), text.Millis(s.Took))
	aside := ""
	if s.Wait > 0 {
		aside = "  next in " + text.Millis(s.Wait)
	}
	return line + text.Clip(s.Detail, max(width, minWidth)-text.Width(line+aside)) + aside
}

// WatchMark is a watch's line for a mark: how long access lasted, as far as is known.
func WatchMark(w *access.Watch, m access.Mark) string {
	return text.Theme.Faint.Render(clock(m.At)) + "  " + text.Theme.Accent.Render("marked") + "  " + lasted(w, m)
}

func lasted(w *access.Watch, m access.Mark) string {
	least, most := m.Lasted()
	switch {
	case m.Never:
		return "No call had succeeded, so there was no access to lose."
	case m.Ended.IsZero() && least == 0:
		return "Waiting for the next answer."
	case m.Ended.IsZero():
		return "Access has lasted " + text.Millis(least) + " so far. " + TokenLife(w.Last.Result)
	case most == 0:
		return "Access had ended " + text.Millis(m.At.Sub(m.Ended)) + " before the mark."
	case least == 0:
		return "Access ended at once: the next answer, within " + text.Millis(most) + ", showed it."
	default:
		return "Access lasted between " + text.Millis(least) + " and " + text.Millis(most) + "."
	}
}

// TokenLife says until when the token of a call lives.
func TokenLife(r trace.Result) string {
	if r.Expires.IsZero() {
		return "The token states no expiry."
	}
	left, layout := r.Expires.Sub(r.At), time.TimeOnly
	if left < 0 {
		return "The token expired at " + r.Expires.Local().Format(time.DateTime) + "."
	} else if left > 12*time.Hour {
		layout = time.DateTime
	}
	return fmt.Sprintf("The token lives until %s (%s more).", r.Expires.Local().Format(layout), left.Round(time.Second))
}

func WatchSummary(w *access.Watch) string {
	return dotted(text.Count(w.Last.Calls, "call"), text.Count(max(0, w.Last.Changes-1), "change"), text.Count(w.Last.Refreshes, "new token"))
}

// writeWatchEnd closes a watch's output: the marks that access has outlived, and the count.
func writeWatchEnd(out io.Writer, w *access.Watch) error {
	var lines []string
	for _, m := range w.Marks {
		if m.Open() {
			lines = append(lines, WatchMark(w, m))
		}
	}
	return writeSections(out, append(lines, WatchSummary(w)))
}

type changeJSON struct {
	At time.Time `json:"at"`
	resultJSON
}

type markJSON struct {
	At      time.Time `json:"at"`
	Ended   time.Time `json:"ended,omitzero"`
	LeastMS float64   `json:"lasted_min_ms"`
	MostMS  *float64  `json:"lasted_max_ms"` // null while access lasts
	Summary string    `json:"summary"`
}

type watchJSON struct {
	Calls     int          `json:"calls"`
	Refreshes int          `json:"refreshes"`
	Changes   []changeJSON `json:"changes"`
	Unlisted  int          `json:"unlisted_changes,omitempty"`
	Marks     []markJSON   `json:"marks"`
}

func newWatchJSON(w *access.Watch) *watchJSON {
	changes, marks := []changeJSON{}, []markJSON{}
	for _, s := range w.Changes {
		changes = append(changes, changeJSON{s.At, newResultJSON(s.Result)})
	}
	for _, m := range w.Marks {
		least, most := m.Lasted()
		entry := markJSON{At: m.At, Ended: m.Ended, LeastMS: MS(least), Summary: lasted(w, m)}
		if !m.Open() {
			entry.MostMS = new(MS(most))
		}
		marks = append(marks, entry)
	}
	return &watchJSON{w.Last.Calls, w.Last.Refreshes, changes, w.Last.Changes - len(changes), marks}
}
