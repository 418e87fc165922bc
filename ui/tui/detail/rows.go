package detail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// Span writes a lifetime as a countdown does: "42s", "59m58s", "3h05m".
func Span(d time.Duration) string {
	switch seconds := int(d.Seconds()); {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}

// Redirects lists the hops of an attempt, other than the browser's way back.
func Redirects(a *chain.Attempt) []*chain.Exchange {
	return slices.DeleteFunc(slices.Clone(a.Exchanges), func(x *chain.Exchange) bool {
		return x.Response.Redirect == nil || x.Purpose.Aside() || x.Response.Redirect.Reason == trace.AtCallback
	})
}

func abandoned(x *chain.Exchange) bool {
	return x.Response.Failure != nil && x.Response.Failure.Kind == trace.FailCancelled
}

func statusStyle(x *chain.Exchange) lipgloss.Style {
	switch r := x.Response; {
	case abandoned(x):
		return text.Theme.Faint
	case x.Call != nil && !x.Purpose.Aside():
		return text.Ending(x.Call.Ending).Style
	case r.Failure != nil || r.Status >= 500:
		return text.Theme.Bad
	case r.Status >= 400:
		return text.Theme.Warn
	case x.OK():
		return text.Theme.Good
	}
	return text.Theme.Faint
}

// Status is an exchange's status code, styled, in three cells.
func Status(x *chain.Exchange) string {
	switch {
	case !x.Done:
		return faint(" … ")
	case x.Response.Status == 0 && abandoned(x):
		return faint(" – ")
	case x.Response.Status == 0:
		return text.Theme.Bad.Render(" ✗ ")
	}
	return statusStyle(x).Render(text.Clip(fmt.Sprintf("%3d", x.Response.Status), 3))
}

// Request names a request in a few words. It is not escaped.
func Request(x *chain.Exchange) string {
	return strings.TrimSpace(x.Method + " " + cmp.Or(parse.URL(x.URL).Path, "/") + " " + x.RPC.Method + " " + target(x))
}

func target(x *chain.Exchange) string {
	if x.Call != nil {
		return x.Call.Name
	}
	return gjson.Get(x.RPC.Params, "name").Str
}

// Name is an attempt's step, or what it called. It is not escaped.
func Name(a *chain.Attempt) string {
	if x := a.Last(trace.ForMCP); a.Step == trace.StepCall && x != nil {
		return cmp.Or(cmp.Or(a.Call, &chain.Call{}).Name, target(x), x.RPC.Method, a.Step.Title())
	}
	return a.Step.Title()
}

// answered reports whether an attempt is a call that has ended. A result that only asked for input is no end.
func answered(a *chain.Attempt) bool {
	return a.Step == trace.StepCall && a.Call != nil && a.Outcome != trace.Running && !a.Interrupted && (a.Halt == nil || a.Call.Ending != trace.CallOK)
}

// Mark is how an attempt ended: for a call, in which of the six ways.
func Mark(a *chain.Attempt) text.Mark {
	switch {
	case a.Interrupted:
		return text.Outcome(trace.Skipped)
	case answered(a) && (a.Outcome != trace.Deferred || a.Call.Ending != trace.CallFailed):
		return text.Ending(a.Call.Ending)
	case a.Outcome == trace.Passed && slices.ContainsFunc(a.Findings, isGrave):
		return text.Severity(trace.Warning)
	}
	return text.Outcome(a.Outcome)
}

func isGrave(f trace.Finding) bool { return f.Severity != trace.Info }

// AttemptRow is an attempt in a list, with a remark where there is room.
func AttemptRow(a *chain.Attempt, remark string, width int) string {
	right := ""
	if a.Outcome != trace.Running && a.Outcome != trace.Skipped {
		right = faint(text.PadLeft(text.Millis(a.Elapsed), 6))
	}
	if x := Main(a.Exchanges); x != nil && x.Response.Status >= 400 {
		right = Status(x) + " " + right
	}
	name := text.ClipMiddle(Name(a), width-text.Width(right)-3)
	if a.Login != "" {
		name += text.Theme.Accent.Render(" as " + text.Clip(a.Login, width))
	}
	if a.Superseded {
		name = faint(name)
	}
	if a.Edited {
		name = "✎ " + name
	}
	left := Mark(a).Icon() + " " + name
	if room := width - text.Width(left) - text.Width(right) - 2; remark != "" && room >= min(len(remark), 14) {
		left += " " + faint(text.Clip(remark, room))
	}
	return pane.Spread(left, right, width)
}

// RedirectRow is a hop and the decision on it, under its attempt.
func RedirectRow(x *chain.Exchange, width int) string {
	mark := text.Redirect(x.Response.Redirect)
	to := parse.URL(x.Response.Redirect.To)
	if parse.Origin(to.String()) != parse.Origin(x.URL) {
		to.Path = to.Host + to.Path
	}
	return pane.Spread("  "+mark.Style.Render(fmt.Sprintf("%s %d ", mark.Symbol, x.Response.Status))+text.Clip(to.Path, width), mark.Style.Render(mark.Word), width)
}

// ExchangeRow is an exchange on the timeline.
func ExchangeRow(x *chain.Exchange, start time.Time, width int) string {
	left := faint(fmt.Sprintf("%7.2fs ", x.At.Sub(start).Seconds())) + text.Pad(text.Clip(x.Step.Title(), 17), 18) + Status(x) + " "
	request := Request(x)
	if x.Purpose.IsTrial() {
		left += text.Theme.Accent.Render("trial ")
	}
	if width >= 100 {
		request = strings.Replace(request, " ", " "+parse.URL(x.URL).Host, 1)
	}
	right := ""
	if x.Done {
		right = faint(text.PadLeft(text.Millis(x.Response.Timing.Total), 6))
	}
	if x.OK() && x.Call != nil && x.Call.Ending != trace.CallOK && !abandoned(x) { // the status does not tell
		right = text.Ending(x.Call.Ending).Icon() + " " + right
	}
	return pane.Spread(left+text.Clip(request, width), right, width)
}

// ToolRow is a tool with whether the token covers it, its scopes and its effect.
func ToolRow(tool chain.Tool, change chain.ListChange, token *trace.Token, width int) string {
	mark, room := text.Effect(tool), width-effectWidth-4
	column := (room + 1) / 2
	name := text.ClipMiddle(tool.Name, room-text.Width(changeMark(change))) + changeMark(change)
	scopes := text.Clip(strings.Join(tool.Scopes, " "), room-max(column, text.Width(name)))
	left := text.Coverage(tool.CoveredBy(token)).Icon() + " " + text.Pad(name, column) + " " + faint(scopes)
	return pane.Spread(left, mark.Style.Render(text.Pad(mark.Word, effectWidth)), width)
}
