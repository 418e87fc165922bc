package rules_test

import (
	"net/http"
	"slices"
	"strings"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func auditCases() []row {
	editNote := auditingTool("edit_note", `{"id":"note-a1","text":"x","expected_version":1,"idempotency_key":"k"}`)
	granted, rotating, refused := Issuing(Token), Granting(`"refresh_token":"refresh-one-1"`), Send(400, `{"error":"invalid_grant"}`)
	// The authorizations are the login, the first new code, the unregistered redirect URI and the second new code.
	unregisteredGets := func(reply http.HandlerFunc) setup {
		approve := CallBack("code=mock-code-81d2")
		return on("/authorize", InTurn(approve, approve, reply, approve))
	}
	strict := func() setup { return unregisteredGets(Send(400, "")) }
	// Without a refresh token, the grants are the login, the wrong verifier, a new code and that code again.
	grants := func(replies ...http.HandlerFunc) setup { return on("/token", postsInTurn(replies...)) }
	const notRun = "audit audit-not-run"
	cases := []row{
		demoQuirk("lax-redirect", editNote).fails("authorize audit-redirect"),
		demoQuirk("lax-pkce", editNote).fails("token audit-pkce"),
		demoQuirk("lax-code-reuse", editNote).fails("token audit-code-reuse"),
		demoQuirk("lax-rotation", editNote).fails("refresh audit-rotation"),
		demoQuirk("lax-audience", editNote).fails("call audit-audience").saying("aud https://mcpwalk-probe.invalid/mcp"),
		when("no token for another audience can be had", onDemo(demo.Options{}), auditing).remarks("audit-audience-untested").saying("gave no token"),
		demoQuirk("lax-scope", editNote).fails("call audit-scope").saying("edit_note ran"),
		when("a lax scope on the old transport", onDemo(demo.Options{Quirk: "lax-scope", Era: demo.SSE}), editNote).fails("call audit-scope"),
		when("an audit that names no tool calls none that writes", onDemo(demo.Options{Quirk: "lax-scope"}), auditing),
		when("one finding hides no other", auditingTool("write", "")).fails("call audit-scope").withErrors("audit-scope", "audit-redirect", "audit-pkce", "audit-code-reuse"),

		when("no refresh token to reuse", auditing, strict(), grants(granted, refused, granted, refused)).remarks("audit-nothing-to-test"),
		when("an unregistered callback gets a page", auditing, unregisteredGets(page(200, "Sign in")), grants(granted, refused, granted, refused)).warns("audit-redirect-unclear"),
		when("a test is rate limited", auditing, strict(), grants(granted, Send(429, ""), granted, refused)).fails(notRun).on(trace.AuthServer).saying("no result"),
		when("a new code gives no token", auditing, strict(), grants(granted, refused)).fails(notRun).on(trace.AuthServer).saying("A new code gave no token"),
		when("a current refresh token fails", auditing, strict(), grants(rotating, rotating, refused, refused, granted, refused)).fails(notRun).saying("A refresh with a current token failed"),
		when("an open server has no login to audit", auditing, open).fails(notRun).on(trace.Settings),
		when("a given token has none either", auditing, withToken(Token)).fails(notRun).on(trace.Settings),
	}
	for _, quirk := range []string{"lax-redirect", "lax-pkce", "lax-code-reuse", "lax-rotation", "lax-audience", "lax-scope"} {
		cases = append(cases, when("a login survives "+quirk, onDemo(demo.Options{Quirk: quirk})))
	}
	return append(cases, auditToolCases()...)
}

// The tool that --audit-tool names is tested, or a finding says why not.
func auditToolCases() []row {
	const unchecked, untested = "call audit-scope", "audit audit-scope-untested"
	runs, undeclared := Answer(Done), ""
	wants := func(scope string) string { return `,"securitySchemes":[{"type":"oauth2","scopes":["` + scope + `"]}]` }
	everyScope := on(ResourcePath, Send(200, `{"resource":"$/mcp","authorization_servers":["$"],"scopes_supported":["read","write"]}`))
	return []row{
		when("an undeclared scope is enforced", audited(undeclared, NeedsWrite), withScopes("read")).and(toolCalls(1)),
		when("an undeclared tool runs for a reader", audited(undeclared, runs), withScopes("read")).fails(unchecked).saying("only read"),
		when("an undeclared tool runs for a role", audited(undeclared, runs), withScopes("editor")).fails(untested).and(toolCalls(1)),
		when("an undeclared tool and every scope", audited(undeclared, runs), everyScope).fails(untested).saying("every scope that the server names").and(toolCalls(0)),
		when("the tool's name is misspelt", audited(undeclared, runs), auditingTool("tt", "")).fails(untested).saying("no such tool").and(toolCalls(0)),
		when("the token covers the tool", audited(wants("read"), runs), withScopes("read")).fails(untested).and(toolCalls(0)),
		when("the tool is public", audited(`,"securitySchemes":[{"type":"noauth"}]`, runs), withScopes("read")).fails(untested).and(toolCalls(0)),

		when("a declared scope is enforced", audited(wants("write"), NeedsWrite), withScopes("read")).and(toolCalls(1)),
		when("the scope is enforced inside a 200", audited(wants("write"), ToolError("Permission denied")), withScopes("read")).warns("audit-scope").saying("inside a 200"),
		when("the audited tool crashes", audited(wants("write"), Send(500, "")), withScopes("read")).fails(untested).saying("not for its scope"),
		when("its arguments are wrong", audited(wants("write"), RPCError(200, -32602, "id is required")), withScopes("read")).fails(untested).and(toolCalls(1)),
		when("a firewall's page refuses it", audited(wants("write"), page(403, "Blocked")), withScopes("read")).fails(untested),
		when("an argument is called scope", audited(wants("write"), ToolError("missing required argument: scope")), withScopes("read")).fails(untested),
		when("it runs, and asks for the scope too", audited(wants("write"), Answer(`{"content":[],"_meta":{"mcp/www_authenticate":["Bearer error=\"insufficient_scope\", scope=\"write\""]}}`)),
			withScopes("read")).fails(unchecked),
		when("its token is refused", audited(wants("write"), Challenge), withScopes("read")).fails(untested).and(toolCalls(1)),

		when("reading does not imply writing", audited(wants("notes:write"), runs), withScopes("notes:read", "openid")).fails(unchecked),
		when("one subject does not imply another", audited(wants("billing:write"), runs), withScopes("notes:write")).fails(unchecked),
		when("writing does not imply administering", audited(wants("notes:admin"), runs), withScopes("notes:write")).fails(unchecked),
		when("reading everything does not imply writing", audited(wants("Files.ReadWrite"), runs), withScopes("Files.Read.All")).fails(unchecked),
		when("writing may imply reading", audited(wants("notes:read"), runs), withScopes("notes:write")).fails(untested).saying("may be enough"),
		when("a parent may imply its child", audited(wants("repo:status"), runs), withScopes("repo")).fails(untested).saying("may be enough"),
		when("a wildcard may imply anything", audited(wants("notes:write"), runs), withScopes("notes:*")).fails(untested).saying("may be enough"),
		when("so may admin", audited(wants("notes:write"), runs), withScopes("admin")).fails(untested).saying("may be enough"),
	}
}

// audited gives the mock one tool that writes, t, and audits it. A machine login
// leaves out the tests of the authorization server, which the mock would fail.
func audited(members string, reply http.HandlerFunc) setup {
	return func(r *rig) {
		asMachine(r)
		ignoring("audit-not-run")(r)
		auditingTool("t", "")(r)
		r.mock.On("tools/list", OneTool(`"inputSchema":{"type":"object"}`+members))
		r.mock.On("tools/call", func(w http.ResponseWriter, request *http.Request) {
			if (Request{Text: BodyOf(request)}).Tool() == "t" {
				reply(w, request)
				return
			}
			Answer(Done)(w, request)
		})
	}
}

// toolCalls wants that many calls of the audited tool, under its own name or a misspelt one.
func toolCalls(want int) func(*rig) {
	return func(r *rig) {
		calls := slices.DeleteFunc(r.mock.Seen("tools/call"), func(call Request) bool { return !strings.HasPrefix(call.Tool(), "t") })
		if len(calls) != want {
			r.t.Errorf("the tool was called %d times, want %d", len(calls), want)
		}
	}
}
