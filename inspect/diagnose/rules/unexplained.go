package rules

import (
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// lastResortRules give every halt that no other rule explains its step, the server's words and the likely causes.
func lastResortRules() []Rule {
	cancellation := chain.Cancellation
	return []Rule{{
		ID: cancellation.Rule, Severity: cancellation.Severity, Owner: cancellation.Owner, Source: cancellation.Source,
		Summary: cancellation.Cause, Fix: cancellation.Fix,
		check: func(e *evidence) *hit {
			failure := e.x.Response.Failure
			cancelled := e.halt.Kind == trace.HaltCancelled || e.failed && failure != nil && failure.Kind == trace.FailCancelled
			return found(nil, "%s", e.halt.Detail).when(cancelled)
		},
	}, {
		ID: "client-settings", Severity: trace.Error, Owner: trace.Settings, Source: ownLimits,
		Summary: "Something on this machine or on the command line prevents the step.", Fix: "Correct that and run the step again.",
		check: func(e *evidence) *hit { return found(nil, "%s", e.halt.Detail).when(e.halt.Kind == trace.HaltSettings) },
	}, {
		ID: "server-error", Severity: trace.Error, Source: "RFC 9110 §15.6",
		Summary: "The server answers with a 5xx.",
		Fix:     "Find this request in the server's log.",
		check: func(e *evidence) *hit {
			h := e.reply("", "%s failed with %d.", parse.Address(e.x.URL), e.status)
			if e.hadToken() && e.x.Purpose == trace.ForMCP {
				h.advise("Find this request in the server's log. It carried a token, so suspect the verifier too: can it reach the keys or the introspection endpoint?")
			}
			if e.x.Throttled() && isProxyPage(e.x) {
				h.blame(trace.Proxy).advise("Read the proxy's error log. Its 503 means a rate limit (nginx: limit_req), or no application behind it.")
			}
			return h.when(e.halt.Kind != "" && e.status >= 500)
		},
	}, {
		ID: "unexpected-reply", Severity: trace.Error, Source: "RFC 9110 §15", at: slices.Concat(trace.ChainSteps, []trace.Step{trace.StepRevoke, trace.StepAudit}),
		Summary: "The step failed in a way that no other rule knows.",
		Fix:     "Read the server's words above and its log. Likely causes: a proxy rule on this path or method, a missing header (-H adds one), or a request that the server parses more strictly than the specification.",
		check: func(e *evidence) *hit {
			return e.reply("a successful reply", "%s %s did not give what the step needs.", e.x.Method, parse.Address(e.x.URL)).when(e.halt.Kind != "")
		},
	}}
}
