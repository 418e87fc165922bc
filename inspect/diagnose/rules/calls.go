package rules

import (
	"regexp"
	"slices"
	"sync"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// ownCallRules cover the read-only call with which check tries a token, when it gets through and fails in the tool.
func ownCallRules() []Rule {
	shared := Rule{Step: trace.StepCall, Owner: trace.MCPServer, Needs: needs{finished, ownCallFailed}, Expected: "a result", Check: showReply}
	return family(shared, []Rule{{
		ID: "tool-unauthorized", Source: mcpSecurity, Layer: diagnose.Admission, Harmless: always,
		Summary: "The MCP server accepts the token, and the tool then fails with a 401 of its own.",
		Fix:     "Give the tool a credential for the API behind it: exchange the user's token, or use the server's own. Do not pass the MCP token on.",
		Needs:   needs{hadToken}, Explains: ids{"login-as-tool-error", "own-call-failed", "internal-error"}, Check: toolUnauthorized,
	}, {
		ID: "own-call-failed", Severity: trace.Warning, Source: "MCP Tools, Error Handling",
		Summary: "A read-only tool that needs no arguments ends in an error, so no call is known to work.",
		Fix:     "Find the call in the server's log. If the tool does need arguments, list them as required in its inputSchema.",
		Needs:   needs{is2xx, not(rpcError(parse.CodeInternalError))},
		Check: func(e *evidence) *match {
			if tool, _ := e.Tools.Find(e.Call.Name); tool.NeedsArguments() {
				return nil
			}
			workedBefore := slices.ContainsFunc(e.Walk.Attempts, func(a *chain.Attempt) bool {
				return a.Own && a.Call != nil && a.Call.Ending == trace.CallOK
			})
			if workedBefore && refreshed(e) {
				return &match{
					Cause: e.Call.Name + " worked with the first token, and ends in an error with the refreshed one.", Seen: e.Answer,
					Fix: "Tie sessions and stored credentials to the user and not to the token, and give a refreshed token the same claims.",
				}
			}
			return &match{Cause: e.Call.Name + " is read-only and needs no arguments, yet it ends in an error. No call is known to work.", Seen: e.Answer}
		},
	}})
}

func ownCallFailed(e *evidence) bool {
	if !e.Attempt.Own || !answersWithError(e.Exchange) {
		return false
	}
	_, listed := e.Tools.Find(e.Call.Name)
	return listed
}

// reports401 matches 401 as a status, and not as an id or a count.
var reports401 = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(status|code|http|error|returned|with)\W{0,4}401\b|\b401\W{1,4}(unauthori|client error)|unauthori[sz]ed\W{1,4}401\b`)
})

func toolUnauthorized(e *evidence) *match {
	reason := e.Reason()
	if !reports401().MatchString(reason.Words) {
		return nil
	}
	m := showReply(e)
	m.Cause = "No call works: the MCP server accepts the token, and " + e.Call.Name + " then fails with a 401 of its own."
	if reason.States(diagnose.NoToken) {
		m.Basis = trace.Stated
		m.Cause += " The API behind the tool gets no token."
		return m
	}
	m.Basis, m.Suspects = trace.Suspected, []trace.Suspect{{
		Cause: "The API behind the tool gets no credential, or a dead one.",
		Fix:   "Give the tool a current credential for that API.",
		Check: "Log whether the tool's own request has an Authorization header, and try its value with curl.",
	}, {
		Cause: "The tool passes the MCP token on to an API that it was not issued for.",
		Fix:   "Exchange it for a token of that API (RFC 8693).",
		Check: "Compare the aud of the token that the tool sends with the API's own name.",
	}}
	return m
}
