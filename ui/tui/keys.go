package tui

import (
	"cmp"
	"slices"
	"strings"

	"mcpwalk/ui/text"
)

// binding is a row of a key table, which the dispatcher, the key bar and the help all read.
type binding struct {
	keys  string // separated by spaces; the bar shows the first
	label string // in the key bar, if the key belongs there now
	rank  int    // when the bar is too short, the highest gives way first
	help  string // a row with no keys is a heading, if it has this
	off   string // why the key does nothing now
	do    func()
}

// hidden is the rank of a key that is left out of the bar.
const hidden = -1

type keyTable []binding

// index finds the first binding with any of the keys, or returns -1.
func (t keyTable) index(keys string) int {
	return slices.IndexFunc(t, func(b binding) bool {
		return slices.ContainsFunc(strings.Fields(b.keys), func(key string) bool { return slices.Contains(strings.Fields(keys), key) })
	})
}

// with rebinds keys, which keep their place and their help. A new key goes after the one before it.
func (t keyTable) with(bindings ...binding) keyTable {
	at := t.index("enter")
	for _, b := range bindings {
		old := t.index(b.keys)
		if old >= 0 {
			b.help = cmp.Or(b.help, t[old].help)
			t[old] = b
		} else {
			at++
			t = slices.Insert(t, at, b)
		}
	}
	return t
}

// bar shows the keys that apply, as many as fit. The last two always do.
func (t keyTable) bar(width int) string {
	var items []string
	var ranks []int
	for _, b := range t {
		if b.keys != "" && b.label != "" && b.off == "" && b.rank != hidden {
			items = append(items, emphasis(keyNames(b.keys)[0])+" "+text.Clip(b.label, 30))
			ranks = append(ranks, b.rank)
		}
	}
	for len(items) > 3 && text.Width(strings.Join(items, "  ")) > width {
		spare := len(items) - 3
		for highest := slices.Max(ranks[:spare+1]); ranks[spare] < highest; {
			spare--
		}
		items, ranks = slices.Delete(items, spare, spare+1), slices.Delete(ranks, spare, spare+1)
	}
	return strings.Join(items, "  ")
}

func keyNames(keys string) []string {
	names := strings.Fields(keys)
	for i, name := range names {
		names[i] = cmp.Or(map[string]string{"up": "↑", "down": "↓", "left": "←", "right": "→"}[name], name)
	}
	return names
}

// cursorKeys move in a list or a document.
func cursorKeys(label string, halfScreen int, move, turn func(rows int), jump func(toEnd bool)) keyTable {
	return keyTable{
		{keys: "down j", label: label, help: "Down", do: func() { move(1) }},
		{keys: "up k", help: "Up", do: func() { move(-1) }},
		{keys: "pgdown ctrl+d", help: "Half a screen down", do: func() { turn(halfScreen) }},
		{keys: "pgup ctrl+u", help: "Half a screen up", do: func() { turn(-halfScreen) }},
		{keys: "home g", help: "To the start", do: func() { jump(false) }},
		{keys: "end G", help: "To the end", do: func() { jump(true) }},
	}
}
