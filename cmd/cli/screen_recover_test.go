//go:build unix

package cli_test

import (
	"errors"
	"testing"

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

func TestScreenQuitsDuringProgressAndDuringAForm(t *testing.T) {
	t.Parallel()
	open := func() *terminal { return onScreen(t, "demo", "--scope", "notes:read,notes:write,notes:run").loggedIn() }
	open().pick("run_report").press(enter, "1000", enter, "y").sees("/1000", "esc cancel").quits(ctrlC)
	open().pick("share_note").press(enter, "note-a1", enter, "y").sees("The server asks").quits(ctrlC)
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
	s.press("2").sees("github_ente…t_review_17").waitFor(func() error {
		for i := range 80 * 24 {
			if ink := s.emulator.CellAt(i%80, i/80).Style.Fg; ink == ansi.Green || ink == ansi.Yellow || ink == ansi.Cyan {
				return errors.New("a pale colour is on the screen")
			}
		}
		return nil
	})
}

func TestScreenTellsOfAFailedBrowser(t *testing.T) {
	cmd := command(t, "demo")
	cmd.Env = append(cmd.Env, "BROWSER=false")
	s := inTerminal(t, cmd, 80, 24).sees("enter next").press("a").sees("$BROWSER (false) ended with exit status 1")
	s.press(enter).sees("✓ Token", "enter tools")
}
