package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpwalk/cmd/config"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

func summary(s config.Server) string {
	return strings.Join(strings.Fields(fmt.Sprint(s.App, ": ", s.URL, " ", s.Headers, " ", s.ClientID, " ", s.ClientSecret, " ", s.Scopes, " ", s.RedirectURI, " ", s.Flags)), " ")
}

func TestOtherAppsAreDiscovered(t *testing.T) {
	const url, bearer = "https://notes.example/mcp", "[{Authorization Bearer k-1}]"
	for _, c := range []struct{ path, text, want string }{{
		".codex/config.toml", `model = "m"
[mcp_servers.notes]
url = "` + url + `"
bearer_token_env_var = "NOTES_KEY"
http_headers = { X-Plain = "${NOTES_KEY}" }
env_http_headers = { X-Key = "NOTES_KEY" }
scopes = ["a", "b"]
oauth_resource = "https://notes.example"
oauth.client_id = "c"`,
		"Codex: " + url + " [{X-Plain ${NOTES_KEY}} {X-Key k-1} {Authorization Bearer k-1}] c [a b] [--resource=https://notes.example]",
	}, {
		".gemini/settings.json", `{"mcp": {"allowed": ["notes"]}, "mcpServers": {"notes": {"httpUrl": "` + url + `",
			"headers": {"Authorization": "Bearer $NOTES_KEY", "X-Key": "a$unset${NOTES_KEY}"}, "oauth": {"enabled": true, "clientId": "c"}}}}`,
		"Gemini CLI: " + url + " [{Authorization Bearer k-1} {X-Key a$unsetk-1}] c [] []",
	}, {
		".config/opencode/opencode.jsonc", `{"mcp": {"notes": {"url": "` + url + `", "headers": {"Authorization": "Bearer {env:NOTES_KEY}"}}}}`,
		"opencode: " + url + " " + bearer + " [] []",
	}, {
		".config/opencode/opencode.json", `{"mcp": {"servers": {"notes": {"type": "remote", "url": "` + url + `", "headers": {"Authorization": "Bearer {file:~/key}"}}}}}`,
		"opencode: " + url + " " + bearer + " [] []",
	}, {
		".codeium/windsurf/mcp_config.json", `{"mcpServers": {"notes": {"serverUrl": "` + url + `", "headers": {"Authorization": "Bearer ${env:NOTES_KEY}"}}}}`,
		"Windsurf: " + url + " " + bearer + " [] []",
	}, {
		".config/zed/settings.json", `// Zed
			{"context_servers": {"other": {"settings": {}}, "notes": {"url": "` + url + `", "oauth": {"client_id": "c", "client_secret": "s"}},},}`,
		"Zed: " + url + " [] c s [] []",
	}, {
		".config/zed/settings.json", `{"context_servers": {"notes": {"command": {"path": "npx", "args": ["-y", "mcp-remote@latest", "` + url + `"]}}}}`,
		"Zed: " + url + " [] [] []",
	}, {
		".cursor/mcp.json", `{"mcpServers": {"notes": {"command": "npx", "env": {"AUTH": "Bearer ${env:NOTES_KEY}"}, "args": [
			"-p", "mcp-remote", "mcp-remote", "--header", "Authorization:${AUTH}", "` + url + `", "9696", "--host", "127.0.0.1", "--debug",
			"--static-oauth-client-info", "{\"client_id\": \"c\", \"client_secret\": \"${NOTES_KEY}\"}",
			"--static-oauth-client-metadata", "{\"scope\": \"a b\"}", "--authorize-param", "audience=x", "--disable-resource-parameter"]}}}`,
		"Cursor: " + url + " " + bearer + " c k-1 [a b] http://127.0.0.1:9696/oauth/callback [--param=audience=x --resource=none]",
	}, {
		".cursor/mcp.json", `{"mcpServers": {"notes": {"command": "npx -y mcp-remote ` + url + ` --header-file ~/headers"}}}`,
		"Cursor: " + url + " " + bearer + " [] []",
	}, {
		".config/opencode/opencode.json", `{"mcp": {"notes": {"type": "local", "command": ["mcp-remote", "` + url + `", "--header", "Authorization: Bearer {env:NOTES_KEY}"]}}}`,
		"opencode: " + url + " " + bearer + " [] []",
	}} {
		home, _ := machine(t)
		t.Setenv("NOTES_KEY", "k-1")
		write(t, filepath.Join(home, "key"), "k-1\n")
		write(t, filepath.Join(home, "headers"), "# for notes\r\nAuthorization: Bearer ${NOTES_KEY}\r\n")
		write(t, filepath.Join(home, c.path), c.text)
		if s, err := config.Find("", "notes"); summary(s) != c.want || err != nil || s.Remarks != nil {
			t.Errorf("%s: %v %q\ngot  %s\nwant %s", c.path, err, s.Remarks, summary(s), c.want)
		}
	}
}

func TestOtherAppsMistakesQuoteNoSecret(t *testing.T) {
	_, project := machine(t)
	const table, bridge = "[mcp_servers.a]\nurl = 'https://a.example'\n", `{"mcpServers": {"a": {"command": "mcp-remote", "args": [`
	for text, want := range map[string]string{
		table + "x = s3cret":                                                       "line 3",
		table + "bearer_token_env_var = 's3cret'":                                  "must name an environment variable",
		table + "bearer_token_env_var = 'NOTES_UNSET'":                             "NOTES_UNSET, which is not set",
		bridge + `]}}}`:                                                            "is given no URL",
		bridge + `"https://a.example", "--header", "s3cret"]}}}`:                   "not in the form",
		bridge + `"https://a.example", "--header-command", "echo s3cret"]}}}`:      "does not run",
		bridge + `"https://a.example", "--static-oauth-client-info", "s3cret"]}}}`: "needs a JSON object",
	} {
		_, err := config.Find(write(t, filepath.Join(project, "servers"), text), "a")
		wantError(t, err, want)
	}
	s, _ := config.Find(write(t, filepath.Join(project, "servers"), bridge+`"https://a.example", "--header X-Key: s3cret", "--use-id-token"]}}}`), "a")
	if remarks := strings.Join(s.Remarks, " "); len(s.Remarks) != 2 || strings.Contains(remarks, "s3cret") {
		t.Errorf("the remarks are %q", remarks)
	}
}

func TestAnotherHostDoesNotTakeAName(t *testing.T) {
	_, project := machine(t)
	write(t, filepath.Join(project, ".mcp.json"), `{"mcpServers": {"notes": {"url": "https://notes.example"}}}`)
	write(t, filepath.Join(project, ".codex", "config.toml"), "[mcp_servers.notes]\ncommand = 'notes'")
	if s, err := config.Find("", "notes"); s.URL != "https://notes.example" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestKeptServers(t *testing.T) {
	_, project := machine(t)
	t.Setenv("NOTES_KEY", "s3cret")
	write(t, filepath.Join(project, ".mcp.json"), `{"mcpwalk_servers": 1, "mcpServers": {"notes": {"url": "https://other.example"},
		"theirs": {"url": "https://other.example", "flags": ["--insecure=true"]}}}`)
	ping, list := chain.MadeCall{Method: "ping", Params: []byte("{}")}, chain.MadeCall{Method: "prompts/list", Params: []byte("{}")}
	leftOut, err := config.Keep(t.Context(), config.Server{
		Name: "notes", URL: "https://notes.example/mcp", ClientSecret: "s3cret", Calls: []chain.MadeCall{ping, list},
		Headers: parse.Pairs("X-Key", "${NOTES_KEY}", "X-Other", "s3cret"), Flags: []string{"--scope=a", "--token=s3cret", "--param=password=s3cret"},
	})
	if got := fmt.Sprint(leftOut); got != "[the header X-Other --client-secret --token --param password]" || err != nil {
		t.Errorf("left out %s: %v", got, err)
	}
	s, _ := config.Find("", "notes")
	again := s.AsWritten()
	again.Calls = []chain.MadeCall{ping}
	if _, err := config.Keep(t.Context(), again); err != nil {
		t.Fatal(err)
	}
	s, _ = config.Find("", "notes")
	if got := summary(s); got != "mcpwalk: https://notes.example/mcp [{X-Key s3cret}] [] [--scope=a]" || len(s.Calls) != 2 || s.Calls[1].Method != "ping" {
		t.Errorf("got %s with %+v", got, s.Calls)
	}
	if content, _ := os.ReadFile(s.File); strings.Contains(string(content), "s3cret") {
		t.Errorf("kept %s", content)
	}
	if theirs, _ := config.Find("", "theirs"); theirs.Flags != nil {
		t.Errorf("a project chose %q", theirs.Flags)
	}
	_, err = config.Keep(t.Context(), config.Server{Name: "keyed", URL: "https://a.example/mcp?api_key=s3cret-s3cret"})
	wantError(t, err, "seems to hold a key")

	write(t, s.File, `{"mcpwalk_servers": 2, "mcpServers": {"notes": {}}}`)
	wantError(t, config.Forget(t.Context(), "notes"), "from a newer mcpwalk")
}

// Every later release must open this file.
func TestKeptServersVersion1Opens(t *testing.T) {
	machine(t)
	dir, _ := os.UserConfigDir()
	write(t, filepath.Join(dir, "mcpwalk", "servers.json"), `{"mcpwalk_servers": 1, "mcpServers": {"notes": {"url": "https://notes.example/mcp",
		"headers": {"Origin": "o"}, "flags": ["--client-id=c"], "calls": [{"method": "tools/call", "params": {"name": "t"}}]}}}`)
	s, err := config.Find("", "notes")
	if err != nil || summary(s) != "mcpwalk: https://notes.example/mcp [{Origin o}] c [] [--client-id=c]" || string(s.Calls[0].Params) != `{"name": "t"}` {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestCodexProblemsNameTheirLine(t *testing.T) {
	const start = "model = 'm'\n[mcp_servers.other]\nurl = 'https://other.example'\n\n"
	const notes = start + "[mcp_servers.\"no.tes\"]\nurl = 'https://notes.example'\n"
	for text, want := range map[string]string{
		start + "[mcp_servers.'no.tes']\nenabled = true":                                   "line 5: the entry needs",
		start + "[mcp_servers]\n'no.tes'.url = 'notes'":                                    "line 6: the URL",
		notes + "# the key\r\nbearer_token_env_var = 'NOT_SET'":                            "line 8: bearer_token_env_var",
		notes + "[mcp_servers.'no.tes'.http_headers]\nA = 'a'\nB = []":                     "line 9: the header B",
		start + "[mcp_servers]\n'no.tes' = { scopes = [\n'a',\n], url = 'ftp://example' }": "line 8: the URL",
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		write(t, path, text)
		servers, err := config.Read(path)
		if err != nil || !strings.HasPrefix(servers[0].NotApplicable, want) {
			t.Errorf("%s\ngot %v %+v, want %s", text, err, servers, want)
		}
	}
}

func TestWhatAPasteBringsAlongIsNamed(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"config.toml", "model = 'm'\n[mcp_servers.a]\nurl\u00a0= 'https://a.example'", "line 3 has a no-break space"},
		{"settings.json", "{\n\u00a0\"mcpServers\": {}}", "line 2 has a no-break space"},
		{"settings.json", "```json\n{}\n```", "Markdown fence"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		write(t, path, c.text)
		_, err := config.Read(path)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v, want %s", c.text, err, c.want)
		}
	}
}
