package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"mcpwalk/flow"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/ui/report"
)

// repetition is the flags that let a request be sent many times.
type repetition struct {
	times       int
	allowWrites bool
}

func (p *repetition) timesFlag(cmd *cobra.Command, what string) {
	cmd.Flags().IntVar(&p.times, "repeat", 0, "then time "+what+" `N` times, on a cold and a warm connection by turns")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("repeat") && (p.times < 1 || p.times > access.MaxRepeats) {
			return fmt.Errorf("--repeat takes a number from 1 to %d", access.MaxRepeats)
		}
		return nil
	}
}

func (p *repetition) consentFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.allowWrites, "allow-writes", false, "repeat the tool even though it is not marked read-only")
}

// stopped is an error that the log explains.
type stopped struct{ error }

var errStopped = stopped{errors.New("the walk stopped")}

// repeatable looks a tool up, and makes sure that it is read-only or that the person consents.
func (r *run) repeatable(ctx context.Context, walker *flow.Walker, name string, p repetition) (chain.Tool, error) {
	if err := listTools(ctx, walker); err != nil {
		return chain.Tool{}, errStopped
	}
	tool, listed := walker.State().Tools.Find(name)
	if tool.ReadOnly || p.allowWrites {
		return tool, nil
	}
	doubt := name + " is not marked read-only, so each call may change something"
	if !listed {
		doubt = "the server lists no tool named " + name + ", so it is not known to be read-only"
	}
	if agreed := r.confirm(ctx, "Call it repeatedly, although "+doubt+"?"); !agreed {
		return tool, errors.New(doubt + "; --allow-writes repeats it all the same")
	}
	return tool, nil
}

// misuse keeps an error only if it is the user's to mend. The log explains any other.
func misuse(err error) error {
	if errors.As(err, new(*flow.Stop)) || errors.As(err, new(stopped)) {
		return nil
	}
	return err
}

// showTimings prints the result of --repeat.
func (a *app) showTimings(walk *chain.Walk, timings []access.Timing) (err error) {
	if a.json {
		err = report.TimingsJSON(a.out, walk, timings)
	} else {
		err = report.Timings(styled(a.out), timings, width(a.out))
	}
	if slices.ContainsFunc(timings, func(t access.Timing) bool { return t.Stopped != "" }) {
		return cmp.Or[error](err, exitBroken)
	}
	return err
}
