package rules

import (
	"mcpwalk/inspect/trace"
)

func scenarioRules() []Rule {
	shared := Rule{Step: trace.StepScenario, Owner: trace.MCPServer, Source: "the scenario", Needs: needs{reportedByFlow}}
	return family(shared, []Rule{{
		ID:      "stale-access",
		Summary: "A token from before the owner's change still reaches what the change took away.",
		Fix:     "Look up the connection and its rights on every call, and do not trust what held when the token was issued.",
	}, {
		ID:      "expectation-missed",
		Summary: "A call did not end as the scenario expects.",
		Fix:     "Correct the server, or else the expectation.",
	}, {
		ID: "scenario-stopped", Owner: trace.Settings,
		Summary: "A step between the calls failed, so the later calls were not made.",
		Fix:     "Correct that step and run the scenario again.",
	}})
}
