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
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Audit sends, after a login, what the servers ought to refuse. A strict server ends a grant that is misused, which
// would hide the next test's result, so there are two more authorizations. Guarded is a call, named by the
// user, that the token's scopes do not cover; it may be nil. A fault that one test finds does not stop the others.
func (w *Walker) Audit(ctx context.Context, guarded *mcp.Request) error {
	var scopeErr error
	if guarded != nil {
		scopeErr = w.aside(trace.StepAudit, func(leg *wire.Leg) (trace.Ended, error) { return w.auditScope(ctx, leg, *guarded) })
	}
	login := w.State()
	if login.Token == nil || login.Callback == nil {
		return errors.Join(scopeErr, w.aside(trace.StepAudit, func(leg *wire.Leg) (trace.Ended, error) {
			leg.Note(chain.NotRun, "There was no browser login, so the redirect URI, PKCE, rotation and code reuse were not tested.", "--audit")
			return skipped("there was no browser login to audit")
		}))
	}
	grantErr := w.auditWithNewCode(ctx, "redirect URI, PKCE and rotation", func(leg *wire.Leg, try grantTry) {
		elsewhere := oauth.NewAuthorization(login, parse.Query(login.Authorization.URL).With(parse.Field{Name: "redirect_uri", Value: foreignOrigin + "/callback"}))
		leg.Do(ctx, oauth.Visit(trace.AuditRedirect, elsewhere.URL))
		try(trace.AuditVerifier, oauth.CodeGrant(w.State()).With(parse.Field{Name: "code_verifier", Value: oauth2.GenerateVerifier()}))
		auditRotation(leg, try, login.Token)
	})
	if w.failure != nil { // an authorization has failed, and so would the next
		return errors.Join(scopeErr, grantErr)
	}
	return errors.Join(scopeErr, grantErr, w.auditWithNewCode(ctx, "a code used twice", func(leg *wire.Leg, try grantTry) {
		if _, granted := try(trace.AuditSetup, oauth.CodeGrant(w.State())); !granted {
			leg.Note(chain.NotRun, "A new code gave no token, so using it twice was not tested.", "--audit")
			return
		}
		try(trace.AuditCode, oauth.CodeGrant(w.State()))
	}))
}

// grantTry posts to the token endpoint. It reports whether a token came, and returns the refresh token if one did.
type grantTry func(trace.Purpose, parse.Fields) (refresh string, granted bool)

func (w *Walker) auditWithNewCode(ctx context.Context, summary string, audit func(*wire.Leg, grantTry)) error {
	w.replace(task{step: trace.StepAuthorize, why: whyAudit})
	if err := w.Run(ctx); err != nil {
		return errors.Join(err, w.aside(trace.StepAudit, func(leg *wire.Leg) (trace.Ended, error) {
			leg.Note(chain.NotRun, "A further authorization failed, so the tests that need a new code were not run.", "--audit")
			return skipped("there was no new code")
		}))
	}
	return w.aside(trace.StepAudit, func(leg *wire.Leg) (trace.Ended, error) {
		var unsent error
		audit(leg, func(purpose trace.Purpose, form parse.Fields) (string, bool) {
			x, err := w.post(ctx, leg, w.grantor, purpose, "token_endpoint", form)
			if err != nil {
				unsent = err
				return "", false
			}
			reply, _ := chain.OAuthReply(x.Response)
			return reply.Get("refresh_token").Str, x.OK() && reply.Get("access_token").Exists()
		})
		return trace.Ended{Outcome: trace.Passed, Summary: summary}, unsent
	})
}

func auditRotation(leg *wire.Leg, try grantTry, old *trace.Token) {
	const refreshFailed = "A refresh with a current token failed, so reusing a rotated one was not tested."
	if old.Refresh == "" {
		leg.Note(chain.NothingToTest, "There is no refresh token, so none can be reused.", "--audit")
		return
	}
	successor, granted := try(trace.AuditSetup, oauth.RefreshGrant(old))
	if !granted {
		leg.Note(chain.NotRun, refreshFailed, "--audit")
		return
	}
	if successor == "" || successor == old.Refresh {
		leg.Note(chain.NothingToTest, "The refresh token is not rotated, so there is no old one to reuse.", "--audit")
		return
	}
	// Using its successor first closes the grace period that many servers allow for a lost reply.
	if _, granted := try(trace.AuditSetup, oauth.RefreshGrant(&trace.Token{Refresh: successor, Resource: old.Resource})); !granted {
		leg.Note(chain.NotRun, refreshFailed, "--audit")
		return
	}
	try(trace.AuditRotation, oauth.RefreshGrant(old))
}

func (w *Walker) auditScope(ctx context.Context, leg *wire.Leg, guarded mcp.Request) (trace.Ended, error) {
	if reason := w.pointlessToCall(leg.State(), guarded.Tool()); reason != "" {
		leg.Note(chain.ToolNotCalled, fmt.Sprintf("%s was not called: %s.", guarded.Tool(), reason), "--audit-tool")
		return skipped(guarded.Tool() + " was not called")
	}
	request := w.mcp.Build(leg.State(), guarded)
	request.Purpose = trace.AuditScope
	w.mcp.Exchange(ctx, leg, request)
	return passed(guarded.Tool() + " without its scope")
}

// pointlessToCall says why a sound server would run a tool too, if it would. Calling it then tests nothing.
func (w *Walker) pointlessToCall(known chain.State, name string) (reason string) {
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
	if lacksSome || w.config.Scopes != nil || !tool.MayBeCoveredBy(known.Token.Granted) {
		return ""
	}
	return "it declares no scope, and the token has every scope that the server names"
}
