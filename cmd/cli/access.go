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
	"mcpwalk/cmd/logins"
	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/scenario"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

func (a *app) runCommand() *cobra.Command {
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
			_, badURL := config.Endpoint(s.URL)
			switch {
			case len(args) == 2 || a.fromFile():
				c, err = a.config(strings.Join(args[1:], ""))
			case s.URL == "":
				err = usage(cmd, fmt.Errorf("%s has no url key, so give the server's URL", args[0]))
			case badURL != nil:
				err = fmt.Errorf("%s: %w", args[0], scenario.Problem{Line: s.URLLine, Key: "url", What: badURL.Error()})
			default:
				c, err = a.configFor(config.Server{URL: s.URL})
			}
			if err != nil {
				return err
			}
			return a.runScenario(cmd.Context(), logins.Resume(c, a.say), s, junit)
		},
	}
	junitFlag(cmd, &junit)
	return a.addTo(cmd)
}

func readScenario(path string) (*scenario.Scenario, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := parse.ReadText(file, scenario.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s, err := scenario.Parse(content, os.Getenv)
	if err != nil {
		return nil, errors.New(path + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+path+": "))
	}
	s.Name = cmp.Or(s.Name, path)
	return s, nil
}

func (a *app) demoScenarioCommand() *cobra.Command {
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
			server.NoProjects = true
			return a.withDemo(server, func(c flow.Config) error { return a.runScenario(cmd.Context(), c, s, junit) })
		},
	}
	cmd.Flags().BoolVar(&show, "print", false, "print the scenario's file, to start your own from")
	junitFlag(cmd, &junit)
	demoFlags(cmd, &server)
	cmd.Flags().Lookup("auto-approve").Hidden, cmd.Flags().Lookup("no-projects").Hidden = true, true // always on here
	return a.addTo(cmd)
}

func (r *run) server(c flow.Config) survey.Server {
	return survey.Server{Config: c, Log: r.log, NewWalker: r.walker}
}

func (a *app) runScenario(ctx context.Context, c flow.Config, s *scenario.Scenario, junit string) error {
	if err := a.checkJUnit(junit); err != nil {
		return err
	}
	r, err := a.start(ctx, false)
	if err != nil {
		return err
	}
	s.Run(ctx, r.server(c), scenario.Person{Tell: a.aside, Pause: a.pause})
	walk, err := r.finish()
	ran := access.Fold(r.events())
	unwritten := a.writeJUnit(junit, func(out io.Writer) error { return report.RunJUnit(out, ran) })
	if junit == "-" {
		return cmp.Or(err, unwritten, a.closeSurvey(walk, ran))
	}
	if !a.json {
		a.tell()
	}
	return cmp.Or(err, unwritten, a.showSurvey(walk, ran, false))
}

// survey runs a grid or a watch of a tool, and shows how it went.
func (a *app) survey(ctx context.Context, kind trace.SurveyKind, tool string, work func(*run) error) error {
	r, err := a.start(ctx, false)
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
	return cmp.Or(unsaved, a.showSurvey(walk, access.Fold(r.events()), false))
}

func (a *app) showSurvey(walk *chain.Walk, s *access.Survey, isSaved bool) error {
	if a.json {
		return cmp.Or(report.SurveyJSON(a.out, s, walk, isSaved), a.closeSurvey(walk, s))
	}
	return cmp.Or(report.Survey(styled(a.out), s, width(a.out)), a.closeSurvey(walk, s))
}

// showSavedSurvey prints what the command that saved the record did.
func (a *app) showSavedSurvey(saved record) error {
	walk, s := a.fold(saved), &access.Survey{}
	if opening := saved.Events[0].Survey; opening.Kind != trace.ScenarioSurvey && !a.json {
		a.aside(fmt.Sprintf("A saved %s of %s, at %s", opening.Kind, opening.Name, walk.URL))
	}
	for _, e := range saved.Events {
		news := s.Apply(e)
		if !a.json {
			_ = report.WatchNews(styled(a.out), &s.Watch, news, width(a.out)) // The table's write fails too, if this does.
		}
	}
	s.AsRecord(walk)
	err := a.showSurvey(walk, s, true)
	if s.EndsEarly && !a.json {
		_, headline := report.Headline(walk)
		_, _ = fmt.Fprintln(a.out, text.Line(headline))
	}
	return err
}

// closeSurvey tells why a survey could not go on, and gives its exit code.
func (a *app) closeSurvey(walk *chain.Walk, s *access.Survey) error {
	if s.Verdict != nil {
		a.tellFinding(walk, *s.Verdict)
	}
	if s.Stopped != "" && len(s.IDs) > 0 {
		a.say("The grid is not complete: %s.", s.Stopped)
	}
	if !s.OK() {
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
