package tui

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/redact"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// callsPage is the history of calls, below those that were kept with the server.
type callsPage struct{ panes }

func (p *callsPage) outline() outline {
	kept := len(p.KeptCalls)
	return outline{
		name: "Calls", title: text.Count(len(p.calls), "call") + when(kept > 0, ", "+strconv.Itoa(kept)+" kept"),
		empty: "No call so far.", width: listWidth{40, 40, 64}, newest: p.lastRow,
		ranks: ranks{"C": 0, "e": when(p.failure() != nil, 1)},
	}
}

func (p *callsPage) count() int { return len(p.KeptCalls) + len(p.calls) }

// keptAt is the request in a row, if that is a kept call.
func (p *callsPage) keptAt(i int) (r Request, isKept bool) {
	if i >= len(p.KeptCalls) {
		return Request{}, false
	}
	return requestFor(p.KeptCalls[i].Method, gjson.GetBytes(p.KeptCalls[i].Params, "@ugly").Raw), true
}

func (p *callsPage) subject(i int) subject {
	if r, isKept := p.keptAt(i); isKept {
		return subject{words: cmp.Or(r.Tool, r.Method) + " " + strings.TrimPrefix(r.Params, "{}")}
	}
	return subject{attempt: p.calls[i-len(p.KeptCalls)]}
}

func (p *callsPage) row(i, width int) string {
	s := p.subject(i)
	if s.attempt == nil {
		return pane.Spread(faint("· ")+text.Clip(s.words, width), faint("kept"), width)
	}
	return detail.AttemptRow(s.attempt, strings.TrimPrefix(orZero(s.attempt.Call).Arguments, "{}"), width)
}

func (p *callsPage) tabs() []view {
	if r, isKept := p.keptAt(p.at()); isKept {
		return []view{{"Summary", func(doc *detail.Sheet) { doc.Kept(cmp.Or(r.Tool, r.Method), r.Params) }}}
	}
	return p.panes.tabs()
}

func (p *callsPage) advice() string {
	return when(p.at() >= len(p.KeptCalls), p.panes.advice())
}

func (p *callsPage) keys() keyTable {
	keys := append(p.panes.keys(), when(len(p.calls) > 0 && !p.isReplay(), binding{keys: "s", label: "scenario", do: func() { showSave(p.workspace, scenarioFile) }}))
	r, isKept := p.keptAt(p.at())
	if !isKept {
		return keys
	}
	edit := func() { either(r.Tool != "", p.caller.composeTool, p.caller.composeMethod)(r, nil) }
	send := func() { p.caller.perform(r, func(ctx context.Context) error { return p.Walker.Repeat(ctx, r) }) }
	if p.Tools == nil && p.failure() == nil {
		send = func() { p.connectAndCall("Connecting", p.Walker.Run, r) }
	}
	if redact.MaskPattern().MatchString(r.Params) { // The secret has to be typed again.
		send = edit
	}
	return append(keys,
		binding{keys: "enter", label: "call", off: p.occupied(), do: send},
		binding{keys: "e", label: "edit", off: p.occupied(), do: edit})
}
