package chain

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Recorder writes one login's events to a Log. It folds them itself before they
// are masked, because the flow and the rules need the true values.
type Recorder struct {
	// Clock, if set, dates the events. It is for traffic that happened earlier.
	Clock func() time.Time

	// Login names the login, where a run has several.
	Login string

	log  *redact.Log
	mu   sync.Mutex
	walk Walk

	ownCalls map[string]bool // the JSON-RPC ids of the tool calls that mcpwalk made of its own accord
	altered  map[int]bool    // the open attempts in whose bodies something was masked

	parent *Recorder // of a draft
	isFork bool
	held   []trace.Event
	shown  bool // the draft has asked the person something, so it can hold nothing back
}

// NewRecorder starts a login's record in the log.
func NewRecorder(log *redact.Log) *Recorder {
	return &Recorder{log: log, ownCalls: map[string]bool{}, altered: map[int]bool{}}
}

// Append records an event that belongs to no attempt.
func (r *Recorder) Append(e trace.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.append(e)
}

func (r *Recorder) append(e trace.Event) {
	switch {
	case !e.At.IsZero():
	case r.Clock != nil:
		e.At = r.Clock().UTC()
	default:
		e.At = now()
	}
	if e.Attempt == 0 {
		e.Login = r.Login
	}
	r.walk.Apply(e)
	if r.parent != nil {
		r.held = append(r.held, e)
		r.shown = r.shown || e.Question != nil && !r.isFork
		if r.shown {
			r.release()
		}
		return
	}
	r.log.Append(r.forSharing(e))
}

// State returns what is known now, secrets included.
func (r *Recorder) State() State {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.walk.State
}

// Read lends out the unmasked Walk, which must not be kept.
func (r *Recorder) Read(read func(*Walk)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read(&r.walk)
}

// Draft returns a recorder whose events reach the log only if Keep takes them.
// A day of unchanged calls thus costs no memory.
func (r *Recorder) Draft() *Recorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Recorder{Login: r.Login, log: r.log, parent: r, walk: Walk{Start: r.walk.Start, State: r.walk.State, login: r.Login}}
}

// Fork returns a recorder for a trial. Its events reach the log only through TakeTrial.
func (r *Recorder) Fork() *Recorder {
	fork := r.Draft()
	fork.isFork = true
	return fork
}

// TakeTrial records a fork's exchanges in this attempt, as requests that only gather evidence.
func (s Span) TakeTrial(fork *Recorder) {
	for _, e := range fork.held {
		if e.Request != nil {
			e.Request.Purpose = e.Request.Purpose.InTrial()
		}
	}
	s.take(fork, false)
}

// TakeExchanges records a fork's exchanges in this attempt, as they are, with the messages that came on their streams.
func (s Span) TakeExchanges(fork *Recorder) { s.take(fork, true) }

func (s Span) take(fork *Recorder, withMessages bool) {
	for _, e := range fork.held {
		if e.Request != nil || e.Response != nil || withMessages && e.Message != nil {
			s.Append(e)
		}
	}
}

// Suppose lends out the attempt as it would be with a halt.
func (s Span) Suppose(halt *trace.Halt, read func(*Walk, *Attempt)) {
	s.Read(func(w *Walk) {
		halted := *w.Attempt(s.ID)
		halted.Halt = halt
		read(w, &halted)
	})
}

// Keep records what a draft holds.
func (r *Recorder) Keep() { r.Read(func(*Walk) { r.release() }) }

func (r *Recorder) release() {
	for _, e := range r.held {
		r.parent.Append(e)
	}
	r.held = nil
}

// Discard forgets a draft, but for the session that it may have opened and the token that it may have proven.
func (r *Recorder) Discard() {
	known := r.State()
	r.parent.Read(func(walk *Walk) { walk.Session, walk.Proven = known.Session, known.Proven })
}

// Span records one attempt. It is safe for concurrent use.
type Span struct {
	*Recorder
	ID int
}

// Begin opens an attempt.
func (r *Recorder) Begin(began trace.Began) Span {
	span := Span{r, r.log.NextAttempt()}
	began.Login = r.Login
	span.Append(trace.Event{Began: &began})
	return span
}

// Append records an event of this attempt.
func (s Span) Append(e trace.Event) {
	e.Attempt = s.ID
	s.Recorder.Append(e)
}

// Attempt returns a copy of the attempt as it stands.
func (s Span) Attempt() (a *Attempt) {
	s.Read(func(w *Walk) { a = new(*w.Attempt(s.ID)) })
	return a
}

// Note records a value and where it came from.
func (s Span) Note(name, value, from string) {
	s.Append(trace.Event{Note: &trace.Note{Name: name, Value: value, From: from}})
}

// Learn records facts, if there are any.
func (s Span) Learn(facts trace.Facts) {
	if facts != (trace.Facts{}) {
		s.Append(trace.Event{Facts: &facts})
	}
}

// Request records a request as it leaves and returns its id.
func (s Span) Request(request trace.Request) int {
	request.ID = s.log.NextExchange()
	request.Proof = cmp.Or(request.Proof, ReadProof(request.Headers))
	s.Append(trace.Event{Request: &request})
	return request.ID
}

// Response records a response, and the token, assertion or client that it grants. It returns the whole exchange.
func (s Span) Response(response trace.Response) *Exchange {
	s.Append(trace.Event{Response: &response})
	x, known := s.Exchange(response.ID), s.State()
	var facts trace.Facts
	switch x.Purpose {
	case trace.ForToken:
		facts.Token = readToken(x, known)
	case trace.ForExchange:
		facts.Assertion = readAssertion(x)
	case trace.ForRegister:
		facts.Client = ReadClient(x, cmp.Or(known.Issuer, &trace.Issuer{}).URL)
	}
	s.Learn(facts)
	return x
}

// Exchange returns a copy of an exchange that this recorder has recorded, or nil.
func (r *Recorder) Exchange(id int) *Exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	x := r.walk.Exchange(id)
	if x == nil {
		return nil
	}
	return new(*x)
}

// Judge applies rules to an attempt, as the diagnosis does.
type Judge func(*Walk, *Attempt) []trace.Finding

// Finish records the conclusion, has the attempt judged and closes it: as Failed if it halted or an error stands.
// It returns the attempt's findings.
func (s Span) Finish(c Conclusion, judge Judge) []trace.Finding {
	if c.Halt != nil {
		s.Append(trace.Event{Halt: c.Halt})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	attempt := s.walk.Attempt(s.ID)
	findings := judge(&s.walk, attempt)
	for _, f := range findings {
		s.append(trace.Event{Attempt: s.ID, Finding: &f})
	}
	if attempt.Halt != nil || slices.ContainsFunc(findings, trace.Finding.Stops) {
		c.Outcome = trace.Failed
	}
	s.append(trace.Event{Attempt: s.ID, Ended: &c.Ended})
	return findings
}

var epoch = time.Now()

// now is the wall clock advanced monotonically and stripped of its monotonic
// reading, so that a saved walk gives the same durations as the live one.
func now() time.Time { return epoch.Add(time.Since(epoch)).UTC().Round(0) }
