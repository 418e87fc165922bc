package export

import (
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// htmlExchanges draws the waterfall: the chain's requests, and then the probes on the same clock.
func htmlExchanges(p *page, w *chain.Walk) {
	p.tag(`<h2>Requests</h2><p class="legend faint">`)
	for i, phase := range (trace.Timing{}).Phases() {
		if slices.ContainsFunc(w.Exchanges, func(x *chain.Exchange) bool { return x.Response.Timing.Phases()[i].Took > 0 }) {
			p.tag(`<i class="%s"></i>%[1]s`, phase.Name)
		}
	}
	exchanges := report.WithoutTrials(w, w.Exchanges)
	offsets, span := timeline(exchanges)
	p.tag(`<span>numbered as sent · the bars span %s, without the pauses</span></p>`, text.Millis(span))
	var asides page
	verdict := w.Verdict()
	for i, x := range exchanges {
		rows, state := p, markup(` class="row"`)
		if verdict != nil && verdict.Exchange == x.ID {
			state = ` class="row evidence" open`
		} else if x.Purpose.Aside() && !x.Purpose.IsTrial() {
			rows = &asides
		}
		rows.tag(`<details%s>`, state)
		htmlRow(rows, x, parse.Origin(w.URL), offsets[i], span)
		rows.tag(`<div class="wire" id="x%d"><p class="faint">%s step · %s</p>`, x.ID, x.Step.Title(), x.Purpose)
		for _, line := range report.Wire(x, htmlBodyLimit) {
			rows.tag(`<p class="%s">%s</p>`, map[byte]string{'>': "sent", '<': "received", '*': "faint"}[line[0]], line)
		}
		rows.tag(`</div></details>`)
	}
	if asides.Len() > 0 {
		p.tag(`<h3>Side probes</h3><div class="aside">%s</div>`, markup(asides.String()))
	}
}

// htmlRow names a host only if it is not the endpoint's.
func htmlRow(p *page, x *chain.Exchange, origin string, offset, span time.Duration) {
	percent := func(d time.Duration) float64 { return 100 * float64(d) / float64(max(span, 1)) }
	address := parse.URL(x.URL)
	place := address.EscapedPath()
	if parse.Origin(x.URL) != origin {
		place = address.Host + place
	}
	label, timing := strings.TrimSpace(x.Method+" "+place+" "+x.RPC.Method), x.Response.Timing
	if x.Purpose.Aside() {
		label = strings.ReplaceAll(strings.TrimPrefix(string(x.Purpose), "probe-"), "-", " ") + ": " + label
	}
	p.tag(`<summary><span class="faint">%d</span><span class="request" title="%s">%[2]s</span><span class="s%d">%s</span>`,
		x.ID, text.Clip(label, 200), x.Response.Status/100, report.Status(x))
	p.tag(`<span class="track"><span class="bar" style="left:%.2f%%;width:%.2f%%">`, percent(offset), percent(timing.Total))
	for _, phase := range timing.Phases() {
		if phase.Took > 0 {
			p.tag(`<i class="%s" style="flex:%d" title="%[1]s %[3]s"></i>`, phase.Name, int(phase.Took.Microseconds())+1, text.Millis(phase.Took))
		}
	}
	p.tag(`</span></span><span class="time">%s</span></summary>`, text.Millis(timing.Total))
}

// timeline places the exchanges on a clock that stands still while none is under way.
func timeline(exchanges []*chain.Exchange) (offsets []time.Duration, span time.Duration) {
	var busyUntil time.Time
	for _, x := range exchanges {
		offset := span
		if x.At.Before(busyUntil) {
			offset = max(0, span-busyUntil.Sub(x.At))
		}
		if end := x.At.Add(x.Response.Timing.Total); end.After(busyUntil) {
			busyUntil, span = end, offset+x.Response.Timing.Total
		}
		offsets = append(offsets, offset)
	}
	return offsets, span
}
