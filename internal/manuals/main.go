// Manuals writes the shell completions and the man pages of a release. GoReleaser runs it:
//
//	go run ./internal/manuals VERSION FOLDER
//
// It is a program of its own so that mcpwalk need not carry a Markdown renderer.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"mcpwalk/cmd/cli"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: go run ./internal/manuals VERSION FOLDER")
	}
	err := write(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
}

func write(version, folder string) error {
	completions := filepath.Join(folder, "completions")
	pages := filepath.Join(folder, "man", "man1")
	root := cli.Command(nil, nil, nil)
	root.DisableAutoGenTag = true
	header := &doc.GenManHeader{Section: "1", Source: "mcpwalk " + version, Manual: "mcpwalk manual"}
	return errors.Join(
		os.MkdirAll(completions, 0o755),
		root.GenBashCompletionFileV2(filepath.Join(completions, "mcpwalk.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_mcpwalk")),
		root.GenFishCompletionFile(filepath.Join(completions, "mcpwalk.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "mcpwalk.ps1")),
		os.RemoveAll(pages), // The page of a command that is gone must not be shipped.
		os.MkdirAll(pages, 0o755),
		doc.GenManTree(root, header, pages),
	)
}
