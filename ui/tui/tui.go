// Package tui is the interactive screen. A shell owns the terminal, and a workspace holds a walk and its pages.
// They show only what the log holds, and act through the interfaces in this file.
package tui

import (
	"context"
	"errors"
	"io"
	"runtime"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Walker drives a walk. A step that fails is no error here, as the log says why.
// The screen calls one method at a time, apart from Answer, Mark and WriteScenario.
type Walker interface {
	Step(context.Context) error
	StepThrough(context.Context, trace.Step) error
	Run(context.Context) error
	Check(context.Context) error
	Do(context.Context, trace.Step) error
	Retry(context.Context, trace.Step, trace.Edit) error
	Resume(context.Context, trace.Step) error
	Send(context.Context, Request, trace.Edit) error
	Reconnect(context.Context) error
	Repeat(context.Context, Request) error
	KeepUp(ctx context.Context, inbox *trace.Inbox, logLevel string)
	Complete(ctx context.Context, kind chain.ListKind, key string, argument parse.Field, others parse.Fields) []string
	WriteScenario(io.Writer) error
	Edit(trace.Edit)
	Relogin(scopes []string)
	Ignore(context.Context) error
	Probe(context.Context) error
	Watch(ctx context.Context, call Request, interval time.Duration) error
	Mark()
	Grid(ctx context.Context, grid trace.Survey, scopes map[string][]string, arguments string) error
	Answer(ctx context.Context, answer string)
	Close()
}

// Request is a call of a tool, with its arguments as Params, or of any other method.
// It is an alias so that a Walker need not import this package.
type Request = struct {
	Method, Tool string
	Params       string // a JSON object, or empty
	Edited       bool
}

// Demo is the built-in server, as its owner controls it. It is safe for concurrent use.
type Demo interface {
	AddProject(project string) error
	RemoveProject(project string) error
	MoveNote(note, project string) error
	SetApproverAccess(has bool) error
	Revoke() error
	SetTokenOnly(bool)
	ExpireSessions()
	Repair()
}

// Walk is a walk that is ready for its first step.
type Walk struct {
	Log    *redact.Log
	Walker Walker
	Closer io.Closer // closed after the Walker
	// Reopen starts over at another URL, with the same settings. Credentials stay with their origin.
	Reopen  func(url string) (Walk, error)
	Remarks []string // on its settings, shown as it opens

	// Keep stores the server under a name, with its settings and calls, and lists the secrets that it has left out. It may be nil.
	Keep      func(ctx context.Context, name string, calls []chain.MadeCall) (leftOut []string, err error)
	Name      string // of a configured or kept server
	KeptCalls []chain.MadeCall

	Demo              Demo // nil for any other server
	Faulty, TokenOnly bool // how the demo starts
}

// DemoSetup chooses a demo for the tour or for practice.
type DemoSetup struct {
	Fault      string
	Sessions   bool // an era with MCP sessions
	Unattended bool // no consent page and no browser
}

// Server is an entry of a host's MCP configuration.
type Server struct {
	Name, URL, App string
	NotApplicable  string
	Kept           bool // by mcpwalk, at the person's request
	Open           func() (Walk, error)
}

// Fault is a way for the demo to break.
type Fault struct{ Name, Summary string }

// Launcher starts the walks that the screen offers.
type Launcher interface {
	Open(url string) (Walk, error)
	Demo(DemoSetup) (Walk, error)
	Servers() (servers []Server, problems []error)
	Faults() []Fault
}

// Replay is a saved walk.
type Replay struct {
	Events       []trace.Event
	Name, Damage string
}

// Options say what the screen opens with: a walk, a replay, a recording, the tour, or else the start screen.
type Options struct {
	Launcher  Launcher
	Walk      *Walk
	Replay    *Replay
	Recording *Recording
	CheckAs   func(*chain.Walk) (Walk, error) // prepares a check that repeats another client's requests
	Tour      bool
	Editing   func(bool) // hears whether an editor may have the terminal, and with it the interrupt signal

	// AwaitBrowserFailure returns what to tell if the program that was given a URL fails, or "" once the context ends. It may be nil.
	AwaitBrowserFailure func(ctx context.Context, url string) string
}

// spareProcessors lets a key pass a large reply that is being read, folded and collected. Go has a goroutine wait up to
// 20 ms for a busy processor, where the system runs a thread that wakes at once.
const spareProcessors = 4

// Run shows the screen until the person quits or the context ends. It then closes every walk.
func Run(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	processors := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(processors + spareProcessors)
	defer runtime.GOMAXPROCS(processors)
	s := newShell(ctx, options)
	_, err := tea.NewProgram(s, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out), tea.WithFPS(120), tea.WithoutSignalHandler()).Run()
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		err = nil
	}
	return errors.Join(err, s.closeWalks())
}
