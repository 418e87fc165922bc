package parse_test

import (
	"fmt"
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
