package tui

import (
	"context"
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// ask puts the walk's question to the person, or takes the last one away. The wait for a browser leaves the screen free.
func ask(w *workspace) {
	w.withdrawAnswer()
	w.notice = notice{}
	if d, isDialog := w.overlay.(*dialog); isDialog && d.asked {
		w.closeOverlay()
	}
	switch q := w.Question; {
	case q == nil:
	case q.Kind != trace.AskBrowser:
		askInDialog(w, q)
	case w.wantsPaste():
		askCallback(w)
	case w.awaitBrowserFailure != nil:
		watchBrowser(w)
	}
}

// watchBrowser tells the person if the browser fails while the question is open.
func watchBrowser(w *workspace) {
	ctx, withdraw := context.WithCancel(w.open)
	w.withdrawAnswer = withdraw
	url := w.loginURL()
	w.command(func() tea.Msg {
		failure := w.awaitBrowserFailure(ctx, url)
		return continuation(func() {
			if ctx.Err() == nil {
				w.notice = cannot(failure + " Press y to copy the URL.")
			}
		})
	})
}

func askInDialog(w *workspace, q *trace.Question) {
	answering := func(answer string) func() { return func() { w.answer(answer) } }
	d := w.openDialog("", "")
	d.asked, d.Intro, d.onCancel = true, prose(q.Prompt), answering(trace.AnswerCancel)
	if q.URL != "" {
		d.Intro = append(d.Intro, pane.Line{Label: "   ", Text: text.Head(q.URL, 4000), Style: &text.Theme.Accent})
	}
	switch q.Kind {
	case trace.AskIssuer:
		d.title, d.onCancel = "Which authorization server?", w.cancelJob
		for _, issuer := range q.Choices {
			d.Options = append(d.Options, pane.Option{Label: issuer, Pick: answering(issuer)})
		}
	case trace.AskConfirm:
		d.title = "Send the client secret?"
		d.Options = []pane.Option{{Key: "n", Label: "Keep it", Pick: d.onCancel}, {Key: "y", Label: "Send it", Pick: answering(trace.AnswerYes)}}
	case trace.AskClientID:
		id, secret := required(field("client id", "", "As the authorization server shows it.")), field("client secret", "", "Only if the client has one.")
		secret.Hidden = true
		d.title, d.verb, d.Fields, d.onCancel = "Client id", "go on", []*pane.Field{id, secret}, answering("")
		d.extraKeys = keyTable{{keys: "ctrl+y", label: "copy URI", do: func() { w.copy("the redirect URI", q.URL) }}}
		d.submit = func() error {
			w.answer(strings.TrimSpace(id.Value()) + " " + strings.TrimSpace(secret.Value()))
			return nil
		}
	case trace.AskVisit:
		offerPage(w, d, q)
	case trace.AskVisited:
		d.title = "Finished on the page?"
		d.Options = []pane.Option{{Key: "y", Label: "Go on", Pick: answering(trace.AnswerYes)}, {Key: "n", Label: "Give up", Pick: d.onCancel}}
	case trace.AskInput:
		d.title, d.verb = "The server asks", "accept"
		form := newSchemaForm(d, q.Schema, "", nil)
		d.Options = []pane.Option{{Label: "Decline", Pick: answering(trace.AnswerDecline)}}
		d.submit = func() error {
			values, err := form.object()
			if err == nil {
				w.answer(values)
			}
			return err
		}
	}
}

// offerPage shows the whole URL. The title names the site, which a long URL could push out of sight.
// Neither Enter nor y opens the page, since either may be left over from confirming the call.
func offerPage(w *workspace, d *dialog, q *trace.Question) {
	url := w.Log.Secrets.MaskCredentials(w.Log.Secrets.Restore(q.URL))
	answering := func(answer string) func() { return func() { w.answer(answer) } }
	site := parse.URL(url).Host
	d.title = "Open a page at " + text.ClipMiddle(site, 48) + "?"
	d.Intro = append(prose(text.Head(q.Prompt, 400), ""),
		pane.Line{Label: " site  ", Text: site, Style: &text.Theme.Title},
		pane.Line{Label: " URL   ", Text: text.Line(url), Style: &text.Theme.Accent})
	caution := report.Caution(url)
	if caution != "" {
		d.Intro = append(d.Intro, pane.Line{Label: " " + text.Severity(trace.Warning).Icon() + " ", Text: caution})
	}
	d.Options = []pane.Option{
		{Key: "n", Label: "Decline", Pick: answering(trace.AnswerDecline)},
		{Key: "o", Label: "Open it in the browser", Pick: answering(trace.AnswerYes)},
		{Key: "c", Label: "Copy the URL; I will open it myself", Pick: func() {
			w.copy("the URL", url)
			w.answer(trace.AnswerAccept)
		}},
	}
}

// answer replies to the open question. The answer is withdrawn if the question ends first.
func (w *workspace) answer(answer string) {
	w.withdrawAnswer()
	ctx, withdraw := context.WithCancel(w.open)
	w.withdrawAnswer = withdraw
	w.background(func() { w.Walker.Answer(ctx, answer) })
}

func (s *session) wantsPaste() bool { return orZero(s.Authorization).Mode == "paste" }

// questionPrompt words the open question. The demo needs no browser.
func (s *session) questionPrompt() string {
	if s.Demo != nil && s.awaitsBrowser() && !s.wantsPaste() {
		return "This is where a person consents. Press Enter to approve here, or y to copy the URL for a browser."
	}
	return orZero(s.Question).Prompt
}

// browserKeys rebinds Enter and y while the browser is awaited.
func browserKeys(w *workspace) keyTable {
	enter := binding{keys: "enter", label: "show URL, paste callback", do: func() { askCallback(w) }}
	if w.Demo != nil {
		enter.label, enter.do = "approve", func() { w.answer(trace.AnswerApprove) }
	}
	return when(w.awaitsBrowser(), keyTable{enter, {keys: "y", label: "copy URL", do: w.copyLoginURL}})
}

// askCallback shows the login URL from edge to edge, so that it can be selected, and takes the address that the browser ends on.
func askCallback(w *workspace) {
	address := required(field("address", "", "It begins with "+w.Authorization.Param("redirect_uri")))
	url := text.Line(text.Head(w.loginURL(), 4000))
	d := w.openDialog("Log in", "go on", address)
	d.asked, d.extraKeys = true, keyTable{{keys: "ctrl+y", label: "copy URL", do: w.copyLoginURL}}
	d.Intro = append(prose(w.questionPrompt(), ""), pane.Line{Text: url, Style: new(text.Theme.Accent.Hyperlink(url))})
	d.submit = func() error {
		if !strings.Contains(address.Value(), "=") { // A slip of the hand should not cost the login.
			return errors.New("that has no code or error parameter: paste the whole address")
		}
		w.answer(address.Value())
		return nil
	}
}

// loginURL is the one that a browser needs, so nothing in it is masked.
func (s *session) loginURL() string { return s.Log.Secrets.Restore(s.Question.URL) }

func (w *workspace) copyLoginURL() { w.copy("the login URL", w.loginURL()) }
