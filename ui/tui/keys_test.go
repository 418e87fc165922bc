package tui

import (
	"strconv"
	"testing"

	"mcpwalk/demo"
)

func TestAKeyThatDoesNotApplySaysWhy(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Fault: "tls-untrusted"}).press("a", enter).sees("! The walk has stopped", "-ignore").press("x").sees("x does nothing here")
	s.press("?").sees("Run every planned step. Not now: the walk has stopped").press("G").sees("Ctrl-C quits").press("q").sees("✗ Connect")
}

func TestEveryKeyOfEveryPageHasItsHelpAndNoRival(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().read("note-a1").press("1").sees("e edit", "y copy curl", "demo, per-call", "MCP 2026-07-28")
	for page := range newPages() {
		table := s.press(strconv.Itoa(page + 1)).shell.keyTable()
		for i, b := range table {
			if b.keys != "" && (b.help == "" || table.index(b.keys) != i) {
				t.Errorf("page %d: %q has no help, or is bound twice", page+1, b.keys)
			}
		}
	}
}
