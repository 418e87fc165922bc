package flow

import (
	"context"
	"slices"

	"mcpwalk/flow/oauth"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// otherResources are asked for in turn: none, and one that no server has.
var otherResources = []string{"", foreignOrigin + "/mcp"}

// testAudience presents a token that is plainly for someone else, if it can get one without asking the person again.
// The refresh token, which may be empty, is the audit's own.
func (u auditor) testAudience(ctx context.Context, a *attempt, try grantTry, refresh string) {
	known := a.State()
	if known.Token.JWT == nil || known.Session == nil {
		a.Note(chain.NoOtherAudience, "The token is opaque, so one for another audience could not be told from it.", "--audit")
		return
	}
	presentIfForeign := func(token *trace.Token) bool {
		if token == nil || !isForOthers(token, known, u.endpoint()) {
			return false
		}
		known.Token = token
		u.mcp.Exchange(ctx, a.Leg, u.mcp.Build(known, gatedRequest(known)).For(trace.AuditAudience))
		return true
	}
	for _, resource := range otherResources {
		if refresh != "" {
			token := try(trace.AuditOtherResource, oauth.RefreshGrant(&trace.Token{Refresh: refresh, Resource: resource}))
			if presentIfForeign(token) {
				return
			}
			if token != nil && token.Refresh != "" {
				refresh = token.Refresh
			}
		}
		if u.config.Mode == Follow && presentIfForeign(u.logInFor(ctx, a, resource)) {
			return
		}
	}
	a.Note(chain.NoOtherAudience, "Asked for another resource and for none, the authorization server gave no token with another audience.", "--audit")
}

// logInFor returns nil unless the authorization server grants a token for the resource with no person there.
func (u auditor) logInFor(ctx context.Context, a *attempt, resource string) *trace.Token {
	fork := u.fork([]trace.Change{{Kind: trace.ChangeParameter, In: trace.ForBrowser, Name: "resource", To: resource}})
	defer a.TakeTrial(fork.record)
	defer fork.closeFork(u.State().Session)
	login := fork.begin(fork.record, task{step: trace.StepAuthorize})
	if fork.browser.authorize(ctx, login).Halt != nil || !login.State().Callback.Params().Has("code") {
		return nil
	}
	if fork.tokens.redeem(ctx, fork.begin(fork.record, task{step: trace.StepToken})).Halt != nil {
		return nil
	}
	return fork.State().Token
}

// isForOthers reports whether a token has audiences, and none is this server's or that of the token which works.
func isForOthers(token *trace.Token, known chain.State, endpoint string) bool {
	own, audiences := parse.Strings(known.Token.JWT.Claim("aud")), parse.Strings(token.JWT.Claim("aud"))
	return len(audiences) > 0 && !slices.ContainsFunc(audiences, func(audience string) bool {
		return slices.Contains(own, audience) || audience == known.Token.Resource || parse.Origin(audience) == parse.Origin(endpoint)
	})
}
