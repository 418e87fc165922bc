package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain [STEP|RULE|LESSON]",
		Short:   "Explain a step of the chain, a rule, a subject, or a header or field; alone, list them",
		Example: "  mcpwalk explain oauth\n  mcpwalk explain challenge\n  mcpwalk explain issuer-mismatch\n  mcpwalk explain code_verifier",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return topics(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			out, room := styled(a.out), min(width(a.out), 100)
			topic := strings.ToLower(strings.Join(strings.Fields(strings.Join(args, " ")), "-"))
			if topic == "" {
				return report.Topics(out, room)
			}
			if lesson := teach.Why(trace.Step(topic), nil, nil); lesson.Title != "" {
				return report.Lesson(out, lesson, room)
			}
			if lesson := teach.Primer(topic); lesson.Title != "" {
				return report.Lesson(out, lesson, room)
			}
			if rule, ok := rules.Lookup(strings.ReplaceAll(topic, "_", "-")); ok {
				return report.Rule(out, rule, room)
			}
			if definition := teach.Define(topic); definition != "" {
				return report.Lesson(out, teach.Lesson{Title: args[0], Sections: []teach.Section{{Text: definition}}}, room)
			}
			hint := "mcpwalk explain lists them"
			if near := slices.DeleteFunc(topics(), func(known string) bool { return !strings.Contains(known, topic) }); len(near) > 0 {
				hint = "did you mean " + strings.Join(near, ", ") + "?"
			}
			return fmt.Errorf("there is no step or rule %q; %s", topic, hint)
		},
	}
}

func topics() []string {
	names := slices.Clone(teach.Primers)
	for _, step := range trace.ChainSteps {
		names = append(names, string(step))
	}
	for _, rule := range rules.All() {
		names = append(names, rule.ID)
	}
	return names
}
