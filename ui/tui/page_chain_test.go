package tui

import (
	"strings"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/internal/mock"
)

func TestChainNamesTheFaultAndRetriesAfterTheFix(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Fault: "issuer-slash"}).press("a")
	s.sees("✗ Server metadata", "Fix, on the", "issuer-mismatch", "Findings ✗1", "r retry").press(enter).sees("! The walk has stopped", "then r to retry")
	s.press("f").sees("repaired").press("r").sees("✓ Server metadata", "-Findings ✗", "enter next")
	s.press("[").sees("Against the attempt before", "issuer").loggedIn()
}

func TestChainChecksWhatALoginDoesNotShow(t *testing.T) {
	t.Parallel()
	onDemo(t, demo.Options{}).loggedIn().sees("C check").press("C").sees("✓ Refresh", "✓ Probe", "enter tools")
	s := onDemo(t, demo.Options{Fault: "expiry-status"}).press("a", enter)
	s.sees("✓ Refresh", "✗ Probe", "Fix, on the", "r retry").press("f").sees("repaired").press("r").sees("✓ Probe", "-Findings ✗")
}

func TestChainIgnoresARuleOnAKey(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Fault: "pkce-unlisted"}).press("i").sees("No rule has stopped the walk")
	s.press("a").sees("i ignore").press("i").sees("(ignored)", "enter next").press("a", enter).sees("only because an error was ignored")
}

func TestChainRefreshesRevokesAndLogsInAnew(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Era: demo.Sessions}).loggedIn().sees("╰ session ").press("R").sees("✓ Refresh", "rotated")
	s.press("Xy").sees("✓ Revoke", "no token").press("R").sees("There is no token")
	s.press("L", "notes:run", enter).sees("scope notes:run").loggedIn().press("2").sees("9 tools", "✓ run_report", "▲ read_note")
}

func TestChainRunsUntilAFaultShowsAndRetriesThroughTheRemedy(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"wrong-audience", "step-up-stuck"} {
		s := onDemo(t, demo.Options{Fault: fault, AutoApprove: true}).press("a")
		s.sees("Findings ✗", "f fix server", "r retry", "s save").press("4").sees("exchanges", "r retry").press("5").sees("messages", "r retry")
		s.press("1f").sees("repaired").press("r").sees("-Findings ✗", "enter tools")
	}
}

func TestChainTakesACancelledLoginCalmly(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).press("a").sees("a person consents", "esc cancel").press("y").copied("/authorize?").press(esc)
	s.sees("Authorize: Cancelled", "Press r to run it again", "-✗", "-Fix").press("6").sees("did not finish the authorize step")
	s.press("r").sees("enter approve").press(enter).sees("Next: Token")
}

func TestChainEditsTheNextStep(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).press(enter, down, down, "e").sees("Only the next step")
	s.press(up, "e").sees("Edit Session").press(esc).sees("-Edit Session")
	s.press(strings.Repeat(enter, 6)).sees("Next: Authorize").press(down, "e", " notes:run", enter, enter).sees("✎ Authorize")
	s.press("a").sees("notes:read notes:run")
}

func TestChainSearchesFoldsExplainsAndTakesTheMouse(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().click("Server metadata").sees("›✓ Server metadata")
	s.press("/code_challenge_methods", enter).sees("╌╌ code_challenge_methods_supported", "PKCE").press("Y").copied("S256")
	s.press(esc).click("Wire").sees("→ GET").press("/jwks_uri", enter).sees(`"jwks_uri"`).press(" ").sees("{ … }", `-"jwks_uri"`).press("n").sees(`"jwks_uri"`)
	s.press("z").sees("-Steps").press(esc, esc).sees("Steps")
}

func TestChainKeepsTheRecordOfAnUnreachableServer(t *testing.T) {
	t.Parallel()
	server := mock.New(t)
	server.Close()
	onMock(t, server).sees("enter next").press(enter).sees("✗ Connect", "Fix, on the", "r retry").press(tab).sees("→ POST", "✗ refused")
}

func TestChainSaysThatExperimentsAreUnderWay(t *testing.T) {
	t.Parallel()
	refusal := mock.Send(500, "")
	server := mock.New(t).On("tools/list", mock.InTurn(refusal, refusal, mock.Stall))
	onMock(t, server).begin("a").until("… The tools step failed. Running experiments", "1 trial so far")
}
