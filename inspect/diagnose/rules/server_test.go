package rules_test

import (
	"net/http"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func serverCases() []row {
	const mismatch = "server-metadata issuer-mismatch"
	return []row{
		when("--issuer is not listed", withSecret, func(r *rig) { r.config.Issuer = "https://auth.test" }).
			fails("server-metadata issuer-unlisted").on(trace.Settings).saying("https://auth.test"),
		demoFault("asm-misplaced").fails("server-metadata server-metadata-misplaced").on(trace.AuthServer),
		when("an endpoint listed as the issuer", listing("$/authorize")).fails("server-metadata server-metadata-misplaced").on(trace.MCPServer).saying("declares the issuer $."),
		when("no server metadata", on(ServerPath, http.NotFound)).fails("server-metadata no-server-metadata").on(trace.AuthServer),
		when("the server metadata is down", on(ServerPath, Send(500, ""))).fails("server-metadata metadata-unavailable").on(trace.AuthServer),
		when("the server metadata needs a login", on(ServerPath, Send(401, ""))).fails("server-metadata metadata-protected").on(trace.AuthServer),
		when("the server metadata is a web page", on(ServerPath, page(200, "App"))).fails("server-metadata metadata-is-html").on(trace.AuthServer),
		when("the server metadata is an error", on(ServerPath, Send(200, `{"error":"not found"}`))).fails("server-metadata metadata-not-json").alsoInItsHAR().on(trace.AuthServer),

		demoFault("issuer-other").fails(mismatch).on(trace.MCPServer).saying("If the document is relayed"),
		demoFault("issuer-slash").fails(mismatch).on(trace.MCPServer).saying("a trailing slash"),
		when("a URL type adds a slash to the issuer", listing("$/")).fails(mismatch).saying("a URL type adds the slash"),
		demoFault("legacy-issuer").fails(mismatch).saying("the origin that it was fetched from"),
		when("no issuer", publishing(`"issuer":"",`)).fails(mismatch).on(trace.AuthServer).saying("has no issuer"),
		when("Entra's placeholder", publishing(`"issuer":"$/{tenantid}/v2.0",`)).fails(mismatch).saying("your own tenant"),

		demoFault("no-token-endpoint").fails("server-metadata endpoint-missing").saying("token_endpoint"),
		when("no authorization endpoint", publishing(`"authorization_endpoint":"",`)).fails("server-metadata endpoint-missing").saying("authorization_endpoint"),
		when("only the implicit flow", publishing(`"response_types_supported":["token"],`)).fails("server-metadata code-flow-unsupported").saying("response_types_supported"),
		when("only machine logins", publishing(`"grant_types_supported":["client_credentials"],`)).fails("server-metadata code-flow-unsupported").saying("grant_types_supported"),
		when("a machine needs no browser", asMachine, on(ServerPath, Send(200, `{"issuer":"$","token_endpoint":"$/token","grant_types_supported":["client_credentials"]}`))),
		demoFault("pkce-unlisted").fails("server-metadata pkce-unlisted"),
		demoFault("pkce-plain-only").fails("server-metadata pkce-unsupported").saying("plain"),

		when("an https issuer with an http endpoint", overTLS(nil), withoutLogin, func(r *rig) { publishing(`"token_endpoint":"` + New(r.t).URL + `/token",`)(r) }).warns("endpoint-downgraded"),
		demoQuirk("oidc-only").warns("oidc-fields").saying("subject_types_supported"),
		when("no response types", on(ServerPath, Send(200, `{"issuer":"$","authorization_endpoint":"$/authorize","token_endpoint":"$/token",`+
			`"registration_endpoint":"$/register","code_challenge_methods_supported":["S256"]}`))).warns("response-types-missing"),
		when("clients are registered by hand", withClientID("mine"), publishing(`"registration_endpoint":"",`)).warns("manual-client-only"),
		demoQuirk("cimd-half").warns("cimd-without-none"),
		when("iss is not promised").remarks("iss-unsupported"),
		when("iss is promised and sent", promisingIss, callingBack("code=mock-code-81d2&iss=$")).without("iss-unsupported"),
	}
}

// publishing puts members into the server metadata, where they win over the usual ones.
func publishing(members string) setup { return on(ServerPath, ServerMetadata(members)) }
