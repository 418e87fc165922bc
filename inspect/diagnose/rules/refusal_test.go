package rules_test

import (
	"net/http"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func refusalCases() []row {
	refusal := func(params string) http.HandlerFunc {
		return Send(401, "", "WWW-Authenticate", `Bearer resource_metadata="$`+ResourcePath+`"`+params)
	}
	because := func(reason string) setup {
		return refusingToken(refusal(`, error_description="` + reason + `"`))
	}
	withKeys := publishing(`"jwks_uri":"$/keys",`)
	sound := issuingClaims(`{"iss":"$","aud":"$/mcp"}`)
	noResource := func(r *rig) { r.config.Resource = new("") }
	const audience = "token wrong-audience"
	return []row{
		when("one call is denied with 401", on("tools/call", Send(401, `{"error":"You may not read this project"}`))).fails("call denial-as-401"),
		when("a cached 401", on("/mcp", Send(401, "Who?", "X-Cache-Status", "HIT"))).fails("session refusal-cached").on(trace.Proxy).saying("X-Cache-Status: HIT"),
		when("the server misses the header", on("/mcp", Send(401, "Missing Authorization header"))).fails("session authorization-header-lost").on(trace.Proxy),
		when("a given JWT has expired", withToken(Unsigned(`{"exp":1000}`))).fails("token token-expired").on(trace.Settings).saying("ago"),
		when("a given token is said to have expired", withToken("opaque-token-93c1"), because("The token has expired")).fails("token token-expired"),

		demoFault("clock-skew").fails("token clock-skew").on(trace.AuthServer).saying("expired"),
		when("a token from the future", issuingClaims(`{"iss":"$","aud":"$/mcp","nbf":4102444800}`)).fails("token clock-skew").on(trace.AuthServer).saying("valid only in"),
		when("the MCP server's clock is fast", issuingClaims(`{"iss":"$","aud":"$/mcp","exp":4102444800}`), on("/mcp", Send(401, "", "Date", "Sat, 02 Jan 2100 00:00:00 GMT"))).
			fails("token clock-skew").on(trace.MCPServer),

		demoFault("wrong-audience").fails(audience).on(trace.AuthServer).saying(`"account"`),
		when("no audience", issuingClaims(`{"iss":"$"}`)).fails(audience).saying("has no audience"),
		when("the server names aud, and another thing", issuingClaims(`{"aud":"tenant"}`), because("unexpected aud claim: tenant")).fails(audience).saying("unexpected aud claim"),
		when("the verifier expects another audience", sound, because("bad audience")).fails(audience).on(trace.MCPServer),
		when("a given token is for another server", withToken(Unsigned(`{"aud":"https://other.test"}`))).fails(audience).on(trace.Settings).saying("mcpwalk token"),
		when("no resource was asked for", noResource, issuingClaims(`{"iss":"$","aud":"account"}`)).fails(audience).on(trace.Settings).saying("Ask for $/mcp"),
		when("a 403 about the audience", on("tools/call", Send(403, `{"error":"wrong audience"}`))).fails(audience),
		when("another audience, and one bare 401 for all", issuingClaims(`{"iss":"$","aud":"api://1"}`), on("/mcp", refusal(""))).fails(audience).and(suspects("as the audience", "Authorization")),
		when("a refresh brings another audience", on("/token", postsInTurn(Granting(`"refresh_token":"refresh-one-1"`), Issuing(Unsigned(`{"aud":"account"}`))))).fails("refresh wrong-audience"),

		demoFault("token-issuer").fails("token token-issuer").on(trace.AuthServer).saying("https://sts.invalid/tenant1/"),
		when("the verifier trusts another issuer", sound, because("unknown issuer")).fails("token token-issuer").on(trace.MCPServer),
		demoFault("token-key").fails("token token-signature").saying("None of the keys"),
		when("the keys are not served", sound, withKeys).fails("token token-signature").saying("cannot be read"),
		when("a missing scope gets 401", issuingClaims(`{"iss":"$","aud":"$/mcp","scope":""}`), on("/mcp", refusal(`, scope="read", error="invalid_token", error_description="no"`))).
			fails("session scope-as-401").saying("lacks read"),
		when("a token works, and then does not", on("initialize", Challenge)).fails("session token-unsteady").on(trace.MCPServer),
		demoFault("header-stripped").fails("call token-ignored").on(trace.Proxy),
		when("one bare 401 for an opaque token and for none", withKeys, on("/mcp", refusal(""))).fails("session token-ignored"),
		demoFault("opaque-token").fails("token opaque-token").on(trace.AuthServer),
		when("an opaque token for no resource", noResource, because("jwt malformed")).fails("token opaque-token").on(trace.Settings),

		when("an unknown token", on("/token", Issuing("abcdefgh1"))).fails("session token-rejected").on(trace.MCPServer),
		when("a reason that is not the audience", issuingClaims(`{"iss":"$","aud":"api://1"}`), because("not a member")).fails("session token-rejected").saying("not a member"),
		when("a given token is refused", withToken("another-token-93c1")).fails("session token-rejected").on(trace.Settings),
	}
}
