package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/tui/pane"
)

func design(tokenOnly bool) string { return either(tokenOnly, "token-only", "per-call") }

func demoKeys(w *workspace) keyTable {
	offered := len(w.calls) > 0 && !w.active.base().inDetail
	return when(w.Demo != nil, keyTable{
		{help: "Demo"},
		{keys: "o", label: when(offered, "owner"), rank: hidden, help: "Act as the owner: projects, notes, revoking", do: func() { showOwner(w) }},
		{keys: "c", label: when(offered, design(!w.TokenOnly)), rank: hidden, help: "Switch between the per-call and token-only checks", do: func() { switchDesign(w) }},
	})
}

func switchDesign(w *workspace) {
	tokenOnly := !w.TokenOnly
	w.TokenOnly = tokenOnly
	w.command(func() tea.Msg {
		w.Demo.SetTokenOnly(tokenOnly)
		effect := either(tokenOnly, "trusts what it knew when it issued the token.", "rereads the connection on every call.")
		return good(design(tokenOnly) + ": the server now " + effect)
	})
}

func repair(w *workspace) {
	w.Faulty = false
	w.command(func() tea.Msg {
		w.Demo.Repair()
		return good("The demo server is repaired. Press r to retry the step.")
	})
}

// showOwner offers what the owner of the notes can do behind the client's back.
func showOwner(w *workspace) {
	const keysThatTakeAccess = "ABmpx"
	menu := w.openDialog("As the owner of the notes", "")
	add := func(key, label, done string, act func(Demo) error) {
		menu.Options = append(menu.Options, pane.Option{Key: key, Label: label, Pick: func() {
			marks := w.watching() && strings.Contains(keysThatTakeAccess, key)
			w.command(func() tea.Msg {
				if marks {
					w.Walker.Mark()
				}
				return outcome(act(w.Demo), done)
			})
		}})
	}
	for _, project := range []string{"A", "B"} {
		add(strings.ToLower(project), "Add project "+project, "The connection has project "+project+".", func(d Demo) error { return d.AddProject(project) })
		add(project, "Remove project "+project, "Project "+project+" is removed.", func(d Demo) error { return d.RemoveProject(project) })
	}
	add("m", "Move note-a1 to project B", "note-a1 is in project B.", func(d Demo) error { return d.MoveNote("note-a1", "B") })
	add("M", "Move note-a1 back to A", "note-a1 is in project A.", func(d Demo) error { return d.MoveNote("note-a1", "A") })
	add("p", "Take the approver's access", "The approver has lost access.", func(d Demo) error { return d.SetApproverAccess(false) })
	add("P", "Restore the approver's access", "The approver has access.", func(d Demo) error { return d.SetApproverAccess(true) })
	add("e", "Expire the MCP sessions", "Every MCP session has ended.", expireSessions)
	add("x", "Revoke the connection", "The connection is revoked.", Demo.Revoke)
}

func expireSessions(d Demo) error {
	d.ExpireSessions()
	return nil
}
