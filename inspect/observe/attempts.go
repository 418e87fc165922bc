package observe

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// play records a request in the open attempt if it goes on with that, and else in a new one.
func (o *Observer) play(r request) {
	next := r.last()
	if next.Purpose == trace.ForToken || o.visit.reachedCallback() {
		o.endVisit(next.Purpose == trace.ForToken)
	}
	switch {
	case o.open != nil && o.searchIsOver(next):
		return // A further look-up would only overwrite what the search came to.
	case o.open != nil && o.looksForLegacyServer(next) && !mayBeDocument(next):
		for _, x := range r {
			x.Purpose = trace.ProbeServer
			o.write(o.open, x)
		}
		return
	case isInitialized(next) && next.AsksForNonce():
		return // The client sends it again.
	case o.open != nil && o.open.goesOnWith(next):
	case isInitialized(next), next.Purpose == trace.ForStream && o.connected && !opensStream(next):
		return // These decide nothing.
	default:
		o.end(next)
		o.noteUnseenBefore(r.first())
		o.open = o.begin(o.stepOf(r.first()), r.first().At)
	}
	a := o.open
	a.Learn(o.factsBehind(r.first()))
	for _, x := range r {
		a.latest = o.write(a, x)
	}
	if !isInitialized(next) {
		a.blind = o.lacksReply(next, a.latest)
	}
	o.takeEarlyReply()
	o.goOnToSession()
}

// lacksReply reports whether the source is without the reply that would decide an exchange, which the chain has read as recorded.
func (o *Observer) lacksReply(x, recorded *chain.Exchange) bool {
	if o.live != nil {
		return x.BodyMissing && x.OK() || wasGivenUp(x) || repliesElsewhere(recorded)
	}
	return x.BodyMissing || repliesElsewhere(recorded)
}

// goOnToSession ends a connect step that has reached the server. The session step goes on from the same reply.
func (o *Observer) goOnToSession() {
	a := o.open
	if a.step == trace.StepConnect && !a.blind && a.Conclude().Halt == nil {
		o.end(nil)
		o.open = o.begin(trace.StepSession, a.endsAt)
		o.open.latest = a.latest
	}
}

// repliesElsewhere reports whether the response is due on a stream that archives do not keep: that of HTTP+SSE, or a resumed one.
func repliesElsewhere(x *chain.Exchange) bool {
	if x.Call == nil {
		return x.Purpose == trace.ForStream && x.Response.IsStream()
	}
	mayResume := x.Response.IsStream() && !x.IsModern() && strings.Contains("\n"+x.Response.Body, "\nid:")
	return x.Call.Unread != nil && (mayResume || x.Response.Status == http.StatusAccepted)
}

func (o *Observer) stepOf(x *chain.Exchange) trace.Step {
	opens := isHandshake(x) || x.Purpose == trace.ForStream
	switch {
	case x.Purpose == trace.ForResource:
		return trace.StepResourceMetadata
	case x.Purpose == trace.ForServer:
		return trace.StepServerMetadata
	case x.Purpose == trace.ForRegister:
		return trace.StepRegister
	case x.Purpose == trace.ForExchange:
		return trace.StepExchange
	case x.Purpose == trace.ForToken && parse.Form(x.Body).Has("refresh_token"):
		return trace.StepRefresh
	case x.Purpose == trace.ForToken:
		return trace.StepToken
	case opens && !o.connected:
		return trace.StepConnect
	case opens:
		return trace.StepSession
	case x.RPC.Method == "tools/list":
		return trace.StepTools
	}
	return trace.StepCall
}

// goesOnWith reports whether a request is the attempt's next location, page or fallback.
func (a *attempt) goesOnWith(next *chain.Exchange) bool {
	last := a.latest
	switch a.step {
	case trace.StepResourceMetadata, trace.StepServerMetadata:
		return next.Purpose == last.Purpose
	case trace.StepCall:
		task := a.Attempt().Task
		return task.IsAbout(next.RPC) && !task.Settled && last.Call != nil && last.Call.Ending == trace.CallOK
	case trace.StepTools:
		return next.RPC.Method == "tools/list" && last.Call != nil && last.Call.Ending == trace.CallOK && a.State().Tools.More
	case trace.StepConnect, trace.StepSession:
		triesOtherEra := isHandshake(last) && isHandshake(next) && next.RPC.Method != last.RPC.Method
		triesOldTransport := opensStream(next) && slices.Contains([]int{400, 404, 405}, last.Response.Status)
		usesOldTransport := opensStream(last) && last.OK() && isHandshake(next) && next.Response.Status == http.StatusAccepted
		return usesOldTransport || triesOtherEra || triesOldTransport || isInitialized(next) && last.RPC.Method == "initialize"
	}
	return false
}

func (o *Observer) searchIsOver(next *chain.Exchange) bool {
	a := o.open
	if next.Purpose != trace.ForResource && next.Purpose != trace.ForServer || !a.goesOnWith(next) {
		return false
	}
	return a.blind || a.Search(next.Purpose) == chain.Found
}

// lacksResource reports whether the open attempt has found that there is no resource metadata.
func (o *Observer) lacksResource() bool {
	a, known := o.open, o.record.State()
	return a.step == trace.StepResourceMetadata && !a.blind && known.Resource == nil &&
		known.Challenge.Pointer() == "" && a.Search(trace.ForResource) != chain.Broken
}

func (o *Observer) looksForLegacyServer(next *chain.Exchange) bool {
	return next.Purpose == trace.ForServer && o.lacksResource()
}

func mayBeDocument(x *chain.Exchange) bool { return x.BodyMissing || chain.ReadServer(x) != nil }

// end concludes the open attempt in the light of the client's next request, which is nil if there is none.
func (o *Observer) end(next *chain.Exchange) {
	a := o.open
	if a == nil {
		return
	}
	next = cmp.Or(next, &chain.Exchange{})
	o.now = a.endsAt
	origin := parse.Origin(o.sorter.endpoint)
	guesses := o.lacksResource() && (next.Purpose == trace.ForRegister || next.Purpose == trace.ForBrowser)
	if guesses || o.looksForLegacyServer(next) {
		a.Learn(trace.Facts{Issuer: &trace.Issuer{URL: origin, Legacy: true}})
	}
	o.open = nil
	conclusion := o.withRemedyTaken(a, a.Conclude(), next)
	if !o.finish(a, conclusion) {
		return
	}
	o.connected = o.connected || conclusion.Exchange != nil
	switch {
	case a.blind:
	case guesses:
		guess := o.begin(trace.StepServerMetadata, a.endsAt)
		guess.Learn(trace.Facts{Server: chain.DefaultServer(origin)})
		o.finish(guess, guess.Conclude())
	case conclusion.Remedy == chain.LogIn && conclusion.Exchange != nil:
		challenge := o.begin(trace.StepChallenge, a.endsAt)
		o.finish(challenge, challenge.Conclude())
	case conclusion.Outcome == trace.Passed && (a.step == trace.StepTools || a.step == trace.StepCall):
		o.reopened = false
	}
}

// withRemedyTaken defers a refusal if the client's next request begins the remedy.
func (o *Observer) withRemedyTaken(a *attempt, c chain.Conclusion, next *chain.Exchange) chain.Conclusion {
	known := a.State()
	seeksToken := next.Purpose != "" && next.Purpose != trace.ForMCP && next.Purpose != trace.ForStream
	taken := false
	switch c.Remedy {
	case chain.LogIn:
		if c.Exchange != nil && known.Token != nil && !seeksToken && o.live != nil {
			taken = o.live.sentToken // Otherwise the client has a token, and fails to send it.
			break
		}
		if c.Exchange != nil && known.Token != nil && !seeksToken {
			// Browsers take the Authorization header out of an archive unless they are told not to.
			return chain.Skipped(fmt.Sprintf("%d, but the HAR shows no Authorization header", c.Exchange.Response.Status))
		}
		taken = c.Exchange != nil || seeksToken && next.Purpose != trace.ForToken
	case chain.RenewToken:
		taken = seeksToken && known.Token != nil && (known.Token.Access == known.Proven || known.Token.Source == trace.FromUser)
	case chain.StepUp:
		taken = seeksToken && c.Halt.Kind != trace.HaltNoNewScope
	case chain.NewSession:
		taken = isHandshake(next) && !o.reopened
		o.reopened = true
	case chain.ListTools:
		taken = a.step == trace.StepCall && next.RPC.Method == "tools/list"
	case chain.UseNonce:
		goesInCircles := a.latest.Proof != nil && a.latest.Proof.Nonce != "" && next.AsksForNonce()
		taken = next.Proof != nil && !goesInCircles
	case chain.NoRemedy:
		if c.Halt != nil && a.RecordDenial(rules.Denial) {
			return c.Accepted("")
		}
	}
	if taken {
		return c.Deferred()
	}
	if c.Remedy != chain.NoRemedy && a.step == trace.StepCall && !c.Exchange.Call.TurnedAway() {
		return c.Accepted("")
	}
	return c
}

// finish has an attempt judged, unless the reply that would decide it is missing. It reports whether no error was found.
func (o *Observer) finish(a *attempt, c chain.Conclusion) bool {
	o.now = a.endsAt
	judge := rules.Judge
	if why := o.whyUnjudged(a); why != "" {
		c, judge = chain.Skipped("not judged: "+why), judgeNothing
	}
	holds := !slices.ContainsFunc(a.Finish(c, judge), trace.Finding.Stops)
	if o.live != nil {
		o.live.ended(a, c)
	}
	return holds
}

func judgeNothing(*chain.Walk, *chain.Attempt) []trace.Finding { return nil }

func (o *Observer) whyUnjudged(a *attempt) string {
	switch {
	case o.live != nil:
		return whyUnjudgedLive(a)
	case a.blind:
		return "the HAR lacks the reply's body"
	}
	return ""
}

// recordWhatWasDue names the next step if the traffic ends in the middle of a login, which is then no success.
func (o *Observer) recordWhatWasDue() {
	var due trace.Step
	known := o.record.State()
	switch {
	case o.hasFailed() || known.Token != nil:
	case known.Callback != nil:
		due = trace.StepToken
	case o.lacksIdentity():
		o.finish(o.begin(trace.StepRegister, o.now), chain.Halted(trace.HaltNoIdentity, ""))
	case known.Server != nil:
		due = trace.StepAuthorize
	case known.Resource != nil:
		due = trace.StepServerMetadata
	case known.Challenge != nil:
		due = trace.StepResourceMetadata
	}
	if due != "" {
		o.record.Append(trace.Event{Plan: &trace.Plan{Steps: []trace.Step{due}}})
	}
}

// lacksIdentity reports whether the client has shown no id, at a server that gives it none.
func (o *Observer) lacksIdentity() bool {
	known := o.record.State()
	takesNewClients := known.Server.Text("registration_endpoint") != "" || known.Server.Field("client_id_metadata_document_supported").Bool()
	return known.Server != nil && known.Client == nil && !takesNewClients
}
