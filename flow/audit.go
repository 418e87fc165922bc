package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/oauth2"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Audit sends, after a login, what the servers ought to refuse. A strict server ends a grant that is misused, which
// would hide the next test's result, so there are two more authorizations. Guarded is a call, named by the
// user, that the token's scopes do not cover; it may be nil. A fault that one test finds does not stop the others.
func (w *Walker) Audit(ctx context.Context, guarded *mcp.Request) error {
	u := auditor{w}
	var scopeErr error
	if guarded != nil {
		scopeErr = w.aside(trace.StepAudit, func(a *attempt) chain.Conclusion { return u.testScope(ctx, a, *guarded) })
	}
	return errors.Join(scopeErr, u.testGrants(ctx))
}

// auditor makes the audit's requests, and has the walker get the codes that they spend.
type auditor struct{ *Walker }

func (u auditor) testGrants(ctx context.Context) error {
	login := u.State()
	if login.Token == nil || login.Callback == nil {
		return u.notRun("there was no browser login to audit", "There was no browser login, so the redirect URI, PKCE, rotation and code reuse were not tested.")
	}
	err := u.withNewCode(ctx, "redirect URI, PKCE and rotation", func(a *attempt, try grantTry) {
		elsewhere := parse.Query(login.Authorization.URL).With(parse.Field{Name: "redirect_uri", Value: foreignOrigin + "/callback"})
		a.Do(ctx, oauth.Visit(trace.AuditRedirect, oauth.NewAuthorization(login, elsewhere).URL))
		wrongVerifier := a.State()
		wrongVerifier.Authorization = &trace.Authorization{URL: wrongVerifier.Authorization.URL, Verifier: oauth2.GenerateVerifier()}
		try(trace.AuditVerifier, oauth.CodeGrant(wrongVerifier))
		testRotation(a, try, login.Token)
	})
	if u.agenda.stopped != nil { // An authorization has failed, and so would the next.
		return err
	}
	return errors.Join(err, u.withNewCode(ctx, "another audience, and a code used twice", func(a *attempt, try grantTry) {
		token := try(trace.AuditSetup, oauth.CodeGrant(a.State()))
		if token == nil {
			a.Note(chain.NotRun, "A new code gave no token, so using it twice was not tested.", "--audit")
			return
		}
		u.testAudience(ctx, a, try, token.Refresh)
		try(trace.AuditCode, oauth.CodeGrant(a.State()))
	}))
}

func (u auditor) notRun(summary, reason string) error {
	return u.aside(trace.StepAudit, func(a *attempt) chain.Conclusion {
		a.Note(chain.NotRun, reason, "--audit")
		return chain.Skipped(summary)
	})
}

// grantTry posts to the token endpoint. It returns the token that came, or nil.
type grantTry func(trace.Purpose, []trace.Note) *trace.Token

func (u auditor) withNewCode(ctx context.Context, summary string, test func(*attempt, grantTry)) error {
	u.agenda.replace(task{step: trace.StepAuthorize, why: trace.WhyAudit})
	if err := u.Run(ctx); err != nil {
		return errors.Join(err, u.notRun("there was no new code", "A further authorization failed, so the tests that need a new code were not run."))
	}
	return u.aside(trace.StepAudit, func(a *attempt) chain.Conclusion {
		conclusion := chain.Passed(summary)
		test(a, func(purpose trace.Purpose, params []trace.Note) *trace.Token {
			request, err := u.tokens.caller().Grant(params)
			if err != nil {
				conclusion = haltedBy(err)
				return nil
			}
			x := a.Do(ctx, request.For(purpose))
			reply, _ := chain.OAuthReply(x.Response)
			if !x.OK() || !reply.Get("access_token").Exists() {
				return nil
			}
			token := chain.NewToken(reply.Get("access_token").Str, trace.FromLogin)
			token.Refresh, token.Resource = reply.Get("refresh_token").Str, parse.Form(x.Body).Get("resource")
			token.Type, token.Key = reply.Get("token_type").Str, a.State().KeyOf(x.Proof)
			return token
		})
		return conclusion
	})
}

func testRotation(a *attempt, try grantTry, old *trace.Token) {
	const refreshFailed = "A refresh with a current token failed, so reusing a rotated one was not tested."
	if old.Refresh == "" {
		a.Note(chain.NothingToTest, "There is no refresh token, so none can be reused.", "--audit")
		return
	}
	successor := try(trace.AuditSetup, oauth.RefreshGrant(old))
	if successor == nil {
		a.Note(chain.NotRun, refreshFailed, "--audit")
		return
	}
	if successor.Refresh == "" || successor.Refresh == old.Refresh {
		a.Note(chain.NothingToTest, "The refresh token is not rotated, so there is no old one to reuse.", "--audit")
		return
	}
	// Using its successor first closes the grace period that many servers allow for a lost reply.
	if try(trace.AuditSetup, oauth.RefreshGrant(successor)) == nil {
		a.Note(chain.NotRun, refreshFailed, "--audit")
		return
	}
	try(trace.AuditRotation, oauth.RefreshGrant(old))
}

func (u auditor) testScope(ctx context.Context, a *attempt, guarded mcp.Request) chain.Conclusion {
	if reason := u.pointlessToCall(a.State(), guarded.Tool()); reason != "" {
		a.Note(chain.ToolNotCalled, fmt.Sprintf("%s was not called: %s.", guarded.Tool(), reason), "--audit-tool")
		return chain.Skipped(guarded.Tool() + " was not called")
	}
	u.mcp.Exchange(ctx, a.Leg, u.mcp.Build(a.State(), guarded).For(trace.AuditScope))
	return chain.Passed(guarded.Tool() + " without its scope")
}

// pointlessToCall says why a sound server would run a tool too, if it would. Calling it then tests nothing.
func (u auditor) pointlessToCall(known chain.State, name string) (reason string) {
	tool, listed := known.Tools.Find(name)
	coverage := tool.CoveredBy(known.Token)
	switch {
	case !listed:
		return "the server lists no such tool"
	case known.Token == nil:
		return "the server asked for no login"
	case coverage == chain.Open:
		return "it declares that it needs no login"
	case coverage == chain.Covered:
		return "the token has every scope that it declares"
	case coverage == chain.Uncovered:
		return ""
	case known.Token.Source == trace.FromUser && len(known.Token.Granted) == 0:
		return "the given token does not show its scopes"
	}
	named := slices.Concat(cmp.Or(known.Resource, &chain.Resource{}).Scopes, known.Server.List("scopes_supported"))
	lacksSome := len(chain.Without(chain.AccessScopes(named), known.Token.Granted)) > 0
	if lacksSome || u.config.Scopes != nil || !tool.MayBeCoveredBy(known.Token.Granted) {
		return ""
	}
	return "it declares no scope, and the token has every scope that the server names"
}
