package tui

import (
	"testing"

	"mcpwalk/demo"
)

func TestHostsSetsEachHostAgainstTheSteps(t *testing.T) {
	s := onDemo(t, demo.Options{}).loggedIn().press("9").sees("of 14 hosts", "con res srv", "○ Claude", "✗ opencode")
	s.press(enter).sees("would work once public", "Evidence").press(tab, tab).sees("first request")
}
