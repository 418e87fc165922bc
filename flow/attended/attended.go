// Package attended is a walk that a person drives from a view of its log. Secrets stay on this side: no unmasked
// finding is handed out, and a mask in something that the person sends again stands for its secret.
package attended

import (
	"context"
	"errors"
	"slices"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Request is a call of a tool, with its arguments as Params, or of any other method.
// It is an alias so that a view can declare the same type without importing this package.
type Request = struct {
	Method, Tool string
	Params       string // a JSON object, or empty
	Edited       bool
}

// Walker takes one method call at a time, apart from Answer and Mark. A step that fails is no error: the log says why.
type Walker struct {
	own     *flow.Walker
	log     *redact.Log
	config  flow.Config
	answers chan string
	guests  map[string]guest
}

// New plans the whole walk. Its questions go to the log, and wait for Answer.
func New(c flow.Config, log *redact.Log) *Walker {
	w := &Walker{log: log, answers: make(chan string), guests: map[string]guest{}}
	c.Goal, c.Attended, c.Ask = flow.Whole, true, w.awaitAnswer
	c.Experiments, c.ReplacesSessions = true, true
	w.own, w.config = flow.New(c, log), c
	return w
}

func (w *Walker) awaitAnswer(ctx context.Context, _ trace.Question) (string, error) {
	select {
	case answer := <-w.answers:
		return answer, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Answer replies to the open question, unless the context ends first.
func (w *Walker) Answer(ctx context.Context, answer string) {
	select {
	case w.answers <- answer:
	case <-ctx.Done():
	}
}

func isStop(err error) bool { return errors.As(err, new(*flow.Stop)) }

// withoutStop drops the error of a step that failed, since its finding is not masked.
func withoutStop(err error) error {
	if isStop(err) {
		return nil
	}
	return err
}

// Step runs the next step.
func (w *Walker) Step(ctx context.Context) error { return withoutStop(w.own.Step(ctx)) }

// Run runs every planned step.
func (w *Walker) Run(ctx context.Context) error { return withoutStop(w.own.Run(ctx)) }

// StepThrough runs steps until one of this kind has been tried, or none is left.
func (w *Walker) StepThrough(ctx context.Context, step trace.Step) error {
	isFarEnough := func(e trace.Event) bool {
		return e.Began != nil && e.Began.Step == step || e.Plan != nil && len(e.Plan.Steps) == 0
	}
	for {
		events, err := w.eventsOf(func() error { return w.own.Step(ctx) })
		if err != nil || slices.ContainsFunc(events, isFarEnough) {
			return withoutStop(err)
		}
	}
}

// eventsOf returns what some work has added to the log.
func (w *Walker) eventsOf(work func() error) ([]trace.Event, error) {
	before := w.log.Events()
	err := work()
	events, _ := w.log.Since(len(before))
	return events, err
}

// Check goes as far as check --login: the steps, a read-only call, a refresh, the side probes and the hosts.
func (w *Walker) Check(ctx context.Context) error {
	if w.config.Recorded != nil { // Only the command's kind of check repeats a recorded client's requests.
		return withoutStop(w.own.Check(ctx))
	}
	if err := w.own.Run(ctx); err != nil {
		return withoutStop(err)
	}
	if err := w.own.Verify(ctx); err != nil {
		return withoutStop(err)
	}
	w.own.Probe(ctx)
	w.own.TryHosts(ctx)
	return ctx.Err()
}

// Probe runs the side probes.
func (w *Walker) Probe(ctx context.Context) error {
	w.own.Probe(ctx)
	return ctx.Err()
}

// Do runs a step out of turn.
func (w *Walker) Do(ctx context.Context, step trace.Step) error {
	return withoutStop(w.own.Do(ctx, step))
}

// Retry runs a step again, changed by the edit.
func (w *Walker) Retry(ctx context.Context, step trace.Step, edit trace.Edit) error {
	return withoutStop(w.own.Retry(ctx, step, w.restored(edit)))
}

// Resume retries the step that failed. If its reply calls for a remedy, as a fixed server's 401 on the old token does, it goes on through that.
func (w *Walker) Resume(ctx context.Context, step trace.Step) error {
	events, err := w.eventsOf(func() error { return w.own.Retry(ctx, step, trace.Edit{}) })
	if a := chain.Reduce(events).Latest(step); err == nil && a != nil && a.Outcome == trace.Deferred {
		return w.StepThrough(ctx, step)
	}
	return withoutStop(err)
}

// Send makes a call. It stops at the first reply, so that the person sees a refusal before its remedy.
func (w *Walker) Send(ctx context.Context, r Request, edit trace.Edit) error {
	w.own.Queue(flow.Request{Request: w.restoredRequest(r), Edited: r.Edited})
	w.Edit(edit)
	return w.StepThrough(ctx, trace.StepCall)
}

// Edit changes the next step's request.
func (w *Walker) Edit(edit trace.Edit) { w.own.Edit(w.restored(edit)) }

// Relogin plans a new login. With no scopes, the server chooses.
func (w *Walker) Relogin(scopes []string) { w.own.Relogin(scopes) }

// Ignore goes on in spite of the rule that stopped the walk.
func (w *Walker) Ignore(context.Context) error { return w.own.Ignore() }

// Close ends the sessions of every login.
func (w *Walker) Close() {
	for _, guest := range w.guests {
		guest.Walker.Close()
	}
	w.own.Close()
}

func (w *Walker) restoredRequest(r Request) mcp.Request {
	params := w.log.Secrets.Restore(r.Params)
	if r.Tool != "" {
		return mcp.ToolCall(r.Tool, params)
	}
	if kind := chain.ListKind(r.Method); params == "" && slices.Contains([]chain.ListKind{chain.Resources, chain.Templates, chain.Prompts}, kind) {
		return mcp.List(kind)
	}
	return mcp.Request{Method: r.Method, Params: params}
}

// restored also treats a header that the person has typed like one from -H.
func (w *Walker) restored(edit trace.Edit) trace.Edit {
	edit.Headers, edit.Params = w.log.Secrets.RestoreFields(edit.Headers), w.log.Secrets.RestoreFields(edit.Params)
	for _, header := range edit.Headers {
		w.log.Secrets.AddHeader(header.Name, header.Value)
	}
	return edit
}
