package tui

import (
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// hostsPage sets the hosts against the steps.
type hostsPage struct{ panes }

const hostNameWidth = len("TypeScript SDK 1") + 3

// hostColumns are the steps that a profile has evidence for, each with its heading.
var hostColumns = []struct {
	step  trace.Step
	title string
}{
	{trace.StepConnect, "connect"}, {trace.StepResourceMetadata, "meta"}, {trace.StepServerMetadata, "issuer"}, {trace.StepRegister, "client"},
	{trace.StepAuthorize, "login"}, {trace.StepToken, "token"}, {trace.StepSession, "session"}, {trace.StepTools, "tools"}, {trace.StepCall, "call"},
}

func (p *hostsPage) outline() outline {
	return outline{
		name: "Hosts", title: p.hostsTitle, footer: "✓ sent as the host · ≈ from the walk's reply",
		width: listWidth{50, 80, 80}, ranks: ranks{"a": hidden}, showsProgress: true,
		heading: func(width int) string {
			var line strings.Builder
			line.WriteString(strings.Repeat(" ", hostNameWidth))
			for _, column := range hostColumns {
				line.WriteString(column.title + " ")
			}
			return text.Theme.Key.Render(text.Clip(strings.TrimRight(line.String(), " "), width))
		},
	}
}

func hostsTitle(walk *record, predictions []hosts.Prediction) string {
	switch {
	case !report.TriedHosts(walk):
		return "Not tried: press C, or run mcpwalk check"
	case report.LoginUntried(walk):
		return "Tried only up to the hosts' login"
	}
	return report.HostCount(predictions)
}

func (p *hostsPage) count() int { return len(p.hosts) }

func (p *hostsPage) subject(i int) subject {
	host := p.hosts[i]
	s := subject{words: host.Host + " " + host.Name + " " + host.Why}
	if host.Visit.Stop != nil {
		s.exchange = p.Exchange(host.Visit.Stop.Exchange)
	}
	return s
}

func (p *hostsPage) row(i, width int) string {
	host := p.hosts[i]
	line := report.HostMark(host).Icon() + " " + text.Pad(host.Name, hostNameWidth-2)
	for _, column := range hostColumns {
		if text.Width(line)+len(column.title) <= width {
			indent := strings.Repeat(" ", (len(column.title)-1)/2)
			line += text.Pad(indent+hostCell(host, column.step), len(column.title)+1)
		}
	}
	return strings.TrimRight(line, " ")
}

func hostCell(host hosts.Prediction, step trace.Step) string {
	stop, stages := host.Visit.Stop, host.Visit.Stages
	i := slices.IndexFunc(stages, func(s trace.Stage) bool { return s.Step == step })
	switch {
	case stop != nil && (stop.Step == step || stop.Step == trace.StepChallenge && step == trace.StepConnect):
		return text.Prediction(host.Visit.Result).Icon()
	case i < 0:
		return text.Theme.Faint.Render("·")
	case stages[i].Sent:
		return text.Outcome(trace.Passed).Icon()
	}
	return text.Theme.Faint.Render("≈")
}

// advice gives the selected host's reason where there is no room for the view that has it.
func (p *hostsPage) advice() string {
	host := p.hosts[p.at()]
	isAlone := p.width-p.outline().width.least < leastDetail && !p.inDetail
	if !isAlone || len(p.Plan.Steps) > 0 {
		return p.panes.advice()
	}
	return host.Name + ": " + host.Why
}

func (p *hostsPage) tabs() []view {
	host := p.hosts[p.at()]
	var evidence []*chain.Exchange
	for _, stage := range host.Visit.Stages {
		if x := p.Exchange(stage.Exchange); x != nil {
			evidence = append(evidence, x)
		}
	}
	return []view{
		{"Summary", func(doc *detail.Sheet) { doc.Host(host) }},
		{"Wire", func(doc *detail.Sheet) { doc.Wire(evidence) }},
		{"Profile", func(doc *detail.Sheet) { doc.Profile(host.Host) }},
	}
}
