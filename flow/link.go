package flow

import (
	"context"
	"errors"
	"slices"
	"sync"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// link is what every part of a walk shares: the settings, the connections and the record.
type link struct {
	config  Config
	record  *chain.Recorder
	secrets *redact.Secrets
	wire    *wire.Client
	mcp     *mcp.Client
	ignored *sync.Map      // rule ids; the probes read it too
	changes []trace.Change // of a trial, or that get a check past a fault

	registrations *registrations
}

func newLink(config Config, log *redact.Log) *link {
	config = config.asHost()
	l := &link{config: config, record: chain.NewRecorder(log), secrets: &log.Secrets, ignored: new(sync.Map), registrations: newRegistrations()}
	l.record.Login = config.Name
	for _, rule := range config.Ignore {
		l.ignored.Store(rule, true)
	}
	config.AllowPrivate = func() bool { return rules.AllowPrivate(l.ignores) }
	l.wire = wire.NewClient(config.Config)
	l.change(nil)
	config.declareSecrets(&log.Secrets)
	return l
}

// change sets how the walk differs from its settings. The legs apply what concerns single requests.
func (l *link) change(changes []trace.Change) {
	l.changes = changes
	for _, change := range changes {
		switch change.Kind {
		case trace.ChangeRedirectURI:
			l.config.RedirectURI = change.To
		case trace.ChangeProtocol:
			l.config.Protocol = change.To
		}
	}
	if l.mcp == nil {
		l.mcp = &mcp.Client{Endpoint: l.config.Endpoint, Version: l.config.Version, Person: person{l}}
		l.mcp.Extensions, l.mcp.TaskTimeout = l.config.extensions(), l.config.taskTimeout()
	}
	l.mcp.Protocol, l.mcp.Overlaps = l.config.Protocol, l.overlapsMCP()
}

// changed lists the changes of a kind to the requests of a purpose.
func (l *link) changed(kind trace.ChangeKind, in trace.Purpose) (fields parse.Fields) {
	for _, change := range l.allChanges() {
		if change.Kind == kind && change.In == in {
			fields = append(fields, parse.Field{Name: change.Name, Value: change.To})
		}
	}
	return fields
}

// State is what the walk knows now, secrets included.
func (l *link) State() chain.State { return l.record.State() }

// endpoint is the URL that answered: the user's, unless a redirect took it to https.
func (l *link) endpoint() (url string) {
	l.record.Read(func(walk *chain.Walk) { url = walk.Endpoint() })
	return url
}

// gotThrough reports whether the latest attempt at a step has left something to go on with.
func (l *link) gotThrough(step trace.Step) (ok bool) {
	l.record.Read(func(walk *chain.Walk) {
		latest := walk.Latest(step)
		ok = latest != nil && latest.Outcome != trace.Failed
	})
	return ok
}

func (l *link) ignores(rule string) bool {
	_, ignored := l.ignored.Load(rule)
	return ignored
}

// ask puts a question to the person. No request times out meanwhile.
func (l *link) ask(ctx context.Context, leg *wire.Leg, question trace.Question) (string, error) {
	defer leg.Pause()()
	leg.Append(trace.Event{Question: &question})
	defer leg.Append(trace.Event{Answered: &trace.Answered{}})
	return l.config.Ask(ctx, question)
}

// attempt is a task under way, with the leg that sends and records its requests.
type attempt struct {
	*wire.Leg
	task
	hostStop     *trace.Finding // of the host that the walk is made as
	precedesPoll bool           // an MCP task is waiting for this attempt, and is left running if it fails
}

func (l *link) begin(record *chain.Recorder, t task) *attempt {
	if t.request.SameTask {
		t.why = trace.WhySameTask
	}
	span := record.Begin(trace.Began{Step: t.step, Why: t.why, Edited: t.isEdited(), Own: t.request.own})
	leg := l.wire.Leg(span, t.edit)
	leg.Changes = l.allChanges()
	return &attempt{Leg: leg, task: t}
}

// end has the attempt judged. It returns a Stop for the first error that stands.
func (l *link) end(a *attempt, c chain.Conclusion) error {
	findings := a.Finish(c, func(walk *chain.Walk, judged *chain.Attempt) []trace.Finding {
		findings := rules.Judge(walk, judged)
		if a.hostStop != nil && firstStop(findings) == nil {
			findings = slices.Insert(findings, 0, *a.hostStop)
		}
		for i, f := range findings {
			findings[i].Ignored = c.Halt == nil && (l.ignores(f.Rule) || a.optional && f.Severity == trace.Error) // A halted step has nothing to go on with.
		}
		if a.precedesPoll && firstStop(findings) != nil {
			findings = append(findings, rules.TaskLeftRunning(walk.LatestTask()))
		}
		return findings
	})
	return firstStop(findings)
}

// aside runs an attempt that is no part of the plan.
func (l *link) aside(step trace.Step, perform func(*attempt) chain.Conclusion) error {
	a := l.begin(l.record, task{step: step})
	return l.end(a, perform(a))
}

// Stop is the error of a step that failed. The finding holds unmasked values: show the log's copy.
type Stop struct{ Finding trace.Finding }

func (s *Stop) Error() string { return "the walk stopped: " + s.Finding.Rule }

func firstStop(findings []trace.Finding) error {
	if i := slices.IndexFunc(findings, trace.Finding.Stops); i >= 0 {
		return &Stop{findings[i]}
	}
	return nil
}

// haltedBy concludes an attempt that an error has cut short. Any error but a halt means that the person gave up.
func haltedBy(err error) chain.Conclusion {
	if halt, ok := errors.AsType[*trace.Halt](err); ok {
		return chain.Conclusion{Halt: halt}
	}
	return chain.Halted(trace.HaltCancelled, "")
}
