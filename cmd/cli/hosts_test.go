package cli_test

import (
	"path/filepath"
	"reflect"
	"testing"

	"mcpwalk/demo"
)

func TestRequireFailsOnlyForAHostThatDoesNotWork(t *testing.T) {
	server, login := serveDemo(t, demo.Options{})
	require := func(ids string) result {
		return mcpwalk(t, append([]string{"check", server.URL, "--require", ids, "--junit", "-"}, login...)...)
	}
	require("claude,vscode").exits(0).prints(`name="host claude"`, `name="host vscode"`, `failures="0"`)
	require("vscode,opencode").exits(1).prints(`failures="1"`).tells("opencode (fails)")
	require("nobody").exits(2).tells("typescript-sdk-2")
}

func TestSavedTraceOpensWithTheSameHosts(t *testing.T) {
	file := filepath.Join(t.TempDir(), "walk.jsonl")
	live := checkDemo(t, demo.Options{Quirk: "string-expiry"}, "--login", "--save", file).exits(0).prints("Works for 10 of 14 hosts").document()
	if opened := mcpwalk(t, "open", file, "--json").document(); !reflect.DeepEqual(opened.Hosts, live.Hosts) {
		t.Errorf("the hosts are %+v, want %+v", opened.Hosts, live.Hosts)
	}
}

func TestAsStopsWhereTheHostWould(t *testing.T) {
	checkDemo(t, demo.Options{Quirk: "string-expiry"}, "--login", "--as", "codex").blames("token host-stops")
	checkDemo(t, demo.Options{Quirk: "custom-pointer"}, "--login", "--as", "gemini-cli").blames("resource-metadata host-stops")
	checkDemo(t, demo.Options{Quirk: "string-expiry"}, "--login", "--as", "go-sdk").exits(0)
}

func TestHostsShowsTheProfiles(t *testing.T) {
	mcpwalk(t, "hosts").exits(0).prints("python-sdk", "https://vscode.dev/redirect")
	mcpwalk(t, "hosts", "chatgpt").exits(0).prints("documented", "ui_locales")
}
