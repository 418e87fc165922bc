// Package export writes a walk in forms that other people and programs read.
// It sees only the masked log, and a server's text stays text in every form.
package export

import (
	"io"
	"slices"
	"strings"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// Format is one form of export.
type Format struct {
	Name  string
	Write func(io.Writer, *trace.Walk) error
}

// Formats lists every form.
var Formats = []Format{{"har", HAR}, {"curl", Script}, {"markdown", Markdown}, {"mermaid", Mermaid}, {"html", HTML}}

// page collects lines.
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

// findings lists the verdict, and then the others in the order found.
func findings(w *trace.Walk) (list []trace.Finding) {
	verdict := w.Verdict()
	if verdict != nil {
		list = append(list, *verdict)
	}
	for _, f := range w.Findings() {
		if verdict == nil || f.Rule != verdict.Rule || f.Cause != verdict.Cause {
			list = append(list, f)
		}
	}
	return list
}

// summary falls back on the last reply of a failed attempt, and on the number of requests of any other.
func summary(a *trace.Attempt) string {
	if a.Summary != "" || len(a.Exchanges) == 0 {
		return a.Summary
	}
	for _, x := range slices.Backward(a.Exchanges) {
		if a.Outcome == trace.Failed && !x.Purpose.Aside() {
			return report.Status(x)
		}
	}
	return text.Count(len(a.Exchanges), "request")
}

// provenance says when and by what the walk was recorded.
func provenance(w *trace.Walk) string {
	recorder := strings.TrimSpace("mcpwalk " + w.Version)
	if w.Foreign {
		recorder = "another client"
	}
	return "Recorded by " + recorder + " on " + w.Now.UTC().Format("2006-01-02 at 15:04 UTC") + ". Secrets are replaced by fingerprints."
}
