package rules_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

// checkBasis holds a finding to the shape that its basis promises.
func checkBasis(t *testing.T, walk *chain.Walk, f trace.Finding) {
	isCure := func(x trace.Experiment) bool { return x.Cure }
	isIncomplete := func(s trace.Suspect) bool {
		return slices.Contains([]string{s.Cause, string(s.Owner), s.Fix, s.Check}, "")
	}
	_, quotation, _ := strings.Cut(f.Cause, `says: "`)
	switch {
	case (f.Basis == trace.Suspected) != (len(f.Suspects) > 0), len(f.Suspects) > 3, slices.ContainsFunc(f.Suspects, isIncomplete):
		t.Errorf("%s is %s, with the suspects %+v", f.Rule, f.Basis, f.Suspects)
	case f.Basis == trace.Stated && (len(quotation) < 2 || walk.Exchange(f.Exchange) == nil):
		t.Errorf("%s is stated, but quotes no reply: %s", f.Rule, f.Cause)
	case f.Basis == trace.Confirmed && !slices.ContainsFunc(f.Experiments, isCure):
		t.Errorf("%s is confirmed by nothing", f.Rule)
	case f.Basis == trace.Observed && f.Severity == trace.Error && hedges(f.Cause):
		t.Errorf("%s is observed, but guesses: %s", f.Rule, f.Cause)
	case strings.Contains(f.Fix, "{hints}"):
		t.Errorf("%s has an unfilled fix: %s", f.Rule, f.Fix)
	}
}

func hedges(cause string) bool {
	return slices.ContainsFunc([]string{"probably", "likely", "seems"}, func(word string) bool { return strings.Contains(cause, word) })
}

// refusingToken answers the login's token in one way, and a made-up token or none in others.
func refusingToken(refusal http.HandlerFunc) setup {
	return on("/mcp", ByToken(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "Bearer junk") {
			Send(401, `{"error":"invalid_token"}`)(w, r)
			return
		}
		refusal(w, r)
	}, Challenge))
}

// suspects wants a suspected verdict whose first suspects have these words, in this order.
func suspects(words ...string) func(*rig) {
	return func(r *rig) {
		verdict := r.walk.Verdict()
		for i, word := range words {
			if verdict == nil || i >= len(verdict.Suspects) || !strings.Contains(verdict.Suspects[i].Cause, word) {
				r.t.Errorf("suspect %d is not about %q: %+v", i+1, word, verdict)
			}
		}
	}
}

const fastMCPRefusal = `{"error": "invalid_token", "error_description": "Authentication failed. The provided bearer token is invalid, expired, or no longer recognized by the server. ` +
	`To resolve: clear authentication tokens in your MCP client and reconnect. Your client should automatically re-register and obtain new tokens."}`

func reasonCases() []row {
	stated := basedOn(trace.Stated)
	saying := func(body string) setup { return refusingToken(Send(401, body)) }
	sound, forEntra := issuingClaims(`{"iss":"$","aud":"$/mcp"}`), issuingClaims(`{"iss":"$","aud":"api://notes"}`)
	secretIssued := on("/register", Send(201, `{"client_id":"c","client_secret":"issued-secret-77","token_endpoint_auth_method":"client_secret_basic"}`))
	noClient := Send(401, `{"error":"invalid_client","error_description":"Client not found"}`)
	const rejected = "session token-rejected"
	return []row{
		when("the user is not allowed, and the audience is an alias", forEntra, saying("User is not on the allowlist")).fails(rejected).and(stated).saying("Give the user"),
		when("a reason that nothing knows", forEntra, saying(`{"errors":[{"detail":"Device posture outdated"}]}`)).fails(rejected).and(stated).saying("Device posture"),
		when("a reason in the body, behind a stock header", forEntra, refusingToken(Send(401, `{"error":{"message":"Seat licence missing"}}`,
			"WWW-Authenticate", `Bearer error="invalid_token", error_description="Invalid token"`))).fails(rejected).and(stated).saying("Seat licence"),
		when("the audience is said to be fine", forEntra, saying("The audience is valid, but the tenant is suspended")).fails(rejected).and(stated),
		when("the token is not in the store", saying("No token with this id in the store")).fails(rejected).and(stated).saying("shared by all instances"),
		when("the token is missing or invalid", sound, on("/mcp", Send(401, "Missing token or invalid signature"))).fails("session token-ignored").and(suspects("Authorization")),
		when("the token has no sub", sound, saying(`{"detail":"Missing sub claim"}`)).fails("token token-claim").on(trace.AuthServer).and(stated).saying("has no sub claim"),
		when("a claim has the wrong value", issuingClaims(`{"iss":"$","aud":"$/mcp","azp":"x"}`), saying(`unexpected "azp" claim value`)).fails("token token-claim").on(trace.MCPServer),
		when("a flawless JWT", sound, saying(`{"error":"invalid_token"}`)).fails(rejected).and(suspects("audience", "issuer", "keys")),
		when("one 401 for everything", sound, on("/mcp", Send(401, fastMCPRefusal))).fails(rejected).and(suspects("audience or issuer", "keys", "Authorization")),
		when("an alias as audience is only a suspect", forEntra, saying("")).fails("token wrong-audience").and(suspects("as the audience", "issuer")),

		when("the code or the callback", on("/token", Send(400, `{"error":"invalid_grant","error_description":"Code expired or already used, or redirect_uri differs"}`))).
			fails("token code-rejected").and(suspects("code has expired", "redirect URI")),
		when("the token endpoint has lost the client", secretIssued, on("/token", noClient)).fails("token client-rejected").and(stated).saying("Keep registrations"),
		when("the client is lost before the refresh", on("/token", Granting(`"refresh_token":"refresh-one-1"`)), refuseIf("/token", holding("refresh-one-1"), noClient)).
			fails("refresh client-rejected").and(stated).saying("Keep registrations"),
		when("the form is not read", on("/token", Send(400, `{"error":"invalid_request","error_description":"grant_type is required"}`))).fails("token form-unread").and(stated),
		when("the resource parameter is not supported", callingBack("error=invalid_request&error_description=AADSTS901002%3A+The+%27resource%27+request+parameter+is+not+supported.")).
			fails("authorize resource-rejected").saying("the resource parameter itself"),
		when("registration is over a quota", on("/register", Send(403, `{"message":"Client limit reached for this tenant"}`))).
			fails("register registration-rejected").and(stated).saying("Raise the limit"),
		when("down for maintenance", on("initialize", Send(503, "Down for maintenance"))).fails("session server-error").and(stated).saying("wait until it is back").waiting(),
	}
}

func stackCases() []row {
	keycloak := publishing(`"end_session_endpoint":"$/realms/r/protocol/openid-connect/logout",`)
	account := issuingClaims(`{"iss":"$","aud":"account"}`)
	firewall := func(headers ...string) setup {
		return refuseIf("/register", holding("127.0.0.1"), Send(403, `{"message":"Forbidden"}`, headers...))
	}
	return []row{
		when("AWS signs a refusal", firewall("x-amzn-ErrorType", "ForbiddenException")).fails("register redirect-uri-spelling").on(trace.Proxy).saying("AWS itself", "WAF"),
		when("only the trial has the application's marks", on("/register", Send(201, `{"client_id":"mock-client"}`, "X-Powered-By", "Express")), firewall()).
			fails("register redirect-uri-spelling").on(trace.Proxy).saying("X-Powered-By: Express"),
		when("nginx has no route to the metadata", on(ResourcePath, nginxPage(404))).fails("resource-metadata dead-pointer").on(trace.Proxy).saying("location /.well-known/"),
		when("HAProxy has no server", on("/mcp", page(503, "No server is available to handle this request."))).fails("connect bad-gateway").saying("HAProxy").waiting(),
		when("nginx strips the path", on("/mcp", page(404, "<pre>Cannot POST /</pre>", "Server", "nginx"))).fails("connect path-rewritten").on(trace.Proxy).saying("proxy_pass"),
		when("Express has no such route", on("/mcp", page(404, "<pre>Cannot POST /mcp</pre>"))).fails("connect wrong-path"),
		when("Keycloak's fix is for Keycloak", keycloak, account).fails("token wrong-audience").saying("audience mapper"),
		when("and for no other", account).fails("token wrong-audience").and(neverSays("Keycloak")),
		when("FastMCP adds a slash to the issuer", on("/mcp", Send(401, fastMCPRefusal)),
			on(ResourcePath, Send(200, `{"resource":"$/mcp","authorization_servers":["$/"]}`))).
			fails("server-metadata issuer-mismatch").saying("url_preserve_empty_path").and(reaches(trace.StepToken)),
	}
}

func typeCases() []row {
	return []row{
		when("the resource is an array", on(ResourcePath, Send(200, `{"resource":["$/mcp"],"authorization_servers":["$"]}`))).
			fails("resource-metadata metadata-wrong-type").saying("resource is an array"),
		when("a null in the server metadata", publishing(`"revocation_endpoint":null,`)).warns("metadata-sloppy").saying("revocation_endpoint is null"),
		when("empty members in the registration reply", on("/register", Send(201, `{"client_id":"mock-client","client_uri":"","contacts":null}`))).
			warns("sloppy-registration-reply").saying("client_uri is empty", "contacts is null"),
		when("a null in the token reply", on("/token", Granting(`"refresh_token":null`))).warns("sloppy-token-reply").saying("refresh_token is null"),
	}
}

func ownCallCases() []row {
	failing := func(text string) setup {
		return func(r *rig) { r.mock.On("tools/call", ToolError(text)) }
	}
	return []row{
		when("the API behind the tool gets no token", on("tools/call", Answer(`{"isError":true,"content":[{"type":"text","text":"{\"statusCode\":401,\"message\":\"JWT not present.\"}"}]}`))).fails("call tool-unauthorized").saying("gets no token").and(basedOn(trace.Stated)),
		when("the API behind the tool answers 401", failing("Request failed with status code 401")).fails("call tool-unauthorized").and(suspects("no credential", "passes the MCP token")),
		when("a call without arguments fails", failing("Note 401 cannot be read")).warns("own-call-failed"),
	}
}
