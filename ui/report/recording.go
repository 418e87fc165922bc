package report

import (
	"cmp"
	"io"
	"slices"

	"mcpwalk/inspect/chain"
)

// RecordingDocument is the JSON report of a recording: that of its first client with an error, or else of its first.
type RecordingDocument struct {
	Document
	Clients []ClientDocument `json:"clients"`
}

// ClientDocument is the report of one recorded client.
type ClientDocument struct {
	Login string `json:"login,omitempty"` // its name under --listen
	Host  string `json:"host,omitempty"`  // if it was recognised
	Agent string `json:"agent,omitempty"` // what it calls itself
	Document
}

// RecordingJSON writes the report of each client's walk.
func RecordingJSON(out io.Writer, walks []*chain.Walk) error {
	var clients []ClientDocument
	for _, w := range walks {
		clients = append(clients, ClientDocument{loginOf(w), w.Host, w.Agent, NewDocument(w)})
	}
	failed := slices.IndexFunc(clients, func(c ClientDocument) bool { return !c.OK })
	return WriteJSON(out, RecordingDocument{clients[max(failed, 0)].Document, clients})
}

// Recording writes the diagnosis of each client's walk.
func Recording(out io.Writer, walks []*chain.Walk, width int) (err error) {
	for i, w := range walks {
		if i > 0 {
			_, _ = io.WriteString(out, "\n") // The report's write fails too, if this does.
		}
		err = cmp.Or(err, Check(out, w, width))
	}
	return err
}

func loginOf(w *chain.Walk) string {
	if len(w.Attempts) == 0 {
		return ""
	}
	return w.Attempts[0].Login
}

// Traffic says whose requests a foreign walk has. It is not escaped.
func Traffic(w *chain.Walk) string {
	switch {
	case !w.Recorded:
		return "another client's traffic"
	case w.Host != "" && w.Agent != "":
		return "recorded from " + w.Host + " (" + w.Agent + ")"
	case w.Host+w.Agent != "":
		return "recorded from " + w.Host + w.Agent
	}
	return "a recording"
}
