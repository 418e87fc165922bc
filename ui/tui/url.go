package tui

import (
	"cmp"
	"io"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/pane"
)

// likelyURL is where the error that stopped the walk suggests that the endpoint is, or empty.
func (m *model) likelyURL() string {
	f := m.Verdict()
	if f == nil || m.Exchange(f.Exchange) == nil {
		return ""
	}
	moved := []string{"redirect-other-host", "redirect-subdomain", "redirect-other-port", "redirect-drops-post", "redirect-downgrade"}
	url := when(f.Rule == "wrong-path", f.Expected)
	if x := m.Exchange(f.Exchange); x.Purpose == trace.ForMCP && x.Response.Redirect != nil && slices.Contains(moved, f.Rule) {
		if url = x.Response.Redirect.To; f.Rule == "redirect-downgrade" {
			url = strings.Replace(url, "http://", "https://", 1)
		}
	}
	return when(parse.Secure(url) && url != m.URL, url)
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
