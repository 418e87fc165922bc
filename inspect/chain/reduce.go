package chain

import (
	"cmp"
	"slices"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Apply is the reducer. It passes over an event that refers to nothing known, so a damaged log still folds.
func (w *Walk) Apply(e trace.Event) {
	if w.attempts == nil {
		w.attempts, w.exchanges, w.others = map[int]*Attempt{}, map[int]*Exchange{}, map[string]standing{}
		w.failures, w.remarked = map[topic][]*Attempt{}, map[topic][]*Attempt{}
	}
	w.switchTo(w.loginOf(e))
	w.fold(e)
	if len(w.Attempts) > 0 {
		w.switchTo(w.Attempts[0].Login)
	}
}

// standing is where one login has got to.
type standing struct {
	State
	Plan trace.Plan
}

func (w *Walk) loginOf(e trace.Event) string {
	if e.Began != nil {
		return e.Began.Login
	}
	if a := w.attempts[e.Attempt]; a != nil {
		return a.Login
	}
	return e.Login
}

// switchTo puts a login's standing in the walk, so that no login sees another's token or session.
func (w *Walk) switchTo(login string) {
	if login == w.login {
		return
	}
	w.others[w.login] = standing{w.State, w.Plan}
	next := w.others[login]
	w.login, w.State, w.Plan = login, next.State, next.Plan
}

func (w *Walk) fold(e trace.Event) {
	w.Now = e.At
	a := w.attempts[e.Attempt]
	switch {
	case e.Start != nil:
		w.Start = *e.Start
	case e.Plan != nil:
		w.Plan = *e.Plan
	case e.Ignored != nil:
		w.ignore(e.Ignored.Rule)
	case e.Facts != nil:
		w.learn(*e.Facts)
	case e.Began != nil:
		a = w.begin(e)
	case a != nil:
		w.advance(a, e)
	}
	if a != nil && a.Outcome == trace.Running {
		a.State, a.Elapsed = w.State, e.At.Sub(a.At)-a.Person
		if e.Ended != nil {
			a.Ended = *e.Ended
		}
	}
}

func (w *Walk) begin(e trace.Event) *Attempt {
	a := &Attempt{Began: *e.Began, ID: e.Attempt, At: e.At, before: w.State}
	w.Attempts = append(w.Attempts, a)
	w.attempts[a.ID] = a
	w.supersedeAtStart(a)
	if a.Why == trace.WhySameTask {
		a.Task = w.task
	}
	switch a.Step { // what a step is about to learn must not linger from an earlier attempt
	case trace.StepResourceMetadata:
		w.Resource = nil
	case trace.StepServerMetadata:
		w.Server = nil
	case trace.StepAuthorize:
		w.Authorization, w.Callback = nil, nil
	case trace.StepExchange:
		w.Assertion = nil
	}
	return a
}

func (w *Walk) advance(a *Attempt, e trace.Event) {
	switch {
	case e.Request != nil:
		x := &Exchange{Request: *e.Request, Step: a.Step, Attempt: a.ID, At: e.At}
		x.RPC, _ = parse.RPC(x.Body) // most requests are not JSON-RPC
		w.Exchanges = append(w.Exchanges, x)
		a.Exchanges = append(a.Exchanges, x)
		w.exchanges[x.ID] = x
	case e.Response != nil && w.exchanges[e.Response.ID] != nil:
		w.respond(a, w.exchanges[e.Response.ID], *e.Response)
	case e.Message != nil:
		message, _ := parse.RPC(e.Message.JSON) // an unreadable one is shown as it is
		if x := w.exchanges[e.Message.Exchange]; x != nil && message.IsResponse() {
			w.answer(a, x, message, nil)
		} else {
			a.Messages = append(a.Messages, *e.Message)
		}
	case e.Note != nil:
		a.Notes = append(a.Notes, *e.Note)
	case e.Question != nil:
		w.Question, a.askedAt = e.Question, e.At
	case e.Answered != nil:
		w.Question = nil
		a.Person += e.At.Sub(a.askedAt)
	case e.Halt != nil:
		a.Halt = e.Halt
	case e.Finding != nil:
		a.Findings = append(a.Findings, *e.Finding)
	case e.Experiment != nil && len(e.Experiment.Changes) > 0:
		a.Experiments = append(a.Experiments, *e.Experiment)
	case e.Visit != nil:
		a.Visits = append(a.Visits, *e.Visit)
	case e.WentOn != nil:
		a.WentOn = true
	case e.Ended != nil:
		w.end(a, e.Ended.Outcome)
		if data := e.Ended.Verbatim; data != nil {
			a.listed = verbatimTools(a, data.Tools)
			a.givenListing = verbatimListing(a, data.Entries)
		}
	}
}

func (w *Walk) respond(a *Attempt, x *Exchange, r trace.Response) {
	x.Response, x.Done = r, true
	if r.Sent != nil {
		x.Headers = r.Sent
	}
	switch {
	case x.LedOn():
	case x.Purpose == trace.ForResource:
		w.Resource = ReadResource(x)
	case x.Purpose == trace.ForServer:
		w.Server = ReadServer(x)
	case x.RPC.Method != "" && x.RPC.ID != "", x.Purpose == trace.ForStream && r.Status == 401:
		reply, unread := readReply(x)
		w.answer(a, x, reply, unread)
	}
}

// answer takes in the response to a JSON-RPC request, on whichever exchange that came.
func (w *Walk) answer(a *Attempt, x *Exchange, reply parse.Message, unread error) {
	x.Call = readCall(x, reply, unread)
	if w.Token != nil && x.Headers.Has("Authorization") {
		x.Call.Granted = w.Token.Granted
	}
	if x.Purpose.Aside() || x.Purpose == trace.ForAction {
		return
	}
	w.takeCall(a, x)
	if x.Call.Challenge != nil && !x.AsksForNonce() {
		w.challenged(x)
	}
	if w.provesToken(x) {
		w.Proven = w.Token.Access
	}
	if x.Call.Ending != trace.CallOK {
		return
	}
	switch x.RPC.Method {
	case "server/discover", "initialize":
		w.Session = cmp.Or(readSession(x), w.Session)
	case "tools/list":
		if a.Step != trace.StepCall { // a single page that the user asked for is not the list
			w.Tools = w.Tools.withPage(x, w.Session.IsModern())
		}
	default:
		w.takePage(x)
	}
}

// challenged takes over a challenge. The refusal of a token often leaves out the pointer, which still holds then.
func (w *Walk) challenged(x *Exchange) {
	w.Challenge = x.Call.Challenge
	if pointer := w.Challenge.Pointer(); pointer != "" || !x.Headers.Has("Authorization") {
		w.Pointer = pointer
	}
	if !x.Headers.Has("Authorization") && !w.Gates(x.RPC.Method) {
		w.gated = append(slices.Clip(w.gated), x.RPC.Method)
	}
}

// provesToken reports whether the token has been let through where a token is wanted.
func (w *Walk) provesToken(x *Exchange) bool {
	if w.Token == nil || !x.Headers.Has("Authorization") || x.Call.Ending == trace.CallUnauthorized {
		return false
	}
	answered := x.Call.Ending != trace.CallFailed || faultsTheCall(x)
	return answered && (x.bringsToolResult() || w.Gates(x.RPC.Method))
}

func (w *Walk) learn(f trace.Facts) {
	w.Pointer = cmp.Or(f.Pointer, w.Pointer)
	w.Issuer, w.Server, w.Client = cmp.Or(f.Issuer, w.Issuer), cmp.Or(f.Server, w.Server), cmp.Or(f.Client, w.Client)
	w.Authorization, w.Callback = cmp.Or(f.Authorization, w.Authorization), cmp.Or(f.Callback, w.Callback)
	w.ProofKey, w.Assertion = cmp.Or(f.ProofKey, w.ProofKey), cmp.Or(f.Assertion, w.Assertion)
	w.Token = cmp.Or(f.Token, w.Token)
	if f.Protocol != "" {
		w.Session = &Session{Version: f.Protocol}
	}
	if f.Revoked {
		w.Token = nil
	}
}

func (w *Walk) ignore(rule string) {
	for _, a := range w.Attempts {
		for i := range a.Findings {
			a.Findings[i].Ignored = a.Findings[i].Ignored || a.Findings[i].Rule == rule
		}
		if a.Outcome == trace.Failed && a.Halt == nil && !slices.ContainsFunc(a.Findings, trace.Finding.Stops) {
			a.Outcome = trace.Passed
			step := stepOf(a)
			w.failures[step] = slices.DeleteFunc(w.failures[step], func(other *Attempt) bool { return other == a })
		}
	}
}
