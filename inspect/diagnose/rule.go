// Package diagnose is the engine that says what is wrong with an attempt: evidence in, findings out, and no I/O.
package diagnose

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

// Rule is one thing that can be wrong.
type Rule struct {
	ID       string
	Step     trace.Step // where the fault lies; empty if it can be any step's
	Severity trace.Severity
	Owner    trace.Owner // empty if it is whichever server the request went to
	Source   string
	Summary  string
	Fix      string // {hints} marks the place for Hints
	Hints    vendors.Hints

	Safeguard       bool // it keeps credentials or the browser safe, so it cannot be ignored
	GuardsAddresses bool // ignoring it lifts mcpwalk's refusal to dial a private address

	// Basis is how the cause is known when no experiment confirms it. The default is Observed.
	// Stated holds only if the server's reason is specific and is About one of the topics; otherwise the cause is a suspect.
	// A stated rule with no topic takes any reason, so its own cause must say only what was seen.
	Basis    trace.Basis
	About    []Topic
	Suspects []trace.Suspect // for when the cause is only suspected
	// ConfirmedBy accepts the changes that prove this rule by getting past the halt. Once a change has, no other error is considered.
	ConfirmedBy func(trace.Change) bool
	// Harmless holds when check can go on past the error, at no risk to a credential.
	Harmless Fact

	At    []trace.Step // the attempts to look at; empty for those at Step, or else for all
	Needs []Fact       // tested in order, so each may rely on those before it

	Layer    Layer
	Fallback bool     // on a halted attempt, any other error of its layer explains it
	Explains []string // rules that it is the deeper cause of, which are dropped when it matches
	Outranks []string // rules that are reported after it, as are those that they outrank or explain

	Cause    string // replaces Summary in a finding, with {url}, {host}, {status}, {method} and {rpc} filled in
	Expected string
	Check    func(*Evidence) *Match          // returns nil for no match; without it, Needs alone decide
	Amend    func(*Evidence, *trace.Finding) // adds what a family of rules says in every finding
}

// Fact is a prerequisite that rules share.
type Fact func(*Evidence) bool

// Layer is how deep a fault lies. On a halted attempt, an error explains all those of the layers above it.
type Layer int

// The layers, from the top down.
const (
	LastResort Layer = iota - 1 // only that the step halted
	Protocol                    // what the reply says; the default
	Framing                     // how the reply was delivered
	Permission                  // what a good token may do
	Admission                   // whether the request was let in, and the reply is the one awaited
	Possession                  // whether the client has proved that it holds its key
	Gateway                     // what stands before the application
	Routing                     // redirects
	Transport                   // the connection
	Premise                     // what was missing before the request was made
)

// Match is what a check found. What it leaves empty is the rule's.
type Match struct {
	Exchange              *chain.Exchange // by default, the one that decided the attempt
	Step                  trace.Step
	Severity              trace.Severity
	Owner                 trace.Owner
	Cause, Seen, Expected string
	Fix, TryURL           string
	Hints                 vendors.Hints
	Basis                 trace.Basis // final: the engine does not weigh it against the server's words
	Suspects              []trace.Suspect
}

// Family gives rules what they leave empty and the shared rule has. Its needs come before their own.
func Family(shared Rule, rules []Rule) []Rule {
	for i := range rules {
		r := &rules[i]
		r.Step = cmp.Or(r.Step, shared.Step)
		r.Severity = cmp.Or(r.Severity, shared.Severity, trace.Error)
		r.Owner = cmp.Or(r.Owner, shared.Owner)
		r.Source = cmp.Or(r.Source, shared.Source)
		r.Basis = cmp.Or(r.Basis, shared.Basis)
		r.Layer = cmp.Or(r.Layer, shared.Layer)
		r.Expected = cmp.Or(r.Expected, shared.Expected)
		r.Safeguard = r.Safeguard || shared.Safeguard
		r.Fallback = r.Fallback || shared.Fallback
		r.Needs = slices.Concat(shared.Needs, r.Needs)
		if r.At == nil {
			r.At = shared.At
		}
		if r.Check == nil {
			r.Check = shared.Check
		}
		if r.Amend == nil {
			r.Amend = shared.Amend
		}
	}
	return rules
}

// Advice is the rule's fix, with the hints for every stack.
func (r *Rule) Advice() string { return r.Hints.Into(r.Fix) }

func (r *Rule) looksAt(step trace.Step) bool {
	switch {
	case r.At != nil:
		return slices.Contains(r.At, step)
	case r.Step != "":
		return r.Step == step
	}
	return !step.Examines() && step != trace.StepDisconnect
}

func (r *Rule) match(e *Evidence) *Match {
	for _, holds := range r.Needs {
		if !holds(e) {
			return nil
		}
	}
	if r.Check == nil {
		return &Match{}
	}
	return r.Check(e)
}

// Finding completes a match with the rule's own words.
func (r *Rule) Finding(e *Evidence, m Match) trace.Finding {
	blanks := strings.NewReplacer("{url}", e.Address, "{host}", e.Host, "{status}", strconv.Itoa(e.Status), "{method}", e.Method, "{rpc}", e.RPC.Method)
	f := trace.Finding{
		Rule: r.ID, Source: r.Source, Seen: m.Seen, TryURL: m.TryURL,
		Step:     cmp.Or(m.Step, r.Step, e.Step),
		Severity: cmp.Or(m.Severity, r.Severity),
		Owner:    cmp.Or(m.Owner, r.Owner, e.ServerAsked()),
		Cause:    cmp.Or(m.Cause, blanks.Replace(r.Cause), r.Summary),
		Expected: cmp.Or(m.Expected, r.Expected),
		Fix:      cmp.Or(e.Advise(m.Fix, m.Hints), e.Advise(r.Fix, r.Hints)),
		Exchange: cmp.Or(m.Exchange, e.Exchange).ID,
		Basis:    cmp.Or(m.Basis, r.Basis, trace.Observed), Suspects: m.Suspects,
		Harmless: r.Harmless != nil && r.Harmless(e),
	}
	if f.Suspects == nil {
		f.Suspects = r.Suspects
	}
	explainsHalt := f.Severity == trace.Error && e.Halt.Kind != ""
	if explainsHalt && e.Cure != nil {
		f.Basis = cmp.Or(m.Basis, trace.Confirmed)
	} else if f.Basis == trace.Stated && m.Basis == "" {
		r.weigh(e, &f, m)
	}
	if explainsHalt {
		addExperiments(e, &f, m.Basis)
		attribute(e, &f, cmp.Or(m.Exchange, e.Exchange))
	}
	if f.Basis == trace.Stated {
		quote(e, &f)
	}
	f.Suspects = shortlist(f, nil)
	if r.Amend != nil {
		r.Amend(e, &f)
	}
	for _, text := range []*string{&f.Cause, &f.Seen, &f.Expected, &f.Fix} {
		*text = Clip(*text, 1000)
	}
	return f
}
