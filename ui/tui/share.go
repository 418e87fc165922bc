package tui

import (
	"errors"
	"io/fs"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

func (m *model) selectedExchange() *trace.Exchange {
	s := m.selected()
	if s.attempt != nil {
		return detail.Main(detail.Exchanges(&m.snapshot.Walk, s.attempt))
	}
	return s.exchange
}

// copy goes through the terminal (OSC 52), so it works over SSH.
func (m *model) copy(what, content string) tea.Cmd {
	m.notice = good("Sent " + what + " to the terminal's clipboard.")
	return tea.SetClipboard(content)
}

// copyCurl leaves the secrets as shell variables, unless they are on the screen.
func (m *model) copyCurl() tea.Cmd {
	x := *m.selectedExchange()
	if !m.revealed {
		return m.copy("the curl command", export.Curl(&x))
	}
	reveal := m.Log.Secrets.Reveal
	x.URL, x.Body, x.Headers = reveal(x.URL), reveal(x.Body), Revealed(&m.Log.Secrets, x.Headers)
	return m.copy("the curl command, with its secrets,", export.Curl(&x))
}

// Revealed copies fields, with their secrets put back.
func Revealed(secrets *trace.Secrets, masked parse.Fields) (fields parse.Fields) {
	for _, f := range masked {
		fields = append(fields, parse.Field{Name: f.Name, Value: secrets.Reveal(f.Value)})
	}
	return fields
}

func (m *model) copyValue() tea.Cmd    { return m.copy("the value", m.doc.Selected().Text) }
func (m *model) copyLoginURL() tea.Cmd { return m.copy("the login URL", m.loginURL()) }

func (m *model) save() {
	path := required(field("file", "mcpwalk-"+m.now.Format("20060102-150405")+".jsonl", "Secrets are masked. Open it with: mcpwalk open FILE"))
	m.dialog = &dialog{
		title: "Save the walk", verb: "save", Form: pane.Form{Fields: []*pane.Field{path}},
		submit: func() (tea.Cmd, error) { return write(m.Log, strings.TrimSpace(path.Value()), false), nil },
	}
}

func write(log *trace.Log, path string, overwrite bool) tea.Cmd {
	return func() tea.Msg {
		file, err := trace.Save(log, path, overwrite)
		if errors.Is(err, fs.ErrExist) {
			return then(func(m *model) tea.Cmd {
				m.confirm("Replace "+path+"?", "Replace it", func() tea.Cmd { return write(log, path, true) }, "The file exists.")
				return nil
			})
		}
		if err == nil {
			err = file.Close()
		}
		return outcome(err, "Saved "+path)
	}
}

func outcome(err error, done string) notice {
	if err != nil {
		return bad(err.Error())
	}
	return good(done)
}
