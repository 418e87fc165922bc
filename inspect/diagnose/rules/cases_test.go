package rules_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
)

func allCases() []row {
	return slices.Concat(healthyCases(), transportCases(), redirectCases(), gatewayCases(), challengeCases(), resourceCases(),
		serverCases(), registerCases(), clientDocumentCases(), authorizeCases(), grantCases(), refusalCases(), scopeCases(), sessionCases(), streamCases(),
		toolCases(), reasonCases(), stackCases(), typeCases(), ownCallCases(),
		schemaCases(), cachingCases(), askingCases(), taskCases(), probeCases(), replicaCases(), deadCredentialCases(), soakCases(),
		auditCases(), scenarioCases(), experimentCases(), lostCases(), hostCases(), loadCases(), clientCases(), proofCases(), assertionCases())
}

// A row is one case: a walk, and what must be found in its log.
type row struct {
	name     string
	setups   []setup
	twist    string // the demo's fault or quirk, if the row is its case
	wave     wave
	archived bool // its HAR gives the same verdict

	verdict  string   // a step and a rule; empty if the walk must hold
	errors   []string // if given, all of them, in order
	warnings []string // all of them, for a walk that holds
	notes    []string // some of them
	absent   []string
	checks   []func(*rig)

	// These describe the row's subject: its verdict, or else its first warning or note.
	owner   trace.Owner
	phrases []string
}

// when starts a case. Unless its setups say otherwise, the walk is that of check --login, on the healthy mock.
// Unless more is said of it, the walk must hold, without a warning.
func when(name string, setups ...setup) row { return row{name: name, setups: setups} }

func demoFault(name string, setups ...setup) row {
	return row{name: "demo fault " + name, twist: name, setups: append([]setup{onDemo(demo.Options{Fault: name})}, setups...)}
}

func demoQuirk(name string, setups ...setup) row {
	return row{name: "demo quirk " + name, twist: name, setups: append([]setup{onDemo(demo.Options{Quirk: name})}, setups...)}
}

// fails names the verdict, as a step and a rule.
func (c row) fails(verdict string) row { c.verdict = verdict; return c }

func (c row) withErrors(ids ...string) row { c.errors = ids; return c }
func (c row) warns(ids ...string) row      { c.warnings = ids; return c }
func (c row) remarks(ids ...string) row    { c.notes = ids; return c }
func (c row) without(ids ...string) row    { c.absent = ids; return c }
func (c row) on(owner trace.Owner) row     { c.owner = owner; return c }

// saying wants each phrase in the finding's cause, values or fix. A $ stands for the mock's origin.
func (c row) saying(phrases ...string) row { c.phrases = phrases; return c }

// and adds a check of something other than the findings.
func (c row) and(check func(*rig)) row { c.checks = append(c.checks, check); return c }

func (c row) alsoInItsHAR() row { c.archived = true; return c }

// A wave is a group of cases that run at once, however few cores there are. The rest follow, as parallel tests.
type wave int

const (
	timingOutWave wave = iota + 1
	waitingWave
)

// timingOut marks an impatient case. Those go first, so that no busy case makes a healthy request time out.
func (c row) timingOut() row { c.wave = timingOutWave; return c }

// waiting marks a case that sits out a pause.
func (c row) waiting() row { c.wave = waitingWave; return c }

// rules lists the rules that the case must find, its subject first.
func (c row) rules() []string {
	ids := slices.Concat(c.errors, c.warnings, c.notes)
	if _, id, fails := strings.Cut(c.verdict, " "); fails {
		return append([]string{id}, ids...)
	}
	return ids
}

func TestCases(t *testing.T) {
	cases := allCases()
	for _, next := range []wave{timingOutWave, waitingWave} {
		var running sync.WaitGroup
		for _, c := range cases {
			if c.wave == next {
				running.Go(func() { t.Run(c.name, c.run) })
			}
		}
		running.Wait()
	}
	for _, c := range cases {
		if c.wave == 0 {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				c.run(t)
			})
		}
	}
}

func (c row) run(t *testing.T) {
	r := newRig(t, c.setups)
	r.run()
	findings := r.walk.Findings()
	c.checkRules(t, r.walk)
	c.checkSubject(r)
	c.checkSources(r)
	for _, f := range findings {
		checkComplete(t, f)
		checkBasis(t, r.walk, f)
	}
	for _, check := range c.checks {
		check(r)
	}
	if t.Failed() {
		for _, f := range findings {
			t.Logf("%s %s %s, on the %s: %s Seen: %s. Fix: %s", f.Severity, f.Step, f.Rule, f.Owner, f.Cause, f.Seen, f.Fix)
		}
	}
}

func (c row) checkRules(t *testing.T, walk *chain.Walk) {
	if verdict := verdictOf(walk); verdict != c.verdict {
		t.Errorf("the verdict is %q, want %q", verdict, c.verdict)
	}
	if errors := found(walk, trace.Error); c.errors != nil && !slices.Equal(errors, c.errors) {
		t.Errorf("the errors are %v, want %v", errors, c.errors)
	}
	warnings := found(walk, trace.Warning)
	hasOthers := c.verdict == "" && len(chain.Without(warnings, c.warnings)) > 0
	if hasOthers || len(chain.Without(c.warnings, warnings)) > 0 {
		t.Errorf("the warnings are %v, want %v", warnings, c.warnings)
	}
	if notes := found(walk, trace.Info); len(chain.Without(c.notes, notes)) > 0 {
		t.Errorf("the notes are %v, want %v among them", notes, c.notes)
	}
	for _, f := range walk.Findings() {
		if slices.Contains(c.absent, f.Rule) {
			t.Errorf("found %s", f.Rule)
		}
	}
}

func (c row) checkSubject(r *rig) {
	findings := r.walk.Findings()
	subject := r.walk.Verdict()
	if ids := c.rules(); c.verdict == "" && len(ids) > 0 {
		if i := slices.IndexFunc(findings, func(f trace.Finding) bool { return f.Rule == ids[0] }); i >= 0 {
			subject = &findings[i]
		}
	}
	if subject == nil {
		return
	}
	if c.owner != "" && subject.Owner != c.owner {
		r.t.Errorf("the owner is the %s, want the %s", subject.Owner, c.owner)
	}
	text := strings.Join([]string{subject.Cause, subject.Seen, subject.Expected, subject.Fix}, "\n")
	for _, suspect := range subject.Suspects {
		text += "\n" + suspect.Cause + "\n" + suspect.Fix
	}
	for _, phrase := range c.phrases {
		if !strings.Contains(text, strings.ReplaceAll(phrase, "$", r.mock.URL)) {
			r.t.Errorf("%s does not say %q", subject.Rule, phrase)
		}
	}
}

func checkComplete(t *testing.T, f trace.Finding) {
	lacksPart := slices.Contains([]string{f.Cause, f.Fix, f.Source, string(f.Owner), string(f.Step)}, "")
	misformatted := strings.Contains(f.Cause+f.Fix, "%!") || strings.HasPrefix(f.Cause, " ")
	if lacksPart || misformatted {
		t.Errorf("the finding is incomplete: %+v", f)
	}
}

func found(walk *chain.Walk, severity trace.Severity) (ids []string) {
	for _, f := range walk.Findings() {
		if f.Severity == severity {
			ids = append(ids, f.Rule)
		}
	}
	return ids
}

func TestEveryRuleHasACase(t *testing.T) {
	var covered []string
	for _, c := range allCases() {
		covered = append(covered, c.rules()...)
	}
	for _, rule := range rules.All() {
		if !slices.Contains(covered, rule.ID) {
			t.Errorf("%s has no case", rule.ID)
		}
	}
}

func TestEveryFaultAndQuirkOfTheDemoHasACase(t *testing.T) {
	cases := allCases()
	for _, twist := range append(demo.Faults(), demo.Quirks()...) {
		if !slices.ContainsFunc(cases, func(c row) bool { return c.twist == twist.Name }) {
			t.Errorf("%s has no case", twist.Name)
		}
	}
}
