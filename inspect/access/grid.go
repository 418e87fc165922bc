package access

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// Key names the argument that a tool takes its id in, if its schema leaves no doubt.
func Key(tool chain.Tool) string {
	names := parse.Strings(gjson.Get(tool.Schema, "required"))
	if len(names) == 0 {
		names = parse.Strings(gjson.Get(tool.Schema, "properties.@keys"))
	}
	switch {
	case len(names) == 1:
		return names[0]
	case slices.Contains(names, "id"):
		return "id"
	}
	return ""
}

// Scopes splits scopes that a person has typed with spaces or commas between them.
func Scopes(typed string) []string { return strings.Fields(strings.ReplaceAll(typed, ",", " ")) }
