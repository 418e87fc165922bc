package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

const minInterval = 10 * time.Millisecond

type watchOptions struct {
	survey.Schedule
	repetition
	object string
}

func (a *app) watchCommand(o *options) *cobra.Command {
	var w watchOptions
	cmd := &cobra.Command{
		Use:   "watch URL TOOL [KEY=VALUE ...]",
		Short: "Repeat a read-only call and report each change of outcome, to see how fast a revocation bites",
		Long: "Press Enter at the moment of revoking, and read how long access lasted. Ctrl-C ends the watch.\n" +
			"The token is refreshed as a host would, but there is no second login: that would hide the revocation.",
		Example: "  mcpwalk watch https://notes.example/mcp read_note id=note-a1 --interval 500ms",
		RunE: func(cmd *cobra.Command, args []string) error {
			c, args, err := o.target(cmd, args, 1, math.MaxInt)
			switch {
			case err != nil:
				return err
			case w.Interval < minInterval:
				return fmt.Errorf("--interval must be at least %s", minInterval)
			case cmd.Flags().Changed("count") && w.Count < 1, cmd.Flags().Changed("duration") && w.For <= 0:
				return errors.New("--count and --duration must be more than zero")
			}
			arguments, err := a.readArguments(w.object, args[1:])
			if err != nil {
				return err
			}
			return a.watch(cmd.Context(), o, c, args[0], arguments, w)
		},
	}
	argsFlag(cmd, &w.object)
	cmd.Flags().DurationVar(&w.Interval, "interval", time.Second, "the `DURATION` from one call to the next")
	cmd.Flags().IntVar(&w.Count, "count", 0, "stop after `N` calls")
	cmd.Flags().DurationVar(&w.For, "duration", 0, "stop after this `DURATION`")
	cmd.Flags().BoolVar(&w.Content, "content", false, "also report a change in the result's text, such as a list that becomes empty")
	w.consentFlag(cmd)
	return o.addTo(cmd)
}

func (a *app) watch(ctx context.Context, o *options, c flow.Config, tool string, arguments toolArguments, w watchOptions) error {
	r, err := a.start(ctx, o, false)
	if err != nil {
		return err
	}
	login := survey.Login{Walker: r.walker(a.withKeptLogin(c)), Log: r.log}
	var request mcp.Request
	var seen access.Watch
	if _, err = r.repeatable(ctx, login.Walker, tool, w.repetition); err == nil {
		request, err = arguments.call(ctx, login.Walker, tool)
	}
	if err == nil {
		err = r.follow(ctx, &seen, login, request, w.Schedule)
	}
	walk, unsaved := r.finish()
	if misuse(err) != nil {
		return err
	}
	var verdict *trace.Finding
	var unshown error
	if err != nil {
		verdict = walk.Verdict()
	}
	if o.json {
		unshown = report.WatchJSON(a.out, &seen, err == nil, verdict)
	} else if err == nil {
		unshown = report.WatchEnd(styled(a.out), &seen)
	}
	return cmp.Or(unsaved, unshown, a.closeSurvey(walk, verdict, err == nil))
}

// follow prints changes and takes marks until the watch ends. A first call that got nowhere ends it at once.
func (r *run) follow(parent context.Context, seen *access.Watch, login survey.Login, request mcp.Request, schedule survey.Schedule) (err error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	samples := make(chan access.Sample)
	go func() {
		defer close(samples)
		login.Watch(ctx, request, schedule, func(s access.Sample) { samples <- s })
	}()
	out := r.out
	if r.o.json {
		out = r.errOut
	}
	show := func(line string) {
		if _, err := io.WriteString(styled(out), line+"\n"); err != nil {
			cancel() // nobody is reading
		}
	}
	var enter <-chan string // only after the first call, whose login may need standard input
	for {
		select {
		case _, open := <-enter:
			if !open {
				enter = nil
				continue
			}
			seen.Mark(time.Now())
			show(report.WatchMark(seen, seen.Marks[len(seen.Marks)-1]))
		case s, open := <-samples:
			if !open && seen.Calls == 0 {
				return errStopped
			} else if !open {
				return err
			}
			if s.Refreshed {
				r.aside("Refreshed. " + report.TokenLife(s.Result))
			}
			ended := seen.Observe(s)
			if s.Changed {
				show(report.WatchChange(s, width(out)))
			}
			for _, mark := range ended {
				show(report.WatchMark(seen, mark))
			}
			switch {
			case seen.Calls > 1:
			case s.Outcome == trace.CallUnauthorized, s.Outcome == trace.CallFailed && !s.Denied():
				err = errStopped
				cancel()
			default:
				enter = r.typedLines()
				r.aside(fmt.Sprintf("Calling every %s. Press Enter when you revoke; Ctrl-C ends the watch.", schedule.Interval))
			}
		}
	}
}
