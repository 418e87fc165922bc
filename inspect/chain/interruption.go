package chain

import (
	"slices"
	"strings"

	"mcpwalk/inspect/trace"
)

// Cancellation is the finding of a step that the person gave up. It fails a live command, but is no fault of the server.
var Cancellation = trace.Finding{
	Rule: "cancelled", Severity: trace.Error, Owner: trace.Settings, Source: "mcpwalk's limits",
	Cause: "The step was cancelled.", Fix: "Run it again.",
}

// Interrupts reports whether an error shows only that the person stopped the walk. A rule
// may have taken the request that was given up for one that the server did not answer.
func (w *Walk) Interrupts(f trace.Finding) bool {
	switch {
	case f.Rule == Cancellation.Rule:
		return true
	case f.Step == trace.StepScenario && strings.HasSuffix(f.Cause, "the run was interrupted"):
		return true
	case f.Severity != trace.Error:
		return false
	}
	x := w.Exchange(f.Exchange)
	if x == nil || x.Response.Failure == nil || x.Response.Failure.Kind != trace.FailCancelled {
		return false
	}
	// mcpwalk also hangs up by itself, on a stream or a probe that it has seen enough of.
	isProbe := x.Purpose.Aside() && x.Step != trace.StepAudit
	return x.Purpose != trace.ForStream && !isProbe
}

// nameInterruption takes the blame for an interrupted step off the server.
func (w *Walk) nameInterruption(a *Attempt) {
	for i, f := range a.Findings {
		if f.Rule != Cancellation.Rule && w.Interrupts(f) {
			a.Findings[i] = Cancellation
			a.Findings[i].Step = a.Step
		}
	}
}

// AsRecord makes a walk that is over read as its record does: a step that was interrupted did not fail, but never ended.
func (w *Walk) AsRecord() *Walk {
	for _, a := range w.Attempts {
		if !slices.ContainsFunc(a.Findings, w.Interrupts) {
			continue
		}
		a.Findings = slices.DeleteFunc(a.Findings, w.Interrupts)
		if !slices.ContainsFunc(a.Findings, trace.Finding.Stops) {
			a.Ended, a.Interrupted = trace.Ended{Outcome: trace.Running, Summary: "interrupted"}, true
		}
	}
	return w
}
