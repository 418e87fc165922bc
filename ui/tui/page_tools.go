package tui

import (
	"fmt"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// toolsPage lists the tools that match a filter.
type toolsPage struct {
	panes
	filter string

	matches       []*chain.Tool // kept until the list or the filter changes
	matchedList   *chain.Tools
	matchedFilter string
}

func (p *toolsPage) matching() []*chain.Tool {
	if p.matchedList == p.Tools && p.matchedFilter == p.filter {
		return p.matches
	}
	p.matchedList, p.matchedFilter, p.matches = p.Tools, p.filter, nil
	for i, tool := range p.tools() {
		if pane.Contains(tool.Name, p.filter) || pane.Contains(tool.Description, p.filter) || pane.Contains(strings.Join(tool.Scopes, " "), p.filter) {
			p.matches = append(p.matches, &p.Tools.List[i])
		}
	}
	return p.matches
}

func (p *toolsPage) outline() outline {
	o := outline{
		name: "Tools", title: text.Count(p.count(), "tool"), width: listWidth{45, 44, 70},
		footer: when(p.count() > 0, "✓ covered  ▲ step-up  ◆ login"), empty: "The server lists no tools. Press m to send any other method.",
		ranks: ranks{"m": 0, "w": 0, "A": 0, "e": hidden, "a": when(p.Tools != nil, hidden), "r": when(p.failure() == nil, hidden)},
	}
	switch {
	case p.filter != "":
		o.footer, o.empty = fmt.Sprintf("%d of %d match /%s", p.count(), len(p.tools()), p.filter), "No tool matches. Esc clears the filter."
	case p.isReplay():
		o.empty = "No tools were listed."
	case p.Tools == nil && p.failure() != nil:
		o.empty = "The walk stopped before the tools were listed. Page 1 says why."
	case p.Tools == nil && len(p.Plan.Steps) > 0:
		o.empty = "The tools are not listed yet. Press a to take the steps that lead there."
	}
	return o
}

func (p *toolsPage) count() int              { return len(p.matching()) }
func (p *toolsPage) subject(i int) subject   { return subject{tool: p.matching()[i]} }
func (p *toolsPage) row(i, width int) string { return detail.ToolRow(*p.matching()[i], p.Token, width) }

func (p *toolsPage) tabs() []view {
	tool := p.selected().tool
	return when(tool != nil, []view{
		{"Summary", func(doc *detail.Sheet) { doc.Tool(*tool) }},
		{"JSON", func(doc *detail.Sheet) { doc.Lines = pane.JSON(tool.JSON) }},
	})
}

func (p *toolsPage) keys() keyTable {
	tool := p.selected().tool
	return append(p.panes.keys(),
		when(tool != nil && !p.isReplay(), binding{keys: "enter", label: "call", off: p.occupied(), do: func() { p.caller.callTool(*tool) }}),
		when(!p.inDetail, binding{keys: "/", label: "filter", do: p.editFilter}),
		when(p.filter != "", binding{keys: "esc", label: "back", do: func() { p.filter = "" }}))
}

func (p *toolsPage) editFilter() {
	p.overlay = &prompt{shell: p.shell, input: pane.NewInput(p.filter), onEnter: func(string) {}, onChange: func(query string) { p.filter, p.list.At = query, 0 }}
}

func (p *toolsPage) advice() string {
	if len(p.tools()) == 0 {
		return p.panes.advice()
	}
	if len(p.calls) == 0 {
		return ""
	}
	justCalled := orZero(p.selected().tool).Name == detail.Name(p.calls[len(p.calls)-1])
	return when(justCalled, "You have just called this one: ↑ and ↓ pick another. ") +
		when(p.Demo != nil, "Try read_note with note-b1 for a denial, and edit_note for a step-up.")
}
