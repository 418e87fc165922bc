package flow

import (
	"cmp"
	"context"
	"slices"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/visit"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Walker is one login at one server. It takes tasks from its agenda and hands each to the part that does that step.
// Call one of its methods at a time.
type Walker struct {
	*link
	agenda   *agenda
	remedies remedies
	drafts   drafts
	prober   prober
	crowd    crowd
	upkeep   upkeep
	overlap  *overlap
	asTour   *visit.Tour // keeps the replies to the host that the walk is made as
	tour     *hostTour   // nil unless the hosts' profiles are being run

	conversation *conversation
	identity     *identity
	browser      *browser
	scopes       *scopes
	tokens       *tokens

	request Request // the latest call, for a retry
}

// Request is a call of a tool or of any other method.
type Request struct {
	mcp.Request
	Edited  bool
	Checked bool // list the tools or prompts first if that can be done, so that the call is held to what they declare
	NoLogin bool // never authorize for it: a refusal is the answer
	// Keep, if set, decides whether the call is recorded, with any new session that it took. Other remedies always are.
	Keep func(*chain.Exchange) bool

	own bool // mcpwalk makes the call of its own accord
}

// New plans a walk and records its start. Nothing is sent before Step or Run.
func New(config Config, log *redact.Log) *Walker {
	w := assemble(newLink(config, log))
	w.record.Append(trace.Event{Start: &trace.Start{
		URL: config.Endpoint, Version: config.Version, Protocol: config.Protocol, Login: config.Goal != Discovery, Flags: config.Flags,
		Machine: !config.Grant.NeedsBrowser(), Grant: config.Grant, As: cmp.Or(config.As, &hosts.Profile{}).ID,
	}})
	if config.Goal == OnDemand {
		w.tokens.startWithKnown()
		w.recallEra()
	} else {
		login := w.agenda.steps.login(trace.StepChallenge, "")
		w.agenda.replace(slices.Concat([]task{{step: trace.StepConnect}}, login, []task{{step: trace.StepSession}, {step: trace.StepTools}})...)
	}
	w.announce()
	return w
}

func assemble(l *link) *Walker {
	w := &Walker{link: l, drafts: drafts{record: l.record}, prober: prober{link: l}, conversation: &conversation{link: l}, scopes: &scopes{link: l}}
	w.crowd.walker = w
	w.upkeep.conversation, w.overlap = w.conversation, newOverlap(l)
	w.browser = &browser{link: l, scopes: w.scopes}
	w.identity = &identity{link: l, scopes: w.scopes, browser: w.browser, id: l.config.ClientID, secret: l.config.ClientSecret}
	w.tokens = &tokens{link: l, scopes: w.scopes, assertions: assertions{l, w.scopes}, given: l.config.Token}
	w.agenda = &agenda{steps: w.declareSteps()}
	w.remedies = remedies{link: l, agenda: w.agenda, scopes: w.scopes, tokens: w.tokens}
	return w
}

// announce records the plan, so that a view can show what is to come.
func (w *Walker) announce() {
	w.agenda.endAt(w.config.Goal)
	w.record.Append(trace.Event{Plan: new(w.agenda.plan())})
}

// Step runs the next planned step. After a Stop, it returns that until Retry, Ignore or a new request.
func (w *Walker) Step(ctx context.Context) error {
	defer w.announce()
	return w.step(ctx)
}

// Run runs every planned step.
func (w *Walker) Run(ctx context.Context) (err error) {
	for len(w.agenda.tasks) > 0 && err == nil {
		err = w.Step(ctx)
	}
	return err
}

func (w *Walker) step(ctx context.Context) error {
	if w.agenda.stopped != nil {
		return w.agenda.stopped.err
	}
	if len(w.agenda.tasks) == 0 {
		return nil
	}
	w.remedies.anticipate()
	t := w.agenda.take()
	joinList := w.overlap.listBeside(ctx, t)
	a := w.begin(w.drafts.recorderFor(t), t)
	defer w.tokens.holdKept(ctx, t)() // It is released after accept has had the new token kept.
	w.prober.startBeside(ctx, t)
	w.overlap.prepare(a)

	performed := w.agenda.steps[t.step].perform(ctx, a)
	joinList()
	conclusion := w.remedies.apply(ctx, a, performed)
	relief := w.crowd.relieve(ctx, a, conclusion)
	var cure []trace.Change
	experiments := w.config.Probes || w.config.Experiments
	if conclusion.Halt != nil && experiments && relief.isNone() {
		cure = w.experiment(ctx, a, conclusion)
	}
	if conclusion.Halt != nil && relief.halt != nil {
		conclusion.Halt = relief.halt
	}
	if conclusion.Halt == nil {
		w.judgeAsHost(ctx, a)
	}
	a.precedesPoll = w.agenda.resumesTask()
	err := w.end(a, conclusion)
	if conclusion.Outcome == trace.Deferred && len(w.agenda.tasks) == 0 {
		w.conversation.last = conclusion.Exchange // No login is wanted, so the refusal of the handshake stands for the call's.
	}
	if err != nil || len(w.agenda.tasks) == 0 {
		w.drafts.close(t, conclusion, w.conversation.last)
	}
	switch {
	case err == nil:
		w.accept(t)
	case relief.why != "" && w.crowd.await(ctx, relief.pause):
		t.why = relief.why
		w.agenda.first(t)
		return nil
	default:
		w.agenda.stopped = &stoppage{attempt: a, cure: cure, err: err, halted: conclusion.Halt != nil}
		w.prober.finish(t.step == trace.StepConnect || ctx.Err() != nil)
	}
	return err
}

// accept takes over what a step has shown, now that its rules have let it pass.
func (w *Walker) accept(t task) {
	if accept := w.agenda.steps[t.step].accept; accept != nil {
		accept()
	}
	w.agenda.endAt(w.config.Goal)
	w.prober.advance()
	w.tour.advance(t.step)
	if t.step == trace.StepServerMetadata || len(w.agenda.tasks) == 0 {
		w.prober.finish(false)
	}
}

// seekChallengeLater reorders the plan for a server whose handshake is public: its 401, if it has one, lies further on.
func (w *Walker) seekChallengeLater() {
	if w.conversation.opening == nil || w.State().Token != nil || w.agenda.position(trace.StepChallenge) != 0 {
		return
	}
	login := w.agenda.steps.login(trace.StepChallenge, "")
	w.agenda.tasks = slices.Concat([]task{{step: trace.StepSession}, {step: trace.StepTools}}, login, []task{toolsWithToken})
}

func (w *Walker) dropNeedlessLogin() {
	if known := w.State(); known.Challenge == nil && known.Resource == nil {
		w.agenda.dropLogin()
	}
}

// Queue plans a request in place of all else. Step or Run sends it.
func (w *Walker) Queue(request Request) {
	w.planCall(request, "")
	w.announce()
}

func (w *Walker) planCall(request Request, why string) {
	w.request, w.conversation.last = request, nil
	w.agenda.replace(w.agenda.steps.withPrerequisites(task{step: trace.StepCall, why: why, request: request})...)
}

// Call makes a request, with whatever login it needs. The exchange is the last
// try's, with its Call set; it is nil if the walk stopped before one.
func (w *Walker) Call(ctx context.Context, request Request) (_ *chain.Exchange, err error) {
	w.planCall(request, "")
	for len(w.agenda.tasks) > 0 && err == nil {
		err = w.step(ctx)
	}
	return w.conversation.last, err
}

// Do runs one of the steps that stand on their own: connect, session, tools, refresh or revoke.
func (w *Walker) Do(ctx context.Context, step trace.Step) error {
	switch step {
	case trace.StepSession:
		w.agenda.replace(w.agenda.steps.route(trace.StepConnect, step, "")...)
	case trace.StepRefresh:
		w.agenda.replace(task{step: step, why: "on demand"})
	default:
		w.agenda.replace(w.agenda.steps.withPrerequisites(task{step: step})...)
	}
	return w.Run(ctx)
}

// Relogin plans a new login, for exactly these scopes if any are given.
func (w *Walker) Relogin(scopes []string) {
	w.tokens.given = ""
	w.scopes.want(scopes)
	plan := w.agenda.steps.login(trace.StepAuthorize, trace.WhyNewLogin)
	if !w.conversation.hasSession() {
		plan = append(plan, task{step: trace.StepSession})
	}
	w.agenda.replace(append(plan, toolsWithToken)...)
	w.announce()
}

// Probe runs every side probe that what is known allows.
func (w *Walker) Probe(ctx context.Context) {
	w.prober.start(ctx)
	w.prober.advance()
	w.prober.finish(false)
}

// FreePort closes the callback listener, so that another login can have a fixed redirect URI's port.
func (w *Walker) FreePort() { w.browser.stopListening() }

// Close deletes a legacy session and releases the walk's connections and its port.
func (w *Walker) Close() {
	w.prober.finish(true)
	w.conversation.close()
	w.overlap.finish()
	w.deleteClients()
	w.FreePort()
	w.wire.CloseIdleConnections()
}
