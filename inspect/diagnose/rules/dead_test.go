package rules_test

import (
	"net/http"

	"mcpwalk/flow"
	. "mcpwalk/internal/mock"
)

var tryingRefusals = checking(flow.Whole, func(r *rig, walker *flow.Walker) { walker.TryRefusals(r.ctx) })

// refusing rotates the refresh token once, and has a reply for the spent one, for any other and for an unknown client.
func refusing(spent, madeUp, stranger http.HandlerFunc) setup {
	first := InTurn(Granting(`"refresh_token":"refresh-two-2"`), spent)
	return on("/token", func(w http.ResponseWriter, r *http.Request) {
		switch refresh := r.FormValue("refresh_token"); {
		case refresh == "":
			Granting(`"refresh_token":"refresh-one-1"`)(w, r)
		case r.FormValue("client_id") != "mock-client":
			stranger(w, r)
		case refresh == "refresh-one-1":
			first(w, r)
		default:
			madeUp(w, r)
		}
	})
}

func deadCredentialCases() []row {
	dead, malformed, unknown := Send(400, `{"error":"invalid_grant"}`), Send(400, `{"error":"invalid_request"}`), Send(401, `{"error":"invalid_client"}`)
	strangerGets := func(reply http.HandlerFunc) setup {
		return refuseIf("tools/list", func(r *http.Request) bool { return r.Header.Get("Mcp-Session-Id") != "session-0123456789" }, reply)
	}
	return []row{
		when("dead credentials are refused as they should be", tryingRefusals, refusing(dead, dead, unknown)).and(posts("/token", 5)),
		when("only a made-up refresh token is malformed", tryingRefusals, refusing(dead, malformed, dead)),
		when("a spent refresh token has a grace period", tryingRefusals, refusing(Issuing(Token), dead, unknown)),
		when("a given client's refresh token is not sent twice", tryingRefusals, withClientID("mock-client"), refusing(dead, dead, unknown)).and(posts("/token", 3)),
		when("a given token is left alone", tryingRefusals, withToken(Token)).and(posts("/token", 0)),
		when("a spent refresh token gets another code", tryingRefusals, refusing(malformed, dead, unknown)).warns("dead-refresh-status").saying("invalid_request"),
		when("an unknown refresh token crashes the server", tryingRefusals, refusing(dead, Send(500, ""), unknown)).warns("dead-refresh-status").saying("500"),
		when("a dead refresh token gets a page", tryingRefusals, refusing(page(401, "Denied"), page(401, "Denied"), unknown)).warns("dead-refresh-status"),
		when("an unknown client crashes the server", tryingRefusals, refusing(dead, dead, Send(500, ""))).warns("dead-client-status"),
		when("an unknown session gets 404", tryingRefusals, withSessions, strangerGets(Send(404, ""))),
		when("an unknown session gets 400", tryingRefusals, withSessions, strangerGets(RPCError(400, -32000, "Bad Request"))).warns("dead-session-status"),
	}
}
