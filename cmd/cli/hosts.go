package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/ui/report"
)

func (a *app) hostsCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:     "hosts [HOST]",
		Short:   "Show what each host sends and refuses",
		Example: "  mcpwalk hosts\n  mcpwalk hosts vscode",
		Args:    between(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listHosts()
			}
			return a.showHost(args[0])
		},
	})
}

func (a *app) listHosts() error {
	if a.json {
		return report.ProfilesJSON(a.out, hosts.All())
	}
	return report.Profiles(styled(a.out), width(a.out))
}

func (a *app) showHost(id string) error {
	profile, err := hosts.Lookup(id)
	if err != nil {
		return err
	}
	if a.json {
		return report.ProfilesJSON(a.out, []*hosts.Profile{profile})
	}
	return report.Profile(styled(a.out), profile, width(a.out))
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

// validateRequired refuses a gate that would pass without a test.
func (check checkOptions) validateRequired(as *hosts.Profile) error {
	if check.requireGiven && len(check.require) == 0 {
		return errors.New("--require names no host; mcpwalk hosts lists them")
	}
	for _, id := range check.require {
		if _, err := hosts.Lookup(id); err != nil {
			return fmt.Errorf("--require: %w", err)
		}
		if as != nil && as.ID != id {
			return fmt.Errorf("--require %s cannot be tested, as --as walks only as %s; leave out --as", id, as.Name)
		}
	}
	return nil
}

// exitOfRequired says which of the required hosts do not work.
func (a *app) exitOfRequired(walk *chain.Walk, required []string) error {
	var unmet []string
	for _, p := range report.Required(walk, required) {
		if shortfall := report.Shortfall(p); shortfall != "" {
			unmet = append(unmet, fmt.Sprintf("%s (%s)", p.Host, shortfall))
		}
	}
	if unmet != nil {
		a.say("--require is not met: %s.", strings.Join(unmet, ", "))
		return exitBroken
	}
	if len(required) > 0 && report.LoginUntried(walk) {
		a.say("--require is met only up to the hosts' login, which was not tried.")
	}
	return nil
}
