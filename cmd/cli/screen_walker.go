package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui"
)

// screenWalker keeps secrets on the flow's side: no unmasked finding reaches the
// screen, and a mask in something that the screen sends again stands for its secret.
type screenWalker struct {
	*flow.Walker
	log    *redact.Log
	config flow.Config
	guests map[string]guest
}

// guest is another login of an access grid, with the scopes that were asked for it.
type guest struct {
	survey.Login
	scopes []string
}

func masked(err error) error {
	if _, stopped := errors.AsType[*flow.Stop](err); stopped {
		return tui.ErrStopped
	}
	return err
}

func (w screenWalker) Step(ctx context.Context) error   { return masked(w.Walker.Step(ctx)) }
func (w screenWalker) Run(ctx context.Context) error    { return masked(w.Walker.Run(ctx)) }
func (w screenWalker) Verify(ctx context.Context) error { return masked(w.Walker.Verify(ctx)) }

func (w screenWalker) Do(ctx context.Context, step trace.Step) error {
	return masked(w.Walker.Do(ctx, step))
}

func (w screenWalker) Retry(ctx context.Context, step trace.Step, edit trace.Edit) error {
	return masked(w.Walker.Retry(ctx, step, w.restored(edit)))
}

func (w screenWalker) Edit(edit trace.Edit) { w.Walker.Edit(w.restored(edit)) }

func (w screenWalker) Queue(r tui.Request) {
	w.Walker.Queue(flow.Request{Request: w.request(r), Edited: r.Edited})
}

func (w screenWalker) Watch(ctx context.Context, call tui.Request, interval time.Duration) {
	survey.Login{Walker: w.Walker, Log: w.log}.Watch(ctx, w.request(call), survey.Schedule{Interval: interval})
	survey.Conclude(ctx, w.log, nil)
}

func (w screenWalker) Mark() { survey.Record(w.log, trace.Event{Mark: &trace.Mark{}}) }

func (w screenWalker) Join(ctx context.Context, name string, scopes []string) error {
	if known, met := w.guests[name]; met {
		if known.Walker.State().Token != nil && slices.Equal(known.scopes, scopes) {
			return nil
		}
		known.Walker.Close()
	}
	server := survey.Server{Config: w.config, Log: w.log, NewWalker: func(c flow.Config) *flow.Walker { return flow.New(c, w.log) }}
	who := survey.Identity{Name: name}
	if server.Config.Goal = flow.OnDemand; len(scopes) > 0 {
		who.Scopes = &scopes
	}
	if w.config.RedirectURI != "" {
		w.FreePort()
	}
	login, err := server.LogIn(ctx, who)
	w.guests[name] = guest{login, scopes}
	return masked(err)
}

func (w screenWalker) Grid(ctx context.Context, grid trace.Survey, arguments string) error {
	logins := []survey.Login{{Walker: w.Walker, Log: w.log}}
	for _, name := range grid.Logins[1:] {
		logins = append(logins, w.guests[name].Login)
	}
	grid.IDs = slices.Clone(grid.IDs)
	for i, id := range grid.IDs {
		grid.IDs[i] = w.log.Secrets.Restore(id)
	}
	tool, _ := w.State().Tools.Find(grid.Name)
	err := survey.Grid(ctx, grid, tool.Schema, w.log.Secrets.Restore(arguments), logins)
	survey.Conclude(ctx, w.log, err)
	return err
}

func (w screenWalker) Close() {
	for _, guest := range w.guests {
		guest.Walker.Close()
	}
	w.Walker.Close()
}

func (w screenWalker) request(r tui.Request) mcp.Request {
	if r.Tool != "" {
		return mcp.ToolCall(r.Tool, w.log.Secrets.Restore(r.Params))
	}
	return mcp.Request{Method: r.Method, Params: w.log.Secrets.Restore(r.Params)}
}

// restored also treats a header that was typed on the screen like one from -H.
func (w screenWalker) restored(edit trace.Edit) trace.Edit {
	edit.Headers, edit.Params = w.log.Secrets.RestoreFields(edit.Headers), w.log.Secrets.RestoreFields(edit.Params)
	for _, header := range edit.Headers {
		w.log.Secrets.AddHeader(header.Name, header.Value)
	}
	return edit
}

type screenDemo struct{ *demo.Server }

func (d screenDemo) SetTokenOnly(tokenOnly bool) {
	if tokenOnly {
		d.SetCheck(demo.TokenOnly)
	} else {
		d.SetCheck(demo.PerCall)
	}
}
