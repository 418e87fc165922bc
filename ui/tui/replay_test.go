package tui

import (
	"strings"
	"testing"

	"mcpwalk/demo"
)

func TestReplayWindsThroughAWalkAndSendsNothing(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().replayed().sees("step 10 of 10", "✓ Token", "token 59m")
	s.press(",,").sees("step 8 of 10", "○ Token", "no token", ". forward").press("2").sees("enter open", ". forward")
	s.press("1<").sees("step 0 of 10", "Next: Connect").press(enter).sees("✓ Connect").press("v").sees("holds no secrets")
	for key := range strings.FieldsSeq("w r e T A m u") {
		s.press(key).sees("nothing is sent")
	}
	s.press("a7").sees("step 10 of 10", "No grid, watch or scenario")
}
