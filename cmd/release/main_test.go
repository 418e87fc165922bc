package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadArgumentsBuildNothing(t *testing.T) {
	dist := filepath.Join(t.TempDir(), "dist")
	for args, want := range map[string]string{
		"": "usage", "latest": "usage", "v1.2.3/../x": "usage", "v1.2.3 plan9/386": "unknown platform", "v1.2.3": "root of the repository",
	} {
		if err := run(dist, strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
	if _, err := os.Stat(dist); err == nil {
		t.Error("dist was made")
	}
}

func TestAnArchiveHoldsTheManuals(t *testing.T) {
	t.Chdir("../..")
	folder := t.TempDir()
	if err := writeManuals(folder, "v1.2.3"); err != nil {
		t.Fatal(err)
	}
	packed, err := zipFile(os.DirFS(folder))
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"man/man1/mcpwalk.1": "v1.2.3", "man/man1/mcpwalk-check.1": "--login", "completions/_mcpwalk": "#compdef mcpwalk", "docs/release.md": "checksums",
	} {
		if content, err := fs.ReadFile(archive, name); !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}
