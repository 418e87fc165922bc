package export

import (
	"io"
	"strconv"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

const markdownBodyLimit = 4 << 10

// Markdown writes a bug report: the findings, the steps, and the exchange behind each error with a command that repeats it.
func Markdown(out io.Writer, w *chain.Walk) error {
	var p page
	mark, headline := report.Headline(w)
	p.line("# MCP login walk of ", prose(w.URL), "\n")
	p.line(mark.Symbol, " ", prose(headline))
	for _, f := range report.Ranked(w) {
		markdownFinding(&p, w, f)
	}
	p.line("\n## Steps\n\n| Step | Outcome | Time | Summary |\n|---|---|--:|---|")
	for _, a := range w.Attempts {
		outcome := text.Outcome(a.Outcome)
		p.row(report.Title(a), outcome.Symbol+" "+outcome.Word, text.Millis(a.Elapsed), summary(a))
	}
	for _, unreached := range report.NotReached(w) {
		p.line("\n", prose(unreached.String()))
	}
	p.line("\n## Hosts, predicted\n\n| Host | Result | Why |\n|---|---|---|")
	for _, host := range report.Grouped(hosts.Predict(w)) {
		p.row(host.Name, report.HostMark(host).Word, host.Why)
	}
	p.line("\n## Requests\n\n| No. | Step | Request | Time |\n|--:|---|---|--:|")
	for _, x := range report.WithoutTrials(w, w.Exchanges) {
		p.row(strconv.Itoa(x.ID), stepOf(x), text.Clip(report.Gist(x), 160), text.Millis(x.Response.Timing.Total))
	}
	p.line("\n", prose(provenance(w)))
	return p.writeTo(out)
}

func markdownFinding(p *page, w *chain.Walk, f trace.Finding) {
	p.line("\n## ", report.Mark(f).Symbol, " ", prose(f.Rule+" ("+string(f.Severity)+", "+string(f.Step)+" step)"), "\n")
	switch f.Basis {
	case "":
		p.line("**Cause:** ", prose(f.Cause), "\n")
	case trace.Suspected:
		p.line("**Symptom (the cause is only suspected):** ", prose(f.Cause), "\n")
	default:
		p.line("**Cause (", report.Basis(f), "):** ", prose(f.Cause), "\n")
	}
	for _, item := range parse.Pairs("Seen", f.Seen, "Expected", f.Expected) {
		p.line("- ", item.Name, ": ", code(text.Clip(item.Value, 2000)))
	}
	for _, trial := range report.Trials(f) {
		p.line("- ", trial.Name, ": ", prose(trial.Value))
	}
	for i, suspect := range f.Suspects {
		p.line("- Suspect ", strconv.Itoa(i+1), ": ", prose(suspect.Cause))
		for _, advice := range report.Advice(suspect) {
			p.line("  - ", prose(advice))
		}
	}
	if fix := report.Fix(f); fix != "" {
		p.line("- ", prose(fix))
	}
	p.line("- Source: ", prose(f.Source))
	if intro, command := report.Command(f); command != "" {
		p.line("\n", prose(intro), "\n")
		p.fenced("sh", command)
	}
	evidence := w.Exchange(f.Exchange)
	if evidence == nil || f.Severity != trace.Error {
		return
	}
	p.line("\nThe evidence is request ", strconv.Itoa(evidence.ID), ":\n")
	p.fenced("text", strings.Join(report.Wire(evidence, markdownBodyLimit), "\n"))
	if len(evidence.Body) <= markdownBodyLimit && evidence.Purpose != trace.ForCallback {
		p.line("\nTo repeat it:\n")
		p.fenced("sh", Curl(evidence))
	}
	if cure := report.Cure(f); cure != nil && w.Exchange(cure.Trial) != nil {
		p.line("\nThe experiment that passed is request ", strconv.Itoa(cure.Trial), ":\n")
		p.fenced("text", strings.Join(report.Wire(w.Exchange(cure.Trial), markdownBodyLimit), "\n"))
	}
}

// row writes a table row. Renderers disagree about an escaped bar in code, so a broken bar stands in.
func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.WriteString("| " + prose(strings.ReplaceAll(cell, "|", "¦")) + " ")
	}
	p.line("|")
}

func (p *page) fenced(language, content string) {
	fence := backticksAround(content, 3)
	p.line(fence, language, "\n", content, "\n", fence)
}

// prose sets each word that could be markup, a link or a mention as code. It must not begin a line.
func prose(s string) string {
	words := strings.Split(text.Clip(s, 2000), " ")
	for i, w := range words {
		core := strings.TrimRight(w, ".,:;")
		if strings.ContainsAny(core, "\\`*_[]<>|&~#$@:") || strings.Contains(strings.ToLower(core), "www.") {
			words[i] = code(core) + w[len(core):]
		}
	}
	return strings.Join(words, " ")
}

func code(s string) string {
	ticks := backticksAround(s, 1)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// backticksAround returns a run of backticks that is longer than any in s.
func backticksAround(s string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(s, ticks) {
		ticks += "`"
	}
	return ticks
}
