package export

import (
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
)

const rowHeight = 27

func phaseOf(step trace.Step) string {
	switch step {
	case trace.StepChallenge, trace.StepResourceMetadata, trace.StepServerMetadata:
		return "Discovery"
	case trace.StepRegister, trace.StepAuthorize, trace.StepExchange, trace.StepToken, trace.StepRefresh, trace.StepRevoke:
		return "Login"
	}
	return "MCP"
}

// bands shades and names each run of arrows that belong to one phase.
func (d diagram) bands(p *page, w *chain.Walk, top int) {
	phase := func(i int) string { return phaseOf(w.Attempt(d.arrows[i].Attempt).Step) }
	for first, next := 0, 0; first < len(d.arrows); first = next {
		for next < len(d.arrows) && phase(next) == phase(first) {
			next++
		}
		y := top + first*rowHeight - 20
		p.tag(`<rect class="band" y="%d" width="100%%" height="%d" rx="6"/><text class="phase" x="10" y="%d">%s</text>`, y, (next-first)*rowHeight-2, y+17, phase(first))
	}
}

// svg draws the diagram. An arrow links to its exchange in the same page.
func (d diagram) svg(p *page, w *chain.Walk) {
	const width, margin, top = 960, 97, 66
	height := top + rowHeight*len(d.arrows)
	column := func(party teach.Party) int {
		return margin + slices.Index(d.parties, party)*(width-2*margin)/(len(d.parties)-1)
	}
	p.tag(`<div class="diagram"><svg viewBox="0 0 %d %d" role="img" aria-label="Sequence diagram">`, width, height)
	d.bands(p, w, top)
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
	p.tag(`</svg></div><p class="faint">Only a red reply is a fault: a login begins with a 401. %s</p>`, d.note)
}
