package har

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// ErrNoChain says that an archive holds no part of an MCP login.
var ErrNoChain = errors.New("no MCP request, resource metadata or authorization request")

// RedirectRule decides on a redirect of a request that has already taken some hops.
type RedirectRule func(method, url string, status int, location string, hops int) *trace.Redirect

// Read replays the chain in an archive as a masked log, judged by the rules of a live walk.
// Of a damaged archive it reads the entries before the damage, and returns a sentence about it.
func Read(archive io.Reader, judge chain.Judge, decide RedirectRule) (events []trace.Event, damage string, err error) {
	exchanges, damage, err := decode(archive)
	if err != nil {
		return nil, "", err
	}
	asides := asidesOf(exchanges, decide)
	exchanges = slices.DeleteFunc(exchanges, func(x *exchange) bool { return x.Purpose.Aside() })
	endpoint := findEndpoint(exchanges)
	known := findChain(exchanges, endpoint, decide)
	if endpoint == "" || len(known) == 0 {
		return nil, damage, fmt.Errorf("%w among its %d entries", ErrNoChain, len(exchanges))
	}
	log := &redact.Log{}
	r := &replay{
		Recorder: chain.NewRecorder(log), secrets: &log.Secrets, judge: judge, endpoint: endpoint,
		rest: known, lastSeen: lastSigns(known), asides: asides, now: known[0].first().At,
	}
	r.Clock = func() time.Time { return r.now }
	r.Append(trace.Event{Start: &trace.Start{URL: endpoint, Login: true, Foreign: true}})
	// What follows an error is the client's fallback, which would bury the cause, unless it got through in the end.
	for len(r.rest) > 0 && (!r.failed || r.later(gotThrough)) {
		r.step()
	}
	r.playAsides()
	r.planRest()
	events, _ = log.Since(0)
	return events, damage, nil
}

type replay struct {
	*chain.Recorder
	secrets   *redact.Secrets
	judge     chain.Judge
	endpoint  string
	rest      []request
	lastSeen  map[sign]int
	asides    map[trace.Step][]*exchange
	now       time.Time
	connected bool
	failed    bool
	proven    *trace.Token // the token that a call has got through with
}

func (r *replay) step() {
	switch r.rest[0].first().Purpose {
	case trace.ForResource:
		r.findResource()
	case trace.ForServer:
		r.findServer()
	case trace.ForRegister:
		r.register()
	case trace.ForBrowser:
		r.authorize()
	case trace.ForToken:
		r.grant()
	default:
		r.converse()
	}
}

// planRest records the step that was due if the archive ends in the middle of a login, which is then no success.
func (r *replay) planRest() {
	var due trace.Step
	switch known := r.State(); {
	case r.failed || known.Token != nil:
	case known.Callback != nil:
		due = trace.StepToken
	case known.Server != nil:
		due = trace.StepAuthorize
	case known.Resource != nil:
		due = trace.StepServerMetadata
	case known.Challenge != nil:
		due = trace.StepResourceMetadata
	}
	if due != "" {
		r.Append(trace.Event{Plan: &trace.Plan{Steps: []trace.Step{due}}})
	}
}

func has(purpose trace.Purpose) func(*exchange) bool {
	return func(x *exchange) bool { return x.Purpose == purpose }
}

// nextIs and later look ahead at how the client went on.
func (r *replay) nextIs(matches func(*exchange) bool) bool {
	return len(r.rest) > 0 && matches(r.rest[0].last())
}

func (r *replay) later(sign sign) bool {
	return len(r.rest) >= r.lastSeen[sign] && r.lastSeen[sign] > 0
}

// sign is something that a client did, and that sheds light on what came before.
type sign int

const (
	askedForToken sign = iota
	usedBrowser
	foundServer
	gotThrough
)

// lastSigns gives, for each sign, the number of requests from its last occurrence to the end.
func lastSigns(known []request) map[sign]int {
	last := map[sign]int{}
	for i, r := range known {
		switch x, left := r.last(), len(known)-i; {
		case x.Purpose == trace.ForToken:
			last[askedForToken] = left
		case r.first().Purpose == trace.ForBrowser:
			last[usedBrowser] = left
		case x.Purpose == trace.ForServer && x.OK():
			last[foundServer] = left
		case x.Purpose == trace.ForMCP && x.OK() && x.Headers.Has("Authorization") && x.RPC.Method == "tools/call":
			last[gotThrough] = left
		}
	}
	return last
}

// attempt is a Span that knows whether the archive left out a reply.
type attempt struct {
	chain.Span
	step  trace.Step
	blind bool
}

// begin opens an attempt at the time of the next request.
func (r *replay) begin(step trace.Step) *attempt {
	r.now = r.rest[0].first().At
	return r.beginNow(step)
}

func (r *replay) beginNow(step trace.Step) *attempt {
	return &attempt{Span: r.Begin(trace.Began{Step: step}), step: step}
}

// record plays the next request, and returns its last exchange.
func (r *replay) record(a *attempt) (recorded *chain.Exchange) {
	const thinking = 300 * time.Millisecond // a longer gap between two pages is the person's
	hops := r.rest[0]
	r.rest = r.rest[1:]
	for i, x := range hops {
		if i > 0 && hops.first().Purpose == trace.ForBrowser && x.At.Sub(r.now) > thinking {
			a.Append(trace.Event{Question: &trace.Question{Kind: trace.AskBrowser, Prompt: "The person was on this page.", URL: hops[i-1].URL}})
			a.Append(trace.Event{At: x.At.UTC(), Answered: &trace.Answered{}})
		}
		recorded, a.blind = r.play(a, x), x.bodyMissing
	}
	return recorded
}

func (r *replay) play(a *attempt, x *exchange) *chain.Exchange {
	r.guardHeaders(slices.Concat(x.Headers, x.Response.Headers))
	for _, h := range x.Headers {
		if name := strings.ToLower(h.Name); x.Purpose == trace.ForMCP && strings.HasPrefix(name, "x-") && !strings.HasSuffix(name, "-id") {
			r.secrets.AddHeader(h.Name, h.Value) // as -H would have given it
		}
	}
	r.now = x.At
	x.Response.ID = a.Request(x.Request)
	r.now = x.At.Add(x.Response.Timing.Total)
	return a.Response(x.Response)
}

// guardHeaders stands in for -H, which tells a live walk which headers are credentials.
func (r *replay) guardHeaders(headers parse.Fields) {
	for _, h := range headers {
		words := strings.Split(strings.ToLower(h.Name), "-")
		if slices.ContainsFunc([]string{"auth", "key", "jwt", "csrf", "xsrf", "session", "credential", "credentials", "signature"},
			func(word string) bool { return slices.Contains(words, word) }) {
			r.secrets.AddHeader(h.Name, h.Value)
		}
	}
}

// end has the attempt judged, unless the reply that would decide it is missing.
func (r *replay) end(a *attempt, outcome trace.Outcome, summary string, halt trace.HaltKind) {
	if a.blind {
		a.End(trace.Ended{Outcome: trace.Skipped, Summary: "not judged: the HAR lacks the reply's body"}, func(*chain.Walk, *chain.Attempt) []trace.Finding { return nil })
		return
	}
	if halt != "" {
		r.playAsidesOf(a)
		a.Append(trace.Event{Halt: &trace.Halt{Kind: halt}})
	}
	findings := a.End(trace.Ended{Outcome: outcome, Summary: summary}, r.judge)
	r.failed = r.failed || slices.ContainsFunc(findings, trace.Finding.Stops)
}

// finds reports whether a rule applies to the attempt as it stands.
func (r *replay) finds(a *attempt, rule string) (found bool) {
	r.Read(func(w *chain.Walk) {
		found = slices.ContainsFunc(r.judge(w, w.Attempt(a.ID)), func(f trace.Finding) bool { return f.Rule == rule })
	})
	return found
}

func (r *replay) pass(a *attempt, summary string)      { r.end(a, trace.Passed, summary, "") }
func (r *replay) halt(a *attempt, kind trace.HaltKind) { r.end(a, trace.Failed, "", kind) }
