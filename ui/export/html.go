package export

import (
	_ "embed"
	"fmt"
	"html"
	"io"
	"strings"
	"time"

	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

//go:embed page.css
var stylesheet string

const htmlBodyLimit = 64 << 10

// markup is HTML that this package wrote.
type markup string

// tag is the only way that values enter a page. It escapes all but numbers and markup.
func (p *page) tag(format markup, values ...any) {
	for i, value := range values {
		switch value.(type) {
		case markup, int, float64:
		default:
			values[i] = html.EscapeString(text.Line(fmt.Sprint(value)))
		}
	}
	p.line(fmt.Sprintf(string(format), values...))
}

// HTML writes one page that needs no script and no network, and whose policy forbids both.
func HTML(out io.Writer, w *trace.Walk) error {
	var p page
	mark, headline := report.Headline(w)
	p.tag(`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>mcpwalk: %s</title>
<style>%s</style></head><body><main>`, w.URL, markup(stylesheet))
	p.tag(`<header><p class="url">%s</p><h1>%s %s</h1></header>`, w.URL, icon(mark), headline)
	for _, f := range findings(w) {
		htmlFinding(&p, f)
	}
	p.tag(`<h2>Steps</h2><table>`)
	for _, a := range w.Attempts {
		p.tag(`<tr><th>%s %s<td class="time">%s<td>%s`, icon(text.Outcome(a.Outcome)), report.Title(a), text.Millis(a.Elapsed), a.Summary)
	}
	p.tag(`</table><h2>Sequence</h2>`)
	newDiagram(w).svg(&p)
	htmlExchanges(&p, w)
	p.tag(`<h2>Hosts, predicted</h2><table>`)
	for _, host := range hosts.Predict(w) {
		p.tag(`<tr><th>%s<td class="result %s">%s<td>%s`, host.Name, host.Result, host.Result, host.Why)
	}
	p.tag(`</table><footer>%s</footer></main></body></html>`, provenance(w))
	return p.writeTo(out)
}

// icon takes its colour from the mark's wording, which the stylesheet knows as a class.
func icon(mark text.Mark) markup {
	return markup(fmt.Sprintf(`<span class="icon %s" title="%[1]s">%s</span>`, mark.Word, mark.Symbol))
}

func htmlFinding(p *page, f trace.Finding) {
	mark := text.Severity(f.Severity)
	p.tag(`<section class="finding %s"><p class="cause">%s %s</p><dl>`, mark.Word, icon(mark), f.Cause)
	for _, item := range [][2]string{{"seen", f.Seen}, {"expected", f.Expected}} {
		if item[1] != "" {
			p.tag(`<dt>%s<dd>%s`, item[0], text.Clip(item[1], 2000))
		}
	}
	p.tag(`</dl><p>%s</p><p class="faint">%s · %s`, report.Fix(f), f.Source, f.Rule)
	if f.Exchange != 0 {
		p.tag(`· <a href="#x%d">request %[1]d</a>`, f.Exchange)
	}
	p.tag(`</p></section>`)
}

// htmlExchanges draws the waterfall. Each row opens to its exchange, and the verdict's evidence starts open.
func htmlExchanges(p *page, w *trace.Walk) {
	p.tag(`<h2>Requests</h2><p class="legend faint">`)
	for _, phase := range (trace.Timing{}).Phases() {
		p.tag(`<i class="%s"></i>%[1]s`, phase.Name)
	}
	offsets, span := timeline(w.Exchanges)
	p.tag(`<span>%s without the pauses; side probes are grey</span></p>`, text.Millis(span))
	percent := func(d time.Duration) float64 { return 100 * float64(d) / float64(max(span, 1)) }
	verdict := w.Verdict()
	for i, x := range w.Exchanges {
		state, timing := markup(""), x.Response.Timing
		if verdict != nil && verdict.Exchange == x.ID {
			state = ` class="evidence" open`
		} else if x.Purpose.Aside() {
			state = ` class="aside"`
		}
		label := strings.TrimSpace(x.Method + " " + strings.TrimPrefix(strings.TrimPrefix(x.URL, "https://"), "http://") + " " + x.RPC.Method)
		p.tag(`<details%s><summary><span class="faint">%d</span><span class="request">%s</span><span>%s</span>`, state, x.ID, text.Clip(label, 200), report.Status(x))
		p.tag(`<span class="track"><span class="bar" style="left:%.2f%%;width:%.2f%%">`, percent(offsets[i]), percent(timing.Total))
		for _, phase := range timing.Phases() {
			if phase.Took > 0 {
				p.tag(`<i class="%s" style="flex:%d" title="%[1]s %[3]s"></i>`, phase.Name, int(phase.Took.Microseconds()), text.Millis(phase.Took))
			}
		}
		p.tag(`</span></span><span class="time">%s</span></summary><div class="wire" id="x%d">`, text.Millis(timing.Total), x.ID)
		p.tag(`<p class="faint">%s step · %s</p>`, x.Step.Title(), x.Purpose)
		for _, line := range report.Wire(x, htmlBodyLimit) {
			p.tag(`<p class="%s">%s</p>`, map[byte]string{'>': "sent", '<': "received", '*': "faint"}[line[0]], line)
		}
		p.tag(`</div></details>`)
	}
}

// timeline places the exchanges on a clock that stands still while none is under way.
func timeline(exchanges []*trace.Exchange) (offsets []time.Duration, span time.Duration) {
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
