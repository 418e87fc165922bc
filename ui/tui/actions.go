package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/pane"
)

func (m *model) step() tea.Cmd {
	return m.work(m.Plan.Steps[0].Title(), func(ctx context.Context, w Walker) error { return w.Step(ctx) })
}

func (m *model) runAll() tea.Cmd {
	if m.faultHidden() && (len(m.calls) == 0 || len(m.Plan.Steps) == 0) {
		m.surveyed = false
		return m.work("Running until the fault shows", checkAll)
	}
	return m.work("Running every step", func(ctx context.Context, w Walker) error { return w.Run(ctx) })
}

func (m *model) check() tea.Cmd {
	m.surveyed = false
	return m.work("Checking a call, a refresh and the side probes", checkAll)
}

// checkAll goes as far as check --login.
func checkAll(ctx context.Context, w Walker) error {
	if err := w.Run(ctx); err != nil {
		return err
	}
	if err := w.Verify(ctx); err != nil {
		return err
	}
	w.Probe(ctx)
	return nil
}

// retried is the attempt that r would run again: the selected one, or else the one that failed.
func (m *model) retried() *chain.Attempt {
	if a := m.selectedAttempt(); a != nil && (slices.Contains(trace.ChainSteps, a.Step) || m.failure() == nil) {
		return a
	}
	return m.failure()
}

func (m *model) cannotRetry() string {
	a := m.retried()
	switch {
	case m.occupied() != "":
		return m.occupied()
	case a == nil:
		return "Select a step that has run."
	case a.Login != "":
		return "That step belongs to another login."
	case !slices.Contains(trace.ChainSteps, a.Step) && a.Step != trace.StepProbe, a.Step == trace.StepCall && a.Last(trace.ForMCP) == nil:
		return "Only a step of the chain can be run again."
	}
	return ""
}

func (m *model) retry() tea.Cmd { return m.again(m.retried(), trace.Edit{}) }

// again repeats an attempt, changed by the edit.
func (m *model) again(a *chain.Attempt, edit trace.Edit) tea.Cmd {
	step, log := a.Step, m.Log
	mending := a == m.failure() && !edit.NoToken && len(edit.Headers)+len(edit.Params) == 0
	retry := func() tea.Cmd {
		return m.work(step.Title(), func(ctx context.Context, w Walker) error {
			if mending {
				return retryThrough(ctx, w, log, step)
			}
			return w.Retry(ctx, step, edit)
		})
	}
	switch {
	case step == trace.StepProbe:
		return m.probe()
	case step != trace.StepCall:
		return retry()
	case a == m.failure() && !m.surveyed: // the Walker knows that a fix may need a new token
		return m.guard("Call ", m.requestOf(a), retry)
	}
	return m.send(m.requestOf(a), edit)
}

func (m *model) cannotIgnore() string {
	a := m.failure()
	if m.occupied() != "" || a == nil {
		return cmp.Or(m.occupied(), "No rule has stopped the walk.")
	}
	i := slices.IndexFunc(a.Findings, trace.Finding.Stops)
	if i < 0 || a.Halt != nil && !rules.CanIgnoreHalt(a.Findings[i].Rule) {
		return "The step gave nothing to go on with."
	}
	if err := rules.CanIgnore(a.Findings[i].Rule); err != nil {
		return err.Error()
	}
	return ""
}

func (m *model) ignore() tea.Cmd {
	return m.work("Ignoring the rule", func(_ context.Context, w Walker) error { return w.Ignore() })
}

func (m *model) probe() tea.Cmd {
	m.following = true
	return m.start("Side probes", func(ctx context.Context, w Walker) error { w.Probe(ctx); return nil })
}

func (m *model) do(step trace.Step) tea.Cmd {
	return m.work(step.Title(), func(ctx context.Context, w Walker) error { return w.Do(ctx, step) })
}

func (m *model) refresh() tea.Cmd { return m.do(trace.StepRefresh) }

func (m *model) revoke() {
	m.confirm("Revoke the token?", "Revoke", func() tea.Cmd { return m.do(trace.StepRevoke) },
		"The tokens go back to the authorization server. The next call will need a new login.")
}

func (m *model) relogin() {
	scopes := field("scopes", strings.Join(cmp.Or(m.Token, &trace.Token{}).Granted, " "), "Separated by spaces. Leave it empty for the server's choice.")
	d := &dialog{title: "New login", verb: "plan the login", Form: pane.Form{Fields: []*pane.Field{scopes}}}
	if m.Resource != nil && len(m.Resource.Scopes) > 0 {
		d.Intro = prose("The resource lists: " + strings.Join(m.Resource.Scopes, " "))
	}
	d.submit = func() (tea.Cmd, error) {
		asked := slices.Collect(strings.FieldsSeq(scopes.Value()))
		return m.work("New login", func(_ context.Context, w Walker) error { w.Relogin(asked); return nil }), nil
	}
	m.dialog = d
}
