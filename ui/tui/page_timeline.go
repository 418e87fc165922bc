package tui

import (
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// timelinePage lists every HTTP exchange.
type timelinePage struct{ panes }

func (p *timelinePage) outline() outline {
	return outline{
		name: "Timeline", title: text.Count(p.count(), "exchange"), empty: "Nothing has been sent.", width: listWidth{55, 78, 110},
		newest: p.lastRow, showsProgress: true, ranks: ranks{"/": 0},
	}
}

func (p *timelinePage) count() int            { return len(p.Exchanges) }
func (p *timelinePage) subject(i int) subject { return subject{exchange: p.Exchanges[i]} }

func (p *timelinePage) row(i, width int) string {
	return detail.ExchangeRow(p.Exchanges[i], p.Exchanges[0].At, width)
}
