//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestScreenNewcomerLogsInIsDeniedAndStepsUp(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo")
	for _, next := range []string{"Connect", "Session", "Tools", "Challenge"} {
		s.sees("Next: "+next, "enter next").press(enter)
	}
	s.sees("WWW-Authenticate", `scope="notes:read"`, "Parsed: Bearer")
	for _, next := range []string{"Resource metadata", "Server metadata", "Register", "Authorize"} {
		s.sees("Next: "+next, "enter next").press(enter)
	}
	s.sees("code_challenge_method S256", "enter approve").press(enter).sees("Next: Token", "enter next").press(enter)
	s.sees("JWT claims", "token 59m", "Next: Tools", "enter next").press(enter).sees("enter tools").press(enter)
	s.sees("✓ list_notes", "▲ edit_note", "enter call").press(enter).sees("✓ ok", `["note-a1"]`, "enter call")

	s.read("note-b1").sees("⊘ isError", "not_in_project", "will not help", "-step up")

	s.pick("edit_note").press(enter, "note-a1", enter, "new text", enter, "one", enter, "key-1", enter).sees("expected_version must be of type integer")
	s.press(ctrlU, "1", enter).sees("Call edit_note?").press("y")
	s.sees("▲ 403 insufficient_scope", "needed notes:write", "granted notes:read", "missing notes:write", "enter step up").press(enter)
	s.sees("enter approve").press(enter).sees("Next: Token", "enter next").press("a").sees("✓ ok", "saved", "notes:read notes:write", "enter tools")
	s.read("note-a1").sees("new text").quits("q")
}

func TestScreenRestoresTheTerminalWhenInterrupted(t *testing.T) {
	t.Parallel()
	onScreen(t, "demo").sees("enter next").press("a").sees("waiting for you").quits(ctrlC)
	s := onScreen(t, "demo").loggedIn()
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	s.quits("")
	onScreen(t, newMock(t).on("/mcp", stall).endpoint).sees("enter next").press(enter).sees("… Connect").press("?").sees("Keys").quits(ctrlC)
}

func TestScreenMasksSecretsUntilAsked(t *testing.T) {
	t.Parallel()
	s := walked(t, newMock(t))
	s.press(tab, "y").sees("Authorization: Bearer [token:")
	if curl := s.copied("curl "); strings.Contains(curl, mockToken) || !strings.Contains(curl, "$TOKEN_") {
		t.Errorf("the copy should hold a variable for the token: %s", curl)
	}
	s.neverDrew(mockToken)
	s.press("v").sees("Bearer "+mockToken, "secrets shown").press("y").copied(mockToken)
	s.press("v").sees("-" + mockToken)
}

func TestScreenTakesAPastedCallback(t *testing.T) {
	t.Parallel()
	s := onScreen(t, newMock(t).endpoint, "--authorize", "paste").sees("enter next").press("a").sees("address*", "/authorize?response_type=code").press("\x19")
	_, callback := visit(t, s.copied("/authorize?"))
	s.press("oops", enter).sees("paste the whole address", "address*").press(ctrlU).paste(callback + "\n").press(enter).sees("The chain holds")
}

func TestScreenGoesOnWhenTheBrowserComesBack(t *testing.T) {
	t.Parallel()
	onScreen(t, newMock(t).endpoint).sees("enter next").press("a").inBrowser().sees("The chain holds")
}

func TestScreenCountsDownToExpiry(t *testing.T) {
	t.Parallel()
	onScreen(t, "demo", "--token-lifetime", "2s").loggedIn().sees("token expired").read("note-a1").press("1").sees("✓ Refresh", "✓ ok")
}

func TestScreenSavesWithoutOverwritingAndReplays(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "walk.jsonl", "mine")
	s := onScreen(t, "demo").loggedIn().press("s", ctrlU, path, enter).sees("The file exists").press(enter).sees("-The file exists")
	if content := contentOf(t, path); content != "mine" {
		t.Fatalf("the file was replaced unasked: %.100s", content)
	}
	s.press("s", ctrlU, path, enter).sees("The file exists").press("y").sees("Saved").quits("q")

	s = onScreen(t, "open", path).sees("step 10 of 10", "✓ Token", "token 59m").press(",,").sees("step 8 of 10", "○ Token", "no token")
	s.press("<").sees("step 0 of 10", "Next: Connect").press(enter).sees("✓ Connect").press("v").sees("holds no secrets").quits("q")

	whole := contentOf(t, path)
	if err := os.WriteFile(path, []byte(whole[:len(whole)/2]), 0o600); err != nil {
		t.Fatal(err)
	}
	onScreen(t, "open", path).sees("Read up to the damage", "✓ Connect")
}

func TestScreenEditsAndResends(t *testing.T) {
	t.Parallel()
	server, editor := newMock(t), filepath.Join(t.TempDir(), "editor")
	if err := os.WriteFile(editor, []byte("#!/bin/sh\nsed s/7/8/ \"$1\" >\"$1.new\" && mv \"$1.new\" \"$1\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd := command(t, server.endpoint, "--authorize", "follow")
	cmd.Env = append(cmd.Env, "EDITOR="+editor)
	s := inTerminal(t, cmd, 80, 24)
	for _, next := range []string{"Connect", "Challenge", "Resource metadata", "Server metadata", "Register"} {
		s.sees("Next: "+next, "enter next").press(enter)
	}
	s.sees("Next: Authorize", "enter next").press(down, "e").sees("Edit Authorize").press(" admin", enter).sees("✎ Authorize", "enter next").press("a").sees("enter tools")
	s.pick("read").press(enter, "7", enter).sees(`read {"n":7}`, "r retry")
	s.press("e", ctrlR).sees(`"n": 7`, "ctrl+r form").press(ctrlG).sees(`"n": 8`, "ctrl+r form").press(up, "X-Trace: on", enter).sees(`read {"n":8}`, "edited by you", "r retry")
	s.press("T").sees("◆ 401", "r retry").press("3", up, up, "r").sees("4 calls", "›✓ read", `read {"n":7}`, "r retry")

	var calls []string
	for _, call := range server.seen("tools/call") {
		calls = append(calls, regexp.MustCompile(`"n":\d`).FindString(call.Text)+call.Header.Get("X-Trace")+strings.TrimSuffix(call.Header.Get("Authorization"), " "+mockToken))
	}
	if got, want := strings.Join(calls, " "), `"n":7Bearer "n":8onBearer "n":8 "n":7Bearer`; got != want {
		t.Errorf("the server saw %s, want %s", got, want)
	}
	if scope := server.seen("/authorize")[0].FormValue("scope"); scope != "read admin" {
		t.Errorf("the scope was %q", scope)
	}
}
