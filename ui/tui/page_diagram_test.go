package tui

import (
	"testing"

	"mcpwalk/demo"
)

func TestDiagramOpensAMessageAndIsAnInsetOfTheChain(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().press("5").sees("Auth server", "POST code + verifier")
	s.press("g", enter).sees("→ POST", "-Auth server").press("1").sees("-Messages")
	s.resize(160, 50).sees("Steps", "Messages").click("Messages").sees("messages", "-Steps")
}
