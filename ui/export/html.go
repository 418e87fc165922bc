package export

import (
	_ "embed"
	"fmt"
	"html"
	"io"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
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
func HTML(out io.Writer, w *chain.Walk) error {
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
	for _, f := range report.Ranked(w) {
		htmlFinding(&p, f)
	}
	htmlHosts(&p, w)
	htmlSteps(&p, w)
	p.tag(`<h2>Sequence</h2>`)
	newDiagram(w).svg(&p, w)
	htmlExchanges(&p, w)
	p.tag(`<footer>%s</footer></main></body></html>`, provenance(w))
	return p.writeTo(out)
}

// icon takes its colour from the mark's wording, which the stylesheet knows as a class.
func icon(mark text.Mark) markup {
	return markup(fmt.Sprintf(`<span class="icon %s" title="%[1]s">%s</span>`, mark.Word, mark.Symbol))
}

func htmlFinding(p *page, f trace.Finding) {
	mark, class := report.Mark(f), ""
	if f.Basis == trace.Suspected {
		class = " suspected"
	}
	open := markup(" open")
	if f.Severity == trace.Info { // a note must not compete with the verdict
		open = ""
	}
	p.tag(`<details class="finding %s%s"%s><summary>%s<span>%s</span></summary><dl>`, mark.Word, class, open, icon(mark), f.Cause)
	for _, item := range parse.Pairs("seen", f.Seen, "expected", f.Expected) {
		p.tag(`<dt>%s<dd>%s`, item.Name, text.Clip(item.Value, 2000))
	}
	p.tag(`</dl>`)
	for _, trial := range report.Trials(f) {
		p.tag(`<p><b>%s:</b> %s</p>`, trial.Name, trial.Value)
	}
	htmlSuspects(p, f.Suspects)
	p.tag(`<p>%s</p>`, report.Fix(f))
	if intro, command := report.Command(f); command != "" {
		p.tag(`<p>%s</p><p class="command">%s</p>`, intro, command)
	}
	p.tag(`<p class="faint">%s`, report.Grounds(f))
	if f.Exchange != 0 {
		p.tag(`· <a href="#x%d">request %[1]d</a>`, f.Exchange)
	}
	if cure := report.Cure(f); cure != nil {
		p.tag(`· <a href="#x%d">request %[1]d, which passed</a>`, cure.Trial)
	}
	p.tag(`</p></details>`)
}

func htmlSuspects(p *page, suspects []trace.Suspect) {
	if len(suspects) == 0 {
		return
	}
	p.tag(`<p><b>%s</b></p><ol>`, report.SuspectsHeading)
	for _, suspect := range suspects {
		p.tag(`<li>%s`, suspect.Cause)
		for _, advice := range report.Advice(suspect) {
			p.tag(`<p>%s</p>`, advice)
		}
	}
	p.tag(`</ol>`)
}

func htmlHosts(p *page, w *chain.Walk) {
	p.tag(`<h2>Hosts, predicted</h2><table class="hosts">`)
	for _, row := range report.Grouped(hosts.Predict(w)) {
		p.tag(`<tr><th>%s<td class="result %s">%s<td>%s`, row.Name, row.Outlook(), report.HostMark(row).Word, row.Why)
	}
	p.tag(`</table>`)
}

// htmlSteps lists the probes last, because they are no link of the chain.
func htmlSteps(p *page, w *chain.Walk) {
	var probes page
	p.tag(`<h2>Steps</h2><table>`)
	for _, a := range w.Attempts {
		rows := p
		if a.Step == trace.StepProbe {
			rows = &probes
		}
		rows.tag(`<tr><th>%s %s<td class="time">%s<td>%s`, icon(text.Outcome(a.Outcome)), report.Title(a), text.Millis(a.Elapsed), summary(a))
	}
	p.tag(`<tfoot class="faint">%s</table>`, markup(probes.String()))
	for _, unreached := range report.NotReached(w) {
		p.tag(`<p>%s</p>`, unreached)
	}
}
