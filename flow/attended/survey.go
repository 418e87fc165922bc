package attended

import (
	"context"
	"fmt"
	"slices"
	"time"

	"mcpwalk/flow"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/trace"
)

// guest is another login of a grid, with the scopes that were asked for it.
type guest struct {
	survey.Login
	scopes []string
}

// Watch repeats a call until the context ends.
func (w *Walker) Watch(ctx context.Context, call Request, interval time.Duration) error {
	survey.Login{Walker: w.own, Log: w.log}.Watch(ctx, w.restoredRequest(call), survey.Schedule{Interval: interval})
	survey.Conclude(ctx, w.log, nil)
	return ctx.Err()
}

// Mark records the moment of revoking, while a Watch runs.
func (w *Walker) Mark() { survey.Record(w.log, trace.Event{Mark: &trace.Mark{}}) }

// Grid fills a grid whose first column is the walk's own login. The others log in first, with the scopes under their names.
func (w *Walker) Grid(ctx context.Context, grid trace.Survey, scopes map[string][]string, arguments string) error {
	logins := []survey.Login{{Walker: w.own, Log: w.log}}
	for _, name := range grid.Logins[1:] {
		err := w.admit(ctx, name, scopes[name])
		if isStop(err) {
			return fmt.Errorf("the login %q failed: the Chain page says why", name)
		}
		if err != nil {
			return err
		}
		logins = append(logins, w.guests[name].Login)
	}
	grid.IDs = slices.Clone(grid.IDs)
	for i, id := range grid.IDs {
		grid.IDs[i] = w.log.Secrets.Restore(id)
	}
	tool, _ := w.own.State().Tools.Find(grid.Name)
	err := survey.Grid(ctx, grid, tool.Schema, w.log.Secrets.Restore(arguments), logins)
	survey.Conclude(ctx, w.log, err)
	return err
}

// admit logs a guest in, unless it already has a token for these scopes.
func (w *Walker) admit(ctx context.Context, name string, scopes []string) error {
	if known, met := w.guests[name]; met {
		if known.Walker.State().Token != nil && slices.Equal(known.scopes, scopes) {
			return nil
		}
		known.Walker.Close()
	}
	server := survey.Server{Config: w.config, Log: w.log, NewWalker: func(c flow.Config) *flow.Walker { return flow.New(c, w.log) }}
	server.Config.Goal = flow.OnDemand
	who := survey.Identity{Name: name}
	if len(scopes) > 0 {
		who.Scopes = &scopes
	}
	if w.config.RedirectURI != "" {
		w.own.FreePort()
	}
	login, err := server.LogIn(ctx, who)
	w.guests[name] = guest{login, scopes}
	return err
}
