package rules_test

import (
	"net/http"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func scopeCases() []row {
	const stuck = "call step-up-stuck"
	needing := func(params string) http.HandlerFunc {
		return Send(403, "", "WWW-Authenticate", `Bearer resource_metadata="$`+ResourcePath+`", `+params)
	}
	scope := func(name string) http.HandlerFunc { return needing(`error="insufficient_scope", scope="` + name + `"`) }
	return []row{
		when("step-up is turned off", on("tools/call", scope("write")), func(r *rig) { r.config.NoStepUp = true }).
			fails("call insufficient-scope").on(trace.Settings).saying("needs write"),
		demoFault("step-up-stuck").fails(stuck).on(trace.AuthServer).saying("notes:admin", "did not grant it"),
		when("the challenge names no scope", on("tools/call", needing(`error="insufficient_scope"`))).fails(stuck).on(trace.MCPServer).saying("no scope parameter"),
		when("the token has the scope already", on("tools/call", scope("read"))).fails(stuck).on(trace.MCPServer).saying("already has"),
		when("one more scope each time", on("tools/call", InTurn(scope("a"), scope("b"), scope("c"), scope("d")))).fails(stuck).on(trace.MCPServer).saying("3 authorizations"),

		when("a step-up that works", on("tools/call", InTurn(scope("write"), Answer(Done)))).and(posts("/token", 2)),
		when("a scope without the error's name", on("tools/call", InTurn(needing(`scope="write"`), Answer(Done)))).warns("scope-error-unnamed"),
		when("a step-up without a pointer", on("tools/call", InTurn(NeedsWrite, Answer(Done)))).warns("step-up-no-pointer"),

		when("the tool list is forbidden", on("tools/list", Send(403, ""))).fails("tools request-forbidden").saying("tools/list"),
		when("a 403 that blames the token", on("tools/call", Send(403, "", "WWW-Authenticate", `Bearer error="invalid_token"`))).fails("call request-forbidden"),
		demoFault("denial-as-403").warns("denial-as-http-error").saying("not_in_project"),
	}
}
