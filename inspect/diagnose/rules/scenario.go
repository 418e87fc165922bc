package rules

import "mcpwalk/inspect/trace"

// never is the check of a rule that its own code reports, at a moment of its choosing.
func never(*evidence) *hit { return nil }

// Reported is a finding of such a rule, on an exchange if there is one.
func Reported(id, cause string, exchange int) trace.Finding {
	rule, _ := Lookup(id)
	f := rule.finding(found(nil, "%s", cause), rule.Step)
	f.Exchange = exchange
	return f
}

func scenarioRules() []Rule {
	const step, source = trace.StepScenario, "the scenario"
	return []Rule{{
		ID: "stale-access", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: source, check: never,
		Summary: "A token from before the owner's change still reaches what the change took away.",
		Fix:     "Look up the connection and its rights on every call, and do not trust what held when the token was issued.",
	}, {
		ID: "expectation-missed", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: source, check: never,
		Summary: "A call did not end as the scenario expects.",
		Fix:     "Correct the server, or else the expectation.",
	}, {
		ID: "scenario-stopped", Step: step, Severity: trace.Error, Owner: trace.Settings, Source: source, check: never,
		Summary: "A step between the calls failed, so the later calls were not made.",
		Fix:     "Correct that step and run the scenario again.",
	}}
}
