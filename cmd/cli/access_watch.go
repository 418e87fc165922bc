package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"mcpwalk/cmd/logins"
	"mcpwalk/flow"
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

func (a *app) watchCommand() *cobra.Command {
	var w watchOptions
	cmd := &cobra.Command{
		Use:   "watch URL TOOL [KEY=VALUE ...]",
		Short: "Repeat a read-only call and report each change of outcome, to see how fast a revocation bites",
		Long: "Press Enter at the moment of revoking, and read how long access lasted. Ctrl-C ends the watch.\n" +
			"The token is refreshed as a host would, but there is no second login: that would hide the revocation.",
		Example: "  mcpwalk watch https://notes.example/mcp read_note id=note-a1 --interval 500ms",
	}
	argsFlag(cmd, &w.object)
	cmd.Flags().DurationVar(&w.Interval, "interval", time.Second, "the `DURATION` from one call to the next")
	cmd.Flags().IntVar(&w.Count, "count", 0, "stop after `N` calls")
	cmd.Flags().DurationVar(&w.For, "duration", 0, "stop after this `DURATION`")
	cmd.Flags().BoolVar(&w.Content, "content", false, "also report a change in the result's text, such as a list that becomes empty")
	w.consentFlag(cmd)
	return a.onServer(cmd, 1, math.MaxInt, func(ctx context.Context, c flow.Config, args []string) error {
		if w.Interval < minInterval {
			return fmt.Errorf("--interval must be at least %s", minInterval)
		}
		if cmd.Flags().Changed("count") && w.Count < 1 || cmd.Flags().Changed("duration") && w.For <= 0 {
			return errors.New("--count and --duration must be more than zero")
		}
		arguments, err := a.readArguments(w.object, args[1:])
		if err != nil {
			return err
		}
		return a.survey(ctx, trace.WatchSurvey, args[0], func(r *run) error { return r.watch(ctx, c, args[0], arguments, w) })
	})
}

func (r *run) watch(ctx context.Context, c flow.Config, tool string, arguments toolArguments, w watchOptions) error {
	login := survey.Login{Walker: r.walker(logins.Resume(c, r.say)), Log: r.log}
	if _, err := r.repeatable(ctx, login.Walker, tool, w.repetition); err != nil {
		return err
	}
	request, err := arguments.call(ctx, login.Walker, tool)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		login.Watch(ctx, request, w.Schedule)
	}()
	return r.follow(ended, cancel, w.Interval)
}

// follow prints a watch's news and takes marks until it has ended. A first call that got nowhere ends it at once.
func (r *run) follow(ended <-chan struct{}, cancel func(), interval time.Duration) error {
	out := r.out
	if r.json {
		out = r.errOut
	}
	var seen access.Survey
	var enter <-chan string // only after the first call, whose login may need standard input
	var outcome error = errStopped
	tell := func(news access.News) {
		sample := news.Sample
		if sample.Refreshed {
			r.aside("Refreshed. " + report.TokenLife(sample.Result))
		}
		if err := report.WatchNews(styled(out), &seen.Watch, news, width(out)); err != nil {
			cancel() // Nobody is reading.
		}
		switch {
		case sample.Calls != 1:
		case sample.Outcome == trace.CallUnauthorized, access.Unanswered(sample.Result):
			cancel()
		default:
			enter, outcome = r.typedLines(), nil
			r.aside(fmt.Sprintf("Calling every %s. Press Enter when you revoke; Ctrl-C ends the watch.", interval))
		}
	}
	for {
		more := seen.Follow(&r.log.Log, tell)
		select {
		case <-more:
		case <-ended:
			seen.Follow(&r.log.Log, tell)
			return outcome
		case _, open := <-enter:
			if open && len(seen.Watch.Marks) < access.MaxChanges {
				survey.Record(r.log, trace.Event{Mark: &trace.Mark{}})
			} else {
				enter = nil
			}
		}
	}
}
