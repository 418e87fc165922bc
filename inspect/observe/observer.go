// Package observe turns another client's traffic into attempts, one exchange at a time. It decides
// only which step a request belongs to: chain says what each attempt came to, as it does for a walk.
package observe

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// RedirectRule decides on a redirect of a request that has already taken some hops.
type RedirectRule func(method, url string, status int, location string, hops int) *trace.Redirect

// Observer follows one client's login. It never looks ahead: an attempt stays open until the client's next request shows how it went on.
type Observer struct {
	record  *chain.Recorder
	secrets *redact.Secrets
	decide  RedirectRule
	sorter  sorter
	now     time.Time

	redirected []request // waiting for their next hop
	visit      *visit    // the browser's way to the redirect URI, while it lasts
	open       *attempt
	beside     []*attempt // the probes and the audit in mcpwalk's own export
	started    bool
	connected  bool
	reopened   bool // a lost session has been replaced, and nothing has got through since

	live *live // nil for traffic that is over
}

// request is the hops of one request, in order.
type request []*chain.Exchange

func (r request) first() *chain.Exchange { return r[0] }
func (r request) last() *chain.Exchange  { return r[len(r)-1] }

type attempt struct {
	chain.Span
	step   trace.Step
	latest *chain.Exchange // nil before its first request
	endsAt time.Time
	blind  bool // the source lacks the reply that would decide it
}

// New observes the traffic with an MCP endpoint, and with the servers that it names.
func New(endpoint string, log *redact.Log, decide RedirectRule) *Observer {
	o := &Observer{record: chain.NewRecorder(log), secrets: &log.Secrets, decide: decide}
	o.sorter = sorter{endpoint: endpoint, origins: map[string]bool{parse.Origin(endpoint): true}, pointers: map[string]bool{}}
	o.record.Clock = func() time.Time { return o.now }
	return o
}

// See takes the next exchange, and may change it. One that has a purpose already is a probe of mcpwalk's.
func (o *Observer) See(x *chain.Exchange) {
	x.Proof = cmp.Or(x.Proof, chain.ReadProof(x.Headers))
	if x.Purpose.Aside() {
		o.seeProbe(x)
		return
	}
	if x.Method == http.MethodOptions || o.takeHop(x) || o.visit.take(x) {
		return
	}
	x.Purpose = o.sorter.purpose(x)
	switch x.Purpose {
	case "":
	case trace.ForBrowser:
		o.sorter.learn(x)
		o.endVisit(false)
		o.end(x)
		o.visit = newVisit(x)
	default:
		o.follow(request{x})
	}
}

// follow judges a redirect as mcpwalk would. A refused one ends the request, even if the other client goes on.
func (o *Observer) follow(r request) {
	x := r.last()
	if x.Response.IsRedirect() {
		x.Response.Redirect = o.decide(x.Method, x.URL, x.Response.Status, x.Response.Headers.Get("Location"), len(r)-1)
		x.Response.Redirect.Foreign = true
		o.redirected = append(o.redirected, r)
	}
	o.sorter.learn(x)
	if !x.Followed() {
		o.play(r)
	}
}

// takeHop reports whether an exchange goes on from a redirect.
func (o *Observer) takeHop(x *chain.Exchange) bool {
	i := slices.IndexFunc(o.redirected, func(r request) bool {
		from := r.last()
		sameMessage := x.RPC.Method == from.RPC.Method && x.RPC.ID == from.RPC.ID
		return x.URL == from.Response.Redirect.To && (x.Method != from.Method || sameMessage)
	})
	if i < 0 {
		return false
	}
	r := o.redirected[i]
	o.redirected = slices.Delete(o.redirected, i, i+1)
	if r.last().Followed() {
		x.Purpose = r.last().Purpose
		o.follow(append(r, x))
	}
	return true
}

// seeProbe puts a probe in the attempt that sent it.
func (o *Observer) seeProbe(x *chain.Exchange) {
	switch location := x.Response.Headers.Get("Location"); {
	case !x.Response.IsRedirect():
	case isAuthorization(x) && parse.SamePlace(location, parse.Query(x.URL).Get("redirect_uri")):
		x.Response.Redirect = &trace.Redirect{To: location, Reason: trace.AtCallback}
	default:
		x.Response.Redirect = o.decide(x.Method, x.URL, x.Response.Status, location, 0)
	}
	if x.Step == trace.StepAuthorize {
		o.endVisit(false)
	}
	sender := o.open
	if i := slices.IndexFunc(o.beside, func(a *attempt) bool { return a.step == x.Step }); i >= 0 {
		sender = o.beside[i]
	} else if x.Step.Examines() {
		sender = o.begin(x.Step, x.At)
		o.beside = append(o.beside, sender)
	}
	if sender == nil {
		return
	}
	trial := o.write(sender, x)
	for _, experiment := range x.Experiments {
		experiment.Control, experiment.Trial = cmp.Or(sender.latest, trial).ID, trial.ID
		sender.Append(trace.Event{Experiment: &experiment})
	}
}

// Close ends what is still open, now that no more traffic will come.
func (o *Observer) Close() {
	o.endAll()
	o.recordWhatWasDue()
	for _, a := range o.beside {
		o.finish(a, chain.Passed(""))
	}
}

// endAll stops waiting for the client's next request.
func (o *Observer) endAll() {
	for _, r := range o.redirected {
		if r.last().Followed() {
			o.play(r)
		}
	}
	o.redirected = nil
	o.endVisit(false)
	o.end(nil)
}

func (o *Observer) begin(step trace.Step, at time.Time) *attempt {
	o.now = at
	if !o.started {
		o.started = true
		o.announce()
		if o.live != nil && o.live.inherited != (trace.Facts{}) {
			o.record.Append(trace.Event{Facts: &o.live.inherited})
		}
	}
	return &attempt{Span: o.record.Begin(trace.Began{Step: step}), step: step, endsAt: at}
}

// announce opens the walk, or says anew whose it is.
func (o *Observer) announce() {
	start := trace.Start{URL: o.sorter.endpoint, Login: true, Foreign: true}
	if o.live != nil {
		start.Recorded, start.Host, start.Agent = true, o.live.host, o.live.agent
		start.Upstream, start.Flags = o.live.upstream, o.live.flags
	}
	o.record.Append(trace.Event{Start: &start})
}

// write records an exchange, and returns it as the chain has read it.
func (o *Observer) write(a *attempt, x *chain.Exchange) *chain.Exchange {
	o.writeRequest(a, x)
	return o.writeResponse(a, x)
}

func (o *Observer) writeRequest(a *attempt, x *chain.Exchange) {
	o.declareSecrets(x)
	o.now = x.At
	x.Response.ID = a.Request(x.Request)
}

func (o *Observer) writeResponse(a *attempt, x *chain.Exchange) *chain.Exchange {
	o.now = x.At.Add(x.Response.Timing.Total)
	a.endsAt = o.now
	return a.Response(x.Response)
}

// declareSecrets stands in for -H, which tells a walk which headers are credentials.
func (o *Observer) declareSecrets(x *chain.Exchange) {
	for i, header := range slices.Concat(x.Headers, x.Response.Headers) {
		name := strings.ToLower(header.Name)
		isCustom := i < len(x.Headers) && (x.Purpose == trace.ForMCP || x.Purpose == trace.ForStream) && !isOrdinary(name)
		if isCustom || soundsSecret(name) {
			o.secrets.AddHeader(header.Name, header.Value)
		}
	}
}

func soundsSecret(header string) bool {
	secretWords := []string{"auth", "key", "jwt", "csrf", "xsrf", "session", "credential", "credentials", "signature"}
	return slices.ContainsFunc(strings.Split(strings.ToLower(header), "-"), func(word string) bool { return slices.Contains(secretWords, word) })
}

// isOrdinary reports whether a request header, in lower case, is one that software adds by itself. Any other may be the user's key.
func isOrdinary(header string) bool {
	names := []string{
		"authorization", "cache-control", "connection", "cookie", "dnt", "dpop", "expect", "forwarded", "pragma", "priority", "referer", "te",
		"traceparent", "tracestate", "transfer-encoding", "via",
	}
	family, _, _ := strings.Cut(header, "-")
	isOfFamily := slices.Contains([]string{"accept", "content", "if", "mcp", "sec"}, family)
	return isOfFamily || slices.Contains(names, header) || strings.HasSuffix(header, "-id")
}
