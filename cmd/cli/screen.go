package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"mcpwalk/cmd/config"
	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/attended"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui"
)

func (a *app) walkScreen(ctx context.Context, o *options, target string) error {
	if target == "" && !o.fromFile() {
		return a.screen(ctx, o, demo.Options{}, nil, false)
	}
	server, err := o.find(target)
	if err == nil {
		_, err = o.configFor(server) // a mistake in the flags must not cost the file that --save would replace
	}
	if err != nil {
		return err
	}
	return a.screen(ctx, o, demo.Options{}, func(l *launcher) (tui.Walk, error) { return l.open(server) }, false)
}

func (a *app) demoScreen(ctx context.Context, o *options, server demo.Options, tour bool) error {
	if tour {
		return a.screen(ctx, o, demo.Options{}, nil, true)
	}
	return a.screen(ctx, o, server, func(l *launcher) (tui.Walk, error) { return l.Demo(tui.DemoSetup{}) }, false)
}

func (a *app) replayScreen(ctx context.Context, events []trace.Event, name, damage string) error {
	return tui.Run(ctx, a.in, a.out, tui.Options{Replay: &tui.Replay{Events: events, Name: name, Damage: damage}})
}

// screen opens with the first walk, if there is one. --save records the first walk that the screen starts.
func (a *app) screen(ctx context.Context, o *options, server demo.Options, first func(*launcher) (tui.Walk, error), tour bool) (err error) {
	saved, file, err := a.newLog(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	l := &launcher{o: o, server: server, firstLog: saved}
	options := tui.Options{Launcher: l, Tour: tour, Editing: editing.Store}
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
	o      *options
	server demo.Options

	mu       sync.Mutex
	firstLog *redact.Log
	endpoint string
}

func (l *launcher) nextLog() *redact.Log {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := l.firstLog
	l.firstLog = &redact.Log{}
	return next
}

func (l *launcher) walk(c flow.Config) tui.Walk {
	events := l.nextLog()
	return tui.Walk{Log: events, Walker: attended.New(c, events), Closer: io.NopCloser(nil), Reopen: func(url string) (tui.Walk, error) {
		endpoint, err := config.Endpoint(url)
		if err != nil {
			return tui.Walk{}, err
		}
		moved := c
		moved.Endpoint = endpoint
		return l.walk(config.Server{}.Confine(moved, c.Endpoint)), nil
	}}
}

// firstEndpoint is the one that the command's credentials belong to: the first that it is asked about.
func (l *launcher) firstEndpoint(endpoint string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endpoint = cmp.Or(l.endpoint, endpoint)
	return l.endpoint
}

func (l *launcher) open(server config.Server) (tui.Walk, error) {
	c, err := l.o.configFor(server)
	if err != nil {
		return tui.Walk{}, err
	}
	walk := l.walk(server.Confine(c, l.firstEndpoint(c.Endpoint)))
	walk.Remarks = server.Remarks
	return walk, nil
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
	c, err := l.o.demoConfig(server)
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
			Name: server.Name, URL: server.Shown(), App: server.App, NotApplicable: server.NotApplicable,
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
