package cli

import (
	"context"
	"errors"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
)

// PLACEHOLDER for tui to replace. Note: the log comes from a.newLog(ctx, o); a.withKeptLogin(c) adds a kept login.

func (a *app) walkScreen(ctx context.Context, o *options, target string) error {
	return errors.ErrUnsupported
}

func (a *app) demoScreen(ctx context.Context, o *options, server demo.Options, tour bool) error {
	return errors.ErrUnsupported
}

func (a *app) replayScreen(ctx context.Context, events []trace.Event, name, damage string) error {
	return errors.ErrUnsupported
}
