package flow

import (
	"context"
	"slices"
	"strings"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// redeem gets the first token of a login: the user's own, or one for a code or for client credentials.
func (w *Walker) redeem(ctx context.Context, leg *wire.Leg) (trace.Ended, error) {
	known := leg.State()
	var grant parse.Fields
	switch {
	case w.config.Token != "" && known.Token == nil:
		leg.Learn(trace.Facts{Token: chain.NewToken(w.config.Token, trace.FromUser)})
		return passed("given with --token")
	case w.config.ClientCredentials:
		grant = parse.Pairs("grant_type", "client_credentials").With(w.grantParams(leg)...)
	default:
		grant = oauth.CodeGrant(known)
	}
	w.scopes, w.former = nil, nil
	return w.grant(ctx, leg, trace.Facts{Server: known.Server, Client: known.Client}, grant)
}

func (w *Walker) grant(ctx context.Context, leg *wire.Leg, at trace.Facts, form parse.Fields) (trace.Ended, error) {
	before := leg.State().Token
	if _, err := w.post(ctx, leg, at, trace.ForToken, "token_endpoint", form); err != nil {
		return trace.Ended{}, err
	}
	token := leg.State().Token
	if token == before {
		return trace.Ended{}, errReply
	}
	summary := "granted " + strings.Join(token.Granted, " ")
	if len(token.Granted) == 0 {
		summary = "granted, no scope named"
	}
	if token.Rotated {
		summary += "; rotated"
	}
	return passed(summary)
}

// post sends a form, as the client, to an endpoint that the server's metadata names.
func (w *Walker) post(ctx context.Context, leg *wire.Leg, at trace.Facts, purpose trace.Purpose, endpoint string, form parse.Fields) (*chain.Exchange, error) {
	request, err := oauth.Authenticated(at, w.config.ClientKey, purpose, endpoint, form)
	if err != nil {
		return nil, err
	}
	return leg.Do(ctx, request), nil
}

func (w *Walker) canRefresh() bool {
	token := w.State().Token
	return token != nil && token.Refresh != "" && token.Refresh != w.deadToken && w.grantor.Client != nil
}

// refresh goes only to the server that gave the token. If it was not the user's own wish and fails, a login follows.
func (w *Walker) refresh(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	known := leg.State()
	automatic := t.why == whyExpired || t.why == whyRefused
	if !w.canRefresh() {
		return skipped("there is no refresh token")
	}
	if t.why == whyRefused && known.Issuer.URL != w.grantor.Client.Issuer {
		w.loginInstead()
		return skipped("the issuer has changed")
	}
	if w.adoptKept(leg, t.latest) {
		if known.Token = t.latest; !t.latest.Expired() {
			return passed("another process has refreshed it")
		}
	}
	ended, err := w.grant(ctx, leg, w.grantor, oauth.RefreshGrant(known.Token))
	var refused bool
	leg.Read(func(walk *chain.Walk) {
		x := walk.Attempt(leg.ID).Last(trace.ForToken)
		refused = x != nil && slices.Contains([]int{200, 400, 401, 403}, x.Response.Status)
	})
	if err == nil && t.why == whyExpired { // the resource may have moved to another issuer meanwhile
		w.proven = leg.State().Token.Access
	}
	if err == nil || !automatic || !refused {
		return ended, err
	}
	w.deadToken, w.proven = known.Token.Refresh, known.Token.Access
	if t.why == whyRefused {
		w.loginInstead()
	}
	return deferred("refused: a new login is needed")
}

// adoptKept takes over the kept token, which may be nil, if another process has replaced it.
// Ours is spent then, and a strict server would end the grant over it.
func (w *Walker) adoptKept(leg *wire.Leg, kept *trace.Token) bool {
	if kept == nil {
		return false
	}
	replaced := kept.Refresh != w.lastKept && kept.Refresh != leg.State().Token.Refresh
	if w.lastKept = kept.Refresh; replaced {
		leg.Learn(trace.Facts{Token: kept})
		w.proven = kept.Access
	}
	return replaced
}

// revoke hands the tokens back (RFC 7009).
func (w *Walker) revoke(ctx context.Context, leg *wire.Leg) (trace.Ended, error) {
	token := leg.State().Token
	if token == nil || w.grantor.Client == nil {
		return skipped("there is no login to revoke")
	}
	if w.grantor.Server.Text("revocation_endpoint") == "" {
		return skipped("the server offers no revocation")
	}
	for i, held := range parse.Pairs("refresh_token", token.Refresh, "access_token", token.Access) {
		x, err := w.post(ctx, leg, w.grantor, trace.ForRevoke, "revocation_endpoint", parse.Pairs("token", held.Value, "token_type_hint", held.Name))
		if err != nil {
			return trace.Ended{}, err
		}
		if !x.OK() && i == 0 { // a server need not be able to revoke an access token
			return trace.Ended{}, errReply
		}
	}
	leg.Learn(trace.Facts{Revoked: true})
	return passed("revoked")
}
