package flow

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Stop is the error of a step that failed. The finding holds unmasked values: show the log's copy.
type Stop struct{ Finding trace.Finding }

func (s *Stop) Error() string { return "the walk stopped: " + s.Finding.Rule }

// Walker is one login at one server. Call one of its methods at a time.
type Walker struct {
	config  Config
	record  *chain.Recorder
	wire    *wire.Client
	mcp     *mcp.Client
	ignored sync.Map // rule ids; probes read it too

	draft   *chain.Recorder // of a call that may not be worth recording
	plan    []task
	failure *failure
	spent   budget
	last    *chain.Exchange // of the latest call
	request Request         // the latest call

	opening   *chain.Exchange // the first reply, for the session step to go on from
	refused   *chain.Exchange // a 401 for the challenge step to present
	gated     map[string]bool // methods that were refused without a token
	proven    string          // the access token that has passed such a method
	trusted   *trace.Server   // the metadata that passed its rules
	grantor   trace.Facts     // the server and the client that the token came from
	boundTo   string          // the issuer of the user's own credentials
	scopes    []string        // what a step-up asks for
	former    []string        // what the login that is being replaced had asked for
	allowed   []string        // the scopes that the client registered with
	deadToken string          // a refresh token that was refused
	lastKept  string          // the kept refresh token as last seen: still there, it was not replaced, only spent
	listener  *oauth.Listener
	probing   *probing
	paused    bool // for a rate limit, which is done once
}

// New plans a walk and records its start. Nothing is sent before Step or Run.
func New(config Config, log *redact.Log) *Walker {
	w := &Walker{config: config, record: chain.NewRecorder(log), gated: map[string]bool{}, boundTo: config.Issuer}
	w.record.Login = config.Name
	for _, rule := range config.Ignore {
		w.ignored.Store(rule, true)
	}
	config.AllowPrivate = func() bool { return rules.AllowPrivate(w.ignores) }
	w.wire = wire.NewClient(config.Config)
	w.mcp = &mcp.Client{Endpoint: config.Endpoint, Version: config.Version, Protocol: config.Protocol, Elicit: w.ask}

	log.Secrets.AddURL(config.Endpoint)
	log.Secrets.AddCredential("token", config.Token)
	log.Secrets.AddCredential("secret", config.ClientSecret)
	for _, secret := range config.Secrets {
		log.Secrets.AddSecret(secret)
	}
	for _, header := range config.Headers {
		log.Secrets.AddHeader(header.Name, header.Value)
	}
	w.record.Append(trace.Event{Start: &trace.Start{URL: config.Endpoint, Version: config.Version, Protocol: config.Protocol, Login: config.Goal != Discovery, Machine: config.ClientCredentials}})
	switch {
	case config.Goal != OnDemand:
		w.plan = slices.Concat(tasks("", trace.StepConnect), w.loginFrom(trace.StepChallenge, ""), tasks("", trace.StepSession, trace.StepTools))
	case config.Token != "":
		w.record.Append(trace.Event{Facts: &trace.Facts{Token: chain.NewToken(config.Token, trace.FromUser)}})
	case config.Stored != nil:
		w.record.Append(trace.Event{Facts: config.Stored})
		w.grantor, w.proven = *config.Stored, config.Stored.Token.Access
	}
	w.announce()
	return w
}

// Chain is what the walk knows now, secrets included.
func (w *Walker) State() chain.State { return w.record.State() }

// Step runs the next planned step. After a Stop, it returns that until Retry, Ignore or a new request.
func (w *Walker) Step(ctx context.Context) error {
	defer w.announce()
	return w.step(ctx)
}

// Run runs every planned step.
func (w *Walker) Run(ctx context.Context) error {
	for len(w.plan) > 0 {
		if err := w.Step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *Walker) step(ctx context.Context) error {
	if w.failure != nil {
		return w.failure.stop
	}
	if len(w.plan) == 0 {
		return nil
	}
	w.anticipate()
	t := w.plan[0]
	w.plan = w.plan[1:]
	leg := w.begin(w.recorderFor(t), t)
	if t.bringsToken() && w.config.Hold != nil {
		var release func()
		t.latest, release = w.config.Hold(ctx)
		defer release() // after conclude has had the new token kept
	}
	if w.config.Probes && t.step == trace.StepConnect && !w.paused {
		w.startProbes(ctx)
	}
	ended, err := w.perform(ctx, leg, t)
	stop := w.end(leg, ended, err)
	w.settleDraft(t, ended.Outcome == trace.Deferred, stop != nil)
	if stop != nil && w.config.Probes && w.outwaitProbes(ctx, leg, t) {
		return nil
	}
	if stop != nil {
		w.failure = &failure{task: t, stop: stop, halted: err != nil}
		w.finishProbes(t.step == trace.StepConnect || ctx.Err() != nil)
		return stop
	}
	w.conclude(t)
	return nil
}

func (w *Walker) perform(ctx context.Context, leg *wire.Leg, t task) (trace.Ended, error) {
	switch t.step {
	case trace.StepConnect:
		return w.connect(ctx, leg, t)
	case trace.StepChallenge:
		return w.challenge(ctx, leg, t)
	case trace.StepResourceMetadata:
		return w.findResource(ctx, leg)
	case trace.StepServerMetadata:
		return w.findServer(ctx, leg)
	case trace.StepRegister:
		return w.register(ctx, leg)
	case trace.StepAuthorize:
		return w.authorize(ctx, leg)
	case trace.StepToken:
		return w.redeem(ctx, leg)
	case trace.StepSession:
		return w.openSession(ctx, leg, t)
	case trace.StepTools:
		ended, err := w.listTools(ctx, leg, t)
		if err != nil && ctx.Err() == nil && t.why == whyHeaders {
			return skipped("no list: the call goes ahead without it")
		}
		return ended, err
	case trace.StepCall:
		return w.call(ctx, leg, t)
	case trace.StepRefresh:
		return w.refresh(ctx, leg, t)
	default:
		return w.revoke(ctx, leg)
	}
}

// conclude takes over what a step has shown, now that its rules have let it pass.
func (w *Walker) conclude(t task) {
	known := w.State()
	switch t.step {
	case trace.StepServerMetadata:
		if w.trusted = known.Server; w.grantor.Client != nil && w.grantor.Client.Issuer == known.Issuer.URL {
			w.grantor.Server = known.Server
		}
	case trace.StepToken:
		w.grantor = trace.Facts{Issuer: known.Issuer, Server: known.Server, Client: known.Client}
	}
	if t.bringsToken() && known.Token != w.grantor.Token && w.grantor.Client != nil {
		w.grantor.Token, w.grantor.Pointer = known.Token, known.Pointer
		if w.config.OnToken != nil {
			w.config.OnToken(w.grantor)
		}
	}
	w.trim()
	if w.advanceProbes(); t.step == trace.StepServerMetadata || len(w.plan) == 0 {
		w.finishProbes(false)
	}
}

func (w *Walker) begin(record *chain.Recorder, t task) *wire.Leg {
	edited := t.edit.NoToken || len(t.edit.Headers)+len(t.edit.Params) > 0 || t.request.Edited
	return w.wire.Leg(record.Begin(trace.Began{Step: t.step, Why: t.why, Edited: edited, Own: t.request.own}), t.edit)
}

// end has the attempt judged, and returns the first error that stands.
func (w *Walker) end(leg *wire.Leg, ended trace.Ended, err error) *Stop {
	if err != nil {
		halt, ok := errors.AsType[*trace.Halt](err)
		if !ok {
			halt = &trace.Halt{Kind: trace.HaltCancelled}
		}
		leg.Append(trace.Event{Halt: halt})
	}
	findings := leg.End(ended, func(walk *chain.Walk, attempt *chain.Attempt) []trace.Finding {
		findings := rules.Judge(walk, attempt)
		for i, f := range findings {
			findings[i].Ignored = err == nil && w.ignores(f.Rule) // a halted step has nothing to go on with
		}
		return findings
	})
	if i := slices.IndexFunc(findings, trace.Finding.Stops); i >= 0 {
		return &Stop{findings[i]}
	}
	return nil
}

// aside runs an attempt that is no part of the plan.
func (w *Walker) aside(step trace.Step, perform func(*wire.Leg) (trace.Ended, error)) error {
	leg := w.begin(w.record, task{step: step})
	ended, err := perform(leg)
	if stop := w.end(leg, ended, err); stop != nil {
		return stop
	}
	return nil
}

func (w *Walker) ignores(id string) bool {
	_, ignored := w.ignored.Load(id)
	return ignored
}

// errReply halts a step whose exchanges tell why.
var errReply = &trace.Halt{Kind: trace.HaltReply}

func passed(summary string) (trace.Ended, error) {
	return trace.Ended{Outcome: trace.Passed, Summary: summary}, nil
}

func skipped(summary string) (trace.Ended, error) {
	return trace.Ended{Outcome: trace.Skipped, Summary: summary}, nil
}

func deferred(summary string) (trace.Ended, error) {
	return trace.Ended{Outcome: trace.Deferred, Summary: summary}, nil
}

func halted(kind trace.HaltKind, detail string) (trace.Ended, error) {
	return trace.Ended{}, &trace.Halt{Kind: kind, Detail: detail}
}

// ask puts a question to the person. No request times out meanwhile.
func (w *Walker) ask(ctx context.Context, leg *wire.Leg, question trace.Question) (string, error) {
	defer leg.Pause()()
	leg.Append(trace.Event{Question: &question})
	defer leg.Append(trace.Event{Answered: &trace.Answered{}})
	return w.config.Ask(ctx, question)
}

// Cool drops the idle connections, so that the next request starts cold.
func (w *Walker) Cool() { w.wire.Close() }

// Close deletes a legacy session and releases the walk's connections and its port.
func (w *Walker) Close() {
	w.finishProbes(true)
	if known := w.State(); known.Session != nil && known.Session.ID != "" {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = w.aside(trace.StepDisconnect, func(leg *wire.Leg) (trace.Ended, error) { // nothing follows that it could stop
			if x := leg.Do(ctx, w.mcp.End(known)); !x.OK() && x.Response.Status != http.StatusNotFound {
				return skipped("the server keeps the session")
			}
			return passed("session deleted")
		})
	}
	w.mcp.Close()
	w.listener.Close()
	w.wire.Close()
}
