//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// atEverySize runs a story at the sizes that the screen is made for. Each frame that it waits for is checked for overflow.
func atEverySize(t *testing.T, story func(t *testing.T, open func(args ...string) *terminal)) {
	type look struct {
		width, height int
		theme         string
	}
	looks := []look{{80, 24, "dark"}, {120, 40, "light"}, {200, 60, "dark"}}
	if *pictures != "" {
		looks = []look{{80, 24, "dark"}, {80, 24, "light"}, {160, 50, "dark"}, {160, 50, "light"}}
	}
	for _, l := range looks {
		t.Run(fmt.Sprintf("%dx%d %s", l.width, l.height, l.theme), func(t *testing.T) {
			t.Parallel()
			story(t, func(args ...string) *terminal { return inTheme(t, command(t, args...), l.width, l.height, l.theme) })
		})
	}
}

func TestScreenViewsOfALoginFit(t *testing.T) {
	atEverySize(t, func(_ *testing.T, open func(...string) *terminal) {
		s := open("demo", "--quirk", "slash-307").shot("01-preview", "Next: Connect")
		s.press("a").shot("02-consent", "waiting for you", "code_challenge").press(enter).shot("03-chain", "the token has not passed", "enter tools")
		s.press("/Challenge", enter).shot("04-challenge", "›✓ Challenge", "WWW-Authenticate", "Parsed: Bearer").press(esc)
		s.press(tab).shot("05-wire", "→ POST").press(right, down, down).shot("06-definition", "╌╌", "esc back").press(left)
		s.press(tab).shot("07-timing", "total", "-→ POST").press(down, tab).shot("08-why", "What is asked")
		s.press(tab, "/Server meta", enter, esc).shot("09-metadata", "authorization_endpoint").press(down, down, down).shot("10-token", "JWT claims")
		s.press("2").shot("11-tools", "destructive").press(down, down, enter).shot("12-form", "expected_version*")
		s.press("note-a1", enter, "새 노트 🎉 text", enter, "1", enter, "key", enter).shot("13-confirm", "not marked read-only")
		s.press("y").shot("14-step-up", "insufficient_scope", "enter step up").press("a").sees("enter approve").press(enter).sees("saved", "enter tools")
		s.read("note-b1").shot("15-denial", "isError").pick("preview_note").press(enter, "note-a1", enter).shot("16-image", "image/png", "r retry", "-Call preview_note")
		s.pick("share_note").press(enter, "note-a1", enter, "y").shot("17-elicitation", "The server asks").press(enter).sees("shared note-a1", "enter call")
		s.press("3").shot("18-calls", "5 calls").press("e").shot("19-edit", "+ header").press(esc)
		s.press("4").shot("20-timeline", "exchanges").press("5g").shot("21-diagram", "Browser", "server/discover")
		s.press("6p1").sees("✓ Probe", "enter tools").press("6").shot("22-findings", "Claude")
		s.press("?").shot("23-help", "Run every planned step").press(esc, "o").shot("24-owner", "Revoke the connection").press(esc)
		s.pick("read_note").press("A", "note-a1, note-b1, nothing", tab, tab, tab, "second").shot("25-grid-form", "other logins").press(enter)
		s.sees("enter approve").press(enter).shot("26-grid", "not_found", "enter open")
		s.pick("read_note").press("w", "note-a1", tab, ctrlU, "100ms", enter).sees("x mark", "200  ✓ ok").press("ox").shot("27-watch", "marked", "⊘ isError")
		s.quits(ctrlC)
	})
}

func TestScreenViewsOfAFaultFit(t *testing.T) {
	atEverySize(t, func(t *testing.T, open func(...string) *terminal) {
		file := filepath.Join(t.TempDir(), "walk.jsonl")
		s := open("demo", "--fault", "issuer-slash", "--save", file).sees("enter next").press("a").shot("30-fault", "issuer-mismatch", "f fix server")
		s.press("f").sees("repaired").press("r").sees("✓ Server metadata", "enter next").press("[").shot("31-diff", "Against the attempt before").quits("q")
		open("open", file).shot("32-replay", "Replay, step")
		open().shot("33-start", "Start the demo").press(down, down, down, enter).shot("34-faults", "Fault 1").
			press(down, down, down, enter).shot("35-symptom", "d diagnosis", "That is the symptom")
		s = open("demo", "--tour")
		for stop := 1; stop <= 22; stop++ {
			s.shot(fmt.Sprintf("36-tour-%02d", stop), fmt.Sprintf("Tour %d/", stop), "enter next").press(enter)
		}
		open("demo", "--authorize", "paste").sees("enter next").press("a").shot("37-paste", "address*")
		s = open("demo", "--fault", "redirect-post-to-get").sees("enter next").press("a").shot("38-moved", "press u to try")
		s.press("u").shot("39-url", "Back to the start screen").press(enter).sees("Next: Connect").press("2").shot("40-no-tools", "not listed yet")
		s.press("a").sees("enter approve").press(esc).shot("41-cancelled", "Authorize: Cancelled", "r retry")
	})
}

func TestScreenTooSmallSaysSoAndRecovers(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo").loggedIn()
	s.resize(60, 20).sees("mcpwalk needs 80x24", "60x20").resize(120, 40).sees("the token has not passed", "Resource metadata").quits("q")
}

func TestScreenWithoutColourTellsTheSame(t *testing.T) {
	t.Parallel()
	cmd := command(t, "demo")
	cmd.Env = append(cmd.Env, "NO_COLOR=1")
	s := inTerminal(t, cmd, 80, 24).loggedIn().read("note-b1").sees("⊘ isError").press("1").sees("›⊘ read_note").press("2", esc).sees("▲ edit_note", "destructive")
	s.waitFor(func() error {
		for i := range 80 * 24 {
			if style := s.emulator.CellAt(i%80, i/80).Style; style.Fg != nil || style.Bg != nil {
				return fmt.Errorf("cell %d has a colour", i)
			}
		}
		return nil
	})
}

func TestScreenShowsAServersControlSequencesAsText(t *testing.T) {
	t.Parallel()
	const hostile = `한글🎉\u001b]0;owned\u0007\u001b[2J\u202e\r\n`
	server := newMock(t).
		on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["$"],"x`+hostile+`":"`+hostile+`"}`)).
		on("/register", send(201, `{"client_id":"`+hostile+`"}`, "X-Raw", "\xc2\x9b2J\xff")).
		on("/token", send(200, `{"access_token":"`+mockToken+`","token_type":"Bearer","scope":"`+hostile+`"}`)).
		on("initialize", answer(`{"protocolVersion":"2025-11-25","capabilities":{},"instructions":"`+hostile+`","serverInfo":{"name":"`+hostile+`"}}`, "Mcp-Session-Id", "\xc2\x9b2J")).
		on("tools/list", answer(strings.ReplaceAll(`{"tools":[{"name":"@","description":"@","securitySchemes":[{"type":"oauth2","scopes":["@"]}],`+
			`"inputSchema":{"properties":{"@":{"type":"@","description":"@","default":"@"},"b":{"enum":["@"],"default":"@"},"c":{"examples":["@"]}}}}]}`, "@", hostile))).
		on("tools/call", answer(strings.ReplaceAll(`{"content":[{"type":"text","text":"@"},{"type":"@","uri":"@","name":"@"}],"structuredContent":{"@":"@"}}`, "@", hostile)))
	s := inTerminal(t, command(t, server.endpoint, "--authorize", "follow"), 120, 40).sees("enter next").press("a").sees("enter tools")
	s.press(enter).sees(`한글🎉\x1b]0;owned\x07`).press(enter).sees("raw JSON").press(enter).sees("Call it").press("y").sees("✓ ok", "enter call")
	for page := range 6 {
		s.press(fmt.Sprint(page+1), "g")
		for row := range 10 {
			for view := range 4 {
				// A search that fails names itself, which shows that this view has been drawn.
				query := fmt.Sprint("zq", page, row, view)
				s.press(tab, right, "/", query, enter).sees("Nothing here matches " + query).press(left)
			}
			s.press(down)
		}
	}
	s.quits("q")
	s.neverDrew("\x1b]0;owned", "\u202e", "\xc2\x9b")
}

func TestScreenStartsFromAURLOrAConfiguredServer(t *testing.T) {
	t.Parallel()
	server, dir := newMock(t), t.TempDir()
	configured := `{"mcpServers":{ // the project's
		"local":{"command":"npx"}, "notes":{"type":"http","url":"` + server.endpoint + `","headers":{"X-Api-Key":"key-5d41402abc"}},}}`
	if err := os.WriteFile(filepath.Join(dir, ".mcp.json"), []byte(configured), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := command(t)
	cmd.Dir = dir
	s := inTerminal(t, cmd, 80, 24).sees("From your MCP configuration").click("local").sees("! Not applicable").click("notes  ")
	s.sees("Next: Connect").press(enter).sees("✓ Connect", "enter next").press(tab).sees("X-Api-Key: [", "-key-5d41402abc")
	if got := server.seen()[0].Header.Get("X-Api-Key"); got != "key-5d41402abc" {
		t.Errorf("the server got the key %q", got)
	}
	s = onScreen(t).sees("Start the demo").press("npx my-server", enter).sees("✗ that is the command", "Give a URL, such as https://notes.example/mcp").press(ctrlU)
	s.paste(` "`+server.endpoint+`" `).press(enter).sees("Next: Connect", "POST "+server.endpoint).quits("q")
}
