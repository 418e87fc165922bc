package tui

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// tour is a row of stops. Each does something real to the demo, and then says what is on the screen.
type tour struct {
	stops []stop
	at    int
}

type stop struct {
	title, text string
	demo        *DemoSetup // a new one to start first
	acts        []act
	page        int
	tab         string
	tokenOnly   bool
}

type act func(context.Context, Walk) error

func through(step trace.Step) act {
	return func(ctx context.Context, w Walk) error { return stepThrough(ctx, w.Walker, w.Log, step) }
}

func calling(tool, arguments string) act {
	return func(ctx context.Context, w Walk) error {
		w.Walker.Queue(Request{Method: toolsCall, Tool: tool, Params: arguments})
		return through(trace.StepCall)(ctx, w)
	}
}

func runToEnd(ctx context.Context, w Walk) error { return w.Walker.Run(ctx) }

func (m *model) startTour() tea.Cmd {
	m.tour = &tour{stops: tourStops(), at: -1}
	return m.nextStop()
}

func (m *model) nextStop() tea.Cmd {
	t := m.tour
	if t.at+1 == len(t.stops) {
		return m.showFaults()
	}
	next := t.at + 1
	s := t.stops[next]
	arrive := func(m *model) tea.Cmd {
		t.at, m.TokenOnly, m.following, m.tab[chainPage] = next, s.tokenOnly, true, s.tab
		m.showPage(s.page)
		m.follow()
		walk := m.Walk
		return m.start(s.title, func(ctx context.Context, _ Walker) (err error) {
			walk.Demo.SetTokenOnly(s.tokenOnly)
			for i := 0; i < len(s.acts) && err == nil; i++ {
				err = s.acts[i](ctx, walk)
			}
			return err
		})
	}
	if s.demo != nil {
		return m.launchDemo(*s.demo, false, arrive)
	}
	return arrive(m)
}

func (t *tour) view(width int) []string {
	s := t.stops[max(t.at, 0)]
	title := text.Theme.Faint.Render(fmt.Sprintf("Tour %d/%d  ", t.at+1, len(t.stops))) + text.Theme.Title.Render(s.title)
	return append([]string{pane.Rule(title, "", width)}, pane.Rows(prose(s.text), min(width-1, 120))...)
}
