package tui

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/tui/pane"
)

// lobby offers walks to start: on the start screen, and in the list of faults.
type lobby struct {
	*shell
	launcher Launcher
	solved   map[string]bool // faults that the learner has seen diagnosed
}

// launch opens a walk in the background, enters it, and goes on with then, unless that is nil.
func (l *lobby) launch(open func() (Walk, error), then func(*workspace)) {
	l.command(func() tea.Msg {
		walk, err := open()
		if err != nil {
			return bad(err)
		}
		return continuation(func() {
			l.enter(walk)
			if then != nil {
				then(l.current)
			}
		})
	})
}

func (l *lobby) launchDemo(setup DemoSetup, then func(*workspace)) {
	l.launch(func() (Walk, error) { return l.launcher.Demo(setup) }, then)
}

func (l *lobby) showStart() {
	l.leave()
	url := field("URL", "", "Type or paste the URL of an MCP server. Nothing is sent before you say so.")
	url.Placeholder = "https://example.com/mcp"
	d := l.openDialog("Walk a server's login", "walk", url)
	d.exit, d.onCancel = "quit", l.quit
	d.Intro = prose("mcpwalk takes the steps that a host such as Claude takes, one at a time, and names the first thing that is wrong.")
	d.Options = []pane.Option{
		{Heading: "No server at hand?", Label: "Start the demo", Detail: "a notes server on this machine", Pick: func() { l.launchDemo(DemoSetup{}, nil) }},
		{Label: "Take the tour", Detail: "how the login works, in about five minutes", Pick: l.startTour},
		{Label: "Diagnose a fault", Detail: "see the symptom, then the cause", Pick: func() { l.showFaults(0) }},
	}
	d.submit = func() error {
		if typed := url.Value(); strings.TrimSpace(typed) != "" {
			l.launch(func() (Walk, error) { return l.launcher.Open(typed) }, nil)
		} else {
			d.Move(1)
		}
		return nil
	}
	l.command(func() tea.Msg {
		kept, configured := l.knownServers()
		return continuation(func() {
			d.Focus += when(d.Option() != nil, len(kept)) // The cursor stays on its option.
			d.Options = slices.Concat(kept, d.Options, configured)
		})
	})
}

func (l *lobby) knownServers() (kept, configured []pane.Option) {
	servers, problems := l.launcher.Servers()
	for _, server := range servers {
		option := pane.Option{
			Label: server.Name, Detail: server.URL,
			Off:  when(server.NotApplicable != "", "Not applicable: "+server.NotApplicable),
			Pick: func() { l.launch(server.Open, nil) },
		}
		if server.Kept {
			option.Heading = when(len(kept) == 0, "Kept servers")
			kept = append(kept, option)
			continue
		}
		option.Heading = when(len(configured) == 0, "From your MCP configuration")
		option.Detail += when(server.App != "", " · "+server.App)
		configured = append(configured, option)
	}
	for i, problem := range problems {
		configured = append(configured, pane.Option{Heading: when(i == 0, "Could not be read"), Label: "!", Off: problem.Error()})
	}
	return kept, configured
}

// showFaults lets a learner pick a fault. Its name would give the cause away, so it shows only once diagnosed or asked for.
func (l *lobby) showFaults(focus int) {
	l.leave()
	faults, named := l.launcher.Faults(), false
	d := l.openDialog("Diagnose a fault", "")
	d.exit, d.onCancel, d.Focus = "back", l.showStart, focus%len(faults)
	d.Intro = prose("Each of these breaks the demo server in one way, in the order of the chain. You see the symptom first, and the diagnosis when you ask for it.")
	list := func() {
		d.Options = nil
		for i, fault := range faults {
			option := pane.Option{Label: fmt.Sprintf("Fault %d", i+1), Pick: func() { l.practise(fault, i) }}
			if named || l.solved[fault.Name] {
				option.Label, option.Detail = when(l.solved[fault.Name], "✓ ")+fault.Name, fault.Summary
			}
			d.Options = append(d.Options, option)
		}
	}
	list()
	d.extraKeys = keyTable{
		{keys: "r", label: "any one", do: func() { d.Options[rand.N(len(faults))].Pick() }},
		{keys: "d", label: "show names", do: func() { named = !named; list() }},
	}
}

// practise walks a broken demo, and conceals the diagnosis until the learner asks for it.
func (l *lobby) practise(fault Fault, position int) {
	l.launchDemo(DemoSetup{Fault: fault.Name, Unattended: true}, func(w *workspace) {
		diagnose := func() {
			l.solved[fault.Name], w.following = true, true
			showSummary(w)
			w.readLog(false)
		}
		w.guide = func() guidance {
			g := guidance{fallback: binding{keys: "esc", label: "faults", do: func() { l.showFaults(position + 1) }}}
			g.advice = when(w.Faulty, fault.Name+": "+fault.Summary)
			if w.concealed {
				g.refusal, g.advice = "Press d for the diagnosis first.", "That is the symptom. What is the cause? Look around, then press d."
				g.keys = keyTable{when(w.job == nil, binding{keys: "enter", do: diagnose}), {keys: "d", label: "diagnosis", help: "Reveal the diagnosis", do: diagnose}}
			}
			return g
		}
		w.readLog(true)
		w.check("Walking the broken demo")
	})
}
