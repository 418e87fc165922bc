package tui

import (
	"cmp"
	"slices"
	"strconv"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// findingsPage has the verdict in its first row, and then each finding.
type findingsPage struct{ panes }

func (p *findingsPage) outline() outline {
	return outline{
		name: "Findings", badge: cmp.Or(p.badge(trace.Error), p.badge(trace.Warning)), title: text.Count(len(p.findings), "finding"),
		width: listWidth{30, 30, 46}, ranks: ranks{"p": 0, "a": hidden},
	}
}

func (p *findingsPage) badge(severity trace.Severity) string {
	mark, count := text.Severity(severity), p.countFindings(severity)
	return when(count > 0, " "+mark.Style.Render(mark.Symbol+strconv.Itoa(count)))
}

func (p *findingsPage) count() int { return 1 + len(p.findings) }

func (p *findingsPage) subject(i int) subject {
	if i == 0 {
		return subject{}
	}
	f := p.findings[i-1]
	return subject{exchange: p.Exchange(f.Exchange), words: f.Rule + " " + f.Cause}
}

func (p *findingsPage) row(i, width int) string {
	if i == 0 {
		return p.headline().mark.Icon() + " Verdict and hosts"
	}
	f := p.findings[i-1]
	return report.Mark(f).Icon() + " " + text.Clip(f.Rule+when(f.Ignored, " (ignored)"), width-2)
}

func (p *findingsPage) tabs() []view {
	return slices.Insert(p.panes.tabs(), 0, view{"Summary", func(doc *detail.Sheet) {
		if p.at() == 0 {
			doc.Verdict(p.headline().mark, p.headline().text, p.hosts)
		} else {
			doc.Finding(p.findings[p.at()-1])
		}
	}})
}

// keys has Y copy a finding's command, which the pane may have to wrap.
func (p *findingsPage) keys() keyTable {
	if p.at() == 0 || p.inDetail {
		return p.panes.keys()
	}
	_, command := report.Command(p.findings[p.at()-1])
	copyCommand := binding{keys: "Y", label: "copy command", do: func() { p.copy("the command", command) }}
	return append(p.panes.keys(), when(command != "", copyCommand))
}
