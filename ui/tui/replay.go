package tui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// replay guides through a saved walk, an attempt at a time.
type replay struct {
	*workspace
	saved Replay
	stops []int // lengths of the log at which no further attempt has begun
	at    int
}

// startReplay opens a saved walk at its end. That of a grid, a watch or a scenario opens on its results.
func startReplay(s *shell, saved Replay) {
	s.enter(Walk{Log: &redact.Log{}})
	r := &replay{workspace: s.current, saved: saved}
	for i, e := range saved.Events {
		if e.Began != nil && e.Began.Step != trace.StepUpkeep {
			r.stops = append(r.stops, i)
		}
	}
	r.stops = append(r.stops, len(saved.Events))
	r.guide = r.guidance
	r.notice = cannot(when(saved.Damage != "", "Read up to the damage: "+saved.Damage))
	r.windTo(len(r.stops) - 1)
	if len(saved.Events) > 0 && saved.Events[0].Survey != nil {
		show[*accessPage](r.workspace)
	}
}

func (r *replay) windTo(stop int) {
	r.at, r.following = stop, true
	feed := r.newFeed()
	r.command(func() tea.Msg {
		wound := newSnapshot(false)
		wound.apply(r.saved.Events[:r.stops[stop]], trace.Event{})
		var inbox trace.Inbox
		for _, e := range r.saved.Events[:r.stops[stop]] {
			inbox.Take(e)
		}
		wound.mail, _ = inbox.Read()
		return continuation(func() { r.display(feed, wound) })
	})
}

func (r *replay) guidance() guidance {
	last := len(r.stops) - 1
	to := func(stop int) func() { return func() { r.windTo(stop) } }
	atStart, atEnd := when(r.at == 0, "This is the start of the walk."), when(r.at == last, "This is the end of the walk.")
	return guidance{
		refusal:      "This is a saved walk: nothing is sent.",
		advice:       fmt.Sprintf("Replay%s, step %d of %d: %s", when(r.saved.Damage != "", " of a damaged file"), r.at, last, r.saved.Name),
		showsVerdict: r.at == last,
		fallback:     binding{keys: "enter", help: "Open the row; on the Chain page, one step forward", off: atEnd, do: to(r.at + 1)},
		keys: keyTable{
			{keys: ".", label: "forward", help: "One step forward", off: atEnd, do: to(r.at + 1)},
			{keys: ", backspace", label: "back", help: "One step back", off: atStart, do: to(r.at - 1)},
			{keys: "<", label: "start", help: "To the start of the walk", off: atStart, do: to(0)},
			{keys: "> a", label: "end", help: "To the end of the walk", off: atEnd, do: to(last)},
			r.checkAsKey(func() { startReplay(r.shell, r.saved) }),
		},
	}
}
