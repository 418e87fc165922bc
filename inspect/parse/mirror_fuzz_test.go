package parse_test

import (
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"

	"mcpwalk/inspect/parse"
)

// FuzzMirrors wants the headers of a valid tool to be ones that can be sent together.
func FuzzMirrors(f *testing.F) {
	f.Add(`{"properties":{"a.b":{"type":["string","null"],"x-mcp-header":"A"},"c":{"properties":{"d":{"type":"integer","x-mcp-header":"B"}}}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		mirrors, err := parse.Mirrors(schema)
		if err != nil {
			return
		}
		seen := map[string]bool{}
		for _, mirror := range mirrors {
			name := strings.ToLower(mirror.Header)
			if seen[name] || !httpguts.ValidHeaderFieldName(name) {
				t.Errorf("%s has the header %q", schema, mirror.Header)
			}
			seen[name] = true
		}
	})
}
