package tui

import (
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// toolsPage lists the tools, resources, templates and prompts that match a filter, each with its latest result.
type toolsPage struct {
	panes
	filter string

	matches       []*offer // kept until the lists or the filter change
	matchedList   *catalogue
	matchedFilter string
}

// matching keeps the cursor on its entry when a list changes around it.
func (p *toolsPage) matching() []*offer {
	if p.matchedList == p.catalogue && p.matchedFilter == p.filter {
		return p.matches
	}
	var selected offer
	if p.matchedFilter == p.filter && len(p.matches) > 0 {
		selected = *p.matches[max(0, min(p.list.At, len(p.matches)-1))]
	}
	p.matchedList, p.matchedFilter, p.matches = p.catalogue, p.filter, nil
	wanted := strings.ToLower(p.filter)
	for i := range p.catalogue.offers {
		o := &p.catalogue.offers[i]
		if !strings.Contains(o.words, wanted) {
			continue
		}
		if o.key == selected.key && o.kind == selected.kind && o.key != "" {
			p.list.At, selected = len(p.matches), offer{}
		}
		p.matches = append(p.matches, o)
	}
	return p.matches
}

func (p *toolsPage) outline() outline {
	changes := p.catalogue.changes
	o := outline{
		name: "Tools", badge: when(changes > 0, text.Theme.Accent.Render("*")), title: p.catalogue.title, width: listWidth{40, 42, 70},
		footer: when(len(p.tools()) > 0, "✓ covered  ▲ step-up  ◆ login"), empty: "The server lists no tools. Press m to send any other method.",
		ranks: ranks{"m": 0, "w": 0, "A": 0, "e": 2, "y": 2, "a": when(p.Tools != nil, hidden)},
	}
	switch {
	case p.filter != "":
		o.footer, o.empty = fmt.Sprintf("%d of %d match /%s", p.count(), len(p.catalogue.offers), p.filter), "Nothing matches. Esc clears the filter."
	case p.isReplay():
		o.empty = "No tools were listed."
	case p.Tools == nil && p.failure() != nil:
		o.empty = "The walk stopped before the tools were listed. Page 1 says why."
	case p.Tools == nil && len(p.Plan.Steps) > 0:
		o.empty = "The tools are not listed yet. Press a to take the steps that lead there."
	}
	return o
}

func (p *toolsPage) count() int { return len(p.matching()) }

func (p *toolsPage) subject(i int) subject {
	o := p.matching()[i]
	return subject{tool: o.tool, attempt: p.latestUse(*o), words: o.key}
}

// latestUse finds the offer's call among the recent ones, or returns nil.
func (p *toolsPage) latestUse(o offer) *chain.Attempt {
	for _, call := range slices.Backward(p.recentCalls) {
		if o.isAskedBy(call.request) {
			return call.attempt
		}
	}
	return nil
}

// selectedOffer is nil if the list is empty.
func (p *toolsPage) selectedOffer() *offer {
	if p.count() == 0 {
		return nil
	}
	return p.matching()[p.at()]
}

func (p *toolsPage) row(i, width int) string {
	o := p.matching()[i]
	if o.tool != nil {
		return detail.ToolRow(*o.tool, o.change, p.Token, width)
	}
	return detail.EntryRow(o.key, either(o.isMissingList(), "refused", o.noun()), o.change, width)
}

func (p *toolsPage) tabs() (tabs []view) {
	o := p.selectedOffer()
	if o == nil {
		return nil
	}
	if a := p.latestUse(*o); a != nil {
		tabs = []view{{"Result", p.summaryTab(a).write}, {"Wire", func(doc *detail.Sheet) { doc.Wire(detail.Exchanges(p.record, a)) }}}
	}
	switch {
	case o.tool != nil:
		return append(tabs, view{"Summary", func(doc *detail.Sheet) { doc.Tool(*o.tool) }}, jsonTab(o.tool.JSON))
	case o.entry != nil:
		return append(tabs, view{"Summary", func(doc *detail.Sheet) { doc.Entry(*o.entry) }}, jsonTab(o.entry.JSON))
	}
	words := either(o.isMissingList(), "The server did not give this list. Enter asks again, and shows why.", noLongerListed)
	return append(tabs, view{"Summary", func(doc *detail.Sheet) { doc.Lines = pane.Split(pane.Line{Text: words}) }})
}

const noLongerListed = "The server no longer lists this."

func jsonTab(json string) view {
	return view{"JSON", func(doc *detail.Sheet) { doc.Lines = pane.JSON(json) }}
}

// awaitsRemedy reports whether the selected call was refused, and the plan has what it needs.
func (p *toolsPage) awaitsRemedy() bool {
	a := p.selected().attempt
	return a != nil && a == p.last() && a.Outcome == trace.Deferred && len(p.Plan.Steps) > 0
}

func (p *toolsPage) keys() keyTable {
	keys := append(p.panes.keys(),
		when(!p.inDetail, binding{keys: "/", label: "filter", do: p.editFilter}),
		when(p.filter != "", binding{keys: "esc", label: "back", do: func() { p.filter = "" }}))
	switch o := p.selectedOffer(); {
	case o == nil || p.isReplay():
		return keys
	case p.awaitsRemedy():
		return append(keys, p.nextKey())
	default:
		verb := either(o.kind == "", "call", either(o.kind == chain.Prompts, "get", "read"))
		off := either(o.change == chain.Removed, noLongerListed, p.occupied())
		return append(keys, binding{keys: "enter", label: verb, off: off, do: func() { p.caller.use(*o) }})
	}
}

func (p *toolsPage) editFilter() {
	p.overlay = &prompt{shell: p.shell, input: pane.NewInput(p.filter), onEnter: func(string) {}, onChange: func(query string) { p.filter, p.list.At = query, 0 }}
}

func (p *toolsPage) advice() string {
	switch changes := p.catalogue.changes; {
	case len(p.catalogue.offers) == 0 || p.awaitsRemedy():
		return p.panes.advice()
	case changes > 0:
		return text.Count(changes, "difference") + " from the list before: /new, /changed and /gone find them."
	}
	return when(p.Demo != nil && len(p.calls) > 0, "Try read_note with note-b1 for a denial, and edit_note for a step-up.")
}
