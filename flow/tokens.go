package flow

import (
	"cmp"
	"context"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// tokens gets, refreshes and revokes the token of a login.
type tokens struct {
	*link
	scopes     *scopes
	assertions assertions

	given    string      // by the user, in place of a login
	login    trace.Facts // the server and the client that the token came from, which are all that a refresh needs
	presumed string      // an access token that is taken to have worked, though this walk has not seen that
	refused  string      // a refresh token that is dead

	kept     *trace.Token // the kept login's token while it is held; nil if there is none
	lastKept string       // its refresh token as last seen; if that is still there, no other process has replaced it
}

// startWithKnown begins a walk with the user's token or a kept login, if there is one.
func (t *tokens) startWithKnown() {
	switch {
	case t.given != "":
		t.record.Append(trace.Event{Facts: &trace.Facts{Token: t.givenToken()}})
	case t.config.Stored != nil:
		t.record.Append(trace.Event{Facts: t.config.Stored})
		t.login, t.presumed = *t.config.Stored, t.config.Stored.Token.Access
	}
}

// areGiven reports whether the user's token stands in for the coming login.
func (t *tokens) areGiven() bool { return t.given != "" && t.State().Token == nil }

func (t *tokens) needNoPerson() bool { return t.areGiven() || !t.config.Grant.NeedsBrowser() }

func (t *tokens) needNoExchange() bool { return t.areGiven() || t.config.Grant != trace.Enterprise }

// mayBeStale reports whether the token is the walk's own and has worked before, so that a 401 calls for a new one.
func (t *tokens) mayBeStale() bool {
	known := t.State()
	token := known.Token
	return token != nil && token.Source != trace.FromUser && (token.Access == known.Proven || token.Access == t.presumed)
}

func (t *tokens) canRefresh() bool {
	token := t.State().Token
	return token != nil && token.Refresh != "" && token.Refresh != t.refused && t.login.Client != nil
}

// caller is the client at the server that gave the token.
func (t *tokens) caller() oauth.Caller { return t.callerAt(t.login.Server, *t.login.Client) }

func (t *tokens) callerAt(server *trace.Server, client trace.Client) oauth.Caller {
	for _, method := range t.changed(trace.ChangeAuthMethod, trace.ForToken) {
		client.AuthMethod = method.Value
	}
	// A refresh token is bound to the key of the grant that brought it (RFC 9449 §5).
	proofKey := cmp.Or(t.State().Token, &trace.Token{}).Key
	return oauth.Caller{Server: server, Client: &client, Key: t.config.ClientKey, ProofKey: proofKey}
}

// grant is the request for the first token of a login. The params are for one that has had no authorization request.
func (t *tokens) grant(key *trace.ProofKey, assertion trace.Note, params func() []trace.Note) (wire.Request, error) {
	known := t.State()
	caller := t.callerAt(known.Server, *known.Client)
	caller.ProofKey = key
	switch {
	case t.config.Grant.PresentsAssertion():
		return caller.Grant(oauth.AssertionGrant(assertion, params()))
	case t.config.Grant == trace.ClientCredentials:
		return caller.Grant(oauth.MachineGrant(params()))
	}
	return caller.Grant(oauth.CodeGrant(known))
}

// prepareGrant gets the key and the assertion that the grant needs, if it needs any.
func (t *tokens) prepareGrant(a *attempt) (request wire.Request, err error) {
	var assertion trace.Note
	if t.config.Grant.PresentsAssertion() {
		assertion, err = t.assertions.assertion(a)
		if err != nil {
			return request, err
		}
	}
	key, err := t.proofKey(a)
	if err != nil {
		return request, err
	}
	return t.grant(key, assertion, func() []trace.Note { return t.scopes.recordParams(a) })
}

// renewal is the request for the next token of a login that can get one without a person.
func (t *tokens) renewal(ctx context.Context, a *attempt) (wire.Request, error) {
	if t.canRefresh() {
		return t.caller().Grant(oauth.RefreshGrant(t.State().Token))
	}
	if !t.needNoExchange() {
		t.assertions.exchange(ctx, a)
		exchanged := a.Attempt().Last(trace.ForExchange)
		if exchanged == nil || !exchanged.IssuesIDJAG() {
			return wire.Request{}, &trace.Halt{Kind: trace.HaltSettings, Detail: "The identity provider gave no new ID-JAG, as happens once the ID token has expired."}
		}
	}
	request, err := t.prepareGrant(a)
	if err == nil && t.config.Grant == trace.Workload && hasExpired(a.State().Assertion) {
		err = &trace.Halt{Kind: trace.HaltSettings, Detail: "The workload's JWT has expired too. Give a file that is kept fresh, with --assertion-file."}
	}
	return request, err
}

func (t *tokens) previewGrant(task) []trace.Note {
	if t.areGiven() {
		return []trace.Note{{Name: "token", Value: t.given, From: "--token; nothing to send"}}
	}
	request, _ := t.grant(nil, t.assertions.previewAssertion(), t.scopes.grantParams) // The step itself reports a key that cannot sign.
	return append(wire.Preview(request), t.previewProof("proof", "DPoP, to bind the token to a key")...)
}

func (t *tokens) redeem(ctx context.Context, a *attempt) chain.Conclusion {
	if t.areGiven() {
		a.Learn(trace.Facts{Token: t.givenToken()})
		return chain.Passed("given with --token")
	}
	request, err := t.prepareGrant(a)
	t.scopes.want(nil)
	if err != nil {
		return haltedBy(err)
	}
	a.Do(ctx, request)
	return a.Conclude()
}

func (t *tokens) previewRefresh(task) []trace.Note {
	if !t.canRefresh() {
		return []trace.Note{{Name: "refresh_token", Value: "none", From: "nothing to send"}}
	}
	request, _ := t.caller().Grant(oauth.RefreshGrant(t.State().Token)) // The step itself reports a key that cannot sign.
	return wire.Preview(request)
}

// refresh goes only to the server that gave the token.
func (t *tokens) refresh(ctx context.Context, a *attempt) chain.Conclusion {
	if !t.canRefresh() {
		return chain.Skipped("there is no refresh token")
	}
	if a.trigger == onRefusal && a.State().Issuer.URL != t.login.Client.Issuer {
		conclusion := chain.Skipped("the issuer has changed")
		conclusion.Remedy = chain.LogIn
		return conclusion
	}
	if t.adoptKept(a) && !t.kept.Expired() {
		return chain.Passed("another process has refreshed it")
	}
	presented := a.State().Token
	request, err := t.caller().Grant(oauth.RefreshGrant(presented))
	if err != nil {
		return haltedBy(err)
	}
	a.Do(ctx, request)
	conclusion := a.Conclude()
	if a.trigger != onDemand && conclusion.Remedy == chain.LogIn {
		t.refused, t.presumed = presented.Refresh, presented.Access
		return conclusion.Deferred()
	}
	if a.trigger == onExpiry && conclusion.Halt == nil {
		t.presumed = a.State().Token.Access // The resource may have moved to another issuer meanwhile.
	}
	return conclusion
}

// holdKept keeps other processes from changing the kept login while a task may bring a new token.
func (t *tokens) holdKept(ctx context.Context, next task) (release func()) {
	if t.config.Hold == nil || next.step != trace.StepToken && next.step != trace.StepRefresh {
		return func() {}
	}
	t.kept, release = t.config.Hold(ctx)
	return release
}

// adoptKept takes over the kept token if another process has replaced it.
// Ours is spent then, and a strict server would end the grant over it.
func (t *tokens) adoptKept(a *attempt) (adopted bool) {
	if t.kept == nil {
		return false
	}
	replaced := t.kept.Refresh != t.lastKept && t.kept.Refresh != a.State().Token.Refresh
	t.lastKept = t.kept.Refresh
	if replaced {
		a.Learn(trace.Facts{Token: t.kept})
		t.presumed = t.kept.Access
	}
	return replaced
}

// acceptServer lets a refresh use the newest metadata of the issuer that gave the token.
func (t *tokens) acceptServer() {
	if known := t.State(); t.login.Client != nil && t.login.Client.Issuer == known.Issuer.URL {
		t.login.Server = known.Server
	}
}

func (t *tokens) acceptLogin() {
	known := t.State()
	t.login = trace.Facts{Issuer: known.Issuer, Server: known.Server, Client: known.Client}
	t.keep()
}

// keep tells of a new token.
func (t *tokens) keep() {
	known := t.State()
	if known.Token == t.login.Token || t.login.Client == nil {
		return
	}
	t.login.Token, t.login.Pointer = known.Token, known.Pointer
	if t.config.OnToken != nil {
		t.config.OnToken(t.login)
	}
}

// revoke hands the tokens back (RFC 7009).
func (t *tokens) revoke(ctx context.Context, a *attempt) chain.Conclusion {
	token := a.State().Token
	if token == nil || t.login.Client == nil {
		return chain.Skipped("there is no login to revoke")
	}
	if t.login.Server.Text("revocation_endpoint") == "" {
		return chain.Skipped("the server offers no revocation")
	}
	for i, held := range parse.Pairs("refresh_token", token.Refresh, "access_token", token.Access) {
		request, err := t.caller().Revocation(held.Name, held.Value)
		if err != nil {
			return haltedBy(err)
		}
		if x := a.Do(ctx, request); !x.OK() && i == 0 { // A server need not be able to revoke an access token.
			return chain.Halted(trace.HaltReply, "")
		}
	}
	a.Learn(trace.Facts{Revoked: true})
	return chain.Passed("revoked")
}
