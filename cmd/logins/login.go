package logins

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"mcpwalk/flow"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Login is a kept login that a command is using. The slot may come to hold another one meanwhile,
// perhaps another user's. The command then neither takes that one over nor overwrites it.
type Login struct {
	trace.Facts // as they were loaded

	slot Slot
	id   string
	era  era
}

// Resume starts a walk from the login that is kept for its server, unless the walk asks for another.
// Say hears of a problem with the kept login, which never stops the walk.
func Resume(c flow.Config, say func(format string, args ...any)) flow.Config {
	slot, err := For(c.Endpoint)
	if err != nil || c.Token != "" {
		return c
	}
	kept, err := slot.Load()
	if err != nil {
		say("The kept login cannot be used: %v.", err)
	}
	if kept == nil || !kept.suits(c) {
		return c
	}
	c = asClient(c, kept.Client)
	c.Stored, c.Hold = &kept.Facts, kept.Hold
	c.Era, c.OnEra = kept.era.current(), kept.keepEra
	c.OnToken = func(next trace.Facts) {
		if err := kept.Renew(next); err != nil {
			say("The new token could not be kept: %v.", err)
		}
	}
	return c
}

// suits reports whether the login was made with every choice that a walk states.
func (l *Login) suits(c flow.Config) bool {
	sameScopes := c.Scopes == nil || len(chain.Without(*c.Scopes, l.Token.Requested))+len(chain.Without(l.Token.Requested, *c.Scopes)) == 0
	sameGrant := !c.Grant.PresentsAssertion() || c.Grant == l.Client.Grant
	return sameScopes && l.provesAsAsked(c) && sameGrant && (c.ClientID == "" || c.ClientID == l.Client.ID) &&
		(c.Issuer == "" || c.Issuer == l.Issuer.URL) && (c.Resource == nil || *c.Resource == l.Token.Resource)
}

// provesAsAsked goes by the proof that was sent, since an issuer that has ignored it would do so again.
func (l *Login) provesAsAsked(c flow.Config) bool {
	key := l.Token.Key
	switch {
	case c.ProofKey != nil:
		return key != nil && key.Thumbprint == c.ProofKey.Thumbprint
	case c.Proofs == flow.AlwaysProve:
		return key != nil
	case c.Proofs == flow.NeverProve:
		return !l.Token.IsBound()
	}
	return true
}

// Hold keeps other processes from changing the slot until release, for a rotating refresh token works only once.
// Latest is this login's token as it is kept now. It is nil if the token in hand is all there is.
func (l *Login) Hold(ctx context.Context) (latest *trace.Token, release func()) {
	release, err := l.slot.hold(ctx)
	if err != nil {
		return nil, release
	}
	kept, err := l.slot.Load()
	if err != nil || kept == nil || kept.id != l.id {
		return nil, release
	}
	return kept.Token, release
}

// Renew keeps the login's next token, unless the login has been forgotten or replaced. Call it during Hold.
func (l *Login) Renew(next trace.Facts) error {
	former := l.id
	if next.Token.Source == trace.FromLogin {
		// A step-up is a new login too: the person may have approved it as someone else.
		l.id = rand.Text()
	}
	kept, err := l.slot.Load()
	if err != nil || kept == nil || kept.id != former {
		return err
	}
	return l.slot.write(stored{ID: l.id, Login: next, Era: kept.era})
}

// asClient makes a further login, such as a step-up, come from the client that made the first.
func asClient(c flow.Config, client *trace.Client) flow.Config {
	c.IssuerIsKept = c.Issuer == ""
	if client.Grant.PresentsAssertion() {
		c.Grant = client.Grant
	}
	switch client.Identity {
	case trace.Anonymous:
		c.Issuer = client.Issuer
	case trace.MetadataDocument:
		c.ClientMetadataURL = cmp.Or(c.ClientMetadataURL, client.ID)
	case trace.PreRegistered:
		c.ClientID, c.Issuer, c.Grant = client.ID, client.Issuer, client.Grant
		if client.Grant == "" && client.RedirectURI == "" { // A login from before grants were kept says it only so.
			c.Grant = trace.ClientCredentials
		}
		c.ClientSecret, c.ClientAuth = cmp.Or(c.ClientSecret, client.Secret), cmp.Or(c.ClientAuth, client.AuthMethod)
	default:
		return c
	}
	c.RedirectURI = cmp.Or(c.RedirectURI, client.RedirectURI)
	return c
}

// FreshToken returns a token with a minute left in it: the kept one, a refreshed one or a new one. It may be nil.
func FreshToken(ctx context.Context, c flow.Config, newWalker func(flow.Config) *flow.Walker) *trace.Token {
	if c.Stored != nil {
		walker, old := newWalker(c), c.Stored.Token
		if old.Expires.IsZero() || time.Until(old.Expires) > time.Minute {
			return old
		}
		if err := walker.Do(ctx, trace.StepRefresh); err == nil && walker.State().Token != old {
			return walker.State().Token
		}
		if c.Scopes == nil && len(old.Requested) > 0 {
			c.Scopes = &old.Requested
		}
	}
	c.Goal, c.Stored = flow.Login, nil
	walker := newWalker(c)
	if err := walker.Run(ctx); err != nil {
		return nil
	}
	return walker.State().Token
}
