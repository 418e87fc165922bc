// Package rules holds the rules: evidence in, findings out, and no I/O. A rule is
// defined once. The flow's decision to stop, the screen, explain and the rule reference all come from it.
package rules

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Rule is one thing that can be wrong.
type Rule struct {
	ID       string
	Step     trace.Step // where the fault lies; empty if it can be any step's
	Severity trace.Severity
	Owner    trace.Owner // empty if it is whichever server the request went to
	Summary  string
	Fix      string
	Source   string
	Firm     bool // it cannot be ignored
	// GuardsAddresses marks the rule that reports mcpwalk's own refusal to dial a private address. Ignoring it lifts that refusal.
	GuardsAddresses bool

	at    []trace.Step // the attempts to look at; empty for those at Step, or else for all
	check func(*evidence) *hit
}

// hit is a rule's match. What it leaves empty is the rule's.
type hit struct {
	exchange       *chain.Exchange
	cause, quote   string // the quote follows the cause
	seen, expected string
	fix, source    string
	tryURL         string
	step           trace.Step
	owner          trace.Owner
	severity       trace.Severity
}

func found(x *chain.Exchange, format string, args ...any) *hit {
	return &hit{exchange: x, cause: fmt.Sprintf(format, args...)}
}

// when keeps a hit only if the condition holds.
func (h *hit) when(holds bool) *hit {
	if holds {
		return h
	}
	return nil
}

func (h *hit) saw(seen, expected string) *hit {
	h.seen, h.expected = seen, expected
	return h
}

func (h *hit) advise(format string, args ...any) *hit {
	h.fix = fmt.Sprintf(format, args...)
	return h
}

func (h *hit) blame(owner trace.Owner) *hit {
	h.owner = owner
	return h
}

// All lists every rule. Among the errors of one attempt, the earlier is the deeper cause.
var All = sync.OnceValue(func() []Rule {
	return slices.Concat(
		guessRules(), transportRules(), redirectRules(), gatewayRules(), challengeRules(), resourceRules(), serverRules(),
		registerRules(), callbackRules(), authorizeRules(), grantRules(), refusalRules(), scopeRules(), sessionRules(), toolRules(), probeRules(), auditRules(),
		scenarioRules(), lastResortRules(),
	)
})

// Lookup finds a rule by its id.
func Lookup(id string) (Rule, bool) {
	i := slices.IndexFunc(All(), func(r Rule) bool { return r.ID == id })
	if i < 0 {
		return Rule{}, false
	}
	return All()[i], true
}

// CanIgnore says why a rule cannot be ignored, if it cannot.
func CanIgnore(id string) error {
	switch rule, known := Lookup(id); {
	case !known:
		return fmt.Errorf("there is no rule %q; mcpwalk explain lists them", id)
	case rule.Firm:
		return fmt.Errorf("%s cannot be ignored: it keeps credentials and the browser safe", id)
	}
	return nil
}

// CanIgnoreHalt reports whether a step that halted on the rule can get further, if it runs again with the rule ignored.
func CanIgnoreHalt(id string) bool {
	rule, _ := Lookup(id)
	return rule.GuardsAddresses
}

// AllowPrivate reports whether the rules that the user ignores let a public server name a private address.
func AllowPrivate(ignores func(id string) bool) bool {
	return slices.ContainsFunc(All(), func(rule Rule) bool { return rule.GuardsAddresses && ignores(rule.ID) })
}

// Judge applies the rules to an attempt that is about to end. A halted attempt
// gets exactly one error, its deepest cause; any other gets one for each rule that it breaks.
func Judge(w *chain.Walk, a *chain.Attempt) (findings []trace.Finding) {
	e := gather(w, a)
	explained := false
	for i := range All() {
		rule := &All()[i]
		if !rule.looksAt(a.Step) || explained && rule.Severity == trace.Error {
			continue
		}
		if h := rule.check(e); h != nil {
			f := rule.finding(h, a.Step)
			findings, explained = append(findings, f), explained || a.Halt != nil && f.Severity == trace.Error
		}
	}
	return findings
}

func (r *Rule) looksAt(step trace.Step) bool {
	if r.at != nil {
		return slices.Contains(r.at, step)
	}
	return r.Step == step || r.Step == "" && step != trace.StepProbe && step != trace.StepAudit && step != trace.StepDisconnect
}

func (r *Rule) finding(h *hit, step trace.Step) trace.Finding {
	f := trace.Finding{
		Step: cmp.Or(h.step, r.Step, step), Rule: r.ID, Severity: cmp.Or(h.severity, r.Severity), Cause: clip(cmp.Or(h.cause, r.Summary)+h.quote, 1000),
		Seen: clip(h.seen, 1000), Expected: clip(h.expected, 1000), Owner: cmp.Or(h.owner, r.Owner, serverOf(step)),
		Fix: clip(cmp.Or(h.fix, r.Fix), 1000), TryURL: h.tryURL, Source: cmp.Or(h.source, r.Source),
	}
	if h.exchange != nil {
		f.Exchange = h.exchange.ID
	}
	return f
}

func serverOf(step trace.Step) trace.Owner {
	switch step {
	case trace.StepServerMetadata, trace.StepRegister, trace.StepAuthorize, trace.StepToken, trace.StepRefresh, trace.StepRevoke:
		return trace.AuthServer
	}
	return trace.MCPServer
}
