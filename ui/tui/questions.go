package tui

import (
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

func (m *model) awaitsBrowser() bool {
	return m.replay == nil && m.Question != nil && m.Question.Kind == trace.AskBrowser
}

// ask puts the walk's question to the person, or takes the last one away. The wait for a browser leaves the screen free.
func (m *model) ask() {
	if m.dialog != nil && m.dialog.asked {
		m.dialog = nil
	}
	q := m.Question
	if q == nil {
		return
	}
	answering := func(answer string) func() tea.Cmd { return func() tea.Cmd { return m.answer(answer) } }
	d := &dialog{asked: true, Form: pane.Form{Intro: prose(q.Prompt)}, cancel: answering(trace.AnswerCancel)}
	if q.URL != "" {
		d.Intro = append(d.Intro, pane.Line{Label: "   ", Text: text.Head(q.URL, 4000), Style: &text.Theme.Accent})
	}
	switch q.Kind {
	case trace.AskBrowser:
		if m.Authorization != nil && m.Authorization.Mode == "paste" {
			m.askCallback()
		}
		return
	case trace.AskIssuer:
		d.title, d.cancel = "Which authorization server?", m.cancelJob
		for _, issuer := range q.Choices {
			d.Options = append(d.Options, pane.Option{Label: issuer, Pick: answering(issuer)})
		}
	case trace.AskConfirm:
		d.title = "Send the client secret?"
		d.Options = []pane.Option{{Key: "n", Label: "Keep it", Pick: d.cancel}, {Key: "y", Label: "Send it", Pick: answering(trace.AnswerYes)}}
	case trace.AskClientID:
		id, secret := required(field("client id", "", "As the authorization server shows it.")), field("client secret", "", "Only if the client has one.")
		d.title, d.verb, d.Fields, d.cancel, secret.Hidden = "Client id", "go on", []*pane.Field{id, secret}, answering(""), true
		d.keys = []binding{{keys: "ctrl+y", label: "copy URI", do: command(func() tea.Cmd { return m.copy("the redirect URI", q.URL) })}}
		d.submit = func() (tea.Cmd, error) {
			return m.answer(strings.TrimSpace(id.Value()) + " " + strings.TrimSpace(secret.Value())), nil
		}
	case trace.AskInput:
		d.title, d.verb = "The server asks", "accept"
		form := newSchemaForm(d, q.Schema, "", nil)
		d.Options = []pane.Option{{Label: "Decline", Pick: answering(trace.AnswerDecline)}}
		d.submit = func() (tea.Cmd, error) {
			values, err := form.object()
			if err != nil {
				return nil, err
			}
			return m.answer(values), nil
		}
	}
	m.dialog, m.help, m.search = d, nil, nil
}

func (m *model) cancelJob() tea.Cmd {
	if m.job != nil {
		m.job.cancel()
	}
	return nil
}

// askCallback shows the login URL from edge to edge, so that it can be selected, and takes the address that the browser ends on.
func (m *model) askCallback() {
	address := required(field("address", "", "It begins with "+m.Authorization.Param("redirect_uri")))
	url := text.Line(text.Head(m.loginURL(), 4000))
	intro := append(prose(m.Question.Prompt, ""), pane.Line{Text: url, Style: new(text.Theme.Accent.Hyperlink(url))})
	m.dialog = &dialog{
		title: "Log in", verb: "go on", asked: true, Form: pane.Form{Intro: intro, Fields: []*pane.Field{address}},
		keys: []binding{{keys: "ctrl+y", label: "copy URL", do: command(m.copyLoginURL)}},
		submit: func() (tea.Cmd, error) {
			if !strings.Contains(address.Value(), "=") { // a slip of the hand should not cost the login
				return nil, errors.New("that has no code or error parameter: paste the whole address")
			}
			return m.answer(address.Value()), nil
		},
	}
}

// loginURL is the one that a browser needs, so nothing in it is masked.
func (m *model) loginURL() string { return m.Log.Secrets.Restore(m.Question.URL) }
