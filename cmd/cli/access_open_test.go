package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
)

// opensAsItRan compares a command's output with that of open, which gets the same --json flag.
func opensAsItRan(live result, saved string, asJSON bool) {
	live.Helper()
	if !asJSON {
		if opened := mcpwalk(live, "open", saved).exits(live.code); opened.stdout != live.stdout {
			live.Errorf("live:\n%s\nopened:\n%s", live.stdout, opened.stdout)
		}
		return
	}
	opened := gjson.Parse(mcpwalk(live, "open", saved, "--json").exits(live.code).stdout)
	for name, value := range gjson.Parse(live.stdout).Map() {
		mayBeTheRecords := name == "verdict" && value.Raw == "null" && live.code != 0
		if opened.Get(name).Raw != value.Raw && !mayBeTheRecords {
			live.Errorf("%s was %s live, and opens as %s", name, value.Raw, opened.Get(name).Raw)
		}
	}
	for _, name := range []string{"ok", "url", "summary", "verdict", "findings", "steps", "hosts", "exchanges"} {
		if !opened.Get(name).Exists() {
			live.Errorf("the opened report has no %s", name)
		}
	}
}

func TestASavedSurveyOpensAsItRan(t *testing.T) {
	t.Parallel()
	server, flags := serveDemo(t, demo.Options{})
	broken, _ := serveDemo(t, demo.Options{Fault: "issuer-slash"})
	for name, c := range map[string]struct {
		args []string
		code int
	}{
		"scenario":         {[]string{"demo", "scenario"}, 0},
		"stale scenario":   {[]string{"demo", "scenario", "--check", "token-only"}, 1},
		"stopped scenario": {[]string{"demo", "scenario", "--fault", "issuer-slash"}, 1},
		"grid":             {[]string{"grid", server.URL, "read_note", "--ids", "note-a1,note-b1", "--as", "reader", "--as", "anonymous"}, 0},
		"stopped grid":     {[]string{"grid", broken.URL, "read_note", "--ids", "note-a1"}, 1},
		"watch":            {[]string{"watch", server.URL, "read_note", "id=note-a1", "--count", "5", "--interval", "10ms"}, 0},
		"stopped watch":    {[]string{"watch", broken.URL, "read_note", "id=note-a1"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, format := range [][]string{nil, {"--json"}} {
				saved := filepath.Join(t.TempDir(), "trace")
				live := mcpwalk(t, slices.Concat(c.args, flags, format, []string{"--save", saved})...).exits(c.code)
				opensAsItRan(live, saved, format != nil)
			}
		})
	}
}

func TestAGridShowsIDsAsGivenAndSavesThemMasked(t *testing.T) {
	t.Parallel()
	url, _ := limited(t, "0")
	saved := filepath.Join(t.TempDir(), "trace")
	mcpwalk(t, "grid", url, "read", "--as", "anonymous", "--id-arg", "api_key", "--ids", "first-of-two,second-of-two", "--save", saved).exits(0).prints("first-of-two ✓", "second-of-two ✓")
	if content, _ := os.ReadFile(saved); strings.Contains(string(content), "-of-two") {
		t.Errorf("the trace holds an id that is a key:\n%s", content)
	}
	mcpwalk(t, "open", saved).exits(0).prints("api_key anonymous [secret:", "2 calls").tells("A saved grid of read, at " + url)
}
