package tui

import (
	"strings"

	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// callsPage is the history of calls.
type callsPage struct{ panes }

func (p *callsPage) outline() outline {
	return outline{
		name: "Calls", title: text.Count(p.count(), "call"), empty: "No call so far.", width: listWidth{36, 32, 64}, newest: p.lastRow,
		ranks: ranks{"C": 0, "e": when(p.failure() != nil, 1)},
	}
}

func (p *callsPage) count() int            { return len(p.calls) }
func (p *callsPage) subject(i int) subject { return subject{attempt: p.calls[i]} }

func (p *callsPage) row(i, width int) string {
	return detail.AttemptRow(p.calls[i], strings.TrimPrefix(orZero(p.calls[i].Call).Arguments, "{}"), width)
}
