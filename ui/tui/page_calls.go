package tui

import (
	"cmp"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// callsPage is the history of calls.
type callsPage struct{ panes }

func (p *callsPage) outline() outline {
	return outline{
		name: "Calls", title: text.Count(p.count(), "call"), empty: "No call so far.", width: listWidth{36, 32, 64}, newest: p.lastRow,
		ranks: ranks{"a": 0, "C": 0, "r": 0, "e": when(p.failure() != nil, 1), "w": 1, "A": 1},
	}
}

func (p *callsPage) count() int            { return len(p.calls) }
func (p *callsPage) subject(i int) subject { return subject{attempt: p.calls[i]} }

func (p *callsPage) row(i, width int) string {
	return detail.AttemptRow(p.calls[i], strings.TrimPrefix(cmp.Or(p.calls[i].Call, &chain.Call{}).Arguments, "{}"), width)
}
