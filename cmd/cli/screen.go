package cli

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"mcpwalk/cmd/config"
	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/attended"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/ui/tui"
)

func (a *app) walkScreen(ctx context.Context, target string) error {
	if target == "" && !a.fromFile() {
		return a.screen(ctx, demo.Options{}, nil, false)
	}
	server, err := a.find(target)
	if err == nil {
		_, err = a.configFor(server) // a mistake in the flags must not cost the file that --save would replace
	}
	if err != nil {
		return err
	}
	return a.screen(ctx, demo.Options{}, func(l *launcher) (tui.Walk, error) { return l.open(server) }, false)
}

// screen opens with the first walk, if there is one. --save records the first walk that the screen starts.
func (a *app) screen(ctx context.Context, server demo.Options, first func(*launcher) (tui.Walk, error), tour bool) (err error) {
	saved, file, err := a.newLog(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	l := &launcher{options: a.options, server: server}
	l.nextLog.Store(saved)
	options := tui.Options{Launcher: l, Tour: tour, Editing: editing.Store, AwaitBrowserFailure: awaitBrowserFailure}
	if first != nil {
		walk, err := first(l)
		if err != nil {
			return err
		}
		options.Walk = &walk
	}
	return tui.Run(ctx, a.in, a.out, options)
}

// practiceTimeout keeps a learner from waiting long on a fault that stalls.
const practiceTimeout = 5 * time.Second

// launcher starts the screen's walks, with the flags of the command.
type launcher struct {
	*options
	server demo.Options

	nextLog       atomic.Pointer[redact.Log]
	firstEndpoint atomic.Pointer[string] // the one that the command's credentials belong to
}

func (l *launcher) walk(c flow.Config) tui.Walk {
	events := l.nextLog.Swap(&redact.Log{})
	return tui.Walk{Log: events, Walker: attended.New(c, events), Closer: io.NopCloser(nil), Reopen: func(url string) (tui.Walk, error) {
		endpoint, err := config.Endpoint(url)
		if err != nil {
			return tui.Walk{}, err
		}
		moved := c
		moved.Endpoint = endpoint
		moved.Flags = l.walkFlags(config.Server{})
		walk := l.walk(config.Server{}.Confine(moved, c.Endpoint))
		walk.Keep = l.keeper(config.Server{URL: endpoint}, endpoint)
		return walk, nil
	}}
}

func (l *launcher) open(server config.Server) (tui.Walk, error) {
	c, err := l.configFor(server)
	if err != nil {
		return tui.Walk{}, err
	}
	l.firstEndpoint.CompareAndSwap(nil, &c.Endpoint)
	walk := l.walk(server.Confine(c, *l.firstEndpoint.Load()))
	walk.Remarks, walk.Name, walk.KeptCalls, walk.Keep = server.Remarks, server.Name, server.Calls, l.keeper(server, c.Endpoint)
	return walk, nil
}

// keeper keeps the command's flags with a server only if they were meant for its origin.
func (l *launcher) keeper(server config.Server, endpoint string) func(context.Context, string, []chain.MadeCall) ([]string, error) {
	flags := l.options
	if first := l.firstEndpoint.Load(); first == nil || parse.Origin(*first) != parse.Origin(endpoint) {
		flags = newOptions()
	}
	return func(ctx context.Context, name string, calls []chain.MadeCall) ([]string, error) {
		return flags.keep(ctx, name, server, calls)
	}
}

func (l *launcher) Open(url string) (tui.Walk, error) { return l.open(config.Server{URL: url}) }

func (l *launcher) Demo(setup tui.DemoSetup) (tui.Walk, error) {
	options := l.server
	if setup.Unattended {
		options = demo.Options{Fault: setup.Fault, AutoApprove: true}
	}
	if setup.Sessions {
		options.Era = demo.Sessions
	}
	server, err := demo.Start(options)
	if err != nil {
		return tui.Walk{}, err
	}
	c, err := l.demoConfig(server)
	if err != nil {
		return tui.Walk{}, errors.Join(err, server.Close())
	}
	if setup.Unattended {
		c.Mode, c.Timeout = flow.Follow, min(c.Timeout, practiceTimeout)
	}
	walk := l.walk(c)
	walk.Demo, walk.Closer, walk.Faulty, walk.TokenOnly = screenDemo{server}, server, options.Fault != "", server.Check() == demo.TokenOnly
	return walk, nil
}

func (l *launcher) Servers() (servers []tui.Server, problems []error) {
	found, problems := config.Discover()
	for _, server := range found {
		servers = append(servers, tui.Server{
			Name: server.Name, URL: server.Shown(), App: server.App, NotApplicable: server.NotApplicable, Kept: server.App == config.Kept,
			Open: func() (tui.Walk, error) { return l.open(server) },
		})
	}
	return servers, problems
}

func (l *launcher) Faults() (faults []tui.Fault) {
	for _, fault := range demo.Faults() {
		faults = append(faults, tui.Fault(fault))
	}
	return faults
}

// screenDemo fits the demo server to the screen.
type screenDemo struct{ *demo.Server }

func (d screenDemo) SetTokenOnly(tokenOnly bool) {
	if tokenOnly {
		d.SetCheck(demo.TokenOnly)
	} else {
		d.SetCheck(demo.PerCall)
	}
}
