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
			at += next
			if next < 0 || at+len(query) > len(s) {
				break
			}
			if strings.EqualFold(s[at:at+len(query)], query) && (found < 0 || at < found) {
				found = at
			}
		}
	}
	return found
}

// highlight marks the query in a styled row. A match that is part of a grapheme marks all of it.
func highlight(row, query string) string {
	plain := ansi.Strip(row)
	if query == "" || !Contains(plain, query) {
		return row
	}
	marked, done := "", 0
	for at := index(plain, query); at >= 0; at = index(plain[done:], query) {
		start, end := done, done
		for end < done+at+len(query) {
			cluster, _ := ansi.FirstGraphemeCluster(plain[end:], ansi.GraphemeWidth)
			end += len(cluster)
			if end <= done+at {
				start = end
			}
		}
		marked += ansi.Cut(row, text.Width(plain[:done]), text.Width(plain[:start])) + ansi.ResetStyle + text.Theme.Warn.Reverse(true).Render(plain[start:end])
		done = end
	}
	return marked + ansi.TruncateLeft(row, text.Width(plain[:done]), "")
}
