//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"mcpwalk/demo"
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
	s.sees("✓ list_notes", "▲ edit_note", "enter call").press(enter).sees("✓ ok", `["note-a1"]`, "enter tools")

	s.read("note-b1").sees("⊘ isError", "not_in_project", "will not help", "-step up")

	s.pick("edit_note").press(enter, "note-a1", enter, "new text", enter, "one", enter, "key-1", enter).sees("expected_version takes JSON: integer")
	s.press(ctrlU, "1", enter).sees("Call edit_note?").press("y")
	s.sees("▲ 403 insufficient_scope", "needed notes:write", "granted notes:read", "missing notes:write", "enter step up").press(enter)
	s.sees("enter approve").press(enter).sees("Next: Token", "enter next").press("a").sees("✓ ok", "saved", "notes:read notes:write", "enter tools")
	s.read("note-a1").sees("new text").quits("q")
}

func TestScreenCallsAWritingToolOnlyAfterAYes(t *testing.T) {
	t.Parallel()
	server := newMock(t)
	s := walked(t, server)
	s.press(enter, enter).sees("Call write?").press(enter).sees("-Call write?", "enter call").press(enter, "y").sees("✓ ok", "enter tools")
	s.press("r").sees("Call write?").press(esc, "m", "tools/call", tab, `{"name":"write"}`, enter).sees("Call write?", `{"name":"write"}`).press("n").quits("q")
	if calls := server.seen("tools/call"); len(calls) != 1 {
		t.Errorf("%d calls, want 1", len(calls))
	}
}

func TestScreenTellsTheOtherEndingsApart(t *testing.T) {
	t.Parallel()
	server := newMock(t).on("tools/call", inTurn(send(502, "upstream is down"), answer(`{"content":[]}`), challenge))
	s := walked(t, server)
	s.press("m", "prompts/list", enter).sees("≠ JSON-RPC error", "Method not found", "enter tools")
	s.pick("read").press(enter, enter).sees("✗ request failed", "r retry").press("r").sees("✓ ok", "no content", "r retry")
	s.press("r").sees("◆ 401 unauthorized", "enter next")
}

func TestScreenNamesTheFaultAndRetriesAfterTheFix(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--fault", "issuer-slash").sees("enter next").press("a")
	s.sees("✗ Server metadata", "Fix, on the", "issuer-mismatch", "Findings ✗1", "r retry").press(enter).sees("! The walk has stopped", "then r to retry")
	s.press("6").sees("The chain breaks", "Hosts, predicted").press("1f").sees("repaired").press("r").sees("✓ Server metadata", "-Findings ✗", "enter next")
	s.press("[").sees("Against the attempt before", "issuer").loggedIn().quits("q")
}

func TestScreenChecksWhatALoginDoesNotShow(t *testing.T) {
	t.Parallel()
	onScreen(t, "demo").loggedIn().sees("C check").press("C").sees("✓ Refresh", "✓ Probe", "enter tools")
	s := onScreen(t, "demo", "--fault", "expiry-status").sees("enter next").press("a").sees("enter approve").press(enter)
	s.sees("✓ Refresh", "✗ Probe", "Fix, on the", "r retry").press("f").sees("repaired").press("r").sees("✓ Probe", "-Findings ✗")
}

func TestScreenIgnoresARuleOnAKey(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--fault", "pkce-unlisted").sees("enter next").press("i").sees("No rule has stopped the walk")
	s.press("a").sees("i ignore").press("i").sees("(ignored)", "enter next").press("a").sees("enter approve").press(enter).sees("only because an error was ignored")
}

func TestScreenKeepsTheRecordOfAnUnreachableServer(t *testing.T) {
	t.Parallel()
	server := newMock(t)
	server.Close()
	onScreen(t, server.endpoint).sees("enter next").press(enter).sees("✗ Connect", "Fix, on the", "r retry").press(tab).sees("→ POST", "✗ refused").quits("q")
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

func TestScreenAsksForAnIssuerAndAClientID(t *testing.T) {
	t.Parallel()
	issuer := newMock(t).on(serverPath, serverMetadata(`"registration_endpoint":"",`))
	server := newMock(t).on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["$","`+issuer.URL+`"]}`))
	s := onScreen(t, server.endpoint, "--authorize", "follow").sees("enter next").press("a").sees("Which authorization server?", issuer.URL).press(down, enter)
	s.sees("Register this redirect URI", "/callback").press("my-client", tab, "secret-77af01").sees("•••", "-secret-77af01").press(enter).sees("The chain holds")
	if id, secret, _ := issuer.seen("/token")[0].BasicAuth(); id != "my-client" || secret != "secret-77af01" {
		t.Errorf("the issuer got %q and %q", id, secret)
	}
}

func TestScreenConfirmsWhereASecretGoes(t *testing.T) {
	t.Parallel()
	server := newMock(t)
	s := onScreen(t, server.endpoint, "--authorize", "follow", "--client-id", "id", "--client-secret", "secret-77af01").sees("enter next").press("a")
	s.sees("Send the client secret?", server.URL).press(enter).sees("Register: Cancelled", "was not sent", "r retry")
	if sent := server.seen("/token"); len(sent) > 0 {
		t.Error("the secret was sent after a no")
	}
	s.press("r").sees("Send the client secret?").press("y").sees("✓ Register", "enter next").press("a").sees("The chain holds")
}

func TestScreenRefreshesRevokesAndLogsInAnew(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--era", "2025-11-25").loggedIn().sees("╰ session ").press("R").sees("✓ Refresh", "rotated", "enter tools")
	s.press("Xy").sees("✓ Revoke", "no token", "enter tools").press("R").sees("There is no token")
	s.press("L", "notes:run", enter).sees("scope notes:run").loggedIn().press("2").sees("7 tools", "enter call", "✓ run_report", "▲ read_note")
}

func TestScreenCountsDownToExpiry(t *testing.T) {
	t.Parallel()
	onScreen(t, "demo", "--token-lifetime", "2s").loggedIn().sees("token expired").read("note-a1").sees("✓ Refresh", "✓ ok")
}

func TestScreenShowsProgressCancelsAndFillsAForm(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--scope", "notes:read,notes:write,notes:run").loggedIn()
	s.pick("run_report").press(enter, "1000", enter, "y").sees("/1000", "esc cancel").press(esc).sees("run_report: Cancelled", "enter tools")
	s.pick("share_note").press(enter, "note-a1", enter, "y").sees("Who should see", "team@example.com")
	s.press("ops@example.com", tab, "  ", enter).sees("shared note-a1 with ops@example.com as editor", "enter tools")
	s.press("m", "resources/list", enter).sees("✓ ok", `"resources"`)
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
	s.press("T").sees("◆ 401", "r retry").press("3", up, up, "r").sees("Steps", "›✓ read", `read {"n":7}`, "r retry")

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

func TestScreenSearchesFoldsExplainsAndTakesTheMouse(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo").loggedIn().click("Server metadata").sees("›✓ Server metadata").press("/code_challenge_methods", enter).sees("╌╌ code_challenge_methods_supported", "PKCE")
	s.press("Y").copied("S256")
	s.press(esc).click("Wire").sees("→ GET").press("/jwks_uri", enter).sees(`"jwks_uri"`).press(" ").sees("{ … }", `-"jwks_uri"`).press("n").sees(`"jwks_uri"`)
	s.click("Timeline").press("/register", enter, enter).sees("→ POST", "/register", "-exchanges").press(esc, esc).sees("exchanges")
	s.press("5G").sees("Auth server", "POST code + verifier", "ms").press("2/delete", enter).sees("1 of 7", "-read_note")
}

func TestScreenWatchTimesARevocationUnderBothDesigns(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo").loggedIn().read("note-a1").press("c").sees("now trusts what it knew")
	s.press("w", tab, "100ms", enter).sees("x mark", "200  ✓ ok").press("ox").sees("Access has lasted", "The token lives until")
	s.press("c").sees("connection_revoked", "Access lasted between").press(esc).sees("· ended", "enter open").press(enter).sees("⊘ isError", "HTTP 200")
}

func TestScreenGridOpensACellsExchange(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--auto-approve", "--authorize", "follow").sees("enter next").press("a").sees("enter tools")
	s.pick("read_note").press("A", "note-a1,note-b1", tab, tab, tab, "runner=notes:run", enter).sees("runner", "not_in_project", "▲", "enter open")
	s.press(down, enter).sees("⊘ isError", `{"id":"note-b1"}`).press(esc, right, enter).sees("403 insufficient_scope", "as runner", "token 59m")
	s.press(tab).sees("→ POST").press("2", esc).sees("✓ read_note", "▲ run_report")
}

func TestScreenTourShowsWhatItSays(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--tour")
	for _, stop := range [][]string{
		{"One URL", "Next: Connect"}, {"Knock first", "list_notes"}, {"signpost", "Bearer resource_metadata="}, {"Who guards", "authorization_servers"},
		{"Where are its", "authorization_endpoint"}, {"introduces itself", "dynamic registration"}, {"Consent", "✓ Authorize"}, {"The token", "JWT claims"},
		{"A call that works", "✓ ok"}, {"at a glance", "tools/call read_note"}, {"will not help", "not_in_project"}, {"a login will help", "missing notes:write"},
		{"Step-up", "saved"}, {"checked on every call", "connection_revoked"}, {"token is trusted", "✓ ok"}, {"refused redirect", "✗ Connect"},
		{"expired MCP session", "HTTP 404"}, {"the same token", "✓ ok"},
	} {
		s.sees(append(stop, "enter next")...).press(enter)
	}
	first := demo.Faults()[0]
	s.sees("Fault 1", "-"+first.Name).press(enter).sees("That is the symptom", "✗ Connect", "-Fix, on the", "-"+first.Name).press(tab).sees("→ POST", "-"+first.Name)
	s.press("6").sees("-Fix, on the", "Verdict")
	s.press("d").sees("Fix, on the", first.Name).press(esc).sees("✓ "+first.Name, "›Fault 2")
	s.press("G").sees(fmt.Sprint("›Fault ", len(demo.Faults()))).press(esc).sees("Start the demo").quits(esc)
}
