package tui

import (
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// Recording is another client's traffic, as it passes.
type Recording struct {
	Log          *redact.Log
	Instructions []string // what the client must be given: a URL, or variables
}

// recording guides through a recording, one client at a time.
type recording struct {
	*workspace
	source Recording
}

func startRecording(s *shell, source Recording) {
	s.enter(Walk{Log: source.Log})
	r := &recording{workspace: s.current, source: source}
	r.guide, r.isRecording = r.guidance, true
	r.showClient("")
}

// showClient follows one client's part of the log, or with no name that of the first to come.
func (r *recording) showClient(login string) {
	spare, shown := newSnapshot(false), newSnapshot(false)
	spare.sieve, shown.sieve = &chain.Sieve{Login: login}, &chain.Sieve{Login: login}
	r.following = true
	r.catchUp(r.newFeed(), spare, shown)
}

func (r *recording) guidance() guidance {
	clients := orZero(r.sieve)
	at := slices.Index(clients.Logins, clients.Login)
	g := guidance{
		refusal: "This is a recording: mcpwalk sends nothing of its own.",
		advice:  "Live: " + report.Traffic(r.record) + ".", showsVerdict: true,
		keys: keyTable{{
			keys: "c", label: "next client", help: "Show the next client's walk", off: when(len(clients.Logins) < 2, "There is no other client so far."),
			do: func() { r.showClient(clients.Logins[(at+1)%len(clients.Logins)]) },
		}, {
			keys: "S", label: when(len(r.Attempts) == 0, "copy setup"), help: "Copy what the client must be given",
			do: func() { r.copy("the setup", strings.Join(r.source.Instructions, "\n")) },
		}},
	}
	if len(clients.Logins) > 1 {
		g.advice = fmt.Sprintf("Client %d of %d: %s.", at+1, len(clients.Logins), report.Traffic(r.record))
	}
	if len(r.Attempts) == 0 {
		g.advice, g.drawer = "Nothing has come yet. Give the client this, and have it connect.", r.setup()
	}
	return g
}

func (r *recording) setup() (lines []string) {
	for _, line := range r.source.Instructions[:min(len(r.source.Instructions), r.height/2)] {
		lines = append(lines, " "+text.Clip(line, r.width-2))
	}
	return lines
}
