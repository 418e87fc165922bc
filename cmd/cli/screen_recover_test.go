//go:build unix

package cli_test

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
)

func TestScreenMovesToTheURLThatAFindingNames(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--fault", "wrong-path", "--auto-approve", "--authorize", "follow").sees("enter next").press("a").sees("wrong-path", "r retry")
	s.press("u").sees("Walk another URL").press(enter).sees("Next: Connect", "/mcp").press("a").sees("The chain holds", "enter tools")
	s.press("u", ctrlU, "ftp://x", enter).sees("scheme is ftp").press(down, enter).sees("Start the demo").quits(esc)
}

func TestScreenLeavesCredentialsWithTheirOrigin(t *testing.T) {
	t.Parallel()
	other := newMock(t)
	server := newMock(t).on("/old", send(302, "", "Location", "$/mcp")).on("/mcp", send(307, "", "Location", other.endpoint))
	s := onScreen(t, server.URL+"/old", "-H", "X-Api-Key: key-5d41402abc", "--token", "token-5d41402abc")
	for _, next := range []string{server.endpoint, other.endpoint} {
		s.sees("Nothing has been sent").press(enter).sees("Press u to try "+next, "u change URL").press("u", enter)
	}
	s.sees("Nothing has been sent").press(enter).sees("✓ Connect", "enter next").press("u", down, enter).sees("Start the demo")
	s.press(other.endpoint, enter).sees("Nothing has been sent").press(enter).sees("✓ Connect", "enter next")
	if server.seen("/mcp")[0].Header.Get("X-Api-Key") == "" {
		t.Error("the header did not go along to the same origin")
	}
	for _, r := range other.seen() {
		if sent := r.Header.Get("X-Api-Key") + r.Header.Get("Authorization"); sent != "" {
			t.Errorf("another origin got %q", sent)
		}
	}
}

func TestScreenTakesACancellationCalmly(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo").sees("enter next").press("a").sees("enter approve", "a person consents", "-could not open").press(esc)
	s.sees("Authorize: Cancelled", "Press r to run it again", "-✗", "-Fix", "r retry").press("r").sees("enter approve").press(enter).sees("Next: Token")

	server := newMock(t).on("tools/call", inTurn(stall, answer(`{"content":[]}`)))
	s = walked(t, server).pick("read").press(enter, enter).sees("… Calling read")
	for len(server.seen("tools/call")) == 0 && t.Context().Err() == nil {
		s.atRest(5 * time.Millisecond)
	}
	s.press(esc).sees("read: Cancelled", "-✗", "r retry").press("5").sees("Browser", "cancelled", "-✗").press("6").sees("The chain holds", "Hosts, predicted").press("r").sees("✓ ok")
}

func TestScreenQuitsDuringProgressAndDuringAForm(t *testing.T) {
	t.Parallel()
	open := func() *terminal { return onScreen(t, "demo", "--scope", "notes:read,notes:write,notes:run").loggedIn() }
	open().pick("run_report").press(enter, "1000", enter, "y").sees("/1000", "esc cancel").quits(ctrlC)
	open().pick("share_note").press(enter, "note-a1", enter, "y").sees("The server asks").quits(ctrlC)
}

func TestScreenRunsUntilAFaultShowsAndRetriesThroughTheRemedy(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"wrong-audience", "step-up-stuck"} {
		s := onScreen(t, "demo", "--fault", fault, "--auto-approve", "--authorize", "follow").sees("enter next").press("a")
		s.sees("Findings ✗", "f fix server", "r retry", "s save").press("4").sees("exchanges", "r retry").press("5").sees("messages", "r retry")
		s.press("1f").sees("repaired").press("r").sees("-Findings ✗", "enter tools")
	}
}

func TestScreenOffersOnlyKeysThatWork(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--fault", "tls-untrusted").sees("enter next").press("2").sees("not listed yet", "a run all").press("a")
	s.sees("✗ Connect", "r retry").press(enter).sees("! The walk has stopped", "-ignore").press("x").sees("x does nothing here")
	onScreen(t, "demo").loggedIn().read("note-a1").sees("e edit", "y copy curl", "demo, per-call", "MCP 2026-07-28")

	file := filepath.Join(t.TempDir(), "walk.jsonl")
	mcpwalk(t, "demo", "--save", file).exits(0)
	s = onScreen(t, "open", file).sees("Replay").press("7").sees("keeps the calls", "-press A")
	for _, key := range strings.Fields("w r e T A m u") {
		s.press(key).sees("nothing is sent").press("1").sees("Replay, step")
	}
}

func TestScreenWatchListsMarksInTheirPlace(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo").loggedIn().read("note-a1").press("w", tab, "100ms", enter).sees("200 ✓ ok").press("ox").sees("⊘ isError", "Access ")
	s.waitFor(func() error {
		if !regexp.MustCompile(`(?s)200  ✓ ok {7}.*marked.*200  ⊘ isError`).MatchString(s.emulator.String()) {
			return errors.New("the mark is not between the outcomes")
		}
		return nil
	})
}

func TestScreenGridLogsInAgainForOtherScopes(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--auto-approve", "--authorize", "follow").sees("enter next").press("a").sees("enter tools")
	s.pick("read_note").press("A", "note-a1", tab, tab, tab, "bob=notes:read notes:run", enter).sees("bob", "enter open", "-▲")
	s.pick("read_note").press("A", "note-a1", tab, tab, tab, "bob=notes:run", enter).sees("bob", "enter open", "▲")
}

func TestScreenGridSharesAFixedRedirectURI(t *testing.T) {
	t.Parallel()
	free := newMock(t)
	free.Close()
	server := newMock(t)
	s := onScreen(t, server.endpoint, "--redirect-uri", free.URL+"/callback").sees("enter next").press("a").inBrowser().sees("enter tools")
	s.pick("read").press("A", "1", tab, "n", tab, tab, "bob", enter).inBrowser().sees("bob", "done", "enter open")

	server.on("/token", send(400, `{"error":"invalid_grant"}`))
	s.pick("read").press("A", "1", tab, "n", tab, tab, "eve", enter).inBrowser().sees(`the login "eve" failed`)
	s.press("1G").sees("›✗ Token as eve", "enter tools") // and none of that login's further steps
}

// inBrowser does what a browser would with the login that is awaited.
func (s *terminal) inBrowser() *terminal {
	s.Helper()
	s.sees("Waiting for the browser").waitFor(func() error { s.clipboard = ""; return nil })
	_, callback := visit(s.TB.(*testing.T), s.press("y").copied("/authorize?"))
	visit(s.TB.(*testing.T), callback)
	return s
}

func TestScreenCutsLongNamesInTheMiddleAndSuitsALightTerminal(t *testing.T) {
	t.Parallel()
	server := newMock(t).on("tools/list", answer(`{"tools":[{"name":"github_enterprise_repository_pull_request_review_17"}]}`))
	s := inTheme(t, command(t, server.endpoint, "--authorize", "follow"), 80, 24, "light").sees("enter next").press("a").sees("enter tools")
	s.press("2").sees("github_enter…st_review_17").waitFor(func() error {
		for i := range 80 * 24 {
			if ink := s.emulator.CellAt(i%80, i/80).Style.Fg; ink == ansi.Green || ink == ansi.Yellow || ink == ansi.Cyan {
				return errors.New("a pale colour is on the screen")
			}
		}
		return nil
	})
}
