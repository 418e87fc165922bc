package parse_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpwalk/inspect/parse"
)

func TestReferencesAreFollowedOnlyAsFarAsTheSchemasSizeAllows(t *testing.T) {
	var links strings.Builder
	for i := range 200 {
		fmt.Fprintf(&links, `"d%d":{"$ref":"#/$defs/d%d"},`, i, i+1)
	}
	for padding, want := range map[int]string{0: `"1"`, 2 << 20: "1"} {
		schema := `{"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{` + links.String() + `"d200":{"type":"string"}},"title":"` + strings.Repeat("t", padding) + `"}`
		got := string(parse.Argument(schema, "a", "1"))
		if got != want {
			t.Errorf("with a title of %d bytes: got %s, want %s", padding, got, want)
		}
	}
}

func TestARepeatedHeaderIsFoundAmongVeryMany(t *testing.T) {
	var properties strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&properties, `"p%d":{"type":"string","x-mcp-header":"H%[1]d"},`, i)
	}
	_, err := parse.Mirrors(`{"properties":{` + properties.String() + `"last":{"type":"string","x-mcp-header":"h7"}}}`)
	if err == nil || !strings.Contains(err.Error(), `"h7" is used twice`) {
		t.Errorf("got %v", err)
	}
}

func TestPatternsAreTriedOnlyAsFarAsTheirSizeAllows(t *testing.T) {
	for count, want := range map[int]string{10: `"1"`, 1000: "1"} {
		var patterns strings.Builder
		for i := range count {
			fmt.Fprintf(&patterns, `"b{1000}%d":{},`, i)
		}
		schema := `{"patternProperties":{` + patterns.String() + `"^a$":{"type":"string"}}}`
		got := string(parse.Argument(schema, "a", "1"))
		if got != want {
			t.Errorf("after %d patterns: got %s, want %s", count, got, want)
		}
	}
}

func TestTextIsReadUpToItsLimit(t *testing.T) {
	const limit = 1 << 20
	full := strings.Repeat("a", limit)
	got, err := parse.ReadText(strings.NewReader(full), limit)
	if got != full || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	_, err = parse.ReadText(strings.NewReader(full+"a"), limit)
	if err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAFileOverTheLimitIsRefusedUnread(t *testing.T) {
	const limit = 1 << 20
	file, err := os.Create(filepath.Join(t.TempDir(), "large"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	err = file.Truncate(limit + 1)
	if err != nil {
		t.Fatal(err)
	}
	_, refusal := parse.ReadText(file, limit)
	read, err := file.Seek(0, io.SeekCurrent)
	if refusal == nil || read != 0 || err != nil {
		t.Errorf("got %v after %d bytes: %v", refusal, read, err)
	}
}
