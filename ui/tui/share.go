package tui

import (
	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
	"mcpwalk/ui/text"
)

func shareKeys(p *panes) keyTable {
	w, value := p.workspace, when(p.inDetail, p.doc.Selected().Text)
	return keyTable{
		{help: "Share"},
		{
			keys: "y", label: "copy curl", rank: when(w.failure() != nil || p.inDetail, 1), help: "Copy the selected request as curl, with its secrets as variables",
			off: when(w.selectedExchange() == nil, "No request is selected."), do: func() { copyCurl(w) },
		},
		{keys: "Y", label: "copy value", help: "Copy the value under the cursor, as it is shown", off: when(value == "", "Move the cursor onto a value first."), do: func() { w.copy("the value", value) }},
		{keys: "s", label: "save", rank: when(w.Verdict() == nil, 2), help: "Save the walk, with its secrets masked", off: when(w.isReplay(), "This walk is a file already."), do: func() { showSave(w) }},
		{keys: "?", label: "help", help: "Show these keys", do: func() { showHelp(w.shell) }},
		{keys: "q", label: "quit", help: "Quit", do: w.quit},
	}
}

// copy goes through the terminal (OSC 52), so it works over SSH. Control characters go as they are shown, or a paste would act on them.
func (s *shell) copy(what, content string) {
	s.notice = good("Sent " + what + " to the terminal's clipboard.")
	s.command(tea.SetClipboard(text.Block(content)))
}

// copyCurl leaves the secrets as shell variables, unless they are on the screen.
func copyCurl(w *workspace) {
	x, secrets := *w.selectedExchange(), &w.Log.Secrets
	if w.revealed {
		if (trace.Response{Headers: x.Headers}).MediaType() == "application/x-www-form-urlencoded" {
			x.Body = secrets.RestoreForm(x.Body)
		}
		x.URL, x.Body, x.Headers = secrets.Restore(x.URL), secrets.Restore(x.Body), secrets.RestoreFields(x.Headers)
	}
	w.copy("the curl command"+when(w.revealed, ", with its secrets,"), export.Curl(&x))
}
