package tui

import (
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// timelinePage lists the HTTP exchanges. Of a fault's experiments it has only the one that passed.
type timelinePage struct{ panes }

func (p *timelinePage) outline() outline {
	return outline{
		name: "Timeline", shortName: "Time", title: text.Count(p.count(), "exchange"), empty: "Nothing has been sent.", width: listWidth{55, 78, 110},
		newest: p.lastRow, showsProgress: true, ranks: ranks{"/": 0},
	}
}

func (p *timelinePage) count() int            { return len(p.timeline) }
func (p *timelinePage) subject(i int) subject { return subject{exchange: p.timeline[i]} }

func (p *timelinePage) row(i, width int) string {
	return detail.ExchangeRow(p.timeline[i], p.timeline[0].At, width)
}
