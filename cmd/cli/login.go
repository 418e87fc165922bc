package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"mcpwalk/cmd/logins"
	"mcpwalk/flow"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

const needsNoLogin = "This server needs no login, so there is no token."

func (a *app) tokenCommand() *cobra.Command {
	return a.onServer(&cobra.Command{
		Use:     "token URL",
		Short:   "Log in and print the access token, and nothing else",
		Example: "  export MCPWALK_TOKEN=$(mcpwalk token https://notes.example/mcp)",
	}, 0, 0, a.printToken)
}

func (a *app) printToken(ctx context.Context, c flow.Config, _ []string) error {
	switch { // A bound token is of no use without its key, which is never printed.
	case c.ProofKey != nil:
	case c.Proofs == flow.AlwaysProve:
		return errors.New("a token that is bound to a new key would be of no use: give your own key with --dpop-key")
	default:
		c.Proofs = flow.NeverProve
	}
	r, err := a.start(ctx, true)
	if err != nil {
		return err
	}
	if !a.flags.Changed("token") {
		c.Token = "" // The one in the environment is what this command replaces.
	}
	token := logins.FreshToken(ctx, logins.Resume(c, a.say), r.walker)
	walk, err := r.finish()
	if token != nil && !token.IsBound() && walk.RequiresProof() {
		a.say("The MCP server requires DPoP, so it may refuse this Bearer token. Use mcpwalk login, or bind the token to a key of yours with --dpop-key.")
	}
	switch {
	case err != nil:
	case a.json:
		err = report.TokenJSON(a.out, walk, token)
	case token != nil:
		err = report.Token(a.out, token, isTerminal(a.out))
	case walk.Verdict() == nil:
		a.say(needsNoLogin)
	}
	return cmp.Or(err, a.tellVerdict(walk))
}

func (a *app) loginCommand() *cobra.Command {
	var noKeyring bool
	cmd := &cobra.Command{
		Use:   "login URL",
		Short: "Log in and keep the login in the system keyring, so that later commands open no browser",
	}
	cmd.Flags().BoolVar(&noKeyring, "no-keyring", false, "keep the login unencrypted, in a file that only you can read")
	return a.onServer(cmd, 0, 0, func(ctx context.Context, c flow.Config, _ []string) error { return a.logIn(ctx, c, noKeyring) })
}

func (a *app) logIn(ctx context.Context, c flow.Config, noKeyring bool) error {
	slot, err := logins.For(c.Endpoint)
	if noKeyring {
		slot = slot.Plain()
	}
	if err := cmp.Or(err, slot.Usable()); err != nil {
		return a.cannotKeep(err)
	}
	r, err := a.start(ctx, true)
	if err != nil {
		return err
	}
	var unkept error
	c.Token, c.OnToken = "", func(login trace.Facts) { unkept = slot.Keep(ctx, login) }
	token := logins.FreshToken(ctx, c, r.walker)
	walk, err := r.finish()
	switch {
	case unkept != nil:
		return a.cannotKeep(unkept)
	case token != nil && noKeyring:
		a.say("Logged in. Until you run mcpwalk logout, the login is kept unencrypted in %s", slot.Path())
	case token != nil:
		a.say("Logged in. The login is kept until you run mcpwalk logout.")
	case walk.Verdict() == nil:
		a.say(needsNoLogin)
	}
	return cmp.Or(err, a.closeWith(walk))
}

func (a *app) cannotKeep(cause error) error {
	a.say("The login cannot be kept: %v.", cause)
	if errors.Is(cause, logins.ErrNoKeyring) {
		a.say("With --no-keyring it is kept unencrypted, in a file that only you can read.")
	}
	a.tell("You can hold a token in your shell instead:", "  export MCPWALK_TOKEN=$(mcpwalk token URL)")
	return exitBroken
}

// closeWith ends a command that has no result of its own.
func (a *app) closeWith(walk *chain.Walk) error {
	if a.json {
		return a.report(walk)
	}
	return a.tellVerdict(walk)
}

func (a *app) logoutCommand() *cobra.Command {
	return a.onServer(&cobra.Command{
		Use:   "logout URL",
		Short: "Forget a kept login, and revoke it where the server offers that",
	}, 0, 0, a.logOut)
}

func (a *app) logOut(ctx context.Context, c flow.Config, _ []string) error {
	slot, err := logins.For(c.Endpoint)
	if err != nil {
		return err
	}
	kept, unread := slot.Load()
	if errors.Is(unread, logins.ErrNoKeyring) {
		a.say("The login cannot be revoked: %v. Unlock the keyring and try again. To forget the login without revoking it, delete %s", unread, slot.Path())
		return exitBroken
	}
	r, err := a.start(ctx, true)
	if err != nil {
		return err
	}
	c.Token = ""
	if kept != nil {
		c.Stored = &kept.Facts
	}
	walker := r.walker(c)
	if kept != nil {
		_ = walker.Do(ctx, trace.StepRevoke) // it is forgotten either way, and the record has the failure
	} else if unread != nil {
		a.say("The login cannot be revoked: %v.", unread)
	}
	walk, unsaved := r.finish()
	had, err := slot.Forget()
	switch {
	case err != nil:
		return errors.Join(fmt.Errorf("the login cannot be forgotten: %w", err), unsaved)
	case had:
		a.say("Logged out.")
	default:
		a.say("No login is kept for this server.")
	}
	return cmp.Or(unsaved, a.closeWith(walk))
}
