// Package chain is the one interpreter: it says what exchanges mean. It does no I/O and never looks ahead.
package chain

import (
	"cmp"
	"slices"
	"time"

	"mcpwalk/inspect/trace"
)

// Walk is the log, folded. The zero Walk is empty and ready for Apply.
// Where a run has several logins, its State and Plan are those of the login that made the first attempt.
type Walk struct {
	trace.Start
	State     // as it stands now
	Plan      trace.Plan
	Question  *trace.Question // open now
	Attempts  []*Attempt
	Exchanges []*Exchange
	Now       time.Time // of the latest event
	Damage    string    // why the record ends early, if its file was damaged

	attempts  map[int]*Attempt
	exchanges map[int]*Exchange
	login     string               // whose State and Plan those are
	others    map[string]standing  // of the other logins
	failures  map[topic][]*Attempt // attempts whose errors a repeat of the step would supersede
	remarked  map[topic][]*Attempt // attempts with findings that a second look would replace
	retried   int                  // the latest attempt that the person asked to have repeated
}

// Attempt is one try at a step.
type Attempt struct {
	trace.Began
	trace.Ended
	ID          int
	At          time.Time
	Elapsed     time.Duration // without Person
	Person      time.Duration // spent waiting for the person
	Exchanges   []*Exchange
	Messages    []trace.Message // notifications and requests from the server
	Notes       []trace.Note
	Findings    []trace.Finding
	Experiments []trace.Experiment
	Visits      []trace.Visit
	WentOn      bool // check went past its error, which therefore stands
	Halt        *trace.Halt
	Call        *Call // the last JSON-RPC request of the chain that the attempt made
	Task        *Task // that its call has become, as last seen
	State       State // as the attempt left it
	Superseded  bool  // the step was tried again, and what this attempt found has no bearing any more
	Interrupted bool  // the person stopped it; see AsRecord

	before       State // as the attempt found it
	askedAt      time.Time
	listed       *Tools   // as the server gave them, if the record has masks in them
	givenListing *Listing // likewise
}

// Reduce folds events into a Walk.
func Reduce(events []trace.Event) *Walk {
	w := &Walk{}
	for _, e := range events {
		w.Apply(e)
	}
	return w
}

// Attempt finds an attempt by id, or returns nil.
func (w *Walk) Attempt(id int) *Attempt { return w.attempts[id] }

// Exchange finds an exchange by id, or returns nil.
func (w *Walk) Exchange(id int) *Exchange { return w.exchanges[id] }

// Endpoint is the URL that answers: the user's, unless a redirect has taken it to https.
func (w *Walk) Endpoint() string {
	if a := w.Latest(trace.StepConnect); a != nil {
		for _, x := range a.Exchanges {
			if x.Purpose == trace.ForMCP && x.Followed() && x.Response.Redirect.Reason == trace.Upgrade {
				return x.Response.Redirect.To
			}
		}
	}
	return w.URL
}

// Latest returns the last attempt of the walk's own login at a step, or nil.
func (w *Walk) Latest(step trace.Step) *Attempt {
	for _, a := range slices.Backward(w.Attempts) {
		if a.Step == step && a.Login == w.login {
			return a
		}
	}
	return nil
}

// Findings lists what holds now, in the order found: nothing from a superseded attempt, and nothing twice.
func (w *Walk) Findings() (findings []trace.Finding) {
	seen := map[[2]string]bool{}
	for _, a := range w.Attempts {
		for _, f := range a.Findings {
			if key := [2]string{f.Rule, f.Cause}; !a.Superseded && !seen[key] {
				seen[key] = true
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// Verdict is the root cause: the error that broke the chain, else the first other error, else nil.
func (w *Walk) Verdict() (verdict *trace.Finding) {
	for _, a := range w.Attempts {
		if i := slices.IndexFunc(a.Findings, trace.Finding.Stops); i >= 0 && !a.Superseded {
			if slices.Contains(trace.ChainSteps, a.Step) {
				return w.orDisagreement(&a.Findings[i])
			}
			verdict = cmp.Or(verdict, &a.Findings[i])
		}
	}
	return verdict
}

// orDisagreement prefers instances that disagree, at the step of an error or before it, to that error.
// What the walk itself has met then is a matter of chance.
func (w *Walk) orDisagreement(met *trace.Finding) *trace.Finding {
	compared := cmp.Or(w.Latest(trace.StepReplicas), &Attempt{})
	for i, f := range compared.Findings {
		if f.Stops() && slices.Index(trace.ChainSteps, f.Step) <= slices.Index(trace.ChainSteps, met.Step) {
			return &compared.Findings[i]
		}
	}
	return met
}

// Last returns the attempt's last exchange with the purpose, or nil.
func (a *Attempt) Last(purpose trace.Purpose) *Exchange {
	for _, x := range slices.Backward(a.Exchanges) {
		if x.Purpose == purpose {
			return x
		}
	}
	return nil
}
