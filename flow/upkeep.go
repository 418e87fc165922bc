package flow

import (
	"context"
	"slices"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// upkeep keeps a screen that stays open current: its lists, its log level and its stream of notifications.
// None of that decides the walk's path, so a refusal starts no login and is no finding.
type upkeep struct {
	*conversation
	session *chain.Session // what it last worked with
	token   *trace.Token
	level   string
}

var listsOf = map[string][]chain.ListKind{"resources": {chain.Resources, chain.Templates}, "prompts": {chain.Prompts}}

// KeepUp listens to the server for the inbox, asks for its logs from a level up, and fetches the lists that may have changed.
// It waits for a later call while steps are planned.
func (w *Walker) KeepUp(ctx context.Context, inbox *trace.Inbox, level string) {
	known, u := w.State(), &w.upkeep
	isIdle := len(w.agenda.tasks) == 0 && w.agenda.stopped == nil
	if !isIdle || known.Session == nil || known.Token != nil && known.Token.Expired() {
		return
	}
	newSession := known.Session != u.session
	stale := inbox.TakeStale()
	if newSession || known.Token != u.token {
		u.mcp.Subscribe(ctx, known, u.subscriber(inbox))
		stale = append(stale, "resources", "prompts")
	}
	if newSession && !u.hasListedTools() {
		stale = append(stale, "tools")
	}
	if newSession || level != u.level {
		u.setLevel(ctx, level)
	}
	u.session, u.token, u.level = known.Session, known.Token, level
	for _, capability := range trace.ListedCapabilities {
		if slices.Contains(stale, capability) && mcp.Offers(known.Session, capability) {
			u.list(ctx, capability)
		}
	}
	if ctx.Err() != nil {
		u.session = nil // The next call starts over.
	}
}

// hasListedTools reports whether the session's tools were asked for.
func (u *upkeep) hasListedTools() (listed bool) {
	u.record.Read(func(walk *chain.Walk) {
		latest := walk.Latest(trace.StepTools)
		listed = latest != nil && latest.State.Session == walk.Session
	})
	return listed
}

func (u *upkeep) subscriber(inbox *trace.Inbox) mcp.Subscriber {
	secrets := u.secrets
	return mcp.Subscriber{
		NewLeg: func() *wire.Leg {
			return u.wire.Leg(u.record.Fork().Begin(trace.Began{Step: trace.StepUpkeep}), trace.Edit{})
		},
		Message: func(json string) {
			inbox.Take(secrets.MaskEvent(trace.Event{At: time.Now(), Message: &trace.Message{JSON: json}}, trace.ForStream))
		},
		Remark: inbox.Remark,
		Missed: func() { inbox.MarkStale(trace.ListedCapabilities...) },
	}
}

func (u *upkeep) setLevel(ctx context.Context, level string) {
	switch session := u.State().Session; {
	case !mcp.Offers(session, "logging"):
		u.mcp.LogLevel = ""
	case session.IsModern():
		u.mcp.LogLevel = level
	default:
		u.send(ctx, mcp.SetLevel(level))
	}
}

func (u *upkeep) list(ctx context.Context, capability string) {
	for _, kind := range listsOf[capability] {
		u.send(ctx, mcp.List(kind))
	}
	if capability != "tools" {
		return
	}
	a := u.begin(u.record, task{step: trace.StepTools, why: "refreshed", request: Request{own: true}, optional: true})
	if conclusion := u.listTools(ctx, a); conclusion.Halt != nil {
		a.Finish(chain.Skipped("the list could not be refreshed"), unjudged)
	} else {
		_ = u.end(a, conclusion) // An optional step stops nothing.
	}
}

func unjudged(*chain.Walk, *chain.Attempt) []trace.Finding { return nil }

// send returns the reply, or the last page's. It is nil if none came.
func (u *upkeep) send(ctx context.Context, request mcp.Request) *chain.Call {
	a := u.begin(u.record, task{step: trace.StepUpkeep, request: Request{Request: request, own: true}})
	var x *chain.Exchange
	if request.AllPages {
		x, _ = u.fetchPages(ctx, a, request)
	} else {
		x = u.mcp.Exchange(ctx, a.Leg, u.mcp.Build(a.State(), request))
	}
	conclusion := chain.Skipped(request.Method + " did not succeed")
	if x.Call != nil && x.Call.Ending == trace.CallOK {
		conclusion = chain.Passed(request.Method)
	}
	a.Finish(conclusion, unjudged)
	return x.Call
}

// Complete sends a request from mcp.Complete. It leaves the plan as it is.
func (w *Walker) Complete(ctx context.Context, request mcp.Request) chain.Completion {
	return chain.ReadCompletion(w.upkeep.send(ctx, request))
}
