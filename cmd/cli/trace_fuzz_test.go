package cli_test

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mcpwalk/cmd/cli"
	"mcpwalk/ui/export"
)

// inProcess runs a command on standard input. Any error will do, but no panic.
func inProcess(input string, out io.Writer, args ...string) {
	root := cli.Command(strings.NewReader(input), out, io.Discard)
	root.SetArgs(args)
	_ = root.Execute()
}

// FuzzViews takes members out of a whole walk and changes others, which random bytes seldom do without breaking its JSON.
// What is left must go through every view.
func FuzzViews(f *testing.F) {
	content, err := os.ReadFile(sample)
	if err != nil {
		f.Fatal(err)
	}
	var archive strings.Builder
	inProcess(string(content), &archive, "export", "-", "--as", "har")
	files, places := map[bool]string{false: string(content), true: archive.String()}, map[bool][][]int{}
	for isHAR, file := range files {
		places[isHAR] = regexp.MustCompile(`"\w+\\?":|[1-9]\b|"(passed|failed|mcp|token|browser|POST|GET)"`).FindAllStringIndex(file, -1)
		f.Add(isHAR, []byte(strings.Repeat("some places to change", 20)))
	}
	f.Fuzz(func(_ *testing.T, isHAR bool, changes []byte) {
		file := []byte(files[isHAR])
		for change := range slices.Chunk(changes[:len(changes)/2*2], 2) {
			switch at := places[isHAR][(int(change[0])<<8|int(change[1]))%len(places[isHAR])][0]; file[at] {
			case '"':
				file[at+1] = 'X'
			default:
				file[at] = '1' + change[0]%9
			}
		}
		inProcess(string(file), io.Discard, "open", "-")
		inProcess(string(file), io.Discard, "open", "-", "--json")
		inProcess(string(file), io.Discard, "diff", sample, "-")
		for _, format := range export.Formats {
			inProcess(string(file), io.Discard, "export", "-", "--as", format.Name)
		}
	})
}
