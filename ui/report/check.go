package report

import (
	"fmt"
	"io"
	"slices"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// Check writes the diagnosis: the errors, the steps, the other findings and a prediction for each host.
func Check(out io.Writer, w *chain.Walk, width int) error {
	width = max(width, minWidth)
	sections := [][]string{heading(w, width)}
	verdict := w.Verdict()
	var notes []string
	var others [][]string
	for i, f := range Ranked(w) {
		switch {
		case verdict != nil && i == 0, f.Stops() && f.Basis != "":
			sections = append(sections, Whole(w, f, width))
		case f.Severity == trace.Info:
			notes = append(notes, note(f, width))
		case isRestatedBy(verdict, f):
		default:
			others = append(others, Whole(w, f, width))
		}
	}
	const roomy = 19 // lines that leave a screen of 24 room for the heading, the gaps and a prompt
	known, closing := steps(w, width), slices.Concat(notes, predictions(w, width))
	if verdict == nil && others == nil && len(known)+len(closing) > roomy {
		return writeSections(out, slices.Concat(sections[0], known, closing))
	}
	return writeSections(out, slices.Concat(sections, [][]string{known}, others, [][]string{closing})...)
}

// isRestatedBy reports whether a warning only foretold the verdict, which then shows the same value at the same step.
func isRestatedBy(verdict *trace.Finding, f trace.Finding) bool {
	return verdict != nil && f.Severity == trace.Warning && f.Seen != "" && f.Seen == verdict.Seen && f.Step == verdict.Step && f.Owner == verdict.Owner
}

func heading(w *chain.Walk, width int) []string {
	mark, headline := Headline(w)
	about := []string{w.URL}
	if w.Session != nil {
		about = append(about, w.Session.Version)
	}
	if w.Foreign {
		about = append(about, Traffic(w))
	}
	lines := styled(text.Theme.Title, paragraph(headline, width-2))
	return hang(mark.Icon()+" ", append(lines, styled(text.Theme.Faint, paragraph(dotted(about...), width-2))...))
}

// WithEvidence is Finding, and then the exchange that shows it.
func WithEvidence(w *chain.Walk, f trace.Finding, width int) []string {
	lines := Finding(f, width)
	if x := w.Exchange(f.Exchange); x != nil {
		lines = append(lines, hang("  ", styled(text.Theme.Faint, text.Wrap(text.Clip("Evidence: "+Gist(x), 3*width), width-2)))...)
	}
	return lines
}

// Whole is WithEvidence, and then the finding's command on one line, however long, so that it can be copied.
func Whole(w *chain.Walk, f trace.Finding, width int) []string {
	lines := WithEvidence(w, f, width)
	if intro, command := Command(f); command != "" {
		lines = append(lines, hang("  ", styled(text.Theme.Title, paragraph(intro, width-2)))...)
		lines = append(lines, "    "+text.Theme.Accent.Render(command))
	}
	return lines
}

// note leaves the fix and the source to the rule's id, which "explain" takes.
func note(f trace.Finding, width int) string {
	rule := text.Clip(f.Rule, width/2)
	if f.Basis == trace.Suspected {
		rule += " (suspected)"
	}
	return text.Severity(f.Severity).Icon() + " " + text.Clip(f.Cause, width-3-text.Width(rule)) + " " + text.Theme.Faint.Render(rule)
}

func steps(w *chain.Walk, width int) (lines []string) {
	var probes []string // they run beside the chain, and would split it
	for _, a := range w.Attempts {
		rows := []string{stepLine(a, width)}
		for _, x := range a.Exchanges {
			switch {
			case shownNonce(x.Purpose, x.Response):
				rows = append(rows, nonceLine(x.Response, width))
			case shownRedirect(x.Purpose, x.Response):
				rows = append(rows, redirectLine(x.Response, width))
			}
		}
		if a.Step == trace.StepProbe {
			probes = append(probes, sightings(w, a, "· ", width)...)
		} else if isWorthALine(a) {
			lines = slices.Concat(lines, rows, sightings(w, a, "    ", width))
		}
	}
	for _, unreached := range NotReached(w) {
		lines = append(lines, hang(text.Outcome(trace.Skipped).Icon()+" ", labelled(unreached.String(), width-2))...)
	}
	return append(lines, probes...)
}

// isWorthALine leaves out what follows the chain and has nothing to tell, so that a healthy report fits a screen.
func isWorthALine(a *chain.Attempt) bool {
	switch a.Step {
	case trace.StepHosts:
		return len(a.Visits) == 1 // A recorded client is visited alone, and has no row among the predictions.
	case trace.StepDisconnect:
		return a.Outcome == trace.Failed
	case trace.StepReplicas, trace.StepRefusals:
		return a.Outcome != trace.Passed || len(a.Findings) > 0
	}
	return true
}

func stepLine(a *chain.Attempt, width int) string {
	const titleWidth, timeWidth = len("Resource metadata"), len("999 ms")
	mark, took, summary := text.Outcome(a.Outcome), text.Millis(a.Elapsed), Summary(a)
	if a.Outcome == trace.Skipped {
		took = ""
	}
	if a.Step == trace.StepCall && a.Outcome == trace.Passed && a.Call != nil {
		mark = text.Ending(a.Call.Ending)
	}
	if a.Person >= time.Millisecond {
		summary = dotted(summary, "waited "+text.Millis(a.Person)+" for the person")
	}
	line := mark.Icon() + " " + text.Pad(text.Clip(a.Step.Title(), titleWidth), titleWidth) + " " +
		text.Theme.Faint.Render(text.PadLeft(took, timeWidth)) + "  "
	return line + text.Clip(dotted(a.Login, summary, a.Why), width-text.Width(line))
}

// shownRedirect leaves out probes, and the ordinary hops of a browser.
func shownRedirect(purpose trace.Purpose, r trace.Response) bool {
	return r.Redirect != nil && !purpose.Aside() && r.Redirect.Reason != trace.Navigation && r.Redirect.Reason != trace.AtCallback
}

func shownNonce(purpose trace.Purpose, r trace.Response) bool { return r.Resent && !purpose.Aside() }

// NonceTaken says that a reply has only led to the same request with another proof.
func NonceTaken(r trace.Response) string {
	return fmt.Sprintf("↪ %d %s: sent again with the server's nonce", r.Status, chain.NonceWanted)
}

func nonceLine(r trace.Response, width int) string {
	return "  " + text.Theme.Faint.Render(text.Clip(NonceTaken(r), width-2))
}

func redirectLine(r trace.Response, width int) string {
	mark := text.Redirect(r.Redirect)
	return "  " + mark.Style.Render(mark.Symbol+" "+text.Clip(Decision(r), width-4))
}
