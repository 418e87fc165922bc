// Package export writes a walk in forms that other people and programs read.
// It sees only the masked log, and a server's text stays text in every form.
package export

import (
	"io"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

type Format struct {
	Name  string
	Write func(io.Writer, *chain.Walk) error
}

var Formats = []Format{{"har", HAR}, {"curl", Script}, {"markdown", Markdown}, {"mermaid", Mermaid}, {"html", HTML}}

type page struct{ strings.Builder }

func (p *page) line(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
	p.WriteByte('\n')
}

func (p *page) writeTo(out io.Writer) error {
	_, err := io.WriteString(out, p.String())
	return err
}

func summary(a *chain.Attempt) string {
	if s := report.Summary(a); s != "" || len(a.Exchanges) == 0 {
		return s
	}
	return text.Count(len(a.Exchanges), "request")
}

// stepOf names the step of an exchange, and says if that is an experiment.
func stepOf(x *chain.Exchange) string {
	if x.Purpose.IsTrial() {
		return x.Step.Title() + " (experiment)"
	}
	return x.Step.Title()
}

// verdictNote is a finding in brief, with its basis.
func verdictNote(f trace.Finding) string {
	if f.Basis == "" {
		return report.Gloss(f)
	}
	return f.Rule + " (" + report.Basis(f) + "): " + f.Cause
}

// provenance says when and by what the walk was recorded.
func provenance(w *chain.Walk) string {
	recorder := strings.TrimSpace("mcpwalk " + w.Version)
	if w.Foreign {
		recorder = "another client"
	}
	return "Recorded by " + recorder + " on " + w.Now.UTC().Format("2006-01-02 at 15:04 UTC") + ". Secrets are replaced by fingerprints."
}
