package detail

import (
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// Timing is a waterfall of exchanges on one scale, a row for each phase.
func (s *Sheet) Timing(exchanges []*chain.Exchange, person time.Duration) {
	exchanges = first(exchanges, maxExchanges)
	if len(exchanges) == 0 {
		s.aside("This step sent nothing.")
	}
	var whole time.Duration
	for _, x := range exchanges {
		whole = max(whole, x.At.Sub(exchanges[0].At)+x.Response.Timing.Total)
	}
	const labelWidth = len("receive  999 ms ")
	cells := max(1, s.Width-labelWidth)
	cell := func(d time.Duration) int {
		return max(0, min(cells-1, int(float64(d)/float64(max(whole, 1))*float64(cells))))
	}
	styles := []lipgloss.Style{text.Theme.Literal, text.Theme.Warn, text.Theme.Protocol, text.Theme.Accent, text.Theme.Good}
	for _, x := range exchanges {
		timing, at := x.Response.Timing, x.At.Sub(exchanges[0].At)
		s.heading(Request(x) + " → " + report.Status(x))
		bar := func(name string, from, took time.Duration, glyph string, style lipgloss.Style) {
			start := cell(from)
			s.rows(text.Pad(name, 8) + text.PadLeft(text.Millis(took), 7) + " " + strings.Repeat(" ", start) +
				style.Render(strings.Repeat(glyph, max(1, cell(from+took)-start))))
		}
		from := at
		for i, phase := range timing.Phases() {
			if phase.Took > 0 {
				bar(phase.Name, from, phase.Took, "■", styles[i])
				from += phase.Took
			}
		}
		if x.Done {
			bar("total", at, timing.Total, "─", text.Theme.Faint)
		}
		if timing.Reused {
			s.aside("connection reused: no DNS, connect or TLS")
		}
	}
	if person > 0 {
		s.gap()
		s.aside(text.Millis(person) + " went to waiting for you. That is not the network's time.")
	}
}
