package rules_test

import (
	"mcpwalk/demo"
	"mcpwalk/flow/scenario"
	"mcpwalk/inspect/trace"
)

func scenarioCases() []row {
	return []row{
		when("the server checks each call", onDemo(demo.Options{NoProjects: true}), playing(scenario.Example)),
		when("the server trusts the token", onDemo(demo.Options{NoProjects: true, Check: demo.TokenOnly}), playing(scenario.Example)).
			fails("scenario stale-access").saying("read, after removing project A"),
		when("a call ends otherwise", playing("steps: [{login: me}, {call: read, expect: is-error}]")).fails("scenario expectation-missed").saying("expects is-error"),
		when("the owner's action fails", playing("steps: [{http: POST /nowhere}, {call: read, expect: ok}]")).fails("scenario scenario-stopped").on(trace.Settings).saying("line 1"),
	}
}
