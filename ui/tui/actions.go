package tui

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/pane"
)

func (w *workspace) step() { w.work(w.Plan.Steps[0].Title(), w.Walker.Step) }

func (w *workspace) runAll() {
	if w.faultHidden() && (len(w.calls) == 0 || len(w.Plan.Steps) == 0) {
		w.check("Running until the fault shows")
		return
	}
	w.work("Running every step", w.Walker.Run)
}

func (w *workspace) check(name string) {
	w.caller.surveyed = false
	w.work(name, w.Walker.Check)
}

// retried is the attempt that r would run again: the selected one, or else the one that failed.
func (w *workspace) retried() *chain.Attempt {
	if a := w.selectedAttempt(); a != nil && (slices.Contains(trace.ChainSteps, a.Step) || w.failure() == nil) {
		return a
	}
	return w.failure()
}

func (w *workspace) cannotRetry() string {
	switch a := w.retried(); {
	case w.occupied() != "":
		return w.occupied()
	case a == nil:
		return "Select a step that has run."
	case a.Login != "":
		return "That step belongs to another login."
	case !slices.Contains(trace.ChainSteps, a.Step) && a.Step != trace.StepProbe, a.Step == trace.StepCall && a.Last(trace.ForMCP) == nil:
		return "Only a step of the chain can be run again."
	}
	return ""
}

func (w *workspace) cannotDropToken() string {
	return cmp.Or(w.cannotRetry(), when(!w.sendsToken(orZero(w.retried()).Step), "This step sends no token."))
}

// repeat runs an attempt again, changed by the edit.
func (w *workspace) repeat(a *chain.Attempt, edit trace.Edit) {
	step, failed := a.Step, a == w.failure()
	unchanged := !edit.NoToken && len(edit.Headers)+len(edit.Params) == 0
	retry := func(ctx context.Context) error {
		if failed && unchanged {
			return w.Walker.Resume(ctx, step)
		}
		return w.Walker.Retry(ctx, step, edit)
	}
	switch {
	case step == trace.StepProbe:
		w.probe()
	case step != trace.StepCall:
		w.work(step.Title(), retry)
	case failed && !w.caller.surveyed: // The Walker knows that a fix may need a new token.
		w.caller.perform(requestOf(a), retry)
	default:
		w.caller.send(requestOf(a), edit)
	}
}

func (w *workspace) cannotIgnore() string {
	a := w.failure()
	if w.occupied() != "" || a == nil {
		return cmp.Or(w.occupied(), "No rule has stopped the walk.")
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

func (w *workspace) ignore() { w.work("Ignoring the rule", w.Walker.Ignore) }
func (w *workspace) probe()  { w.start("Side probes", w.Walker.Probe) }
func (w *workspace) mark()   { w.background(w.Walker.Mark) }

func (w *workspace) do(step trace.Step) {
	w.work(step.Title(), func(ctx context.Context) error { return w.Walker.Do(ctx, step) })
}

func (w *workspace) revoke() {
	w.confirm("Revoke the token?", "Revoke", func() { w.do(trace.StepRevoke) },
		"The tokens go back to the authorization server. The next call will need a new login.")
}

func (w *workspace) relogin() {
	scopes := field("scopes", strings.Join(orZero(w.Token).Granted, " "), "Separated by spaces. Leave it empty for the server's choice.")
	d := w.openDialog("New login", "plan the login", scopes)
	if listed := orZero(w.Resource).Scopes; len(listed) > 0 {
		d.Intro = prose("The resource lists: " + strings.Join(listed, " "))
	}
	d.submit = func() error {
		asked := slices.Collect(strings.FieldsSeq(scopes.Value()))
		w.work("New login", func(context.Context) error { w.Walker.Relogin(asked); return nil })
		return nil
	}
}

// likelyURL is where the error that stopped the walk suggests that the endpoint is, or empty.
func (s *snapshot) likelyURL() string {
	url := orZero(s.verdict).TryURL
	return when(url != s.URL && parse.Secure(url), url)
}

func (w *workspace) changeURL() {
	likely := w.likelyURL()
	url := required(field("URL", cmp.Or(likely, w.URL), "This starts a new walk. Your headers, token and client go along only to the same origin."))
	d := w.openDialog("Walk another URL", "walk", url)
	d.Options = []pane.Option{{Label: "Back to the start screen", Pick: w.lobby.showStart}}
	d.submit = func() error {
		next, err := w.Reopen(w.Log.Secrets.Restore(url.Value()))
		if err != nil {
			return err
		}
		if w.Demo != nil { // It keeps running, for the new walk.
			next.Demo, next.TokenOnly, next.Faulty = w.Demo, w.TokenOnly, w.Faulty && url.Value() != likely
			next.Closer, w.Closer = w.Closer, io.NopCloser(nil)
		}
		w.enter(next)
		return nil
	}
}

// howToResume names the keys that can get a stopped walk going again. It is empty unless the walk has stopped.
func (w *workspace) howToResume() string {
	const stopped = "The walk has stopped. "
	failure := w.failure()
	if failure == nil {
		return ""
	}
	orIgnore, likely := when(w.cannotIgnore() == "", " Or press i to ignore the rule."), w.likelyURL()
	asked := failure.Last(trace.ForMCP)
	switch {
	case failure.Interrupted:
		return "Cancelled. Press r to run it again."
	case w.Faulty:
		return stopped + "Press f to fix the demo server, then r to retry." + either(likely != "", " Or press u to try "+likely+" instead.", orIgnore)
	case likely != "":
		return stopped + "Press u to try " + likely + " instead."
	case w.Session != nil && asked != nil && asked.LostSession():
		return "The server has lost the session. Press r to open a new one and try again."
	case w.Session != nil && (failure.Step == trace.StepCall || failure.Step == trace.StepRefresh):
		return stopped + "Fix the cause, then press r to retry. If the server has restarted, press . instead." + orIgnore
	case failure.Step == trace.StepConnect:
		return stopped + "Fix the cause and press r, or u to change the URL." + orIgnore
	}
	return stopped + "Fix the cause, then press r to retry." + orIgnore
}
