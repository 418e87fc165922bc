package tui

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/parse"
)

func showKeep(w *workspace) {
	name := required(field("name", cmp.Or(w.Name, parse.URL(w.URL).Hostname()), "One word. The start screen offers it, and so does --server NAME."))
	name.Offered = true
	d := w.openDialog("Keep this server", "keep", name)
	d.Intro = prose("Writes its URL, your flags and your calls to mcpwalk's configuration. No secret is kept.")
	d.submit = func() error {
		keep(w, d, strings.TrimSpace(name.Value()))
		return nil
	}
}

// keep reopens the dialog if it fails.
func keep(w *workspace, d *dialog, name string) {
	calls := w.MadeCalls()
	w.command(func() tea.Msg {
		leftOut, err := w.Keep(w.open, name, calls)
		return continuation(func() {
			w.notice = outcome(err, "Kept as "+name+"."+when(len(leftOut) > 0, " Left out: "+strings.Join(leftOut, ", ")+"."))
			if err == nil {
				w.Name = name
			} else if w.overlay == nil {
				w.overlay = d
			}
		})
	})
}
