package rules

import (
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// deadCredentialRules read how a server refuses what it no longer knows. They warn only where a client would not recover.
func deadCredentialRules() []Rule {
	return family(Rule{Step: trace.StepRefresh, Severity: trace.Warning, Owner: trace.AuthServer, Source: "RFC 6749 §5.2", At: steps{trace.StepRefusals}}, []Rule{{
		ID:       "dead-refresh-status",
		Summary:  "A dead refresh token does not get invalid_grant. Clients log in again on that code, and may stay stuck on any other.",
		Fix:      `Answer 400 with {"error":"invalid_grant"} to a refresh token that is unknown, expired, spent or revoked.`,
		Expected: "400 invalid_grant", Check: deadRefreshStatus,
	}, {
		ID:       "dead-client-status",
		Summary:  "An unknown client gets no OAuth error that clients act on, so one whose registration is lost stays stuck.",
		Fix:      `Answer 401 with {"error":"invalid_client"}: clients register again on that code.`,
		Expected: "401 invalid_client",
		Check: eachReply(trace.ProbeDeadClient, func(_ *evidence, x *exchange) *match {
			// The refresh token is made up too, so invalid_grant is a fair answer.
			if code := errorCode(x); x.OK() || code == "invalid_client" || code == "unauthorized_client" || code == "invalid_grant" {
				return nil
			}
			return replyOf(x, "")
		}),
	}, {
		ID: "dead-session-status", Step: trace.StepSession, Owner: trace.MCPServer, Source: mcpSessions,
		Summary:  "An unknown session id does not get 404. After a restart or a timeout, clients will not start a new session.",
		Fix:      "Answer 404 for a session id that the server does not know.",
		Expected: "404",
		Check: eachReply(trace.ProbeDeadSession, func(_ *evidence, x *exchange) *match {
			if status := x.Response.Status; status != 400 && status != 500 {
				return nil
			}
			return replyOf(x, "")
		}),
	}})
}

func errorCode(x *exchange) string {
	reply, _ := chain.OAuthReply(x.Response)
	return reply.Get("error").Str
}

func deadRefreshStatus(e *evidence) *match {
	// A token that was really spent shows more than a made-up one, which may be refused as malformed.
	for _, purpose := range []trace.Purpose{trace.ProbeSpentRefresh, trace.ProbeDeadRefresh} {
		x := e.First(purpose, func(x *exchange) bool { return gaveToken(e, x) == nil })
		switch {
		case x == nil:
		case errorCode(x) != "invalid_grant" || x.Response.Status/100 != 4:
			return replyOf(x, "")
		case e.First(trace.ProbeDeadRefresh, (*exchange).Outage) == nil:
			return nil
		}
	}
	return nil
}
