package rules

import (
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

// lastResortRules give every halt that no other rule explains its step, the server's words and the likely causes.
func lastResortRules() []Rule {
	cancelled := chain.Cancellation
	return family(Rule{Layer: diagnose.LastResort, Needs: needs{halted}}, []Rule{{
		ID: cancelled.Rule, Owner: cancelled.Owner, Source: cancelled.Source, Summary: cancelled.Cause, Fix: cancelled.Fix,
		Needs: needs{wasCancelled}, Explains: ids{"server-error"}, Check: showHalt,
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
		Check: func(e *evidence) *match {
			m := showReply(e)
			if e.Throttled() && proxyAnswered(e) {
				m.Owner, m.Hints = trace.Proxy, vendors.RateLimit
				m.Fix = "Read the proxy's error log. Its 503 means a rate limit {hints}, or no application behind it."
			} else if hadToken(e) && e.Purpose == trace.ForMCP {
				m.Fix = "Find this request in the server's log. It carried a token, so suspect the verifier too: can it reach the keys or the introspection endpoint?"
			}
			return m
		},
	}, {
		ID: "unexpected-reply", Source: "RFC 9110 §15", At: slices.Concat(trace.ChainSteps, steps{trace.StepRevoke, trace.StepAudit}), Fallback: true,
		Basis:   trace.Stated,
		Summary: "The step failed in a way that no other rule knows.",
		Fix:     "Read the server's words above and its log. Likely causes: a proxy rule on this path or method, a missing header (-H adds one), or a request that the server parses more strictly than the specification.",
		Cause:   "{method} {url} did not give what the step needs.", Expected: "a successful reply", Check: showReply,
	}})
}

func wasCancelled(e *evidence) bool {
	failure := e.Response.Failure
	return e.Halt.Kind == trace.HaltCancelled || haltedOnReply(e) && failure != nil && failure.Kind == trace.FailCancelled
}

func showHalt(e *evidence) *match { return &match{Exchange: noExchange, Cause: e.Halt.Detail} }
