package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"mcpwalk/cmd/config"
	"mcpwalk/inspect/parse"
)

// machine gives the test an empty home and a Git project as its current directory.
func machine(t *testing.T) (home, project string) {
	t.Helper()
	home, project = t.TempDir(), t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "AppData": filepath.Join(home, "AppData"), "XDG_CONFIG_HOME": "", "CLAUDE_CONFIG_DIR": "", "CODEX_HOME": "",
	} {
		t.Setenv(name, value)
	}
	write(t, filepath.Join(project, ".git", "HEAD"), "")
	t.Chdir(project)
	return home, project
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q and no secret", err, part)
		}
	}
}

func TestEachAppsFormat(t *testing.T) {
	_, project := machine(t)
	t.Setenv("NOTES_KEY", "k-1")
	bearer := parse.Pairs("Authorization", "Bearer k-1")
	for _, c := range []struct {
		text string
		want config.Server
	}{{
		`{"mcpServers": {"notes": {"type": "http", "url": "${NOTES_UNSET:-https://notes.example}/mcp",
			"headers": {"Authorization": "Bearer ${NOTES_KEY}"}, "oauth": {"clientId": "c", "scopes": "a b"}}}}`,
		config.Server{File: ".mcp.json", App: "Claude Code", Headers: bearer, ClientID: "c", Scopes: []string{"a", "b"}},
	}, {
		`// mine
		{"servers": {"notes": {"url": "https://notes.example/mcp", /* here */
			"headers": {"X-Project": "${workspaceFolderBasename}", "X-Version": 2, "X-Raw": "$NOTES_KEY",},},},} // end`,
		config.Server{File: filepath.Join(".vscode", "mcp.json"), App: "VS Code",
			Headers: parse.Pairs("X-Project", filepath.Base(project), "X-Version", "2", "X-Raw", "$NOTES_KEY")},
	}, {
		`{"mcpServers": {"notes": {"url": "https://notes.example/mcp",
			"auth": {"CLIENT_ID": "c", "CLIENT_SECRET": "${env:NOTES_KEY}", "scopes": ["a"]}}}}`,
		config.Server{File: filepath.Join(".cursor", "mcp.json"), App: "Cursor", ClientID: "c", ClientSecret: "k-1", Scopes: []string{"a"}},
	}, {
		`{"mcp": {"servers": {"notes": {"url": "https://old.example"}, "notes": {"url": "https://notes.example/mcp"}}}}`,
		config.Server{File: "settings.json", App: "VS Code"},
	}, {
		`{"mcpServers": {"notes": {"url": "https://notes.example/mcp", "headers": {"A": "${NOTES_KEY} ${env:NOTES_KEY}"}}}}`,
		config.Server{File: "copy.json", Headers: parse.Pairs("A", "k-1 k-1")},
	}} {
		c.want.Name, c.want.URL = "notes", "https://notes.example/mcp"
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.text)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{c.text, "\uFEFF" + strings.ReplaceAll(c.text, "\n", "\r\n"), utf16} {
			if got, err := config.Find(write(t, c.want.File, text), ""); err != nil || !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, c.want)
			}
		}
	}
}

func TestABadEntrySpoilsOnlyItself(t *testing.T) {
	machine(t)
	const url = `"url": "https://notes.example/mcp", `
	for entry, reason := range map[string]string{
		`{` + url + `"headers": {"A": "Bearer\u00a0s3cret"}}`: "no-break space",
		`{"command": "npx"}`:                                         "stdio",
		`{"url": "wss://notes.example"}`:                             "WebSocket",
		`{"url": "unix:///tmp/notes"}`:                               "local socket",
		`"https://notes.example"`:                                    `line 3: the entry needs a "url"`,
		`{"url": "notes.example/s3cret"}`:                            "line 3: the URL is not",
		`{` + url + `"headers": {"A": "s3cret ${env:NOTES_UNSET}"}}`: "line 3: the header A needs the environment variable NOTES_UNSET",
		`{` + url + `"headers": {"A": "s3cret ${input:key}"}}`:       `input "key"`,
		`{` + url + `"headers": {"A": "${NOTES_UNSET:-s3cret}"}}`:    "write ${env:NOTES_UNSET}",
		`{` + url + `"headers": {"A": "s3cret\nB: c"}}`:              "line break",
		`{` + url + `"headers": {"A: s3cret": ""}}`:                  "a header's name",
		`{` + url + `"headers": ["A: s3cret"]}`:                      "must be an object",
		`{` + url + `"headersHelper": "echo s3cret"}`:                "does not run",
		`{` + url + `"auth": {"scopes": ["${env:NOTES_UNSET}"]}}`:    "line 3: a scope needs",
	} {
		path := write(t, "mcp.json", "\n{\"servers\": { // two\n\"bad\": "+entry+",\n\"good\": {"+url+"}}}")
		_, err := config.Find(path, "bad")
		wantError(t, err, reason)
		if _, err := config.Find(path, "good"); err != nil {
			t.Errorf("beside %s: %v", entry, err)
		}
	}
}

func TestABadFileNamesTheLine(t *testing.T) {
	machine(t)
	for text, want := range map[string]string{
		"{\n\"headers\": {\"A\": s3cret}}":        "line 2, column 18: not valid JSON",
		"{\n\"headers\": {\"A\": \"s3cret\\q\"}}": "line 2",
		"{\n\"servers\": {":                       "ends before",
		"{\n\"servers\": [1]}":                    "line 2: the list of servers",
		"{\n\"caf\xe9\": 1}":                      "line 2: the text is not UTF-8",
		"\n[]":                                    "line 2: expected an object",
		strings.Repeat("[", 5000):                 "nested",
		"":                                        "no MCP server",
	} {
		_, err := config.Find(write(t, "mcp.json", text), "")
		wantError(t, err, "mcp.json", want)
	}
}

func TestDiscoverAndFind(t *testing.T) {
	home, project := machine(t)
	settings, err := os.UserConfigDir()
	if err != nil {
		t.Fatal(err)
	}
	one := func(key, name, host string) string {
		return `"` + key + `": {"` + name + `": {"url": "https://` + host + `.example"}}`
	}
	write(t, filepath.Join(home, ".claude.json"), `{`+one("mcpServers", "notes", "user")+`, "projects": {
		"/other": {`+one("mcpServers", "far", "far")+`}, "`+filepath.ToSlash(project)+`": {`+one("mcpServers", "notes", "local")+`}}}`)
	write(t, ".mcp.json", "{"+one("mcpServers", "notes", "project")+"}")
	write(t, filepath.Join(home, ".cursor", "mcp.json"), "{"+one("mcpServers", "docs", "cursor")+"}")
	write(t, filepath.Join(settings, "Code", "User", "profiles", "1f", "mcp.json"), "{"+one("servers", "docs", "code")+"}")
	write(t, filepath.Join(".vscode", "mcp.json"), "{")
	t.Chdir(filepath.Dir(write(t, filepath.Join(project, "src", ".cursor"), "a file, not a folder")))

	servers, problems := config.Discover()
	var got []string
	for _, s := range servers {
		got = append(got, s.Name+" "+parse.URL(s.URL).Host)
	}
	want := []string{
		"notes local.example", "notes project.example", "notes user.example", "docs cursor.example", "docs code.example", "far@/other far.example",
	}
	if !reflect.DeepEqual(got, want) || len(problems) != 1 {
		t.Errorf("got %q with %v, want %q and one problem", got, problems, want)
	}
	for name, url := range map[string]string{"notes": "https://local.example", "far": "https://far.example"} {
		if s, err := config.Find("", name); err != nil || s.URL != url {
			t.Errorf("%s: got %q, %v; want %s", name, s.URL, err, url)
		}
	}
	_, err = config.Find("", "docs")
	wantError(t, err, "--config", ".cursor", "profiles")
	_, err = config.Find("", "")
	wantError(t, err, "--server", `"docs", "far@/other", "notes"`)
	_, err = config.Find("", "nope")
	wantError(t, err, `no server named "nope"`, `"notes"`, ".vscode")
}

func TestShownHoldsNoKey(t *testing.T) {
	s := config.Server{URL: "https://me:pw@notes.example/path-key-1/mcp?api_key=k", Secrets: []string{"path-key-1"}}
	if got := s.Shown(); got != "https://notes.example/…/mcp" {
		t.Errorf("shown as %s", got)
	}
}
