package teach

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed glossary.txt
var glossaryText string

var glossary = sync.OnceValue(func() map[string]string {
	entries := map[string]string{}
	for line := range strings.Lines(glossaryText) {
		if names, text, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && !strings.HasPrefix(names, "#") {
			for name := range strings.SplitSeq(names, ", ") {
				entries[name] = text
			}
		}
	}
	return entries
})

// Define explains a header, parameter, metadata field, claim, tool field or
// OAuth error code in a sentence or two. Case does not matter. It returns "" for an unknown name.
func Define(name string) string {
	name = strings.ToLower(name)
	if strings.HasPrefix(name, "mcp-param-") {
		name = "mcp-param-*"
	}
	return glossary()[name]
}
