package rules_test

import (
	"net/http"
	"slices"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

// The baselines come first. Every other case is one of them with a twist, so its finding is the twist's doing.
func healthyCases() []row {
	onlyWrites := on("tools/list", OneTool(`"inputSchema":{"type":"object"}`))
	givenSecret := on("/register", Send(201, `{"client_id":"c","client_secret":"given-secret-77"}`))
	cases := []row{
		when("the healthy demo", onDemo(demo.Options{})).and(onlyNotes("late-challenge")),
		demoQuirk("early-401").and(onlyNotes()),
		when("the healthy mock").and(onlyNotes("cors-missing", "iss-unsupported", "no-read-only-hint", "no-security-schemes")),
		when("a machine login", asMachine).without("iss-unsupported"),

		when("a denial in the words of a login", on("tools/call", ToolError("Unauthorized: not your project"))).warns("own-call-failed"),
		when("an allow-list of tools", onlyWrites, on("tools/call", Send(403, ""))),
		when("404 for an unknown tool", onlyWrites, on("tools/call", RPCError(404, -32602, "no"))),
		when("a tool that wants a session_id", on("tools/call", RPCError(400, -32602, "missing session_id"))),
		when("a secret that was not asked for", givenSecret, on("/token", ByToken(Issuing(Token), Send(401, "")))),
		when("Basic that needs client_id in the body", givenSecret, on("/token", ByToken(Send(401, ""), Issuing(Token))),
			on(ServerPath, ServerMetadata(`"token_endpoint_auth_methods_supported":["client_secret_post","client_secret_basic"],`))),
		when("a rate limit that the probes trip", on("/token", postsInTurn(Send(429, ""), Issuing(Token)))).waiting(),
		when("an error in a 200 before the OpenID document", on(ServerPath, Send(200, `{"error":"not found"}`)),
			on("/.well-known/openid-configuration", ServerMetadata(`"jwks_uri":"$/k","subject_types_supported":[],"id_token_signing_alg_values_supported":[],`))),
		demoQuirk("loopback-port"),
	}
	warnings := map[demo.Era][]string{demo.March: {"no-pointer", "legacy-discovery"}, demo.SSE: {"old-transport"}}
	for _, era := range demo.Eras() {
		name, server := "the demo of "+string(era), onDemo(demo.Options{Era: era})
		cases = append(cases,
			when(name+" without a login", server, withoutLogin).warns(warnings[era]...),
			when(name+" with a login and an audit", server, auditingTool("delete_note", `{"id":"note-a1"}`)).warns(warnings[era]...),
		)
	}
	return cases
}

// onlyNotes wants no other notes than these, which are in alphabetical order.
func onlyNotes(want ...string) func(*rig) {
	return func(r *rig) {
		if got := slices.Sorted(slices.Values(found(r.walk, trace.Info))); !slices.Equal(got, want) {
			r.t.Errorf("the notes are %v, want %v", got, want)
		}
	}
}

// postsInTurn is InTurn for a route that the CORS probes visit too.
func postsInTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	next := InTurn(handlers...)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			next(w, r)
		}
	}
}
