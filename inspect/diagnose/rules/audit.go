package rules

import (
	"cmp"
	"fmt"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const insufficientScope = "403 insufficient_scope"

// auditRules read the requests that a server ought to refuse.
func auditRules() []Rule {
	return family(Rule{Step: trace.StepAudit, Owner: trace.AuthServer, At: steps{trace.StepAudit}}, []Rule{{
		ID: "audit-redirect", Step: trace.StepAuthorize, Source: "OAuth 2.1 §2.3.1",
		Summary:  "The authorization server redirects to a URI that the client never registered, so anyone can collect codes.",
		Fix:      "Compare redirect_uri exactly with the registered ones (only a loopback port may differ), and show an error page on a mismatch.",
		Outranks: ids{"audit-pkce"},
		Check: eachReply(trace.AuditRedirect, func(_ *evidence, x *exchange) *match {
			if redirect := x.Response.Redirect; redirect == nil || redirect.Reason != trace.AtCallback {
				return nil
			}
			return &match{Seen: "a redirect to " + target(x), Expected: "an error page"}
		}),
	}, {
		ID: "audit-redirect-unclear", Step: trace.StepAuthorize, Severity: trace.Warning, Source: "OAuth 2.1 §2.3.1",
		Summary: "A request with an unregistered redirect URI gets a 200 page. Whether it is refused later cannot be seen without logging in.",
		Fix:     "Check redirect_uri before the login page, and answer 400.",
		Check: eachReply(trace.AuditRedirect, func(_ *evidence, x *exchange) *match {
			if !x.OK() {
				return nil
			}
			return &match{Seen: diagnose.Answer(x), Expected: "400"}
		}),
	}, {
		ID: "audit-pkce", Step: trace.StepToken, Source: "RFC 7636 §4.6",
		Summary:  "A code was redeemed with the wrong PKCE verifier, so a stolen code is as good as a login.",
		Fix:      "Store the challenge with the code, and refuse a verifier that does not hash to it.",
		Outranks: ids{"audit-code-reuse"}, Check: eachReply(trace.AuditVerifier, gaveToken),
	}, {
		ID: "audit-code-reuse", Step: trace.StepToken, Source: "OAuth 2.1 §4.1.3",
		Summary:  "An authorization code worked a second time.",
		Fix:      "Delete the code when it is redeemed, atomically, and revoke its tokens if it comes again.",
		Outranks: ids{"audit-rotation"}, Check: eachReply(trace.AuditCode, gaveToken),
	}, {
		ID: "audit-rotation", Step: trace.StepRefresh, Source: "OAuth 2.1 §4.3.1",
		Summary:  "A refresh token still works after it was rotated and its successor was used.",
		Fix:      "Invalidate a refresh token once its successor has been used, and revoke the grant if it comes again.",
		Outranks: ids{"audit-scope"}, Check: eachReply(trace.AuditRotation, gaveToken),
	}, {
		ID: "audit-audience", Step: trace.StepCall, Owner: trace.MCPServer, Source: mcpTokens,
		Summary:  "A token for another audience is accepted, so any other service that gets a user's token can use it here.",
		Fix:      "Refuse a token whose aud does not name this server, with 401.",
		Expected: "401", Outranks: ids{"audit-scope"},
		Check: eachReply(trace.AuditAudience, func(_ *evidence, x *exchange) *match {
			if !served(x) {
				return nil
			}
			return &match{Seen: fmt.Sprintf("%d for aud %s", x.Response.Status, list(parse.Strings(parse.DecodeJWT(x.PresentedToken()).Claim("aud"))))}
		}),
	}, {
		ID: "audit-audience-untested", Severity: trace.Info, Source: ownLimits,
		Summary: "No token for another audience could be had, so the test of presenting one was not run.",
		Fix:     "Get a token for another API from the same issuer, and see that mcpwalk check --token is refused with it.",
		Check:   func(e *evidence) *match { return fromNote(e, chain.NoOtherAudience) },
	}, {
		ID: "audit-scope", Step: trace.StepCall, Owner: trace.MCPServer, Source: mcpErrors,
		Summary:  "A tool was not refused although the token lacks its scope, and has none that could imply it.",
		Fix:      `Check the tool's scopes before anything else, and answer 403 with error="insufficient_scope".`,
		Explains: ids{"audit-scope-untested"}, Expected: insufficientScope, Check: eachReply(trace.AuditScope, scopeUnchecked),
	}, {
		ID: "audit-scope-untested", Owner: trace.Settings, Source: mcpErrors,
		Summary:  "The test that --audit-tool asks for was not run, or does not show whether the tool checks its scope.",
		Fix:      "Name a tool that mcpwalk tools lists, give it valid --audit-args, and log in with a --scope that neither is nor implies the tool's.",
		Outranks: ids{"audit-not-run"}, Check: scopeUntested,
	}, {
		ID: "audit-not-run", Owner: trace.Settings, Source: ownLimits,
		Summary: "A test that --audit asks for was not run, or got no answer.",
		Fix:     "Audit with a browser login, without --token or client credentials, while the authorization server is answering. To do without these tests, pass --ignore audit-not-run.",
		Check:   auditNotRun,
	}, {
		ID: "audit-nothing-to-test", Severity: trace.Info, Source: ownLimits,
		Summary: "The login has no rotating refresh token, so the test of reusing one does not apply.",
		Fix:     "If the server gives refresh tokens only on request, add offline_access to --scope.",
		Check:   func(e *evidence) *match { return fromNote(e, chain.NothingToTest) },
	}})
}

func gaveToken(_ *evidence, x *exchange) *match {
	reply, _ := chain.OAuthReply(x.Response)
	if !x.OK() || !reply.Get("access_token").Exists() {
		return nil
	}
	return &match{Seen: "a token", Expected: "400 invalid_grant"}
}

// fromNote matches when the flow left a note of that name, which is then the cause.
func fromNote(e *evidence, name string) *match {
	reason, _ := noted(e.Attempt.Notes, name)
	if reason == "" {
		return nil
	}
	return &match{Exchange: noExchange, Cause: reason}
}

func auditNotRun(e *evidence) *match {
	for _, x := range e.Attempt.Exchanges {
		seeksAudience := x.Purpose == trace.AuditOtherResource || x.Purpose != x.Purpose.Plain()
		if x.Purpose != trace.AuditScope && !seeksAudience && x.Outage() {
			m := replyOf(x, parse.Address(x.URL)+" failed during the audit, so a test has no result.")
			m.Expected, m.Owner = "a token or a refusal", trace.AuthServer
			m.Fix = "Find this request in the server's log, and run the audit again."
			return m
		}
	}
	m := fromNote(e, chain.NotRun)
	if setup := e.Attempt.Last(trace.AuditSetup); m != nil && setup != nil {
		m = replyOf(setup, m.Cause)
		m.Expected, m.Owner = "a token", trace.AuthServer
		m.Fix = "Find this request in the server's log. A server that ends a login when the same client authorizes again cannot be tested in this way."
	}
	return m
}

// scopeUnchecked matches a call that got past the place where its scope should have stopped it.
func scopeUnchecked(e *evidence, x *exchange) *match {
	if !ran(x) {
		said := strings.ToLower(diagnose.Words(x))
		denied := vendors.ContainsAny(said, "scope", "permission", "forbidden", "denied", "not allowed")
		if !served(x) || !denied || strings.Contains(said, "argument") || x.Call.FailedWith(parse.CodeInvalidParams) {
			return nil
		}
		m := replyOf(x, x.Call.Name+" was denied inside a 200 reply, where no client steps up.")
		m.Severity = trace.Warning
		return m
	}
	tool, _ := e.Tools.Find(x.Call.Name)
	switch {
	case tool.MayBeCoveredBy(x.Call.Granted):
		return nil
	case len(tool.Scopes) == 0:
		return replyOf(x, tool.Name+" is not read-only, yet it ran with a token that has only "+list(x.Call.Granted)+".")
	}
	return replyOf(x, tool.Name+" ran although the token lacks the scope that it declares.")
}

// ran reports whether a call has a result that is no error, whatever challenge comes with it.
func ran(x *exchange) bool { return x.Call != nil && x.Call.Reply.Result != "" && !x.Call.TurnedAway() }

func scopeUntested(e *evidence) *match {
	x := e.Attempt.Last(trace.AuditScope)
	if x == nil {
		return fromNote(e, chain.ToolNotCalled)
	}
	call := cmp.Or(x.Call, &chain.Call{})
	switch {
	case ran(x):
		return &match{
			Exchange: x, Cause: call.Name + " ran, and the token's scopes may be enough for it: a broader scope implies narrower ones.",
			Seen: "granted " + orNone(list(call.Granted)), Expected: "a token that plainly lacks the tool's scope",
		}
	case call.Ending == trace.CallNeedsScope, len(call.Missing()) > 0, x.Response.Status == 403 && !diagnose.IsPage(x):
		return nil
	}
	m := replyOf(x, "The call failed, but not for its scope, so that may never have been checked.")
	m.Expected = insufficientScope
	return m
}
