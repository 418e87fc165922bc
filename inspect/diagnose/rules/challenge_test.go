package rules_test

import (
	"net/http"
	"strings"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func challengeCases() []row {
	const readOnly = `"annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}`
	renamed := Send(401, "", "X-Amzn-Remapped-WWW-Authenticate", "Bearer")
	return []row{
		when("a token is wanted over plain http", asPublic).fails("challenge cleartext-endpoint").saying("https://mcp.test/mcp"),
		demoFault("challenge-403").fails("challenge challenge-not-401").saying("403"),
		when("400 for no token", on("/mcp", Send(400, `{"error":"Missing Authorization header"}`))).fails("challenge challenge-not-401").saying("400"),
		demoFault("challenge-basic").fails("challenge challenge-not-bearer").on(trace.Proxy).saying("Basic"),

		demoFault("error-in-200").fails("challenge login-as-tool-error"),
		when("a tool error that only a token cures", allPublic, on("tools/call", ByToken(Answer(Done), ToolError("Who are you?")))).
			fails("challenge login-as-tool-error").saying("read works with a token"),
		when("a tool says that the token has expired", on("tools/call", ToolError("Token expired"))).warns("login-as-tool-error"),
		demoQuirk("meta-challenge").warns("challenge-in-result"),
		when("a write succeeds and asks for a login", calling("write", ""), on("tools/call", Answer(`{"content":[],"_meta":{"mcp/www_authenticate":["Bearer error=\"invalid_token\""]}}`))).
			warns("call-not-resent").and(posts("tools/call", 1)),

		when("no comma between the parameters", challenging(Send(401, "", "WWW-Authenticate", `Bearer realm="x" resource_metadata="$`+ResourcePath+`"`))).warns("challenge-malformed"),
		demoQuirk("no-pointer").warns("no-pointer").on(trace.MCPServer),
		when("AWS renames the challenge", challenging(renamed)).warns("no-pointer").on(trace.Proxy).saying("Remapped"),
		when("one tool is public and the next is not", publicBut(`"private"`), on("tools/list", Answer(`{"tools":[{"name":"status",`+readOnly+`},{"name":"private",`+readOnly+`}]}`))).
			warns("origin-unchecked").remarks("late-challenge").without("accepts-any-token"),
	}
}

// challenging replaces the mock's answer to a request without the right token.
func challenging(refusal http.HandlerFunc) setup { return challengingAt("/mcp", refusal) }

func challengingAt(path string, refusal http.HandlerFunc) setup {
	return func(r *rig) {
		r.mock.On(path, func(w http.ResponseWriter, request *http.Request) {
			if request.Header.Get("Authorization") != "Bearer "+Token {
				refusal(w, request)
				return
			}
			r.mock.ServeOpenly(w, request)
		})
	}
}

// allPublic takes the check of the token away, and leaves the metadata.
func allPublic(r *rig) { r.mock.On("/mcp", r.mock.ServeOpenly) }

// publicBut wants a token only for the requests that have this text in them.
func publicBut(text string) setup {
	return func(r *rig) {
		r.mock.On("/mcp", func(w http.ResponseWriter, request *http.Request) {
			if strings.Contains(BodyOf(request), text) {
				r.mock.ServeMCP(w, request)
				return
			}
			r.mock.ServeOpenly(w, request)
		})
	}
}

func pointingTo(url string) http.HandlerFunc {
	return Send(401, "", "WWW-Authenticate", `Bearer resource_metadata="`+url+`"`)
}
