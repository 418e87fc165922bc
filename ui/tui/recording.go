package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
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
		}, r.checkAsKey(func() { startRecording(r.shell, r.source) })},
	}
	if len(clients.Logins) > 1 {
		g.advice = fmt.Sprintf("Client %d of %d: %s.", at+1, len(clients.Logins), report.Traffic(r.record))
	}
	if len(r.Attempts) == 0 {
		g.advice, g.drawer = "Nothing has come yet. Give the client this, and have it connect.", r.setup()
	}
	return g
}

// setup shows each instruction whole, or says that there is more.
func (r *recording) setup() (lines []string) {
	const otherRows = 7 // the header, the tabs, the smallest pane and the footer
	title := either(len(r.source.Instructions) == 1, "The URL for the client", "The environment for the client")
	lines = []string{pane.Rule(text.Theme.Title.Render(title), "", r.width)}
	for _, line := range r.source.Instructions {
		lines = append(lines, strings.Split(ansi.Hardwrap(text.Line(line), r.width, true), "\n")...)
	}
	if room := max(r.height-otherRows, 1); len(lines) > room {
		return append(lines[:room-1], text.Clip("… S copies all of it.", r.width))
	}
	return lines
}

// checkAsKey repeats the requests of the client that is shown. The check's own screen has a key that goes back.
func (w *workspace) checkAsKey(back func()) binding {
	if w.checkAs == nil || !w.Foreign {
		return binding{}
	}
	start := func() {
		walk, err := w.checkAs(w.record)
		if err != nil {
			w.notice = bad(err)
			return
		}
		w.enter(walk)
		w.current.guide = func() guidance {
			return guidance{keys: keyTable{{keys: "B", label: "recording", help: "Go back to the recording", do: back}}}
		}
		w.current.check("Checking as the recorded client")
	}
	return binding{
		keys: "C", label: "check as it", help: "Log in, repeat this client's requests, and find the difference that matters",
		off: when(len(w.Exchanges) == 0, "No request has been recorded."),
		do: func() {
			w.confirm("Check as this client?", "Check", start,
				"mcpwalk logs in to "+cmp.Or(w.Upstream, w.URL)+" itself, and then sends what this client sent, with clients that it registers under its own name.")
		},
	}
}
