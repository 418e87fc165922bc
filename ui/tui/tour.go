package tui

import (
	"context"
	"fmt"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// tourStop does something real to the demo, and then says what is on the screen.
type tourStop struct {
	title, text string
	demo        *DemoSetup // a new one to start first
	acts        []act
	onDiagram   bool
	tokenOnly   bool
}

type act func(context.Context, Walk) error

func through(step trace.Step) act {
	return func(ctx context.Context, w Walk) error { return w.Walker.StepThrough(ctx, step) }
}

func calling(tool, arguments string) act {
	return func(ctx context.Context, w Walk) error {
		return w.Walker.Send(ctx, Request{Method: toolsCall, Tool: tool, Params: arguments}, trace.Edit{})
	}
}

func runToEnd(ctx context.Context, w Walk) error { return w.Walker.Run(ctx) }

func (l *lobby) startTour() { l.tourTo(tourStops(), 0) }

func (l *lobby) tourTo(stops []tourStop, at int) {
	switch {
	case at == len(stops):
		l.showFaults(0)
	case stops[at].demo == nil:
		arrive(l.current, stops, at)
	default:
		l.launchDemo(*stops[at].demo, func(w *workspace) {
			w.readLog()
			arrive(w, stops, at)
		})
	}
}

func arrive(w *workspace, stops []tourStop, at int) {
	stop := stops[at]
	w.TokenOnly = stop.tokenOnly
	w.guide = func() guidance { return tourGuidance(w, stops, at) }
	showSummary(w)
	if stop.onDiagram {
		show[*diagramPage](w)
	}
	walk := w.Walk
	w.start(stop.title, func(ctx context.Context) error {
		walk.Demo.SetTokenOnly(stop.tokenOnly)
		for _, act := range stop.acts {
			if err := act(ctx, walk); err != nil {
				return err
			}
		}
		return nil
	})
	w.follow()
}

func tourGuidance(w *workspace, stops []tourStop, at int) guidance {
	const driving = "The tour is driving. Esc leaves it."
	title := faint(fmt.Sprintf("Tour %d/%d  ", at+1, len(stops))) + text.Theme.Title.Render(stops[at].title)
	leave := func() { w.guide, w.notice = unguided, good("You have left the tour. The demo is yours.") }
	return guidance{
		refusal:  driving,
		drawer:   append([]string{pane.Rule(title, "", w.width)}, pane.Rows(prose(stops[at].text), min(w.width-1, 120))...),
		fallback: binding{keys: "esc", label: "leave tour", do: leave},
		keys: keyTable{
			when(w.job == nil, binding{keys: "enter", label: "next", do: func() { w.lobby.tourTo(stops, at+1) }}),
			{keys: "o", off: driving},
			{keys: "c", off: driving},
		},
	}
}
