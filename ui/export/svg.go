package export

import (
	"slices"

	"mcpwalk/inspect/teach"
)

// svg draws the diagram. An arrow links to its exchange in the same page.
func (d diagram) svg(p *page) {
	const width, margin, top, rowHeight = 960, 97, 66, 27
	height := top + rowHeight*len(d.arrows)
	column := func(party teach.Party) int {
		return margin + slices.Index(d.parties, party)*(width-2*margin)/(len(d.parties)-1)
	}
	p.tag(`<div class="diagram"><svg viewBox="0 0 %d %d" role="img" aria-label="Sequence diagram">`, width, height)
	for _, party := range d.parties {
		x := column(party)
		p.tag(`<path class="life" d="M%d 34V%d"/><rect x="%d" y="2" width="190" height="32" rx="6"/>`, x, height, x-95)
		p.tag(`<text class="party" x="%d" y="23">%s</text>`, x, party)
	}
	for i, a := range d.arrows {
		from, to, y := column(a.From), column(a.To), top+i*rowHeight
		barb, class, anchor := 8, "arrow", "start"
		if to < from {
			barb = -barb
		}
		if a.Reply {
			class += " reply"
		}
		if a.Failed {
			class += " failed"
		}
		labelX := min(from, to) + 14
		if labelX > width/2 {
			labelX, anchor = max(from, to)-14, "end"
		}
		if a.Exchange != 0 {
			p.tag(`<a href="#x%d">`, a.Exchange)
		}
		p.tag(`<g class="%s"><path class="shaft" d="M%d %dH%d"/><path d="M%[4]d %[3]dl%[5]d -4v8z"/>`, class, from, y, to, -barb)
		p.tag(`<text x="%d" y="%d" text-anchor="%s">%s</text></g>`, labelX, y-6, anchor, arrowLabel(a))
		if a.Exchange != 0 {
			p.tag(`</a>`)
		}
	}
	p.tag(`</svg></div><p class="faint">%s</p>`, d.note)
}
