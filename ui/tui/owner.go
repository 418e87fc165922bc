package tui

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/tui/pane"
)

func design(tokenOnly bool) string { return cmp.Or(when(tokenOnly, "token-only"), "per-call") }

func (m *model) switchDesign() tea.Cmd {
	m.TokenOnly = !m.TokenOnly
	demo, tokenOnly := m.Demo, m.TokenOnly
	return func() tea.Msg {
		if demo.SetTokenOnly(tokenOnly); tokenOnly {
			return good("token-only: the server now trusts what it knew when it issued the token.")
		}
		return good("per-call: the server now rereads the connection on every call.")
	}
}

func (m *model) repair() tea.Cmd {
	m.Faulty = false
	demo := m.Demo
	return func() tea.Msg {
		demo.Repair()
		return good("The demo server is repaired. Press r to retry the step.")
	}
}

// showOwner offers what the owner of the notes can do behind the client's back.
func (m *model) showOwner() {
	const takesAccess = "ABmpx"
	demo, d := m.Demo, &dialog{title: "As the owner of the notes"}
	add := func(key, label, done string, act func() error) {
		d.Options = append(d.Options, pane.Option{Key: key, Label: label, Pick: func() tea.Cmd {
			if strings.Contains(takesAccess, key) {
				m.mark()
			}
			return func() tea.Msg { return outcome(act(), done) }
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
	m.dialog = d
}
