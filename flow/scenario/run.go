package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/survey"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Person is who attends a run. Their texts are masked, but not escaped.
type Person struct {
	Tell  func(done string)
	Pause func(ctx context.Context, instruction string) error
}

// task is what a step does. An error ends the run: the later steps would test something else than was meant.
type task interface {
	run(ctx context.Context, r *runner, line int) error
}

type runner struct {
	survey.Server
	Person
	actions   *wire.Client // knows nothing of the logins, nor of the user's headers
	logins    map[string]survey.Login
	rows      int                // so far
	worked    map[[3]string]bool // by login, method and params
	saved     map[string]gjson.Result
	oldTokens []*trace.Token // the tokens that were there at the latest action or pause
}

// Run takes the steps in order, and writes a row for each call to the log. A call that misses its expectation does not stop it.
func (s *Scenario) Run(ctx context.Context, server survey.Server, person Person) {
	for _, secret := range s.secrets {
		server.Log.Secrets.AddSecret(secret)
	}
	survey.Record(server.Log, trace.Event{Survey: &trace.Survey{Kind: trace.ScenarioSurvey, Name: s.Name}})
	config := server.Config.Config
	config.Headers, config.AllowPrivate = nil, func() bool { return true } // the user names these addresses, not a server
	r := &runner{Server: server, Person: person, actions: wire.NewClient(config), worked: map[[3]string]bool{}, saved: map[string]gjson.Result{}}
	r.logins = map[string]survey.Login{"": server.Own()}
	defer r.actions.CloseIdleConnections()

	conclusion := r.takeSteps(ctx, s.steps)
	survey.Record(server.Log, trace.Event{Conclusion: &conclusion})
	recordFindings(server.Log)
}

func (r *runner) takeSteps(ctx context.Context, steps []step) trace.Conclusion {
	for _, step := range steps {
		before := r.Log.Events()
		err := step.run(ctx, r, step.line)
		if ctx.Err() != nil {
			err = errors.New("the run was interrupted")
		}
		if err != nil {
			events, _ := r.Log.Since(len(before))
			return trace.Conclusion{
				Stopped: fmt.Sprintf("line %d: %v", step.line, err), Interrupted: ctx.Err() != nil,
				Verdict: chain.Reduce(events).Verdict(), Skipped: callNames(steps)[r.rows:],
			}
		}
	}
	return trace.Conclusion{}
}

// recordFindings words the misses as findings, which is what exports and diffs show.
func recordFindings(log *redact.Log) {
	events := log.Events()
	run := access.Fold(events)
	var findings []trace.Finding
	for _, row := range run.Rows {
		if row.Missed {
			rule := "expectation-missed"
			if row.Stale {
				rule = "stale-access"
			}
			cause := fmt.Sprintf("Line %d (%s) expects %s, but the call ended %s.", row.Line, row.Name, row.Expected, row.Outcome)
			if row.Why != "" {
				cause = fmt.Sprintf("Line %d (%s): %s", row.Line, row.Name, row.Why)
			}
			if row.Stale && !row.Expires.IsZero() {
				cause += " That is stale access, by a token that lives until " + row.Expires.UTC().Format(time.RFC3339) + "."
			}
			findings = append(findings, rules.Reported(rule, cause, row.Exchange))
		}
	}
	summary := fmt.Sprintf("%d of %d calls as expected", len(run.Rows)-len(findings), len(run.Rows)+len(run.Skipped))
	if run.Stopped != "" {
		findings = append(findings, rules.Reported("scenario-stopped", "The run stopped at "+run.Stopped, 0))
	}
	span := chain.NewRecorder(log).Begin(trace.Began{Step: trace.StepScenario})
	span.Finish(chain.Passed(summary), func(*chain.Walk, *chain.Attempt) []trace.Finding { return findings })
}

func callNames(steps []step) (names []string) {
	for _, s := range steps {
		if c, ok := s.task.(call); ok {
			names = append(names, c.name)
		}
	}
	return names
}

func (r *runner) tell(format string, args ...any) {
	r.Tell(r.Log.Secrets.Mask(fmt.Sprintf(format, args...)))
}

func (r *runner) tokens() (tokens []*trace.Token) {
	for _, l := range r.logins {
		if token := l.Walker.State().Token; token != nil {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

type login survey.Identity

func (l login) run(ctx context.Context, r *runner, _ int) error {
	made, err := r.LogIn(ctx, survey.Identity(l))
	if err != nil {
		return fmt.Errorf("the login as %s failed", l.Name)
	}
	r.logins[l.Name] = made
	if token := made.Walker.State().Token; token == nil {
		r.tell("%s has no token: the server asks for no login", l.Name)
	} else {
		r.tell("logged in as %s, with %s", l.Name, cmp.Or(strings.Join(token.Granted, " "), "no scope named"))
	}
	return nil
}

type refresh struct {
	login   string
	refused bool // is expected
}

func (f refresh) run(ctx context.Context, r *runner, _ int) error {
	walker := r.logins[f.login].Walker
	before := walker.State().Token
	err := walker.Do(ctx, trace.StepRefresh)
	switch {
	case err == nil && walker.State().Token == before:
		return fmt.Errorf("%s has no refresh token", f.login)
	case err == nil && f.refused:
		return fmt.Errorf("the refresh of %s succeeded, but should have failed", f.login)
	case err == nil:
		r.tell("refreshed %s", f.login)
	case f.refused:
		r.tell("the refresh of %s failed, as expected", f.login)
	default:
		return fmt.Errorf("the refresh of %s failed", f.login)
	}
	return nil
}

type pause string

func (p pause) run(ctx context.Context, r *runner, _ int) error {
	r.oldTokens = r.tokens()
	return r.Pause(ctx, r.Log.Secrets.Mask(string(p)))
}

type wait time.Duration

func (w wait) run(ctx context.Context, r *runner, _ int) error {
	r.tell("waiting %s", time.Duration(w))
	wire.Sleep(ctx, time.Duration(w))
	return nil
}

type action struct {
	request wire.Request
	status  int // 0 for any 2xx
	isJSON  bool
}

// filled escapes a saved value in the target, so that a server's text cannot lead the request elsewhere.
func (a action) filled(f *filler) (wire.Request, error) {
	request := a.request
	request.URL = f.escaped(request.URL, func(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") })
	request.Headers = slices.Clone(request.Headers)
	for i := range request.Headers {
		request.Headers[i].Value = f.text(request.Headers[i].Value)
	}
	if a.isJSON {
		request.Body = f.json(request.Body)
	} else {
		request.Body = f.text(request.Body)
	}
	return request, f.err
}

func (a action) run(ctx context.Context, r *runner, _ int) error {
	request, err := a.filled(&filler{values: r.saved})
	if err != nil {
		return err
	}
	if strings.HasPrefix(request.URL, "/") {
		request.URL = parse.Origin(r.Config.Endpoint) + request.URL
	}
	written := []string{request.URL, request.Body}
	for _, header := range request.Headers {
		r.Log.Secrets.AddHeader(header.Name, header.Value)
		written = append(written, header.Value)
	}
	r.oldTokens = r.tokens()
	if slices.ContainsFunc(r.oldTokens, func(t *trace.Token) bool { return strings.Contains(strings.Join(written, "\n"), t.Access) }) {
		return errors.New("not sent: the request holds an MCP token, and the owner's action needs a credential of its own")
	}

	before := r.Log.Events()
	leg := r.actions.Leg(chain.NewRecorder(r.Log).Begin(trace.Began{Step: trace.StepAction}), trace.Edit{})
	id := leg.Do(ctx, request).ID
	events, _ := r.Log.Since(len(before))
	summary, err := a.judge(chain.Reduce(events).Exchange(id))
	ended := trace.Ended{Outcome: trace.Passed, Summary: summary}
	if err != nil {
		ended.Outcome = trace.Failed
	} else {
		r.tell("%s", summary)
	}
	leg.Append(trace.Event{Ended: &ended})
	return err
}

func (a action) judge(x *chain.Exchange) (summary string, err error) {
	summary, expected := fmt.Sprintf("%s %s → %d", x.Method, x.URL, x.Response.Status), "2xx"
	switch {
	case x.Response.Failure != nil:
		summary = fmt.Sprintf("%s %s failed", x.Method, x.URL)
		return summary, fmt.Errorf("%s: %s", summary, x.Response.Failure.Detail)
	case a.status == x.Response.Status, a.status == 0 && x.OK():
		return summary, nil
	case a.status != 0:
		expected = fmt.Sprint(a.status)
	}
	return summary, fmt.Errorf("%s, expected %s. %.200s", summary, expected, strings.TrimSpace(x.Response.Body))
}
