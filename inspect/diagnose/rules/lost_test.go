package rules_test

import (
	"net/http"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func lostCases() []row {
	misses := func(what string) http.HandlerFunc { return CallBack("error=invalid_request&error_description=" + what) }
	broker := func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		query.Del("code_challenge_method")
		Send(302, "", "Location", "$/upstream?"+query.Encode())(w, r)
	}
	joining := func(separator string) setup {
		return on("/authorize", func(w http.ResponseWriter, r *http.Request) {
			Send(302, "", "Location", r.FormValue("redirect_uri")+"?next=1"+separator+"code=mock-code-81d2&state="+r.FormValue("state"))(w, r)
		})
	}
	expiring := Unsigned(`{"exp":4102444800}`)
	byGrant := func(first, refresh http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if holding("refresh_token=")(r) {
				refresh(w, r)
			} else {
				first(w, r)
			}
		}
	}
	gzipInName := Send(200, `{"jsonrpc":"2.0","id":1,"result":{}}`, "Content-Encoding", "gzip")
	narrowed := on("/token", Granting(`"scope":"read"`))
	return []row{
		when("a parameter that was sent is missed", on("/authorize", misses("redirect_uri+is+required"))).fails("authorize sent-yet-missed").saying("had redirect_uri"),
		when("a broker drops a parameter", on("/authorize", broker), on("/upstream", misses("Missing+parameter:+code_challenge_method"))).
			fails("authorize sent-yet-missed").saying("passes the login on to $/upstream"),
		when("a member of the registration is missed", on("/register", Send(400, `{"error":"invalid_client_metadata","error_description":"client_name is required"}`))).
			fails("register sent-yet-missed"),
		when("missing or invalid says neither", on("/authorize", misses("redirect_uri+is+missing+or+invalid"))).fails("authorize redirect-uri-mismatch"),
		when("the verifier drops the expiry", on("/token", Issuing(expiring)),
			on("/mcp", ByToken(refusingTheToken(expiring, "Token has no expiration time"), Challenge))).fails("token claim-unread").saying("claim exp"),
		when("valid JSON is a parse error", on("initialize", RPCError(400, -32700, "Parse error: Invalid JSON"))).fails("session body-unread"),
		when("registration answers with its own callback", on("/register", Send(201, `{"client_id":"c","redirect_uris":["$/callback"]}`))).warns("redirect-uri-replaced"),
		when("the token of a refresh is dead", on("/token", byGrant(Granting(`"refresh_token":"refresh-one-1"`), Issuing("dead-on-arrival-77")))).
			fails("refresh renewal-passes").and(confirmedBy("a new login")),
		when("a second question mark", joining("?")).fails("authorize callback-garbled"),
		when("an escaped ampersand", joining("&amp;")).fails("authorize callback-garbled"),
		when("a body that is not what its encoding says", on("initialize", gzipInName)).fails("session malformed-http").saying("Content-Encoding: gzip"),
		when("a session that never gets through", withSessions, on("tools/list", RPCError(400, -32000, "Bad Request: No valid session ID provided")),
			on("notifications/initialized", RPCError(400, -32000, "Bad Request: No valid session ID provided"))).
			fails("session session-lost").and(basedOn(trace.Suspected)).without("notification-status"),
		when("a backend is down", refuseIf("tools/list", everyOther(), Send(502, ""))).fails("tools unsteady").on(trace.Proxy).saying("is down"),
		when("a scope is withheld, and the challenge does not name it", withScopes("read", "search"), narrowed,
			on("tools/call", Send(403, "", "WWW-Authenticate", `Bearer error="insufficient_scope", error_description="Required scope: search"`))).
			fails("call step-up-stuck").on(trace.AuthServer).saying("did not grant"),
		when("check's own call lacks its structured content", on("tools/list", OneTool(`"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true},"outputSchema":{"type":"object"}`))).
			warns("output-schema-mismatch"),
	}
}

// refusingTheToken gives a reason for one token, and none for a made-up one.
func refusingTheToken(token, reason string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			Challenge(w, r)
			return
		}
		Send(401, "", "WWW-Authenticate", `Bearer error="invalid_token", error_description="`+reason+`"`)(w, r)
	}
}
