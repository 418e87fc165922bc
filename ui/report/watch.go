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

// WatchChange is a watch's line for a sample that is a change.
func WatchChange(s access.Sample, width int) string {
	line := fmt.Sprintf("%s  %s  %s  %s  ", text.Theme.Faint.Render(clock(s.At)), statusCode(s.Status), outcomeLabel(s.Outcome), text.Millis(s.Took))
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
	switch least, most := m.Lasted(); {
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
func TokenLife(r access.Result) string {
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

// WatchSummary counts a watch's calls, changes and refreshes.
func WatchSummary(w *access.Watch) string {
	return dotted(text.Count(w.Calls, "call"), text.Count(max(0, len(w.Changes)+w.Unlisted-1), "change"), text.Count(w.Refreshes, "new token"))
}

// WatchEnd closes a watch's output: the marks that access has outlived, and the count.
func WatchEnd(out io.Writer, w *access.Watch) error {
	var lines []string
	for _, m := range w.Marks {
		if m.Ended.IsZero() && !m.Never {
			lines = append(lines, WatchMark(w, m))
		}
	}
	return writeSections(out, append(lines, WatchSummary(w)))
}

// WatchJSON writes a watch that has ended.
func WatchJSON(out io.Writer, w *access.Watch, ok bool, verdict *trace.Finding) error {
	type change struct {
		At time.Time `json:"at"`
		resultJSON
	}
	type mark struct {
		At      time.Time `json:"at"`
		Ended   time.Time `json:"ended,omitzero"`
		LeastMS float64   `json:"lasted_min_ms"`
		MostMS  *float64  `json:"lasted_max_ms"` // null while access lasts
		Summary string    `json:"summary"`
	}
	changes, marks := []change{}, []mark{}
	for _, s := range w.Changes {
		changes = append(changes, change{s.At, newResultJSON(s.Result)})
	}
	for _, m := range w.Marks {
		least, most := m.Lasted()
		entry := mark{At: m.At.UTC(), Ended: m.Ended, LeastMS: MS(least), Summary: lasted(w, m)}
		if !m.Ended.IsZero() || m.Never {
			entry.MostMS = new(MS(most))
		}
		marks = append(marks, entry)
	}
	return WriteJSON(out, struct {
		OK        bool           `json:"ok"`
		Calls     int            `json:"calls"`
		Refreshes int            `json:"refreshes"`
		Changes   []change       `json:"changes"`
		Unlisted  int            `json:"unlisted_changes,omitempty"`
		Marks     []mark         `json:"marks"`
		Verdict   *trace.Finding `json:"verdict"`
	}{ok, w.Calls, w.Refreshes, changes, w.Unlisted, marks, verdict})
}
