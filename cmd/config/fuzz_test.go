package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/net/http/httpguts"

	"mcpwalk/cmd/config"
	"mcpwalk/inspect/parse"
)

// wantUsableOrExplained holds each entry to the reader's promise: it can be sent as it is, or it says why not.
func wantUsableOrExplained(t *testing.T, path string) {
	t.Helper()
	servers, _ := config.Read(path) // Any error will do.
	for _, s := range servers {
		_ = s.Shown()
		if s.NotApplicable != "" {
			continue
		}
		if parse.URL(s.URL).Host == "" {
			t.Errorf("%q is usable at %q", s.Name, s.URL)
		}
		for _, header := range s.Headers {
			if !httpguts.ValidHeaderFieldName(header.Name) || !httpguts.ValidHeaderFieldValue(header.Value) {
				t.Errorf("%q is usable with the header %q", s.Name, header)
			}
		}
	}
}

func FuzzCodex(f *testing.F) {
	f.Add("[mcp_servers.a]\nurl = 'https://a.example/mcp'\nbearer_token_env_var = 'PATH'\nscopes = ['x']\n[mcp_servers.a.http_headers]\nX-A = \"b\"\n")
	f.Add("mcp_servers.b = {command = 'npx', args = ['mcp-remote', 'http://b.example', 1], env_http_headers = {A = 'B'}, at = 2026-01-02}")
	f.Fuzz(func(t *testing.T, text string) {
		wantUsableOrExplained(t, write(t, filepath.Join(t.TempDir(), "config.toml"), text))
	})
}

func FuzzHostFiles(f *testing.F) {
	names := []string{"mcp.json", ".mcp.json", ".cursor/mcp.json", ".gemini/settings.json", "opencode.jsonc", "windsurf/mcp_config.json"}
	for i := range byte(len(names)) {
		f.Add(i, `{"mcpServers":{"a":{"command":"npx","env":{"K":"v"},"args":["mcp-remote@1","https://a.example/${K}","3334","--host","[::1]",
			"--header","A:${K}","--header-file","none","--static-oauth-client-info","{\"client_id\":\"c\"}","--resource","","--x=y"]}}}`)
		f.Add(i, `{"context_servers":{"z":{"command":{"path":"mcp-remote http://z.example 80"}}},/* c */"mcp":{"o":{"url":"http://o.example/{env:K}{file:f}"},},}`)
		f.Add(i, `{"projects":{"/p":{"mcpServers":{"p":{"url":"https://p.example/$K${L:-m}","headers":{"A":1},"oauth":{"callbackPort":1,"clientSecret":"${input:s}","scopes":["a"]}}}}}}`)
	}
	f.Fuzz(func(t *testing.T, name byte, text string) {
		wantUsableOrExplained(t, write(t, filepath.Join(t.TempDir(), names[int(name)%len(names)]), text))
	})
}

// FuzzKept wants a server that was kept to be found, whatever the file held before.
func FuzzKept(f *testing.F) {
	f.Add(`{"mcpwalk_servers":1,"mcpServers":{"a":{"url":"https://a.example/mcp","headers":{"A":"${PATH}"},"flags":["--client-id=c"],"calls":[{"tool":"t","arguments":{}}]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		machine(t)
		path := write(t, keptPath(t), text)
		wantUsableOrExplained(t, path)
		kept := config.Server{Name: "a", URL: "https://a.example/mcp"}
		_, err := config.Keep(t.Context(), kept)
		if err != nil {
			return
		}
		found, err := config.Find(path, kept.Name)
		if found.URL != kept.URL {
			t.Errorf("found %q: %v", found.URL, err)
		}
	})
}

func keptPath(t *testing.T) string {
	t.Helper()
	folder, err := os.UserConfigDir()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(folder, "mcpwalk", "servers.json")
}

// FuzzEndpoint wants an accepted URL to have a host.
func FuzzEndpoint(f *testing.F) {
	f.Add("“HTTPS://Notes.example:443/mcp?a=b#c”,")
	f.Add("0.0.0.0:3000/mcp")
	f.Fuzz(func(t *testing.T, typed string) {
		endpoint, err := config.Endpoint(typed)
		if err == nil && parse.URL(endpoint).Hostname() == "" {
			t.Errorf("%q became %q", typed, endpoint)
		}
	})
}
