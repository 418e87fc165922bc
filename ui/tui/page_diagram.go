package tui

import (
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// diagramPage is the sequence diagram, a message to a row.
type diagramPage struct{ panes }

func (p *diagramPage) outline() outline {
	return outline{
		name: "Diagram", title: text.Count(p.count(), "message"), empty: "Nothing has been sent. In outline, a login goes like this:",
		width: listWidth{60, 96, 120}, sketch: detail.LoginSketch, heading: p.parties, newest: p.lastRow, showsProgress: true,
	}
}

func (p *diagramPage) parties(width int) string { return detail.Parties(p.arrows, width) }
func (p *diagramPage) count() int               { return len(p.arrows) }
func (p *diagramPage) row(i, width int) string  { return detail.ArrowRow(p.arrows[i], width) }

func (p *diagramPage) subject(i int) subject {
	x := p.Exchange(p.arrows[i].Exchange)
	return subject{exchange: x, attempt: when(x == nil, p.Attempt(p.arrows[i].Attempt))}
}
