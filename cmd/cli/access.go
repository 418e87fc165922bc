package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcpwalk/cmd/config"
	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/scenario"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

func (a *app) accessCommands(o *options) []*cobra.Command {
	return []*cobra.Command{a.runCommand(o), a.gridCommand(o), a.watchCommand(o)}
}

func (a *app) runCommand(o *options) *cobra.Command {
	var junit string
	cmd := &cobra.Command{
		Use:   "run SCENARIO.yaml [URL]",
		Short: "Run a scenario of logins, calls and owner's actions, and compare each outcome with the expected one",
		Long: "A URL here, or --config and --server, takes the place of the file's. The exit code is 1 for a miss.\n" +
			"mcpwalk demo scenario --print shows an example.",
		Args: between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := readScenario(args[0])
			if err != nil {
				return err
			}
			var c flow.Config
			if len(args) == 2 || o.fromFile() {
				c, err = o.config(strings.Join(args[1:], ""))
			} else if s.URL == "" {
				err = usage(cmd, fmt.Errorf("%s has no url key, so give the server's URL", args[0]))
			} else if _, err = cleanURL(s.URL); err != nil {
				err = fmt.Errorf("%s: %w", args[0], scenario.Problem{Line: s.URLLine, Key: "url", What: err.Error()})
			} else {
				c, err = o.configFor(config.Server{URL: s.URL})
			}
			if err != nil {
				return err
			}
			return a.runScenario(cmd.Context(), o, a.withKeptLogin(c), s, junit)
		},
	}
	junitFlag(cmd, &junit)
	return o.addTo(cmd)
}

func readScenario(path string) (*scenario.Scenario, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	s, err := scenario.Parse(content, os.Getenv)
	if err != nil {
		return nil, errors.New(path + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+path+": "))
	}
	s.Name = cmp.Or(s.Name, path)
	return s, nil
}

func (a *app) demoScenarioCommand(o *options) *cobra.Command {
	var server demo.Options
	var junit string
	var show bool
	cmd := &cobra.Command{
		Use:   "scenario",
		Short: "Run nine calls that show whether the owner's changes take effect at once",
		Long:  "With --check per-call all nine end as expected. With --check token-only the last two show stale access, and the exit code is 1.",
		Args:  between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if show {
				_, err := io.WriteString(a.out, scenario.Example)
				return err
			}
			s, err := scenario.Parse(scenario.Example, os.Getenv)
			if err != nil {
				return err
			}
			server.AutoApprove, server.NoProjects = true, true
			return withDemo(o, server, func(_ *demo.Server, c flow.Config) error {
				c.Mode = flow.Follow
				return a.runScenario(cmd.Context(), o, c, s, junit)
			})
		},
	}
	cmd.Flags().BoolVar(&show, "print", false, "print the scenario's file, to start your own from")
	junitFlag(cmd, &junit)
	demoFlags(cmd.Flags(), &server)
	cmd.Flags().Lookup("auto-approve").Hidden, cmd.Flags().Lookup("no-projects").Hidden = true, true // always on here
	return o.addTo(cmd)
}

func (r *run) server(c flow.Config) survey.Server {
	return survey.Server{Config: c, Log: r.log, NewWalker: r.walker}
}

func (a *app) runScenario(ctx context.Context, o *options, c flow.Config, s *scenario.Scenario, junit string) error {
	if err := checkJUnit(junit, o); err != nil {
		return err
	}
	r, err := a.start(ctx, o, false)
	if err != nil {
		return err
	}
	s.Run(ctx, r.server(c), scenario.Person{Tell: a.aside, Pause: a.pause})
	walk, err := r.finish()
	ran := access.Fold(r.events())
	unwritten := a.writeJUnit(junit, func(out io.Writer) error { return report.RunJUnit(out, ran) })
	if junit == "-" {
		return cmp.Or(err, unwritten, a.closeSurvey(walk, ran, ran.OK()))
	}
	if !o.json {
		a.tell()
	}
	return cmp.Or(err, unwritten, a.showSurvey(walk, ran, o.json))
}

// survey runs a grid or a watch of a tool, and shows how it went.
func (a *app) survey(ctx context.Context, o *options, kind trace.SurveyKind, tool string, work func(*run) error) error {
	r, err := a.start(ctx, o, false)
	if err != nil {
		return err
	}
	survey.Record(r.log, trace.Event{Survey: &trace.Survey{Kind: kind, Name: tool}})
	err = work(r)
	survey.Conclude(ctx, r.log, err)
	walk, unsaved := r.finish()
	if misuse(err) != nil {
		return err
	}
	return cmp.Or(unsaved, a.showSurvey(walk, access.Fold(r.events()), o.json))
}

func (a *app) showSurvey(walk *chain.Walk, s *access.Survey, asJSON bool) error {
	if asJSON {
		return cmp.Or(report.SurveyJSON(a.out, s, s.OK(), nil), a.closeSurvey(walk, s, s.OK()))
	}
	return cmp.Or(report.Survey(styled(a.out), s, width(a.out)), a.closeSurvey(walk, s, s.OK()))
}

// showSavedSurvey prints what the command that saved the record did. As for any record, an interruption is no error.
func (a *app) showSavedSurvey(saved record, asJSON bool) error {
	walk, s := a.fold(saved), &access.Survey{}
	for _, e := range saved.events {
		if news := s.Apply(e); !asJSON {
			_ = report.WatchNews(styled(a.out), &s.Watch, news, width(a.out)) // The last write fails too, if this does.
		}
	}
	if !s.Concluded {
		s.Verdict = walk.Verdict()
	}
	if s.Interrupted {
		s.Verdict = nil
	}
	ok := s.Faults() == 0 && s.Verdict == nil && (s.Stopped == "" || s.Interrupted)
	if asJSON {
		return cmp.Or(report.SurveyJSON(a.out, s, ok, walk), a.closeSurvey(walk, s, ok))
	}
	err := report.Survey(styled(a.out), s, width(a.out))
	if endsEarly := s.Interrupted || !s.Concluded; endsEarly && err == nil {
		_, headline := report.Headline(walk)
		_, err = fmt.Fprintln(a.out, text.Line(headline))
	}
	return cmp.Or(err, a.closeSurvey(walk, s, ok))
}

// closeSurvey tells why a survey could not go on, and gives its exit code.
func (a *app) closeSurvey(walk *chain.Walk, s *access.Survey, ok bool) error {
	if s.Verdict != nil {
		a.tellFinding(walk, *s.Verdict)
	}
	if s.Stopped != "" && len(s.IDs) > 0 {
		a.say("The grid is not complete: %s.", s.Stopped)
	}
	if !ok {
		return exitBroken
	}
	return nil
}

func (a *app) aside(done string) { a.tell(text.Theme.Faint.Render("· " + text.Clip(done, 500))) }

func (a *app) pause(ctx context.Context, instruction string) error {
	a.say("%s\nPress Enter to go on.", instruction)
	if _, err := a.readLine(ctx); err != nil {
		return errors.New("the pause needs a person, but standard input has ended")
	}
	return nil
}
