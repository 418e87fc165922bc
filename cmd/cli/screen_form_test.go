//go:build unix

package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// withTool has one read-only tool, named read.
func withTool(t *testing.T, schema string) *mock {
	schema = strings.ReplaceAll(schema, "$", `\u0024`) // the mock would put its origin there
	return newMock(t).on("tools/list", answer(`{"tools":[{"name":"read","annotations":{"readOnlyHint":true},"inputSchema":`+schema+`}]}`))
}

func (m *mock) wantArguments(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, call := range m.seen("tools/call") {
		got = append(got, gjson.Get(call.Text, "params.arguments").Raw)
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("the server got %q, want %q", got, want)
	}
}

func TestScreenSendsAndCopiesSecretsAsTheyWereSent(t *testing.T) {
	t.Parallel()
	server := withTool(t, `{"properties":{"password":{"type":"string"}}}`).on("/authorize", callBack("code=ab%2Bcd%2Fef%26gh12"))
	s := walked(t, server).pick("read").press(enter, `a"b\n12`, enter).sees(`"password":"[secret:`, "r retry")
	s.press("r", "3").sees("2 calls", "r retry").press("vy").copied(`a\"b\\n12`)
	s.press("1").click("✓ Token").sees("›✓ Token").press("y").copied("code=ab%2Bcd%2Fef%26gh12")
	server.wantArguments(t, `{"password":"a\"b\\n12"}`, `{"password":"a\"b\\n12"}`)
}

func TestScreenSearchesAndCopiesOddText(t *testing.T) {
	t.Parallel()
	const family = "👩\u200d👩\u200d👧"
	server := newMock(t).on("tools/call", answer(`{"content":[{"type":"text","text":"note ⚠️ `+family+` careful\u001b[201~\r\u202e"}]}`))
	s := walked(t, server).pick("read").press(enter, enter).sees("careful", "r retry").press(right, "/⚠", enter).sees("n next match", "note ⚠ 👩 careful")
	s.neverDrew("\u200d", "\ufe0f").press("Y").copied(family + ` careful\x1b[201~\r\u202e`)
}

func TestScreenOutlivesAnInterruptedEditor(t *testing.T) {
	t.Parallel()
	cmd := command(t, "demo")
	cmd.Env = append(cmd.Env, "EDITOR=sh "+writeFile(t, "editor", "echo editing; exec sleep 30\n"))
	s := inTerminal(t, cmd, 80, 24).loggedIn().press("m", "ping", ctrlG)
	s.waitFor(func() error {
		if !strings.Contains(s.emulator.String(), "editing") {
			return errors.New("the editor has not started")
		}
		return nil
	})
	s.press(ctrlC).sees("interrupt", "method* ping").press(enter).sees("ping", "r retry", "-Send a request")
	_ = s.cmd.Process.Signal(os.Interrupt)
	s.quits("")
}

func TestScreenSavesAtHomeAndExportsByName(t *testing.T) {
	t.Parallel()
	cmd, home := command(t, "demo"), t.TempDir()
	cmd.Env = append(cmd.Env, "HOME="+home)
	s := inTerminal(t, cmd, 80, 24).loggedIn().press("s", "~/absent/walk", enter).sees("no such file", "file* ~/absent/walk")
	s.press(ctrlU, "~/walk.har", enter).sees("Saved")
	if har := contentOf(t, filepath.Join(home, "walk.har")); !gjson.Get(har, "log.entries.0.request.url").Exists() {
		t.Errorf("not a HAR: %.200s", har)
	}
}

func TestScreenShowsAndResendsDataThatMatchesAHeader(t *testing.T) {
	t.Parallel()
	server := withTool(t, `{"properties":{"account":{"type":"integer"}}}`)
	server.on("tools/call", answer(`{"content":[],"structuredContent":{"account":1234567890123456}}`))
	s := walked(t, server, "-H", "X-Account-Id: 1234567890123456")
	s.pick("read").press(enter, "1234567890123456", enter).sees("✓ ok", `"account": 1234567890123456`, "r retry")
	s.press("r", "3").sees("2 calls", "r retry")
	server.wantArguments(t, `{"account":1234567890123456}`, `{"account":1234567890123456}`)
}
