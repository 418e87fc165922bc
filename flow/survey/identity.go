package survey

import (
	"context"
	"slices"

	"mcpwalk/flow"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Anonymous names the login that has no token and none of the user's credential headers, and never gets one.
const Anonymous = "anonymous"

// Identity is one of several logins to a server.
type Identity struct {
	Name   string
	Scopes *[]string    // nil leaves the choice as it is
	Token  string       // in place of logging in
	Params parse.Fields // for the authorization request, such as login_hint
}

// Server is where the logins of a run go.
type Server struct {
	Config    flow.Config
	Log       *redact.Log
	NewWalker func(flow.Config) *flow.Walker // on that log; the caller closes them
}

// Own is the login that the configuration itself describes. It logs in when a call needs it to, but never steps up.
func (s Server) Own() Login {
	s.Config.NoStepUp = true
	return Login{s.NewWalker(s.Config), s.Log}
}

// LogIn makes a login that shares no token with any other. The log has why it failed, if it did.
func (s Server) LogIn(ctx context.Context, who Identity) (Login, error) {
	c := s.Config
	c.Name, c.Token, c.NoStepUp = who.Name, who.Token, true
	c.Stored, c.OnToken, c.Hold = nil, nil, nil
	c.Params = slices.Concat(c.Params, who.Params)
	if who.Scopes != nil {
		c.Scopes = who.Scopes
	}
	if who.Name == Anonymous {
		c.Headers = slices.DeleteFunc(slices.Clone(c.Headers), func(h parse.Field) bool { return !redact.IsPublicHeader(h.Name) })
	}
	if who.Name == Anonymous || who.Token != "" {
		c.Headers = c.Headers.With(parse.Field{Name: "Authorization"})
		return Login{s.NewWalker(c), s.Log}, nil
	}
	c.Goal = flow.Whole
	walker := s.NewWalker(c)
	defer walker.FreePort()
	return Login{walker, s.Log}, walker.Run(ctx)
}

// LogInAll makes the logins of a grid's columns, or else the configuration's own. The lister is the one to ask for the tool list.
func (s Server) LogInAll(ctx context.Context, who []Identity, tell func(string)) (logins []Login, lister Login, err error) {
	if len(who) == 0 {
		if s.Config.Token == "" && s.Config.Stored == nil {
			s.Config.Goal = flow.Whole
		}
		own := s.Own()
		return []Login{own}, own, own.Walker.Run(ctx)
	}
	for _, column := range who {
		if column.Name != Anonymous && column.Token == "" {
			tell("logging in as " + column.Name)
		}
		login, err := s.LogIn(ctx, column)
		if err != nil {
			return nil, lister, err
		}
		logins = append(logins, login)
		if column.Name == Anonymous || lister.hasTools() {
			continue
		}
		lister = login
		if !login.hasTools() {
			_ = login.Walker.Do(ctx, trace.StepTools) // A refused token is an answer for its column to show.
		}
	}
	if lister.Walker == nil {
		lister = s.Own()
	}
	return logins, lister, nil
}

func (l Login) hasTools() bool { return l.Walker != nil && l.Walker.State().Tools != nil }
