package rules_test

import (
	"slices"
	"testing"

	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
)

func TestRulesAreCompleteAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, rule := range rules.All() {
		if seen[rule.ID] || slices.Contains(trace.ChainSteps, trace.Step(rule.ID)) || slices.Contains([]string{rule.Summary, rule.Fix, rule.Source}, "") {
			t.Errorf("%+v", rule)
		}
		seen[rule.ID] = true
	}
}
