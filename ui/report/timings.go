package report

import (
	"io"
	"strconv"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// Timings writes the table of --repeat: a cold and a warm row for each leg.
func Timings(out io.Writer, timings []access.Timing, width int) error {
	rows := [][]string{{"LEG", "STATUS", "CONNECTION", "N", "MIN", "MEDIAN", "P95", "ROUND TRIPS"}}
	var notes []string
	for _, t := range timings {
		for i, s := range []access.Series{t.Cold, t.Warm} {
			if s.N() > 0 {
				rows = append(rows, []string{
					t.Name, statusCode(t.Status), []string{"cold", "warm"}[i], strconv.Itoa(s.N()),
					text.Millis(s.Percentile(0)), text.Millis(s.Percentile(50)), text.Millis(s.Percentile(95)), strconv.Itoa(s.RoundTrips),
				})
			}
		}
		if t.Cold.N() > 1 && t.Warm.N() == 0 {
			notes = append(notes, paragraph(t.Name+": no connection could be used twice, so no sample is warm.", width)...)
		}
		if t.Waited > 0 {
			notes = append(notes, paragraph(t.Name+": waited "+text.Millis(t.Waited)+" for the server's rate limit, which is not in the times.", width)...)
		}
		if t.Stopped != "" {
			notes = append(notes, styled(text.Theme.Bad, paragraph(t.Name+": stopped, because "+t.Stopped+".", width))...)
		}
	}
	if len(rows) == 1 {
		return writeSections(out, notes)
	}
	return writeSections(out, columns(rows), notes)
}

// TimingsJSON writes the report with the timings added as "repeat".
func TimingsJSON(out io.Writer, w *chain.Walk, timings []access.Timing) error {
	type series struct {
		N          int     `json:"n"`
		Min        float64 `json:"min_ms"`
		Median     float64 `json:"median_ms"`
		P95        float64 `json:"p95_ms"`
		Requests   int     `json:"requests"`
		RoundTrips int     `json:"round_trips"`
	}
	type leg struct {
		Leg      string  `json:"leg"`
		Status   int     `json:"status"`
		Cold     *series `json:"cold"`
		Warm     *series `json:"warm"`
		WaitedMS float64 `json:"waited_ms,omitempty"`
		Stopped  string  `json:"stopped,omitempty"`
	}
	of := func(s access.Series) *series {
		if s.N() == 0 {
			return nil
		}
		return &series{s.N(), MS(s.Percentile(0)), MS(s.Percentile(50)), MS(s.Percentile(95)), s.Requests, s.RoundTrips}
	}
	d := struct {
		Repeat  []leg        `json:"repeat"`
		Outcome trace.Ending `json:"outcome,omitempty"` // of the call that was timed
		Document
	}{Repeat: []leg{}, Document: NewDocument(w)}
	for _, t := range timings {
		d.Repeat = append(d.Repeat, leg{t.Name, t.Status, of(t.Cold), of(t.Warm), MS(t.Waited), t.Stopped})
		d.OK = d.OK && t.Stopped == ""
		if t.Name == "tools/call" {
			d.Outcome = w.Latest(trace.StepCall).Call.Ending
			d.OK = d.OK && d.Outcome == trace.CallOK
		}
	}
	return WriteJSON(out, d)
}
