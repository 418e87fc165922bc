package tui

import (
	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

func (m *model) selectedExchange() *chain.Exchange {
	s := m.selected()
	if s.attempt != nil {
		return detail.Main(detail.Exchanges(&m.snapshot.Walk, s.attempt))
	}
	return s.exchange
}

// copy goes through the terminal (OSC 52), so it works over SSH. Control characters go as they are shown, or a paste would act on them.
func (m *model) copy(what, content string) tea.Cmd {
	m.notice = good("Sent " + what + " to the terminal's clipboard.")
	return tea.SetClipboard(text.Block(content))
}

// copyCurl leaves the secrets as shell variables, unless they are on the screen.
func (m *model) copyCurl() tea.Cmd {
	x := *m.selectedExchange()
	if !m.revealed {
		return m.copy("the curl command", export.Curl(&x))
	}
	secrets := &m.Log.Secrets
	if (trace.Response{Headers: x.Headers}).MediaType() == "application/x-www-form-urlencoded" {
		x.Body = secrets.RestoreForm(x.Body)
	}
	x.URL, x.Body, x.Headers = secrets.Restore(x.URL), secrets.Restore(x.Body), secrets.RestoreFields(x.Headers)
	return m.copy("the curl command, with its secrets,", export.Curl(&x))
}

func (m *model) copyValue() tea.Cmd    { return m.copy("the value", m.doc.Selected().Text) }
func (m *model) copyLoginURL() tea.Cmd { return m.copy("the login URL", m.loginURL()) }

func outcome(err error, done string) notice {
	if err != nil {
		return bad(err.Error())
	}
	return good(done)
}
