package diagnose

import (
	"cmp"
	"math"
	"slices"

	"mcpwalk/inspect/trace"
)

// Engine applies rules. Their order has no bearing on what it finds.
type Engine struct {
	rules []Rule // the deepest first
	byID  map[string]*Rule
}

// New makes an engine of rules whose relations have no cycle.
func New(rules []Rule) *Engine {
	engine := &Engine{rules: slices.Clone(rules), byID: map[string]*Rule{}}
	slices.SortFunc(engine.rules, func(a, b Rule) int { return b.depth() - a.depth() })
	for i, rule := range engine.rules {
		engine.byID[rule.ID] = &engine.rules[i]
	}
	return engine
}

// depth is the rule's place among the layers. A fallback lies just above the other rules of its layer.
func (r *Rule) depth() int {
	if r.Fallback {
		return 2*int(r.Layer) - 1
	}
	return 2 * int(r.Layer)
}

// Diagnosis is what the rules make of an attempt.
type Diagnosis struct {
	// Findings has the errors first. A halted attempt has one, its likeliest cause; any other has all that it shows.
	Findings []trace.Finding
	// Rivals are the other errors of a halted attempt that nothing explains, the likeliest first.
	Rivals []trace.Finding
}

// Diagnose applies the rules to an attempt that is about to end.
func (engine *Engine) Diagnose(e *Evidence) Diagnosis {
	findings := engine.dropExplained(engine.apply(e))
	engine.rank(e, findings)
	if e.Attempt.Halt != nil {
		engine.preferKnownCause(e, findings)
	}
	var d Diagnosis
	for i, f := range findings {
		if e.Attempt.Halt != nil && i > 0 && f.Severity == trace.Error {
			d.Rivals = append(d.Rivals, f)
		} else {
			d.Findings = append(d.Findings, f)
		}
	}
	if len(d.Rivals) > 0 {
		d.Findings[0].Suspects = shortlist(d.Findings[0], d.Rivals)
	}
	return d
}

// apply runs the rules, but for those that a deeper layer has already explained.
func (engine *Engine) apply(e *Evidence) (findings []trace.Finding) {
	explainedAbove := math.MinInt
	for i := range engine.rules {
		rule := &engine.rules[i]
		explained := rule.Severity == trace.Error && rule.depth() < explainedAbove
		if explained || !rule.looksAt(e.Step) || !rule.admits(e.Cure) {
			continue
		}
		match := rule.match(e)
		if match == nil {
			continue
		}
		f := rule.Finding(e, *match)
		findings = append(findings, f)
		if e.Attempt.Halt == nil || f.Severity != trace.Error {
			continue
		}
		depth := rule.depth()
		if f.Basis == trace.Suspected && !rule.Fallback {
			depth-- // The fallback of its layer may have the server's own reason, or more suspects.
		}
		explainedAbove = max(explainedAbove, depth)
	}
	return findings
}

// dropExplained drops the symptoms. A suspicion does not explain away what the server has stated.
func (engine *Engine) dropExplained(findings []trace.Finding) []trace.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(symptom trace.Finding) bool {
		return slices.ContainsFunc(findings, func(f trace.Finding) bool {
			isWeaker := f.Basis == trace.Suspected && symptom.Basis == trace.Stated
			return !isWeaker && slices.Contains(engine.byID[f.Rule].Explains, symptom.Rule)
		})
	})
}

// rank sorts by severity, depth, the order of the server's alternatives, and the rules' relations. The id settles what those leave open.
func (engine *Engine) rank(e *Evidence, findings []trace.Finding) {
	mention := func(f trace.Finding) int {
		if e.Attempt.Halt == nil || len(e.Reason().Topics) < 2 {
			return 0
		}
		return e.Reason().position(engine.byID[f.Rule].About)
	}
	superiors := map[string]int{}
	for _, f := range findings {
		below := map[string]bool{}
		engine.collectBelow(f.Rule, below)
		for id := range below {
			superiors[id]++
		}
	}
	severities := []trace.Severity{trace.Error, trace.Warning, trace.Info}
	slices.SortFunc(findings, func(a, b trace.Finding) int {
		return cmp.Or(
			slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity),
			engine.byID[b.Rule].depth()-engine.byID[a.Rule].depth(),
			mention(a)-mention(b),
			superiors[a.Rule]-superiors[b.Rule],
			cmp.Compare(a.Rule, b.Rule),
		)
	})
}

// collectBelow adds the rules that one explains or outranks, directly or through others.
func (engine *Engine) collectBelow(id string, below map[string]bool) {
	rule := engine.byID[id]
	for _, other := range slices.Concat(rule.Explains, rule.Outranks) {
		if !below[other] {
			below[other] = true
			engine.collectBelow(other, below)
		}
	}
}
