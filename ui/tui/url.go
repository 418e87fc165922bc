package tui

import (
	"cmp"
	"io"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/parse"
	"mcpwalk/ui/tui/pane"
)

// likelyURL is where the error that stopped the walk suggests that the endpoint is, or empty.
func (m *model) likelyURL() string {
	f := m.Verdict()
	if f == nil || f.TryURL == m.URL || !parse.Secure(f.TryURL) {
		return ""
	}
	return f.TryURL
}

func (m *model) changeURL() {
	likely := m.likelyURL()
	url := required(field("URL", cmp.Or(likely, m.URL), "This starts a new walk. Your headers, token and client go along only to the same origin."))
	m.dialog = &dialog{
		title: "Walk another URL", verb: "walk",
		Form: pane.Form{Fields: []*pane.Field{url}, Options: []pane.Option{{Label: "Back to the start screen", Pick: m.showStart}}},
		submit: func() (tea.Cmd, error) {
			next, err := m.Reopen(m.Log.Secrets.Restore(url.Value()))
			if err != nil {
				return nil, err
			}
			if m.Demo != nil { // it keeps running, for the new walk
				next.Demo, next.TokenOnly, next.Faulty = m.Demo, m.TokenOnly, m.Faulty && url.Value() != likely
				next.Closer, m.Closer = m.Closer, io.NopCloser(nil)
			}
			return m.enter(next, false), nil
		},
	}
}
