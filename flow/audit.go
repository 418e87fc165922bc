package flow

import (
	"context"
	"fmt"

	"golang.org/x/oauth2"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Audit sends, after a login, what the servers ought to refuse. A strict server ends a grant that is misused, which
// would hide the next test's result, so there are two more authorizations. Guarded is a call, named by the
// user, that the token's scopes do not cover; it may be nil.
func (w *Walker) Audit(ctx context.Context, guarded *mcp.Request) error {
	login := w.Chain()
	if login.Token == nil || login.Callback == nil {
		return w.aside(trace.StepAudit, func(*wire.Leg) (trace.Ended, error) { return skipped("there was no browser login to audit") })
	}
	err := w.auditWithNewCode(ctx, "redirect URI, PKCE and rotation", func(leg *wire.Leg, try grantTry) {
		if guarded != nil {
			w.auditScope(ctx, leg, *guarded)
		}
		elsewhere := oauth.NewAuthorization(login, parse.Query(login.Authorization.URL).With(parse.Field{Name: "redirect_uri", Value: foreignOrigin + "/callback"}))
		leg.Do(ctx, oauth.Visit(trace.AuditRedirect, elsewhere.URL))
		try(trace.AuditVerifier, oauth.CodeGrant(w.Chain()).With(parse.Field{Name: "code_verifier", Value: oauth2.GenerateVerifier()}))
		if old := login.Token; old.Refresh != "" {
			if rotated := try(trace.AuditSetup, oauth.RefreshGrant(old)); rotated != "" && rotated != old.Refresh {
				// Using its successor first closes the grace period that many servers allow for a lost reply.
				try(trace.AuditSetup, oauth.RefreshGrant(&trace.Token{Refresh: rotated, Resource: old.Resource}))
				try(trace.AuditRotation, oauth.RefreshGrant(old))
			}
		}
	})
	if err != nil {
		return err
	}
	return w.auditWithNewCode(ctx, "a code used twice", func(_ *wire.Leg, try grantTry) {
		try(trace.AuditSetup, oauth.CodeGrant(w.Chain()))
		try(trace.AuditCode, oauth.CodeGrant(w.Chain()))
	})
}

// grantTry posts to the token endpoint, and returns the refresh token if one comes.
type grantTry func(trace.Purpose, parse.Fields) string

func (w *Walker) auditWithNewCode(ctx context.Context, summary string, audit func(*wire.Leg, grantTry)) error {
	w.replace(task{step: trace.StepAuthorize, why: whyAudit})
	if err := w.Run(ctx); err != nil {
		return err
	}
	return w.aside(trace.StepAudit, func(leg *wire.Leg) (ended trace.Ended, err error) {
		audit(leg, func(purpose trace.Purpose, form parse.Fields) string {
			var x *trace.Exchange
			if x, err = w.post(ctx, leg, w.grantor, purpose, "token_endpoint", form); err != nil {
				return ""
			}
			reply, _ := trace.OAuthReply(x.Response)
			return reply.Get("refresh_token").Str
		})
		return trace.Ended{Outcome: trace.Passed, Summary: summary}, err
	})
}

func (w *Walker) auditScope(ctx context.Context, leg *wire.Leg, guarded mcp.Request) {
	chain := leg.Chain()
	if tool, listed := chain.Tools.Find(guarded.Tool()); !listed || tool.CoveredBy(chain.Token) != trace.Uncovered {
		leg.Note("scope", fmt.Sprintf("not tried: %q is not a tool with a declared scope that the token lacks", guarded.Tool()), "--audit-tool")
		return
	}
	request := w.mcp.Build(chain, guarded)
	request.Purpose = trace.AuditScope
	leg.Do(ctx, request)
}
