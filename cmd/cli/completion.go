package cli

import (
	"github.com/spf13/cobra"

	"mcpwalk/demo"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/hosts"
)

// completeCommonFlags lets a shell complete the names of hosts and rules. Every command shares these flags with the root.
func completeCommonFlags(root *cobra.Command) {
	_ = root.RegisterFlagCompletionFunc("as", completeHosts) // The flags exist.
	_ = root.RegisterFlagCompletionFunc("ignore", completeRules)
}

func completeDemoFlags(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("fault", completeTwists(demo.Faults)) // The flags exist.
	_ = cmd.RegisterFlagCompletionFunc("quirk", completeTwists(demo.Quirks))
}

func completeTwists(list func() []demo.Fault) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, twist := range list() {
			names = append(names, cobra.CompletionWithDesc(twist.Name, twist.Summary))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeHosts leaves the shell to offer files where no host matches, since --as also takes a trace.
func completeHosts(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, host := range hosts.All() {
		ids = append(ids, cobra.CompletionWithDesc(host.ID, host.Name))
	}
	return ids, cobra.ShellCompDirectiveDefault
}

func completeRules(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, rule := range rules.All() {
		ids = append(ids, rule.ID)
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
