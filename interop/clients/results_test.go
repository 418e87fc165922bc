//go:build interop && linux

package main

import (
	"path/filepath"
	"testing"
)

func TestRaisedVersionShowsOnlyWhatChanged(t *testing.T) {
	file := filepath.Join(t.TempDir(), "results.tsv")
	old := result{"issuer-slash", "codex", "1", "connected", "call", "200", ""}
	if err := (&results{file: file, byKey: map[string]result{}}).save(old); err != nil {
		t.Fatal(err)
	}
	stored, err := loadResults(file)
	if err != nil {
		t.Fatal(err)
	}
	raised := old
	raised.version = "2"
	if diff := stored.compare(raised); diff != "" || stored.changed != 0 {
		t.Errorf("the same outcome gave %q", diff)
	}
	raised.outcome = "failed"
	if diff := stored.compare(raised); diff != "- "+old.String()+"+ "+raised.String() || stored.changed != 1 {
		t.Errorf("another outcome gave %q and %d changes", diff, stored.changed)
	}
}

func TestMessageLosesPortsPathsAndLineBreaks(t *testing.T) {
	got := normalise("■ no\n\ttoken in /scratch/a for http://127.0.0.1:4321/mcp", "/scratch")
	if want := "no token in HOME/a for http://127.0.0.1:PORT/mcp"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
