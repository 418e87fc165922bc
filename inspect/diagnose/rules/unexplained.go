package rules

import (
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/trace"
)

const readLog = "Start from the server's words, and find this request in its log."

// lastResortRules give every halt that no other rule explains its step, the server's words and the likely causes.
func lastResortRules() []Rule {
	cancelled := chain.Cancellation
	return family(Rule{Layer: diagnose.LastResort, Needs: needs{halted}}, []Rule{{
		ID: cancelled.Rule, Owner: cancelled.Owner, Source: cancelled.Source, Summary: cancelled.Cause, Fix: cancelled.Fix,
		Needs: needs{wasCancelled}, Explains: ids{"server-error"}, Check: showHalt,
	}, {
		ID: CheckIncomplete, Owner: trace.Settings, Source: ownLimits, Layer: diagnose.Premise,
		Summary: "The check's own side requests have used up a limit of the server, so it cannot go on. That shows no fault of the server.",
		Fix:     "Raise the limit for the check, or wait for it and use mcpwalk tools or call, which send no side requests.",
		Needs:   needs{haltedBy(trace.HaltOwnLoad)}, Check: showHalt,
	}, {
		ID: "client-settings", Owner: trace.Settings, Source: ownLimits,
		Summary: "Something on this machine or on the command line prevents the step.",
		Fix:     "Correct that and run the step again.",
		Needs:   needs{haltedBy(trace.HaltSettings)}, Explains: ids{"server-error"}, Check: showHalt,
	}, {
		ID: "server-error", Source: "RFC 9110 §15.6",
		Basis:   trace.Stated,
		Summary: "The server answers with a 5xx.",
		Fix:     "Find this request in the server's log.",
		Needs:   needs{is5xx},
		Cause:   "{url} failed with {status}.",
		Check:   unexplainedFailure,
	}, {
		ID: "unexpected-reply", Source: "RFC 9110 §15", At: slices.Concat(trace.ChainSteps, steps{trace.StepRevoke, trace.StepAudit}), Fallback: true,
		Basis:   trace.Stated,
		Summary: "The step failed in a way that no other rule knows.",
		Fix:     readLog,
		Cause:   "{method} {url} did not give what the step needs.", Expected: "a successful reply", Check: suspecting(diagnose.Header, diagnose.Parameter, diagnose.Encoding),
	}})
}

func wasCancelled(e *evidence) bool {
	failure := e.Response.Failure
	return e.Halt.Kind == trace.HaltCancelled || haltedOnReply(e) && failure != nil && failure.Kind == trace.FailCancelled
}

func showHalt(e *evidence) *match { return &match{Exchange: noExchange, Cause: e.Halt.Detail} }

// CheckIncomplete is the rule of a walk that its own side requests have stopped.
const CheckIncomplete = "check-incomplete"
