package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/ui/report"
)

type checkOptions struct {
	login, audit         bool
	auditTool, auditArgs string
	junit                string
	soak                 time.Duration
	soakTool, soakArgs   string
	soakGiven            bool
	require              []string
	requireGiven         bool
	repeat               repetition
}

func (a *app) checkCommand() *cobra.Command {
	var check checkOptions
	cmd := &cobra.Command{
		Use:   "check URL",
		Short: "Name what is wrong with a server's login, and the fix",
		Long: "check walks the discovery chain and runs the side probes. It registers nothing and opens nothing.\n" +
			"With --login it goes on to one read-only call and a refresh; with --token, to the call.",
	}
	cmd.Flags().BoolVar(&check.login, "login", false, "log in, make one read-only call and refresh")
	cmd.Flags().BoolVar(&check.audit, "audit", false, "after the login, send what your own server ought to refuse")
	cmd.Flags().StringVar(&check.auditTool, "audit-tool", "", "also call this `TOOL` without its scope; a faulty server will run it")
	cmd.Flags().StringVar(&check.auditArgs, "audit-args", "", "that tool's arguments: `JSON`, @FILE or - for stdin")
	cmd.Flags().DurationVar(&check.soak, "soak", 0, "then stay for this `DURATION`, through expiry, refresh and idleness")
	cmd.Flags().StringVar(&check.soakTool, "soak-tool", "", "call this slow `TOOL` once during the soak; the server will run it")
	cmd.Flags().StringVar(&check.soakArgs, "soak-args", "", "that tool's arguments: `JSON`, @FILE or - for stdin")
	cmd.Flags().StringSliceVar(&check.require, "require", nil, "exit with 1 unless these `HOSTS` work")
	junitFlag(cmd, &check.junit)
	check.repeat.timesFlag(cmd, "each leg that needs no token")
	return a.onServer(cmd, 0, 0, func(ctx context.Context, c flow.Config, _ []string) error {
		check.soakGiven = cmd.Flags().Changed("soak")
		check.requireGiven = cmd.Flags().Changed("require")
		return a.diagnose(ctx, c, check)
	})
}

func (a *app) diagnose(ctx context.Context, c flow.Config, check checkOptions) error {
	guarded, err := a.guardedCall(check)
	if err := cmp.Or(err, check.validateSoak(c), check.validateRequired(c.As), a.checkJUnit(check.junit)); err != nil {
		return err
	}
	longCall, err := a.longCall(check)
	if err != nil {
		return err
	}
	c.Probes, c.Disposable, c.Goal = true, true, flow.Discovery
	c = repeatingRecorded(c)
	c.Replicas, c.Hosts = true, c.As == nil
	if check.login || c.Token != "" {
		c.Goal, c.NoStepUp = flow.Whole, c.NoStepUp || !check.login
	}
	if check.login {
		c.Flags = append([]string{"--login"}, c.Flags...)
	}
	r, err := a.start(ctx, check.login && c.Mode == flow.Browser) // a wait for the browser should not be silent
	if err != nil {
		return err
	}
	walker := r.walker(c)
	holds := walker.Check(ctx) == nil
	if holds && (check.audit || check.soakGiven || check.repeat.times > 0) {
		walker.AwaitRoom(ctx)
	}
	var timings []access.Timing
	if holds && check.repeat.times > 0 {
		timings = walker.TimeLegs(ctx, check.repeat.times)
	}
	if holds && check.soakGiven {
		holds = a.soak(ctx, walker, check.soak, longCall)
	} else if check.soakGiven {
		a.say("The soak was not run, because the walk stopped before it.")
	}
	if holds && check.audit {
		_ = walker.Audit(ctx, guarded) // the record has what it found
	} else if check.audit {
		a.say("The audit was not run, because the walk stopped before it.")
	}
	if holds && c.Goal == flow.Whole {
		walker.TryRefusals(ctx)
	}
	walk, err := r.finish()
	unwritten := a.writeJUnit(check.junit, func(out io.Writer) error { return report.JUnit(out, walk, check.require...) })
	if check.junit == "-" {
		return cmp.Or(err, unwritten, a.exitOfRequired(walk, check.require), exitOf(walk))
	}
	if timings == nil {
		return cmp.Or(err, unwritten, a.report(walk), a.exitOfRequired(walk, check.require))
	}
	if !a.json {
		err = cmp.Or(err, report.Check(styled(a.out), walk, width(a.out)))
		_, _ = fmt.Fprintln(a.out) // the table's write fails too, if this does
	}
	return cmp.Or(err, unwritten, a.showTimings(walk, timings), a.exitOfRequired(walk, check.require), exitOf(walk))
}

func (a *app) guardedCall(check checkOptions) (*mcp.Request, error) {
	switch {
	case check.audit && !check.login:
		return nil, errors.New("--audit needs --login")
	case check.auditTool != "" && !check.audit, check.auditArgs != "" && check.auditTool == "":
		return nil, errors.New("--audit-tool needs --audit, and --audit-args needs --audit-tool")
	case check.auditTool == "":
		return nil, nil
	}
	arguments, err := a.readObject("--audit-args", check.auditArgs)
	return new(mcp.ToolCall(check.auditTool, arguments)), err
}

// report prints a walk's diagnosis and returns its exit code.
func (a *app) report(walk *chain.Walk) error {
	if a.json {
		return cmp.Or(report.JSON(a.out, walk), exitOf(walk))
	}
	return cmp.Or(report.Check(styled(a.out), walk, width(a.out)), exitOf(walk))
}

func exitOf(walk *chain.Walk) error {
	if walk.Verdict() != nil {
		return exitBroken
	}
	return nil
}
