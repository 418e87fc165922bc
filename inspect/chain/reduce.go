package chain

import (
	"cmp"
	"slices"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Apply is the reducer. It passes over an event that refers to nothing known, so a damaged log still folds.
func (w *Walk) Apply(e trace.Event) {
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
	if w.attempts == nil {
		w.attempts, w.exchanges, w.unsettled = map[int]*Attempt{}, map[int]*Exchange{}, map[trace.Step][]*Attempt{}
	}
	a := &Attempt{Began: *e.Began, ID: e.Attempt, At: e.At}
	w.Attempts, w.attempts[a.ID] = append(w.Attempts, a), a
	if a.Step != trace.StepAudit { // each audit is another test, not a repeat
		w.supersede(a.Step)
	}
	switch a.Step { // what a step is about to learn must not linger from an earlier attempt
	case trace.StepResourceMetadata:
		w.Resource = nil
	case trace.StepServerMetadata:
		w.Server = nil
	case trace.StepAuthorize:
		w.Authorization, w.Callback = nil, nil
	}
	return a
}

func (w *Walk) advance(a *Attempt, e trace.Event) {
	switch {
	case e.Request != nil:
		x := &Exchange{Request: *e.Request, Step: a.Step, Attempt: a.ID, At: e.At}
		x.RPC, _ = parse.RPC(x.Body) // most requests are not JSON-RPC
		w.Exchanges, a.Exchanges, w.exchanges[x.ID] = append(w.Exchanges, x), append(a.Exchanges, x), x
	case e.Response != nil && w.exchanges[e.Response.ID] != nil:
		w.respond(a, w.exchanges[e.Response.ID], *e.Response)
	case e.Message != nil:
		message, _ := parse.RPC(e.Message.JSON) // an unreadable one is shown as it is
		if x := w.exchanges[e.Message.Exchange]; x != nil && message.IsResponse() {
			w.settle(a, x, message, nil)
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
	case e.Ended != nil:
		w.end(a, e.Ended.Outcome)
		if data := e.Ended.Verbatim; data != nil {
			a.listed = verbatimTools(a, data.Tools)
		}
	}
}

func (w *Walk) respond(a *Attempt, x *Exchange, r trace.Response) {
	if x.Response, x.Done = r, true; r.Sent != nil {
		x.Headers = r.Sent
	}
	switch {
	case x.Followed():
	case x.Purpose == trace.ForResource:
		w.Resource = ReadResource(x)
	case x.Purpose == trace.ForServer:
		w.Server = ReadServer(x)
	case x.RPC.Method != "" && x.RPC.ID != "", x.Purpose == trace.ForStream && r.Status == 401:
		reply, unread := readReply(x)
		w.settle(a, x, reply, unread)
	}
}

func (w *Walk) settle(a *Attempt, x *Exchange, reply parse.Message, unread error) {
	if x.Call = readCall(x, reply, unread); w.Token != nil && x.Headers.Has("Authorization") {
		x.Call.Granted = w.Token.Granted
	}
	if x.Purpose.Aside() || x.Purpose == trace.ForAction {
		return
	}
	a.Call = x.Call
	if x.Call.Challenge != nil {
		w.challenged(x)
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
	}
}

// challenged takes over a challenge. The refusal of a token often leaves out the pointer, which still holds then.
func (w *Walk) challenged(x *Exchange) {
	w.Challenge = x.Call.Challenge
	if pointer := w.Challenge.Pointer(); pointer != "" || !x.Headers.Has("Authorization") {
		w.Pointer = pointer
	}
}

func (w *Walk) learn(f trace.Facts) {
	w.Pointer = cmp.Or(f.Pointer, w.Pointer)
	w.Issuer, w.Server, w.Client = cmp.Or(f.Issuer, w.Issuer), cmp.Or(f.Server, w.Server), cmp.Or(f.Client, w.Client)
	w.Authorization, w.Callback = cmp.Or(f.Authorization, w.Authorization), cmp.Or(f.Callback, w.Callback)
	if w.Token = cmp.Or(f.Token, w.Token); f.Revoked {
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
			w.unsettled[a.Step] = slices.DeleteFunc(w.unsettled[a.Step], func(other *Attempt) bool { return other == a })
		}
	}
}
