package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

const didNotFinish = "No error so far, but the walk did not finish the %s step."

// Headline says how the walk ended, and gives the mark that goes with it.
func Headline(w *chain.Walk) (text.Mark, string) {
	mark, ending := howItEnded(w)
	if w.Verdict() == nil && TriedHosts(w) {
		return withHosts(w, mark, ending)
	}
	return mark, ending
}

func howItEnded(w *chain.Walk) (text.Mark, string) {
	good, unsure, bad := text.Outcome(trace.Passed), text.Severity(trace.Warning), text.Outcome(trace.Failed)
	verdict, stopped := w.Verdict(), unfinished(w)
	askedForNoLogin := w.Challenge == nil && w.Resource == nil
	loggedIn := w.Token != nil || w.Callback != nil
	switch {
	case verdict != nil && w.Interrupts(*verdict):
		return unsure, fmt.Sprintf(didNotFinish, verdict.Step)
	case verdict != nil:
		return bad, errorCount(w) + breakage(w, verdict)
	case len(w.Attempts) == 0:
		return unsure, "Nothing was tried."
	case stopped != "":
		return unsure, fmt.Sprintf(didNotFinish, stopped)
	case w.Damage != "":
		return unsure, "No error so far, but the record ends early."
	case slices.ContainsFunc(w.Findings(), func(f trace.Finding) bool { return f.Severity == trace.Error }):
		return unsure, "The walk went on only because an error was ignored."
	case loggedIn && !w.TokenPassed():
		return unsure, "No error so far, but the token has not passed a request that needs one."
	case loggedIn && whyNoCallSucceeded(w) != "":
		return unsure, "The token is accepted, but no call succeeded: " + whyNoCallSucceeded(w) + "."
	case w.Token != nil && w.Token.Source == trace.FromUser:
		return good, "The chain holds with the given token."
	case loggedIn:
		return good, "The chain holds, login included."
	case w.Recorded && w.Challenge != nil:
		return unsure, "The client was asked to log in, and was not seen to come back with a token."
	case w.Session == nil && askedForNoLogin && !slices.ContainsFunc(w.Exchanges, isAnsweredMCP):
		return good, "No error was found. The record has no MCP request that got an answer."
	case askedForNoLogin && sentCredentials(w):
		return good, "The server takes the headers that were given, and asked for no other login."
	case askedForNoLogin && w.Recorded && !slices.ContainsFunc(w.Exchanges, func(x *chain.Exchange) bool { return x.RPC.Method == "tools/call" }):
		return good, "The client was not asked to log in. It called no tool, and some servers ask only then."
	case askedForNoLogin && w.Tools != nil && slices.ContainsFunc(w.Tools.List, func(t chain.Tool) bool { return !t.ReadOnly }):
		return good, "This server needs no login for anything tried. Tools that may write were not tried."
	case askedForNoLogin:
		return good, "This server needs no login: it refused no request for lack of a token."
	case !w.Login:
		return good, "The chain holds up to the login, which was not tried: add --login."
	}
	return good, "The chain holds as far as it went. No login took place."
}

func isAnsweredMCP(x *chain.Exchange) bool {
	return x.Purpose == trace.ForMCP && x.Call != nil && x.Call.Unread == nil
}

// errorCount opens the headline of a walk with several errors.
func errorCount(w *chain.Walk) string {
	errors := slices.DeleteFunc(w.Findings(), func(f trace.Finding) bool { return !f.Stops() || f.Basis == "" })
	if len(errors) < 2 {
		return ""
	}
	return text.Count(len(errors), "error") + ". "
}

// breakage says where the verdict is. Of a guess it says only where that shows.
func breakage(w *chain.Walk, verdict *trace.Finding) string {
	shown := shownAt(w, verdict)
	inChain := slices.Contains(trace.ChainSteps, shown)
	switch {
	case verdict.Basis == trace.Suspected && inChain:
		return fmt.Sprintf("The chain breaks at the %s step. The cause is not known.", shown)
	case verdict.Basis == trace.Suspected:
		return fmt.Sprintf("The %s step found an error. The cause is not known.", shown)
	case shown != verdict.Step && inChain:
		return fmt.Sprintf("The chain breaks at the %s step, and it shows at the %s step.", verdict.Step, shown)
	case slices.Contains(trace.ChainSteps, verdict.Step):
		return fmt.Sprintf("The chain breaks at the %s step.", verdict.Step)
	}
	return fmt.Sprintf("The %s step found an error.", verdict.Step)
}

func sentCredentials(w *chain.Walk) bool {
	connect := w.Latest(trace.StepConnect)
	return connect != nil && len(connect.Exchanges) > 0 &&
		slices.ContainsFunc(connect.Exchanges[0].Headers, func(h parse.Field) bool { return redact.MaskPattern().MatchString(h.Value) })
}

// shownAt is the step whose exchange is a finding's evidence. A token's fault shows only when it is used.
func shownAt(w *chain.Walk, f *trace.Finding) trace.Step {
	if x := w.Exchange(f.Exchange); x != nil && w.Attempt(x.Attempt).Outcome == trace.Failed {
		return x.Step
	}
	return f.Step
}

// unfinished names the step at which a record ends early, if it does.
func unfinished(w *chain.Walk) trace.Step {
	for _, a := range w.Attempts {
		open := a.Outcome == trace.Running || a.Outcome == trace.Failed && len(a.Findings) == 0
		matters := a.Interrupted || slices.Contains(trace.ChainSteps, a.Step)
		if open && matters && !a.Superseded {
			return a.Step
		}
	}
	if len(w.Plan.Steps) > 0 && slices.Contains(trace.ChainSteps, w.Plan.Steps[0]) && w.Latest(w.Plan.Steps[0]) == nil {
		return w.Plan.Steps[0]
	}
	return ""
}

// Ranked lists the verdict, and then the other findings in the order found.
func Ranked(w *chain.Walk) []trace.Finding {
	verdict := w.Verdict()
	if verdict == nil {
		return w.Findings()
	}
	others := slices.DeleteFunc(w.Findings(), func(f trace.Finding) bool { return f.Rule == verdict.Rule && f.Cause == verdict.Cause })
	return append([]trace.Finding{*verdict}, others...)
}

// Experimenting says that experiments on an attempt are under way. It is empty if they are not.
func Experimenting(w *chain.Walk, a *chain.Attempt) string {
	isTrial := func(x *chain.Exchange) bool { return x.Purpose.IsTrial() }
	if a == nil || a.Outcome != trace.Running || !slices.ContainsFunc(a.Exchanges, isTrial) {
		return ""
	}
	playsHosts := a.Step.Examines() || a.Step == trace.StepConnect && w.As != "" // Their requests are recorded as trials too.
	if playsHosts {
		return ""
	}
	return "The " + string(a.Step) + " step failed. Running experiments to find the cause"
}

// Summary is an attempt's own, or else the last reply of one that failed.
func Summary(a *chain.Attempt) string {
	for _, x := range slices.Backward(a.Exchanges) {
		if a.Summary == "" && a.Outcome == trace.Failed && !x.Purpose.Aside() {
			return Status(x)
		}
	}
	return a.Summary
}

// Title names an attempt: its step, and whose it is or why it was repeated. It is not escaped.
func Title(a *chain.Attempt) string {
	if aside := dotted(a.Login, a.Why); aside != "" {
		return a.Step.Title() + " (" + aside + ")"
	}
	return a.Step.Title()
}

// Status says in a word what came of a request: a status code, a kind of failure or nothing yet.
func Status(x *chain.Exchange) string {
	switch r := x.Response; {
	case r.Failure != nil && r.Status != 0:
		return fmt.Sprintf("%d, %s", r.Status, r.Failure.Kind)
	case r.Failure != nil:
		return string(r.Failure.Kind)
	case r.Status == 0:
		return "no reply"
	default:
		return strconv.Itoa(r.Status)
	}
}

// Gist is an exchange on one line. It is not escaped.
func Gist(x *chain.Exchange) string {
	request := x.Method + " " + x.URL
	if x.RPC.Method != "" {
		request += " (" + x.RPC.Method + ")"
	}
	return request + " → " + Status(x)
}

// Decision says what was done about a response's Location, and why. It is not escaped.
func Decision(r trace.Response) string {
	decision := " " + text.Redirect(r.Redirect).Word
	if r.Redirect.Foreign && !r.Redirect.Followed {
		decision = ", which mcpwalk would not follow"
	}
	return fmt.Sprintf("%d%s (%s): %s", r.Status, decision, r.Redirect.Reason, cmp.Or(r.Redirect.To, "nowhere"))
}

// Timing spells out where an exchange's time went.
func Timing(t trace.Timing) string {
	parts := []string{"total " + text.Millis(t.Total)}
	for _, phase := range t.Phases() {
		if phase.Took > 0 {
			parts = append(parts, phase.Name+" "+text.Millis(phase.Took))
		}
	}
	if t.Reused {
		parts = append(parts, "connection reused")
	}
	return dotted(parts...)
}
