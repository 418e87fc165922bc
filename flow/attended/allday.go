package attended

import (
	"context"
	"io"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/scenario"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Reconnect opens a new session with a server that may have been restarted, and logs in again if it must.
func (w *Walker) Reconnect(ctx context.Context) error { return withoutStop(w.own.Reconnect(ctx)) }

// Repeat makes a call, and goes on through whatever login it needs.
func (w *Walker) Repeat(ctx context.Context, r Request) error {
	return withoutStop(w.own.Repeat(ctx, flow.Request{Request: w.restoredRequest(r)}))
}

// KeepUp has the server's notifications go to the inbox, from a log level up, and fetches the lists that may have changed.
func (w *Walker) KeepUp(ctx context.Context, inbox *trace.Inbox, level string) {
	w.own.KeepUp(ctx, inbox, level)
}

// Complete asks what an argument of a prompt or a template could be.
func (w *Walker) Complete(ctx context.Context, kind chain.ListKind, key string, argument parse.Field, others parse.Fields) []string {
	values := w.own.Complete(ctx, mcp.Complete(kind, key, argument, others)).Values
	for i, value := range values {
		values[i] = w.log.Secrets.MaskCredentials(value)
	}
	return values
}

// WriteScenario writes the calls so far as a scenario file. It reads the log, so secrets stay masked.
func (w *Walker) WriteScenario(out io.Writer) error {
	walk := chain.Reduce(w.log.Events())
	file, err := scenario.Write(walk.URL, walk.MadeCalls())
	if err == nil {
		_, err = io.WriteString(out, file)
	}
	return err
}
