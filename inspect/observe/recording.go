package observe

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Passage is an exchange that a proxy has carried, or is still carrying.
type Passage struct {
	*chain.Exchange
	Flight   int64  // the same each time that one exchange is spoken of
	Network  string // where the request came from
	Standing bool   // the reply is a stream that goes on
}

// Ending is how a recording came to its end.
type Ending struct {
	Command   []string // the wrapped one, if any
	Succeeded bool     // it exited with 0
	Lost      int      // deliveries that never reached the recording
}

// Recording follows clients as their traffic passes a proxy. It is for one goroutine.
type Recording struct {
	endpoint  string
	log       *redact.Log
	decide    RedirectRule
	listening bool
	flags     []string

	clients []*client // the one that was last heard from comes last
	owners  map[string]*client
	flights map[int64]*flight
	budget  budget

	unread, turnedAway int
	strays             int    // requests that were read, and are no part of the chain
	stray              string // the one of them that is most like an MCP request
	instead            rules.Instead
}

// flight is an exchange that is not over. Its stream is nil if it is not being shown.
type flight struct {
	client *client
	stream *stream
}

// NewRecording starts a log of the traffic with an endpoint. A forward proxy has one client, and a listener may have several.
func NewRecording(endpoint string, log *redact.Log, decide RedirectRule, listening bool) *Recording {
	r := &Recording{endpoint: endpoint, log: log, decide: decide, listening: listening, owners: map[string]*client{}, flights: map[int64]*flight{}}
	chain.NewRecorder(log).Append(trace.Event{Start: &trace.Start{URL: endpoint, Login: true, Foreign: true, Recorded: true}})
	return r
}

// Suggest gives the flags of the check that a finding offers, in the form of trace.Start.
func (r *Recording) Suggest(flags []string) { r.flags = flags }

// Await takes a request whose reply is long in coming.
func (r *Recording) Await(p Passage) {
	p.RPC, _ = parse.RPC(p.Body) // Most requests are not JSON-RPC.
	c := r.knownSender(p)
	if c == nil {
		return
	}
	f := &flight{client: c}
	r.flights[p.Flight] = f
	c.live.waiting++
	if r.budget.hasRoomForRoutine() {
		c.wake(p.At)
		f.stream = c.await(p.Exchange)
	}
}

// Hear takes a message on a stream that is still open.
func (r *Recording) Hear(id int64, at time.Time, text string) {
	f := r.flights[id]
	if f == nil || f.stream == nil {
		return
	}
	decides := f.client.open != nil && f.client.open.blind
	if r.budget.take(len(text), !decides) {
		f.client.hear(f.stream, at, text)
	}
}

// Forget takes the end of a standing stream.
func (r *Recording) Forget(id int64) { delete(r.flights, id) }

// See takes an exchange that has its reply.
func (r *Recording) See(p Passage) {
	p.RPC, _ = parse.RPC(p.Body) // Most requests are not JSON-RPC.
	readHangUp(p.Exchange)
	size, over := sizeOf(p.Exchange), p.At.Add(p.Response.Timing.Total)
	if f := r.flights[p.Flight]; f != nil {
		delete(r.flights, p.Flight)
		f.client.live.waiting--
		if f.stream != nil {
			r.budget.spend(size, true)
			f.client.wake(over)
			f.client.complete(f.stream, p.Exchange)
			return
		}
	}
	c := r.knownSender(p)
	if c == nil {
		c = r.newClient(signsOf(p))
	}
	if !c.concerns(p) || !r.listening && c.hasOtherBusiness(p.Exchange) {
		r.noteStray(p)
		return
	}
	repeat := repeatOf(p)
	if !r.budget.take(size, c.isRoutine(p) || c.repeats[repeat] >= maxRepeats) {
		c.live.activeAt = over
		return
	}
	if repeat != "" {
		c.repeats[repeat]++
	}
	c = r.admit(c, p)
	c.wake(over)
	if p.Standing {
		r.flights[p.Flight] = &flight{c, c.stand(p.Exchange)}
	} else {
		c.See(p.Exchange)
	}
}

func (r *Recording) noteStray(p Passage) {
	if len(r.clients) > 0 {
		return // Strays are reported only if nothing else has come.
	}
	if p.Response.Failure != nil && p.Response.Status == 0 && !wasGivenUp(p.Exchange) {
		r.instead.Failed = p.Exchange
	}
	if parse.SamePlace(p.URL, r.endpointAt(parse.Origin(p.URL))) {
		r.instead.AtEndpoint = p.Exchange
		return
	}
	r.strays++
	if r.stray == "" || isHandshake(p.Exchange) {
		r.stray = strings.Clone(fmt.Sprintf("%.20s %.200s", p.Method, parse.Address(p.URL)))
	}
}

// repeatOf is the same for the requests of a client that keeps starting over without a token. It is empty for any other.
func repeatOf(p Passage) string {
	startsOver := p.PresentedToken() == "" && (isMCP(p.Exchange) || asksForStream(p.Exchange) || isResourceLookup(p.Exchange) || isServerLookup(p.Exchange))
	if !startsOver {
		return ""
	}
	return fmt.Sprint(p.Response.Status, p.RPC.Method, parse.URL(p.URL).Path)
}

// isRoutine reports whether an exchange only shows again that a client is being served.
func (c *client) isRoutine(p Passage) bool {
	token := c.record.State().Token
	hasSameToken := token == nil && p.PresentedToken() == "" || token != nil && token.Access == p.PresentedToken()
	isServed := c.live.admitted && (c.open == nil || c.open.latest == nil || c.open.latest.OK())
	isMessage := p.RPC.Method != "" || p.Method == http.MethodGet && p.Response.IsStream()
	return isMessage && (p.OK() || wasGivenUp(p.Exchange)) && isServed && hasSameToken
}

// PassedUnread counts a connection or a request to a host and port outside the chain. It keeps only another name for the endpoint's.
func (r *Recording) PassedUnread(address string) {
	r.unread++
	dialled, endpoint := parse.URL("//"+address), parse.URL(r.endpoint)
	areLoopback := parse.Loopback(dialled.Hostname()) && parse.Loopback(endpoint.Hostname())
	if areLoopback && dialled.Port() == parse.Port(endpoint) && dialled.Hostname() != endpoint.Hostname() {
		r.instead.Alias = fmt.Sprintf("%.200s", address)
	}
}

// TurnedAway counts a request that lacked the proxy's password.
func (r *Recording) TurnedAway() { r.turnedAway++ }

// RefusedCA records that the client hung up on the proxy's certificate for an address.
func (r *Recording) RefusedCA(address string) {
	c := r.soleClient()
	c.endAll()
	step := cmp.Or(c.stepDue(), trace.StepConnect)
	c.halt(step, trace.HaltRefusedCA, rules.RefusedCA(step, address))
}

// Tick lets time pass.
func (r *Recording) Tick(now time.Time) {
	for _, c := range r.clients {
		c.tick(now)
	}
}

// Close ends every client's walk, and says what the recording lacks.
func (r *Recording) Close(ending Ending) {
	for _, c := range r.clients {
		c.leave(time.Now(), ending.Succeeded)
	}
	if len(r.clients) == 0 {
		r.instead.Summary = r.whatCame()
		r.soleClient().halt(trace.StepConnect, trace.HaltNoTraffic, rules.NoTraffic(r.instead, r.listening, ending.Command))
	}
	last := r.clients[len(r.clients)-1].live.last
	for _, gap := range rules.Gaps(r.budget.routineLeftOut, r.budget.leftOut+ending.Lost) {
		if last != nil {
			gap.Step = last.step
			last.Append(trace.Event{Finding: &gap})
		}
	}
}

// halt records a step that came to nothing for a reason that lies in the recording.
func (c *client) halt(step trace.Step, kind trace.HaltKind, finding trace.Finding) {
	c.live.last = c.begin(step, time.Now())
	c.live.last.Finish(chain.Halted(kind, ""), func(*chain.Walk, *chain.Attempt) []trace.Finding { return []trace.Finding{finding} })
}

// whatCame sums up the traffic of a recording that holds none of the chain.
func (r *Recording) whatCame() string {
	var parts []string
	if x := r.instead.AtEndpoint; x != nil {
		parts = append(parts, fmt.Sprintf("%.20s %.200s", x.Method, parse.Address(x.URL)))
	}
	if r.strays > 0 {
		parts = append(parts, fmt.Sprintf("requests that are no part of the chain: %d, such as %s", r.strays, r.stray))
	}
	if r.unread > 0 {
		parts = append(parts, fmt.Sprintf("connections to other origins, passed unread: %d", r.unread))
	}
	if r.turnedAway > 0 {
		parts = append(parts, fmt.Sprintf("requests without the proxy's password, turned away: %d", r.turnedAway))
	}
	return strings.Join(parts, "; ")
}
