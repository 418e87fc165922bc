package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// binding is a row of the key table, which the dispatcher, the key bar and the help all read.
type binding struct {
	keys  string // separated by spaces; the bar shows the first
	label string // in the key bar, if the key belongs there now
	rank  int    // when the bar is too short, the highest gives way first
	help  string
	off   string // why the key does nothing now
	do    func(key string) tea.Cmd
}

type group struct {
	title    string
	bindings []binding
}

// table lists the keys of whatever has the keyboard. Of two rows with one key, the first wins.
func (m *model) table() []group {
	switch {
	case m.help != nil:
		closing := binding{keys: "esc ? q", label: "close", do: change(func() { m.help = nil })}
		return []group{{bindings: slices.Concat(m.cursorKeys("scroll"), []binding{closing})}}
	case m.search != nil:
		return []group{{bindings: []binding{
			{keys: "enter", label: "search", do: change(func() { m.endSearch(true) })},
			{keys: "esc", label: "cancel", do: change(func() { m.endSearch(false) })},
		}}}
	case m.dialog != nil:
		return []group{{bindings: m.dialogKeys()}}
	case m.session == nil:
		return nil
	}
	return m.walkTable()
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	switch key.String() {
	case "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	}
	if m.notice = (notice{}); !m.fits() {
		return nil
	}
	for _, g := range m.table() {
		for _, b := range g.bindings {
			if !slices.Contains(strings.Fields(b.keys), key.String()) {
				continue
			}
			if b.off != "" {
				m.notice = cannot(b.off)
				return nil
			}
			return b.do(key.String())
		}
	}
	if m.search != nil {
		m.search.Press(key)
		m.searchTyped()
	} else if m.dialog != nil && (key.Text != "" || m.dialog.Field() != nil) && m.dialog.typing() != nil {
		m.dialog.Field().Press(key)
	} else if m.dialog == nil && m.help == nil && key.Text != "" {
		m.notice = cannot(key.String() + " does nothing here. Press ? for the keys.")
	}
	return nil
}

// rankIf is a binding's rank if the condition holds, and else the first.
func rankIf(condition bool, rank int) int {
	if condition {
		return rank
	}
	return 0
}

// change and command fit a method to a binding.
func change(do func()) func(string) tea.Cmd {
	return func(string) tea.Cmd { do(); return nil }
}

func command(do func() tea.Cmd) func(string) tea.Cmd { return func(string) tea.Cmd { return do() } }

// when is s if the condition holds, and else empty.
func when(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

// keyBar shows the keys that apply, as many as fit. The last two always do.
func (m *model) keyBar(width int) string {
	var items []string
	var ranks []int
	for _, g := range m.table() {
		for _, b := range g.bindings {
			if key, _, _ := strings.Cut(keyNames(b.keys), " "); b.label != "" && b.off == "" {
				items, ranks = append(items, text.Theme.Accent.Bold(true).Render(key)+" "+text.Clip(b.label, 30)), append(ranks, b.rank)
			}
		}
	}
	for len(items) > 3 && text.Width(strings.Join(items, "  ")) > width {
		least := len(items) - 3
		for highest := slices.Max(ranks[:least+1]); ranks[least] < highest; {
			least--
		}
		items, ranks = slices.Delete(items, least, least+1), slices.Delete(ranks, least, least+1)
	}
	return pane.Fit(strings.Join(items, "  "), width)
}

func keyNames(keys string) string {
	names := strings.Fields(keys)
	for i, name := range names {
		names[i] = cmp.Or(map[string]string{"up": "↑", "down": "↓", "left": "←", "right": "→"}[name], name)
	}
	return strings.Join(names, " ")
}

func (m *model) showHelp() {
	var lines []pane.Line
	for _, g := range m.walkTable() {
		lines = append(lines, pane.Line{Text: g.title, Style: &text.Theme.Title})
		for _, b := range g.bindings {
			line := pane.Line{Label: "  " + text.Theme.Accent.Render(text.Pad(keyNames(b.keys), 15)), Text: b.help}
			if b.off != "" {
				line.Text, line.Style = b.help+". Not now: "+strings.ToLower(b.off[:1])+b.off[1:], &text.Theme.Faint
			}
			lines = append(lines, line)
		}
		lines = append(lines, pane.Line{})
	}
	m.help = &pane.Doc{}
	m.help.Open(append(lines, pane.Line{Text: "The mouse selects and scrolls. Hold Shift to select text. Ctrl-C quits from anywhere.", Style: &text.Theme.Faint}))
}
