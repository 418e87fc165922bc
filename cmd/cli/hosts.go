package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/ui/report"
)

func (a *app) hostsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "hosts [HOST]",
		Short:   "Show what each host sends and refuses",
		Example: "  mcpwalk hosts\n  mcpwalk hosts vscode",
		Args:    between(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return report.Profiles(styled(a.out), width(a.out))
			}
			profile, err := hosts.Lookup(args[0])
			if err != nil {
				return err
			}
			return report.Profile(styled(a.out), profile, width(a.out))
		},
	}
}

// profile is the host that --as names, or nil.
func (o *options) profile() (*hosts.Profile, error) {
	if o.as == "" {
		return nil, nil
	}
	profile, err := hosts.Lookup(o.as)
	if _, absent := os.Stat(o.as); err != nil && absent == nil && o.as != "-" {
		return recordedProfile(o.as)
	}
	if err != nil {
		return nil, fmt.Errorf("--as: no such file, and %w", err)
	}
	return profile, nil
}

func checkRequired(ids []string) error {
	for _, id := range ids {
		if _, err := hosts.Lookup(id); err != nil {
			return fmt.Errorf("--require: %w", err)
		}
	}
	return nil
}

// exitOfRequired says which of the required hosts do not work.
func (a *app) exitOfRequired(walk *chain.Walk, required []string) error {
	var names []string
	for _, p := range report.Unmet(walk, required) {
		names = append(names, fmt.Sprintf("%s (%s)", p.Host, p.Outlook()))
	}
	if names == nil {
		return nil
	}
	a.say("--require is not met: %s.", strings.Join(names, ", "))
	return exitBroken
}
