package tui

import (
	"context"
	"fmt"

	"mcpwalk/inspect/redact"

	tea "charm.land/bubbletea/v2"
)

// replay is a saved walk, and how far it is wound.
type replay struct {
	Replay
	stops []int // lengths of the log at which no further attempt has begun
	at    int
}

// enterReplay opens the walk at its end, with the cursor on what broke it.
func (m *model) enterReplay(saved Replay) tea.Cmd {
	m.enter(Walk{Log: &redact.Log{}}, false)
	m.replay = &replay{Replay: saved}
	for i, e := range saved.Events {
		if e.Began != nil {
			m.replay.stops = append(m.replay.stops, i)
		}
	}
	if m.replay.stops = append(m.replay.stops, len(saved.Events)); saved.Damage != "" {
		m.notice = cannot("Read up to the damage: " + saved.Damage)
	}
	return m.wind(len(m.replay.stops) - 1)
}

func (m *model) wind(to int) tea.Cmd {
	m.stopFeed()
	var feed context.Context
	feed, m.stopFeed = context.WithCancel(m.ctx)
	m.replay.at, m.following = to, true
	events := m.replay.Events[:m.replay.stops[to]]
	return func() tea.Msg {
		s := &snapshot{}
		s.apply(events)
		return caughtUp{feed, s}
	}
}

func (r *replay) status() string {
	return fmt.Sprintf("Replay%s, step %d of %d: %s", when(r.Damage != "", " of a damaged file"), r.at, len(r.stops)-1, r.Name)
}

func (m *model) replayKeys() []binding {
	at, last := m.replay.at, len(m.replay.stops)-1
	to := func(stop int) func(string) tea.Cmd { return command(func() tea.Cmd { return m.wind(stop) }) }
	atStart, atEnd := when(at == 0, "This is the start of the walk."), when(at == last, "This is the end of the walk.")
	forward := binding{keys: "enter .", label: "forward", help: "One step forward", off: atEnd, do: to(at + 1)}
	keys := []binding{
		{keys: ", backspace", label: "back", help: "One step back", off: atStart, do: to(at - 1)},
		{keys: "<", label: "start", help: "To the start of the walk", off: atStart, do: to(0)},
		{keys: "> a", label: "end", help: "To the end of the walk", off: atEnd, do: to(last)},
		{keys: "esc", help: "Go back", do: command(m.back)},
		{keys: "r i C u", help: "Retry, ignore, check, change the URL", off: m.occupied()},
	}
	if m.page == chainPage {
		return append([]binding{forward}, keys...)
	}
	forward.keys = "."
	return append([]binding{{keys: "enter", label: when(!m.inDetail, "open"), help: "Open the row", do: change(func() { m.inDetail = true })}, forward}, keys...)
}
