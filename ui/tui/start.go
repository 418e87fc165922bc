package tui

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/tui/pane"
)

// launch opens a walk in the background, and then goes on.
func launch(open func() (Walk, error), concealed bool, next func(*model) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		walk, err := open()
		if err != nil {
			return bad(err.Error())
		}
		return then(func(m *model) tea.Cmd {
			entering := m.enter(walk, concealed)
			if next == nil {
				return entering
			}
			return tea.Batch(entering, next(m))
		})
	}
}

func (m *model) launchDemo(setup DemoSetup, concealed bool, next func(*model) tea.Cmd) tea.Cmd {
	launcher := m.launcher
	return launch(func() (Walk, error) { return launcher.Demo(setup) }, concealed, next)
}

func (m *model) showStart() tea.Cmd {
	closing, launcher := m.leave(), m.launcher
	url := field("URL", "", "Type or paste the URL of an MCP server. Nothing is sent before you say so.")
	url.Placeholder = "https://example.com/mcp"
	d := &dialog{title: "Walk a server's login", verb: "walk", exit: "quit", cancel: func() tea.Cmd { return tea.Quit }}
	d.Intro = prose("mcpwalk takes the steps that a host such as Claude takes, one at a time, and names the first thing that is wrong.")
	d.Fields = []*pane.Field{url}
	d.Options = []pane.Option{
		{Heading: "No server at hand?", Label: "Start the demo", Detail: "a notes server on this machine", Pick: func() tea.Cmd { return m.launchDemo(DemoSetup{}, false, nil) }},
		{Label: "Take the tour", Detail: "how the login works, in about five minutes", Pick: m.startTour},
		{Label: "Diagnose a fault", Detail: "see the symptom, then the cause", Pick: m.showFaults},
	}
	d.submit = func() (tea.Cmd, error) {
		typed := url.Value()
		if strings.TrimSpace(typed) == "" {
			d.Move(1)
			return nil, nil
		}
		return launch(func() (Walk, error) { return launcher.Open(typed) }, false, nil), nil
	}
	m.dialog = d
	return tea.Batch(closing, func() tea.Msg {
		servers, problems := launcher.Servers()
		return then(func(m *model) tea.Cmd { m.offer(d, servers, problems); return nil })
	})
}

func (m *model) offer(d *dialog, servers []Server, problems []error) {
	for i, server := range servers {
		d.Options = append(d.Options, pane.Option{
			Heading: when(i == 0, "From your MCP configuration"), Label: server.Name, Detail: server.URL + when(server.App != "", " · "+server.App),
			Off:  when(server.NotApplicable != "", "Not applicable: "+server.NotApplicable),
			Pick: func() tea.Cmd { return launch(server.Open, false, nil) },
		})
	}
	for i, problem := range problems {
		d.Options = append(d.Options, pane.Option{Heading: when(i == 0, "Could not be read"), Label: "!", Off: problem.Error()})
	}
}

// showFaults lets a learner pick a fault. Its name would give the cause away, so it shows only once diagnosed or asked for.
func (m *model) showFaults() tea.Cmd {
	faults, d, last := m.launcher.Faults(), &dialog{title: "Diagnose a fault", exit: "back", cancel: m.showStart}, m.practised()
	closing := m.leave()
	d.Intro = prose("Each of these breaks the demo server in one way, in the order of the chain. You see the symptom first, and the diagnosis when you ask for it.")
	named := false
	list := func() {
		d.Options = nil
		for i, fault := range faults {
			option := pane.Option{Label: fmt.Sprintf("Fault %d", i+1), Pick: func() tea.Cmd { return m.practise(fault) }}
			if named || m.solved[fault.Name] {
				option.Label, option.Detail = when(m.solved[fault.Name], "✓ ")+fault.Name, fault.Summary
			}
			if d.Options = append(d.Options, option); fault == last {
				d.Focus, last = (i+1)%len(faults), Fault{}
			}
		}
	}
	list()
	d.keys = []binding{
		{keys: "r", label: "any one", do: command(func() tea.Cmd { return m.practise(faults[rand.N(len(faults))]) })},
		{keys: "d", label: "show names", do: change(func() { named = !named; list() })},
	}
	m.dialog, m.tour = d, nil
	return closing
}

func (m *model) practised() Fault {
	if m.session == nil {
		return Fault{}
	}
	return *cmp.Or(m.practice, &Fault{})
}

func (m *model) practise(fault Fault) tea.Cmd {
	return m.launchDemo(DemoSetup{Fault: fault.Name, Unattended: true}, true, func(m *model) tea.Cmd {
		m.practice = &fault
		return m.work("Walking the broken demo", checkAll)
	})
}

func (m *model) diagnose() tea.Cmd {
	m.solved[m.practice.Name], m.following, m.tab[chainPage] = true, true, ""
	m.showPage(chainPage)
	return m.read(false)
}
