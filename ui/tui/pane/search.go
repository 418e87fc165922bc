package pane

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/ui/text"
)

// Contains reports whether the query occurs in s, in either case.
func Contains(s, query string) bool { return index(s, query) >= 0 }

// index looks for the query's first byte in both cases, so it neither copies s nor reads it byte by byte.
func index(s, query string) int {
	if query == "" {
		return 0
	}
	found := -1
	for _, first := range [2]byte{strings.ToLower(query)[0], strings.ToUpper(query)[0]} {
		for at := 0; found < 0 || at < found; at++ {
			next := strings.IndexByte(s[at:], first)
			if at += next; next < 0 || at+len(query) > len(s) {
				break
			}
			if strings.EqualFold(s[at:at+len(query)], query) && (found < 0 || at < found) {
				found = at
			}
		}
	}
	return found
}

// highlight marks the query in a styled row.
func highlight(row, query string) string {
	if query == "" {
		return row
	}
	plain := ansi.Strip(row)
	at := index(plain, query)
	if at < 0 {
		return row
	}
	match, from := plain[at:at+len(query)], text.Width(plain[:at])
	rest := ansi.TruncateLeft(row, from+text.Width(match), "")
	return ansi.Truncate(row, from, "") + ansi.ResetStyle + text.Theme.Warn.Reverse(true).Render(match) + highlight(rest, query)
}
