package tui

import (
	"testing"

	"mcpwalk/demo"
)

func TestTimelineFollowsTheWalkAndOpensAnExchange(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{AutoApprove: true}).click("4 Time").sees("Nothing has been sent", "enter next")
	s.press("a").sees("exchanges", "POST /token", "/ search").press("/", "/register", enter, enter).sees("→ POST", "redirect_uris", "-exchanges")
	s.press(esc, esc).sees("exchanges").press("/absent", enter).sees("Nothing here matches absent")
}
