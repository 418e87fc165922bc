package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"mcpwalk/cmd/logins"
	"mcpwalk/flow"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

// withKeptLogin starts from the login that was kept for the server, unless the flags ask for another.
func (a *app) withKeptLogin(c flow.Config) flow.Config {
	slot, err := logins.For(c.Endpoint)
	if err != nil || c.Token != "" {
		return c
	}
	kept, err := slot.Load()
	switch {
	case err != nil:
		a.say("The kept login cannot be used: %v.", err)
	case kept == nil,
		c.ClientID != "" && c.ClientID != kept.Client.ID,
		c.Issuer != "" && c.Issuer != kept.Issuer.URL,
		c.Resource != nil && *c.Resource != kept.Token.Resource,
		c.Scopes != nil && len(chain.Without(*c.Scopes, kept.Token.Requested))+len(chain.Without(kept.Token.Requested, *c.Scopes)) > 0:
	default:
		c = asKeptClient(c, kept.Client)
		c.Stored, c.Hold = &kept.Facts, kept.Hold
		c.OnToken = func(next trace.Facts) {
			if err := kept.Renew(next); err != nil {
				a.say("The new token could not be kept: %v.", err)
			}
		}
	}
	return c
}

// asKeptClient makes a further login, such as a step-up, come from the client that made the first.
func asKeptClient(c flow.Config, client *trace.Client) flow.Config {
	switch client.Identity {
	case trace.MetadataDocument:
		c.ClientMetadataURL = cmp.Or(c.ClientMetadataURL, client.ID)
	case trace.PreRegistered:
		c.ClientID, c.Issuer, c.ClientCredentials = client.ID, client.Issuer, client.RedirectURI == ""
		c.ClientSecret, c.ClientAuth = cmp.Or(c.ClientSecret, client.Secret), cmp.Or(c.ClientAuth, client.AuthMethod)
	default:
		return c
	}
	c.RedirectURI = cmp.Or(c.RedirectURI, client.RedirectURI)
	return c
}

// token returns a token with life left in it: the kept one, a refreshed one or a new one. It may be nil.
func (r *run) token(ctx context.Context, c flow.Config) *trace.Token {
	if c.Stored != nil {
		walker, old := r.walker(c), c.Stored.Token
		if old.Expires.IsZero() || time.Until(old.Expires) > time.Minute {
			return old
		}
		if walker.Do(ctx, trace.StepRefresh) == nil && walker.State().Token != old {
			return walker.State().Token
		}
		if c.Scopes == nil && len(old.Requested) > 0 {
			c.Scopes = &old.Requested
		}
	}
	c.Goal, c.Stored = flow.Login, nil
	if walker := r.walker(c); walker.Run(ctx) == nil {
		return walker.State().Token
	}
	return nil
}

const needsNoLogin = "This server needs no login, so there is no token."

func (a *app) tokenCommand(o *options) *cobra.Command {
	return o.addTo(&cobra.Command{
		Use:     "token URL",
		Short:   "Log in and print the access token, and nothing else",
		Example: "  export MCPWALK_TOKEN=$(mcpwalk token https://notes.example/mcp)",
		RunE: func(cmd *cobra.Command, args []string) error {
			c, _, err := o.target(cmd, args, 0, 0)
			if err != nil {
				return err
			}
			r, err := a.start(cmd.Context(), o, true)
			if err != nil {
				return err
			}
			if !o.flags.Changed("token") {
				c.Token = "" // the one in the environment is what this command replaces
			}
			token := r.token(cmd.Context(), a.withKeptLogin(c))
			walk, err := r.finish()
			switch {
			case err != nil:
			case o.json:
				err = report.TokenJSON(a.out, walk, token)
			case token != nil:
				err = report.Token(a.out, token, isTerminal(a.out))
			case walk.Verdict() == nil:
				a.say(needsNoLogin)
			}
			return cmp.Or(err, a.tellVerdict(walk))
		},
	})
}

func (a *app) loginCommand(o *options) *cobra.Command {
	return o.addTo(&cobra.Command{
		Use:   "login URL",
		Short: "Log in and keep the login in the system keyring, so that later commands open no browser",
		RunE: func(cmd *cobra.Command, args []string) error {
			c, _, err := o.target(cmd, args, 0, 0)
			if err != nil {
				return err
			}
			slot, err := logins.For(c.Endpoint)
			if err = cmp.Or(err, slot.Usable()); err != nil {
				return a.cannotKeep(err)
			}
			r, err := a.start(cmd.Context(), o, true)
			if err != nil {
				return err
			}
			var unkept error
			c.Token, c.OnToken = "", func(login trace.Facts) { unkept = slot.Keep(cmd.Context(), login) }
			token := r.token(cmd.Context(), c)
			walk, err := r.finish()
			switch {
			case unkept != nil:
				return a.cannotKeep(unkept)
			case token != nil:
				a.say("Logged in. The login is kept until you run mcpwalk logout.")
			case walk.Verdict() == nil:
				a.say(needsNoLogin)
			}
			return cmp.Or(err, a.closeWith(walk, o.json))
		},
	})
}

func (a *app) cannotKeep(cause error) error {
	a.say("The login cannot be kept: %v.", cause)
	a.tell("Hold a token in your shell instead:", "  export MCPWALK_TOKEN=$(mcpwalk token URL)")
	return exitBroken
}

// closeWith ends a command that has no result of its own.
func (a *app) closeWith(walk *chain.Walk, asJSON bool) error {
	if asJSON {
		return a.report(walk, true)
	}
	return a.tellVerdict(walk)
}

func (a *app) logoutCommand(o *options) *cobra.Command {
	return o.addTo(&cobra.Command{
		Use:   "logout URL",
		Short: "Forget a kept login, and revoke it where the server offers that",
		RunE: func(cmd *cobra.Command, args []string) error {
			c, _, err := o.target(cmd, args, 0, 0)
			if err != nil {
				return err
			}
			slot, err := logins.For(c.Endpoint)
			if err != nil {
				return err
			}
			kept, unread := slot.Load()
			if errors.Is(unread, logins.ErrNoKeyring) {
				a.say("The login cannot be revoked: %v. Unlock the keyring and try again. To forget the login without revoking it, delete %s", unread, slot.Path())
				return exitBroken
			}
			r, err := a.start(cmd.Context(), o, true)
			if err != nil {
				return err
			}
			c.Token = ""
			if kept != nil {
				c.Stored = &kept.Facts
			}
			if walker := r.walker(c); kept != nil {
				_ = walker.Do(cmd.Context(), trace.StepRevoke) // it is forgotten either way, and the record has the failure
			} else if unread != nil {
				a.say("The login cannot be revoked: %v.", unread)
			}
			walk, unsaved := r.finish()
			switch had, err := slot.Forget(); {
			case err != nil:
				return errors.Join(fmt.Errorf("the login cannot be forgotten: %w", err), unsaved)
			case had:
				a.say("Logged out.")
			default:
				a.say("No login is kept for this server.")
			}
			return cmp.Or(unsaved, a.closeWith(walk, o.json))
		},
	})
}
