package flow

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
)

const maxAuthorizations = 3 // for one request

var (
	newSession     = task{step: trace.StepSession, why: "session lost", reopens: true}
	listForSchemas = task{step: trace.StepTools, why: "for the call's schemas", optional: true, forSchemas: true}
	withoutList    = chain.Skipped("no list: the call goes ahead without it")
)

// remedies decides whether to take the remedy for a refusal, and plans it.
type remedies struct {
	*link
	agenda *agenda
	scopes *scopes
	tokens *tokens
}

// anticipate plans what the next request is known to need.
func (r remedies) anticipate() {
	next, known, spent := r.agenda.tasks[0], r.State(), &r.agenda.spent
	needsSession := next.step == trace.StepTools || next.step == trace.StepCall
	if !needsSession && next.step != trace.StepConnect && next.step != trace.StepSession {
		return
	}
	// Only the tool's schema says which arguments are also headers.
	mayMirror := known.Session.IsModern() && next.request.Tool() != "" && gjson.Get(next.request.Params, "arguments").Raw != "{}"
	switch {
	case r.tokens.canRefresh() && known.Token.Expired() && !spent.refreshed:
		spent.refreshed = true
		r.agenda.first(task{step: trace.StepRefresh, why: "token expired", trigger: onExpiry})
	case needsSession && !spent.reopened && (r.mcp.Dropped() || r.config.ReplacesSessions && r.hasLostSession()):
		spent.reopened = true
		r.agenda.first(newSession)
	case mayMirror && known.Tools == nil && !spent.listed:
		spent.listed = true
		r.agenda.first(task{step: trace.StepTools, why: "for the call's headers", optional: true})
	case known.Session.TakesTasks() && next.request.Tool() != "" && known.Tools == nil && !spent.listed:
		spent.listed = true
		r.agenda.first(task{step: trace.StepTools, why: "to see if it needs a task", optional: true, forSchemas: true})
	case next.request.Checked && next.request.Tool() != "" && known.Tools == nil && !spent.listed && !r.listsBeside(next):
		spent.listed = true
		r.agenda.first(listForSchemas)
	case next.request.Checked && next.request.Method == "prompts/get" && known.Listing(chain.Prompts) == nil && !spent.listed:
		spent.listed = true
		list := Request{Request: mcp.List(chain.Prompts), own: true}
		r.agenda.first(task{step: trace.StepCall, why: "for the prompt's arguments", request: list, optional: true, forSchemas: true})
	}
}

// apply returns the conclusion that stands once the walk has decided what to do about it.
func (r remedies) apply(ctx context.Context, a *attempt, c chain.Conclusion) chain.Conclusion {
	if !r.agenda.spent.reopened && doubtsEra(a, c) && r.checkEra(ctx, a, c.Exchange) {
		r.agenda.spent.reopened = true
		r.thenAgain(a, task{step: trace.StepSession, why: "to ask for the version"})
		return chain.Conclusion{Outcome: trace.Deferred, Summary: "the remembered version is out of date", Exchange: c.Exchange}
	}
	if a.trigger == onRefusal && c.Remedy == chain.LogIn {
		r.replaceLogin(trace.StepRegister)
	}
	if c.Halt != nil && c.Exchange != nil && c.Exchange.Call != nil {
		c = r.answer(ctx, a, c)
	}
	if c.Halt != nil && a.optional && ctx.Err() == nil {
		return withoutList
	}
	return c
}

// answer deals with an MCP request that did not get through.
func (r remedies) answer(ctx context.Context, a *attempt, c chain.Conclusion) chain.Conclusion {
	call, spent := c.Exchange.Call, &r.agenda.spent
	if a.request.SameTask && c.Exchange.RPC.Method == chain.GetTask && slices.ContainsFunc(a.Attempt().Exchanges, wasServed) {
		spent.renewed, spent.refreshed = false, false // The last renewal has worked, and a long task can outlive several tokens.
	}
	refused := call.Challenge != nil
	mayRenew := c.Remedy == chain.RenewToken && r.tokens.mayBeStale() && !spent.renewed
	mayRefresh := mayRenew && r.tokens.canRefresh()
	switch {
	case ctx.Err() != nil && call.Ending == trace.CallFailed:
		c.Halt = &trace.Halt{Kind: trace.HaltCancelled}
		return c
	case refused && (a.edit.NoToken || a.edit.Headers.Has("Authorization")):
		if a.step == trace.StepSession && a.State().Session == nil {
			return c // Nothing can follow without a session.
		}
		return c.Accepted("refused, as edited")
	case refused && a.forSchemas && !mayRefresh && (c.Remedy == chain.StepUp || r.agenda.forbidsLogin()):
		return c // The call does without the list, which is not worth a person's consent.
	case refused && a.request.NoLogin && !mayRefresh:
		task := a.Attempt().Task
		if task != nil && !task.Settled {
			a.Append(trace.Event{Finding: new(rules.TaskLeftRunning(task))})
		}
		return c.Accepted("")
	case c.Remedy != chain.NoRemedy && r.mayHaveWritten(ctx, a, c.Exchange):
		return withholdResend(a, c)
	case refused && r.agenda.forbidsLogin() && !mayRefresh:
		r.agenda.tasks = nil
		c.Ended, c.Halt = trace.Ended{Outcome: trace.Deferred, Summary: "refused, and no login is wanted"}, nil
		return c
	case c.Remedy == chain.LogIn:
		return r.logIn(a, c)
	case c.Remedy == chain.StepUp:
		return r.stepUp(a, c)
	case mayRenew:
		r.renew(a)
		return c.Deferred()
	case c.Remedy == chain.NewSession && a.State().Session != nil && !spent.reopened:
		spent.reopened = true
		r.thenAgain(a, newSession)
		return c.Deferred()
	case c.Remedy == chain.ListTools && a.step == trace.StepCall && !spent.listed:
		spent.listed = true
		r.thenAgain(a, task{step: trace.StepTools, why: "header mismatch"})
		return c.Deferred()
	}
	if a.RecordDenial(rules.Denial) {
		return c.Accepted("")
	}
	r.investigate(ctx, a, c.Exchange)
	return c
}

func wasServed(x *chain.Exchange) bool { return x.Call != nil && x.Call.Ending == trace.CallOK }

// thenAgain plans a remedy and then the refused task. The session step that follows stands in for connect.
func (r remedies) thenAgain(a *attempt, remedy ...task) {
	again := task{step: a.step, request: a.request, edit: a.edit, optional: a.optional, forSchemas: a.forSchemas}
	if a.Attempt().Task != nil { // The server has taken the call, so only the polling is repeated.
		again.request.SameTask, again.edit.Params = true, nil
	}
	if a.step != trace.StepConnect {
		r.agenda.first(again)
	}
	r.agenda.first(remedy...)
}

func (r remedies) logIn(a *attempt, c chain.Conclusion) chain.Conclusion {
	if r.agenda.spent.authorizations >= maxAuthorizations {
		c.Halt = &trace.Halt{Kind: trace.HaltLoginLimit}
		return c
	}
	r.agenda.spent.authorizations++
	r.agenda.dropLogin()
	login := r.agenda.steps.login(trace.StepChallenge, "")
	login[0].presents = true
	r.thenAgain(a, login...)
	return c.Deferred()
}

// stepUp asks for the union of the old scopes and the challenge's, so that nothing is lost.
func (r remedies) stepUp(a *attempt, c chain.Conclusion) chain.Conclusion {
	switch {
	case r.config.NoStepUp:
		c.Halt = &trace.Halt{Kind: trace.HaltNoStepUp}
	case c.Halt.Kind == trace.HaltNoNewScope:
	case r.agenda.spent.authorizations >= maxAuthorizations:
		c.Halt = &trace.Halt{Kind: trace.HaltLoginLimit}
	default:
		r.agenda.spent.authorizations++
		r.scopes.want(chain.Union(a.State().Token.AskedFor(), c.Exchange.Call.Needed()))
		r.thenAgain(a, r.agenda.steps.login(trace.StepAuthorize, "step-up")...)
		return c.Deferred()
	}
	return c
}

const whyRefused = "token refused"

// renew replaces a token that has worked before. It looks at the metadata first, since the server may have moved.
func (r remedies) renew(a *attempt) {
	r.agenda.spent.renewed = true
	r.thenAgain(a)
	discovery := r.agenda.steps.route(trace.StepResourceMetadata, trace.StepServerMetadata, whyRefused)
	if r.tokens.canRefresh() {
		r.agenda.first(slices.Concat(discovery, []task{{step: trace.StepRefresh, why: whyRefused, trigger: onRefusal}})...)
	} else {
		r.replaceLogin(trace.StepResourceMetadata)
	}
}

// replaceLogin plans a login in place of one that cannot be refreshed.
func (r remedies) replaceLogin(first trace.Step) {
	if r.agenda.forbidsLogin() {
		return
	}
	r.agenda.spent.authorizations++
	if client := r.tokens.login.Client; client != nil {
		r.scopes.former, r.scopes.formerIssuer = r.State().Token.Requested, client.Issuer
	}
	r.agenda.first(r.agenda.steps.login(first, whyRefused)...)
}
