//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestScreenViewsOfADayFit(t *testing.T) {
	atEverySize(t, func(_ *testing.T, open func(...string) *terminal) {
		s := open("demo", "--scope", "notes:read notes:run").loggedIn().press("2").shot("50-catalogue", "4 resources", "review_note")
		s.press("/guide", enter, enter).shot("51-resource", "Call list_notes first", "enter read")
		s.press("/", ctrlU, "for a review", enter, enter).sees("Get review_note").press("note-a", ctrlN).shot("52-completion", "suggests: note-a1")
		s.press(enter).shot("53-prompt", "Write a friendly review", "r retry")
		s.pick("run_report").press(enter, "1", enter).shot("54-yes", "stop asking").press("!").sees("✓ ok", "Tools*", "r retry")
		s.press(esc).shot("55-changed", "changed", "9 tools").click(" Log").shot("56-log", "subscriptions/listen", "resources/list_changed")
		s.press("1.").sees("Connect retry", "run_report retry", "enter tools").press("g").shot("57-folded", "earlier attempts")
		s.quits(ctrlC)
	})
}

func TestScreenViewsOfANestedFormFit(t *testing.T) {
	atEverySize(t, func(t *testing.T, open func(...string) *terminal) {
		server := withTool(t, `{"required":["owner"],"properties":{"owner":{"required":["email"],"properties":{"email":{"type":"string"},`+
			`"role":{"enum":["admin","guest"],"default":"guest"}}},"tags":{"type":"array","items":{"type":"string","enum":["red","green"]}}}}`)
		s := open(server.endpoint, "--authorize", "follow").sees("enter next").press("a").sees("enter tools").pick("read")
		s.press(enter, ctrlR).shot("58-skeleton", `"role": "guest"`).press(ctrlR, "a@example.com", tab, tab, "blue", enter).shot("59-nested", "sends it anyway")
		s.press(enter).sees("✓ ok", "r retry").press("S").shot("60-keep", "No secret is kept")
		server.wantArguments(t, `{"owner":{"email":"a@example.com"},"tags":["blue"]}`)
	})
}

func TestScreenKeepsAServerWithItsCallsAndNoSecret(t *testing.T) {
	t.Parallel()
	server, home := newMock(t), t.TempDir()
	atHome := func(args ...string) *terminal {
		cmd := command(t, args...)
		cmd.Env = append(cmd.Env, "HOME="+home, "XDG_CONFIG_HOME="+home)
		return inTerminal(t, cmd, 80, 24)
	}
	s := atHome(server.endpoint, "--authorize", "follow", "--scope", "read", "-H", "X-Api-Key: key-5d41402abc").sees("enter next").press("a").sees("enter tools")
	s.pick("read").press(enter, "7", enter).sees("✓ ok", "r retry").press("S", "mine", enter).sees("Kept as mine", "Left out", "X-Api-Key").quits("q")
	err := filepath.WalkDir(home, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(contentOf(t, path), "key-5d41402abc") {
			t.Errorf("%s has the key", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	s = atHome("--authorize", "follow").sees("Kept servers", "mine").press(down, enter).sees("Next: Connect").press("3").sees("1 kept", `read {"n":7}`)
	s.press(enter).sees("✓ ok", "1 call", "r retry")
	server.wantArguments(t, `{"n":7}`, `{"n":7}`)
	if asked := server.seen("/authorize")[1].URL.Query().Get("scope"); asked != "read" {
		t.Errorf("the kept server's login asked for %q", asked)
	}
}

func TestScreenSavesItsCallsAsAScenarioThatRuns(t *testing.T) {
	t.Parallel()
	server, file := newMock(t), filepath.Join(t.TempDir(), "calls.yaml")
	s := walked(t, server).pick("read").press(enter, "7", enter).sees("✓ ok", "r retry")
	s.press("3s").sees("as a scenario").press(file, enter).sees("Saved").quits("q")
	mcpwalk(t, "run", file, "--authorize", "follow").exits(0)
	server.wantArguments(t, `{"n":7}`, `{"n":7}`)
}
