package cli

import (
	"context"
	"errors"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui"
)

// screenWalker keeps secrets on the flow's side: no unmasked finding reaches the
// screen, and a mask in something that the screen sends again stands for its secret.
type screenWalker struct {
	*flow.Walker
	secrets *trace.Secrets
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
	return masked(w.Walker.Retry(ctx, step, w.revealed(edit)))
}

func (w screenWalker) Edit(edit trace.Edit) { w.Walker.Edit(w.revealed(edit)) }

func (w screenWalker) Queue(r tui.Request) {
	w.Walker.Queue(flow.Request{Request: w.request(r), Edited: r.Edited})
}

func (w screenWalker) request(r tui.Request) mcp.Request {
	if r.Tool != "" {
		return mcp.ToolCall(r.Tool, w.secrets.Reveal(r.Params))
	}
	return mcp.Request{Method: r.Method, Params: w.secrets.Reveal(r.Params)}
}

// revealed also treats a header that was typed on the screen like one from -H.
func (w screenWalker) revealed(edit trace.Edit) trace.Edit {
	edit.Headers, edit.Params = tui.Revealed(w.secrets, edit.Headers), tui.Revealed(w.secrets, edit.Params)
	for _, header := range edit.Headers {
		w.secrets.AddHeader(header.Name, header.Value)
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
