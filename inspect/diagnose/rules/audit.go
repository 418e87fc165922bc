package rules

import (
	"cmp"
	"net/http"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

var atAudit = []trace.Step{trace.StepAudit}

func auditRules() []Rule {
	grants := func(_ *evidence, x *chain.Exchange) *hit {
		reply, _ := chain.OAuthReply(x.Response)
		return found(x, "").saw("a token", "400 invalid_grant").when(x.OK() && reply.Get("access_token").Exists())
	}
	return []Rule{{
		ID: "audit-redirect", Step: trace.StepAuthorize, Severity: trace.Error, Owner: trace.AuthServer, Source: "OAuth 2.1 §2.3.1", at: atAudit,
		Summary: "The authorization server redirects to a URI that the client never registered, so anyone can collect codes.",
		Fix:     "Compare redirect_uri exactly with the registered ones (only a loopback port may differ), and show an error page on a mismatch.",
		check: onProbe(trace.AuditRedirect, func(_ *evidence, x *chain.Exchange) *hit {
			r := x.Response.Redirect
			if r == nil || r.Reason != trace.AtCallback {
				return nil
			}
			return found(x, "").saw("a redirect to "+parse.Address(r.To), "an error page")
		}),
	}, {
		ID: "audit-redirect-unclear", Step: trace.StepAuthorize, Severity: trace.Warning, Owner: trace.AuthServer, Source: "OAuth 2.1 §2.3.1", at: atAudit,
		Summary: "A request with an unregistered redirect URI gets a 200 page. Whether it is refused later cannot be seen without logging in.",
		Fix:     "Check redirect_uri before the login page, and answer 400.",
		check:   onProbe(trace.AuditRedirect, func(_ *evidence, x *chain.Exchange) *hit { return found(x, "").saw(answer(x), "400").when(x.OK()) }),
	}, {
		ID: "audit-pkce", Step: trace.StepToken, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 7636 §4.6", at: atAudit,
		Summary: "A code was redeemed with the wrong PKCE verifier, so a stolen code is as good as a login.",
		Fix:     "Store the challenge with the code, and refuse a verifier that does not hash to it.",
		check:   onProbe(trace.AuditVerifier, grants),
	}, {
		ID: "audit-code-reuse", Step: trace.StepToken, Severity: trace.Error, Owner: trace.AuthServer, Source: "OAuth 2.1 §4.1.3", at: atAudit,
		Summary: "An authorization code worked a second time.",
		Fix:     "Delete the code when it is redeemed, atomically, and revoke its tokens if it comes again.",
		check:   onProbe(trace.AuditCode, grants),
	}, {
		ID: "audit-rotation", Step: trace.StepRefresh, Severity: trace.Error, Owner: trace.AuthServer, Source: "OAuth 2.1 §4.3.1", at: atAudit,
		Summary: "A refresh token still works after it was rotated and its successor was used.",
		Fix:     "Invalidate a refresh token once its successor has been used, and revoke the grant if it comes again.",
		check:   onProbe(trace.AuditRotation, grants),
	}, {
		ID: "audit-scope", Step: trace.StepCall, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpErrors, at: atAudit,
		Summary: "A tool was not refused although the token lacks its scope, and has none that could imply it.",
		Fix:     "Check the tool's scopes before anything else, and answer 403 with error=\"insufficient_scope\".",
		check:   onProbe(trace.AuditScope, scopeUnchecked),
	}, {
		ID: "audit-scope-untested", Step: trace.StepAudit, Severity: trace.Error, Owner: trace.Settings, Source: mcpErrors,
		Summary: "The test that --audit-tool asks for was not run, or does not show whether the tool checks its scope.",
		Fix:     "Name a tool that mcpwalk tools lists, give it valid --audit-args, and log in with a --scope that neither is nor implies the tool's.",
		check:   scopeUntested,
	}, {
		ID: "audit-not-run", Step: trace.StepAudit, Severity: trace.Error, Owner: trace.Settings, Source: ownLimits,
		Summary: "A test that --audit asks for was not run, or got no answer.",
		Fix:     "Audit with a browser login, without --token or client credentials, while the authorization server is answering. To do without these tests, pass --ignore audit-not-run.",
		check:   auditNotRun,
	}, {
		ID: "audit-nothing-to-test", Step: trace.StepAudit, Severity: trace.Info, Owner: trace.AuthServer, Source: ownLimits,
		Summary: "The login has no rotating refresh token, so the test of reusing one does not apply.",
		Fix:     "If the server gives refresh tokens only on request, add offline_access to --scope.",
		check: func(e *evidence) *hit {
			reason := e.noted(chain.NothingToTest)
			return found(nil, "%s", reason).when(reason != "")
		},
	}}
}

// noted is the value of the attempt's note of that name, if it has one.
func (e *evidence) noted(name string) string {
	for _, note := range e.attempt.Notes {
		if note.Name == name {
			return note.Value
		}
	}
	return ""
}

func auditNotRun(e *evidence) *hit {
	for _, x := range e.attempt.Exchanges {
		if x.Purpose != trace.AuditScope && x.Outage() {
			return found(x, "%s failed during the audit, so a test has no result.", parse.Address(x.URL)).saw(answer(x), "a token or a refusal").
				blame(trace.AuthServer).advise("Find this request in the server's log, and run the audit again.")
		}
	}
	reason := e.noted(chain.NotRun)
	if refused := e.attempt.Last(trace.AuditSetup); refused != nil && reason != "" {
		return found(refused, "%s", reason).saw(answer(refused), "a token").
			blame(trace.AuthServer).advise("Find this request in the server's log. A server that ends a login when the same client authorizes again cannot be tested in this way.")
	}
	return found(nil, "%s", reason).when(reason != "")
}

// scopeUnchecked matches on a call that got past the place where its scope should have stopped it.
func scopeUnchecked(e *evidence, x *chain.Exchange) *hit {
	const expected = "403 insufficient_scope"
	if !served(x) {
		return nil
	}
	if x.Call.Ending != trace.CallOK {
		h := found(x, "%s was denied inside a 200 reply, where no client steps up.", x.Call.Name).saw(answer(x), expected)
		h.severity = trace.Warning
		return h.when(containsAny(strings.ToLower(words(x)), "scope", "permission", "forbidden", "denied", "not allowed"))
	}
	tool, _ := e.Tools.Find(x.Call.Name)
	h := found(x, "%s ran although the token lacks the scope that it declares.", tool.Name)
	if len(tool.Scopes) == 0 {
		h = found(x, "%s is not read-only, yet it ran with a token that has only %s.", tool.Name, list(x.Call.Granted))
	}
	return h.saw(answer(x), expected).when(!tool.MayBeCoveredBy(x.Call.Granted))
}

func scopeUntested(e *evidence) *hit {
	x := e.attempt.Last(trace.AuditScope)
	if x == nil {
		reason := e.noted(chain.ToolNotCalled)
		return found(nil, "%s", reason).when(reason != "")
	}
	call := cmp.Or(x.Call, &chain.Call{})
	refused := x.Response.Status == http.StatusForbidden || call.Ending == trace.CallNeedsScope || len(call.Missing()) > 0
	switch {
	case refused, scopeUnchecked(e, x) != nil:
		return nil
	case call.Ending == trace.CallOK:
		return found(x, "%s ran, and the token's scopes may be enough for it: a broader scope implies narrower ones.", call.Name).
			saw("granted "+orNone(list(call.Granted)), "a token that plainly lacks the tool's scope")
	}
	return found(x, "The call failed, but not for its scope, so that may never have been checked.").saw(answer(x), "403 insufficient_scope")
}
