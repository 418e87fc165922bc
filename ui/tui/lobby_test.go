package tui

import (
	"fmt"
	"testing"

	"mcpwalk/demo"
)

func TestStartScreenOffersTheDemoAndTheConfiguration(t *testing.T) {
	t.Parallel()
	s := open(t, Options{Launcher: launcher{}}).sees("From your MCP configuration", "mcp.json is not JSON").click("local").sees("! Not applicable")
	s.click("Start the demo").sees("Next: Connect").press("u", down, enter).sees("Start the demo").press(esc)
	if !s.hasQuit {
		t.Error("Esc did not quit")
	}
}

func TestAFindingsURLStartsANewWalk(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Fault: "wrong-path", AutoApprove: true}).press("a").sees("wrong-path", "press u to try")
	s.press("u").sees("Walk another URL").press(enter).sees("Next: Connect", "/mcp").press("a").sees("The chain holds")
}

func TestTourShowsWhatItSays(t *testing.T) {
	t.Parallel()
	s := open(t, Options{Launcher: launcher{}, Tour: true}).press("o").sees("The tour is driving")
	for _, stop := range [][]string{
		{"What OAuth is for", "without knowing your password"}, {"Four parties", "Client Browser MCP server Auth server"},
		{"One URL", "Next: Connect"}, {"Knock first", "list_notes"}, {"signpost", "Bearer resource_metadata="}, {"Who guards", "authorization_servers"},
		{"Where are its", "authorization_endpoint"}, {"introduces itself", "dynamic registration"}, {"This is PKCE", "✓ Authorize", "S256 code_challenge"}, {"The token", "aud http"},
		{"A call that works", "✓ ok"}, {"at a glance", "tools/call read_note"}, {"short-lived", "✓ Refresh", "refresh_token"}, {"Why hosts differ", "Claude"},
		{"will not help", "not_in_project"}, {"a login will help", "missing notes:write"},
		{"Step-up", "saved"}, {"checked on every call", "connection_revoked"}, {"token is trusted", "✓ ok"}, {"refused redirect", "✗ Connect"},
		{"expired MCP session", "HTTP 404"}, {"the same token", "✓ ok"},
	} {
		s.sees(append(stop, "enter next")...).press(enter)
	}
	s.sees("Diagnose a fault")
}

func TestLeavingTheTourHandsOverTheDemo(t *testing.T) {
	t.Parallel()
	open(t, Options{Launcher: launcher{}, Tour: true}).press("2", esc).sees("Tour 1/", "esc leave tour").press(esc).sees("-Tour 1/").press("a").sees("✓ Token")
}

func TestPracticeConcealsTheDiagnosisUntilAsked(t *testing.T) {
	t.Parallel()
	first := demo.Faults()[0].Name
	s := open(t, Options{Launcher: launcher{}}).click("Diagnose a fault").sees("Fault 1", "-"+first).press(enter)
	s.sees("That is the symptom", "✗ Connect", "-Fix, on the", "-"+first).press(tab).sees("→ POST", "-"+first).press("r").sees("Press d for the diagnosis first")
	s.press("6").sees("-Fix, on the", "Verdict").press("d").until("Fix, on the", first).press(esc).sees("✓ "+first, "›Fault 2")
	s.press("G").sees(fmt.Sprint("›Fault ", len(demo.Faults()))).press(esc).sees("Start the demo")
}
