package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWritesCompletionsAndAPageForEachCommand(t *testing.T) {
	folder := t.TempDir()
	err := write("v1.2.3", folder)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"man/man1/mcpwalk.1":       "v1.2.3",
		"man/man1/mcpwalk-check.1": "--login",
		"completions/mcpwalk.bash": "__start_mcpwalk",
		"completions/_mcpwalk":     "#compdef mcpwalk",
		"completions/mcpwalk.fish": "complete -c mcpwalk",
		"completions/mcpwalk.ps1":  "Register-ArgumentCompleter",
	} {
		content, err := os.ReadFile(filepath.Join(folder, name))
		if !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}
