package tui

import (
	"testing"

	"mcpwalk/demo"
)

func TestHostsSetsEachHostAgainstTheSteps(t *testing.T) {
	s := onDemo(t, demo.Options{}).loggedIn().press("9").sees("Not tried: press C", "-Works for", "connect meta issuer", "○ Claude", "✗ opencode", "Claude: would work once public")
	s.press(enter).sees("would work once public", "Evidence").press(tab, tab).sees("first request")
}

func TestCheckKeyTriesTheHosts(t *testing.T) {
	onDemo(t, demo.Options{}).resize(160, 40).loggedIn().press("9C").sees("Works for", "more once public", "-Not tried")
}
