package observe

import (
	"net/http"
	"slices"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// live is what an observer knows beyond an archive's, because it watches the traffic as it passes.
type live struct {
	listening   bool // only the endpoint's origin is in sight
	host, agent string
	upstream    string
	flags       []string
	inherited   trace.Facts // from the walk that it could not be told from at first

	activeAt time.Time
	waiting  int      // requests that have no reply yet
	last     *attempt // the latest that has ended
	outcome  trace.Outcome
	replied  *chain.Exchange // the last reply that the client got
	session  *attempt        // the latest MCP attempt, which a standing stream is shown with
	early    []string        // responses that came on a stream before their request's own reply

	refused    bool // its latest MCP request was turned down
	admitted   bool // its latest MCP request got through
	registered bool // it has a client id that nothing has refused
	sentToken  bool
	loggedIn   bool // out of sight, so that its next new token is a fresh one
	planned    bool // the step that is due has been named
	silent     bool // its silence has been reported
	tokens     map[string]*trace.Token
}

// ended takes note of how far the client has got.
func (l *live) ended(a *attempt, c chain.Conclusion) {
	known := a.State()
	l.last, l.outcome = a, c.Outcome
	if a.latest != nil {
		l.replied = a.latest
	}
	if known.Token != nil {
		l.tokens[known.Token.Access] = known.Token
	}
	l.registered = l.registered || a.step == trace.StepRegister && c.Outcome == trace.Passed
	if c.Exchange == nil {
		return
	}
	hadToken := c.Exchange.Headers.Has("Authorization")
	isOnlyALook := !hadToken && l.admitted && l.sentToken // Some clients ask without their token each time that they start.
	l.session, l.sentToken = a, l.sentToken || hadToken
	if !isOnlyALook {
		l.refused = c.Remedy != chain.NoRemedy && c.Remedy != chain.ListTools && c.Remedy != chain.UseNonce
		l.admitted = !l.refused && c.Halt == nil
	}
	if l.refused && hadToken {
		l.registered = false
	}
}

// tokenFor describes a token that is not the latest to have been granted. For an archive, it is one that the user gave.
func (l *live) tokenFor(access string) *trace.Token {
	switch {
	case l == nil:
	case l.tokens[access] != nil:
		return l.tokens[access]
	case l.loggedIn:
		l.loggedIn = false
		return chain.NewToken(access, trace.FromLogin)
	}
	return chain.NewToken(access, trace.FromUser)
}

func wasGivenUp(x *chain.Exchange) bool {
	return x.Response.Failure != nil && x.Response.Failure.Kind == trace.FailCancelled
}

// readHangUp tells a client that ran out of patience, or had read enough, from one that merely left.
func readHangUp(x *chain.Exchange) {
	const patience = 3 * time.Second
	mayTakeLong := isMCP(x) && !isHandshake(x) && x.RPC.Method != "tools/list" || x.RPC.Method == "subscriptions/listen"
	switch {
	case !wasGivenUp(x):
	case x.Response.Status >= http.StatusMultipleChoices:
		x.Response.Failure = nil
	case x.Response.Timing.Total >= patience && !mayTakeLong:
		x.Response.Failure = &trace.Failure{Kind: trace.FailTimeout, Detail: "the client waited " + x.Response.Timing.Total.Round(time.Second).String() + " in vain"}
	}
}

func whyUnjudgedLive(a *attempt) string {
	x := a.latest
	switch {
	case x == nil:
	case a.blind && wasGivenUp(x):
		return "the client hung up"
	case a.blind && repliesElsewhere(x) && x.Response.Status == http.StatusAccepted, a.blind && x.Response.Body != "":
		return "the response was due on another stream"
	case a.blind:
		return "the reply is over 1 MiB, or in an unknown encoding"
	case x.Purpose == trace.ForStream && x.Response.Status/100 == 4 && !opensStream(x) && isAlone(a):
		return "a look with GET, which a server may refuse"
	}
	return ""
}

// stream is an exchange that is shown while it lasts.
type stream struct {
	attempt  *attempt
	exchange int
}

// await opens an attempt for a call that has no response yet. Other requests are shown once they have theirs.
func (o *Observer) await(x *chain.Exchange) *stream {
	x.Purpose, x.Proof = o.sorter.purpose(x), chain.ReadProof(x.Headers)
	if x.Purpose != trace.ForMCP || isInitialized(x) || o.stepOf(x) != trace.StepCall {
		return nil
	}
	o.end(x)
	o.noteUnseenBefore(x)
	a := o.begin(trace.StepCall, x.At)
	a.Learn(o.factsBehind(x))
	o.writeRequest(a, x)
	return &stream{a, x.Response.ID}
}

// complete records the reply to a call that was awaited.
func (o *Observer) complete(s *stream, x *chain.Exchange) {
	o.end(nil)
	x.Purpose, x.Response.ID = trace.ForMCP, s.exchange
	o.declareSecrets(x)
	o.open = s.attempt
	o.open.latest = o.writeResponse(o.open, x)
	o.open.blind = o.lacksReply(x, o.open.latest)
}

// stand records a stream that stays open for the server's own messages.
func (o *Observer) stand(x *chain.Exchange) *stream {
	shownWith := o.live.session
	if o.open != nil && o.open.latest != nil && o.open.latest.Purpose == trace.ForMCP {
		shownWith = o.open
	}
	switch {
	case o.sorter.purpose(x) == trace.ForStream:
		o.See(x)
		shownWith = o.open
	case shownWith != nil && parse.SamePlace(x.URL, o.sorter.endpoint):
		x.Purpose = trace.ForStream
		o.write(shownWith, x)
	}
	if shownWith == nil || x.Response.ID == 0 {
		return nil
	}
	return &stream{shownWith, x.Response.ID}
}

// hear records a message on a stream. A response on a standing one belongs to a request that got only a 202.
func (o *Observer) hear(s *stream, at time.Time, text string) {
	const maxEarly = 8
	o.now = at
	if message, _ := parse.RPC(text); !message.IsResponse() {
		s.attempt.Append(trace.Event{Message: &trace.Message{Exchange: s.exchange, JSON: text}})
		return
	}
	o.live.early = append(o.live.early[max(0, len(o.live.early)-maxEarly):], text)
	if o.open != nil {
		o.takeEarlyReply()
		o.goOnToSession()
	}
}

// takeEarlyReply gives the open attempt the response that it lacks, if a stream has brought that.
func (o *Observer) takeEarlyReply() {
	a := o.open
	if o.live == nil || !a.blind {
		return
	}
	i := slices.IndexFunc(o.live.early, func(text string) bool {
		message, _ := parse.RPC(text) // It was read before it was kept.
		return a.latest.RPC.ID != "" && message.Answers(a.latest.RPC.ID)
	})
	if i < 0 {
		return
	}
	a.Append(trace.Event{Message: &trace.Message{Exchange: a.latest.ID, JSON: o.live.early[i]}})
	o.live.early = slices.Delete(o.live.early, i, i+1)
	a.latest, a.blind = a.Exchange(a.latest.ID), false
}

// isAlone reports whether an attempt has made one request, so that its latest is no fallback.
func isAlone(a *attempt) (alone bool) {
	a.Read(func(walk *chain.Walk) { alone = len(walk.Attempt(a.ID).Exchanges) == 1 })
	return alone
}
