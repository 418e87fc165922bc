package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"mcpwalk/flow"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

// newLog starts a record, which --save also writes to a file until it is closed.
func (a *app) newLog(ctx context.Context) (*redact.Log, io.Closer, error) {
	log := &redact.Log{}
	file, err := a.saveLog(ctx, log)
	return log, file, err
}

func (a *app) saveLog(ctx context.Context, log *redact.Log) (io.Closer, error) {
	if a.save == "" {
		return io.NopCloser(nil), nil
	}
	if a.save == "-" {
		return nil, errSaveToStdout
	}
	file, err := trace.Save(&log.Log, a.save, a.overwrite)
	if errors.Is(err, fs.ErrExist) {
		if agreed := a.confirm(ctx, a.save+" exists. Replace it?"); !agreed {
			return nil, errTraceExists(a.save)
		}
		file, err = trace.Save(&log.Log, a.save, true)
	}
	if err != nil {
		return nil, fmt.Errorf("--save: %w", err)
	}
	return file, nil
}

var errSaveToStdout = errors.New("--save takes a file: standard output is for the result")

func errTraceExists(path string) error {
	return fmt.Errorf("--save: %s exists; choose another name, or add --overwrite", path)
}

// run is a command's walk without the screen: one log, and a walker for each login.
type run struct {
	*app
	log      *redact.Log
	saved    io.Closer
	forms    string   // the answer to a server's form
	accepted sync.Map // the addresses of the pages that --input has accepted
	walkers  []*flow.Walker
}

// start opens a run. With progress, or -v, each step is told on stderr as it ends.
func (a *app) start(ctx context.Context, progress bool) (*run, error) {
	forms, err := a.answerForms(a.elicitations)
	if err != nil {
		return nil, err
	}
	log, saved, err := a.newLog(ctx)
	if err != nil {
		return nil, err
	}
	if progress || a.verbose {
		log.Listen(report.Progress(styled(a.errOut), a.verbose))
	}
	return &run{app: a, log: log, saved: saved, forms: forms}, nil
}

func (r *run) walker(c flow.Config) *flow.Walker {
	c.Attended, c.Overlap = r.forms != "" || r.hasPerson(), true
	c.Ask = func(ctx context.Context, q trace.Question) (string, error) { return r.answer(ctx, c.Mode, q) }
	if len(r.walkers) == 0 && !parse.Secure(c.Endpoint) && (c.Token != "" || len(c.Headers) > 0) {
		r.say("The token and the headers are not sent over plain http, except to this machine.")
	}
	walker := flow.New(c, r.log)
	r.walkers = append(r.walkers, walker)
	return walker
}

// finish closes the run and returns what it recorded, masked. Why a walker stopped is in there.
func (r *run) finish() (*chain.Walk, error) {
	for _, walker := range r.walkers {
		walker.Close()
	}
	walk := chain.Reduce(r.events())
	if err := r.saved.Close(); err != nil {
		return walk, fmt.Errorf("--save: %w", err)
	}
	return walk, nil
}

func (r *run) events() []trace.Event {
	events := r.log.Events()
	return events
}

func (a *app) tellFinding(walk *chain.Walk, finding trace.Finding) {
	a.tell(append([]string{""}, report.Whole(walk, finding, width(a.errOut))...)...)
}

// tellVerdict reports what broke the walk, if anything did.
func (a *app) tellVerdict(walk *chain.Walk) error {
	verdict := walk.Verdict()
	if verdict == nil {
		return nil
	}
	a.tellFinding(walk, *verdict)
	if x := walk.Exchange(verdict.Exchange); x != nil && x.Call != nil && x.Call.Ending == trace.CallNeedsScope {
		return exitNeedsScope
	}
	return exitBroken
}
