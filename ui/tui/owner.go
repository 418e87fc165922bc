package tui

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/tui/pane"
)

func design(tokenOnly bool) string { return cmp.Or(when(tokenOnly, "token-only"), "per-call") }

func demoKeys(w *workspace) keyTable {
	offered := len(w.calls) > 0 && !w.active.base().inDetail
	return when(w.Demo != nil, keyTable{
		{help: "Demo"},
		{keys: "o", label: when(offered, "owner"), rank: pageDecides, help: "Act as the owner: projects, notes, revoking", do: func() { showOwner(w) }},
		{keys: "c", label: when(offered, design(!w.TokenOnly)), rank: pageDecides, help: "Switch between the per-call and token-only checks", do: func() { switchDesign(w) }},
	})
}

func switchDesign(w *workspace) {
	tokenOnly := !w.TokenOnly
	w.TokenOnly = tokenOnly
	w.command(func() tea.Msg {
		w.Demo.SetTokenOnly(tokenOnly)
		if tokenOnly {
			return good("token-only: the server now trusts what it knew when it issued the token.")
		}
		return good("per-call: the server now rereads the connection on every call.")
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
	demo, d := w.Demo, w.openDialog("As the owner of the notes", "")
	add := func(key, label, done string, act func() error) {
		d.Options = append(d.Options, pane.Option{Key: key, Label: label, Pick: func() {
			marks := w.watching() && strings.Contains(keysThatTakeAccess, key)
			w.command(func() tea.Msg {
				if marks {
					w.Walker.Mark()
				}
				return outcome(act(), done)
			})
		}})
	}
	add("a", "Add project A", "The connection has project A.", func() error { return demo.AddProject("A") })
	add("A", "Remove project A", "Project A is removed.", func() error { return demo.RemoveProject("A") })
	add("b", "Add project B", "The connection has project B.", func() error { return demo.AddProject("B") })
	add("B", "Remove project B", "Project B is removed.", func() error { return demo.RemoveProject("B") })
	add("m", "Move note-a1 to project B", "note-a1 is in project B.", func() error { return demo.MoveNote("note-a1", "B") })
	add("M", "Move note-a1 back to A", "note-a1 is in project A.", func() error { return demo.MoveNote("note-a1", "A") })
	add("p", "Take the approver's access", "The approver has lost access.", func() error { return demo.SetApproverAccess(false) })
	add("P", "Restore the approver's access", "The approver has access.", func() error { return demo.SetApproverAccess(true) })
	add("e", "Expire the MCP sessions", "Every MCP session has ended.", func() error { demo.ExpireSessions(); return nil })
	add("x", "Revoke the connection", "The connection is revoked.", demo.Revoke)
}
