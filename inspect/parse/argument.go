package parse

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Argument turns what a person typed for a tool's argument into JSON. It is a string
// if the input schema allows one, or if it is not JSON; else it stands as it was typed.
func Argument(schema, name, typed string) json.RawMessage {
	root := gjson.Parse(schema)
	if json.Valid([]byte(typed)) && !takesString(root, root.Get("properties."+gjson.Escape(name)), 8) {
		return json.RawMessage(typed)
	}
	quoted, _ := json.Marshal(typed) // a string always encodes
	return quoted
}

func takesString(root, property gjson.Result, depth int) bool {
	if depth == 0 {
		return false
	}
	if path, local := strings.CutPrefix(property.Get("$ref").Str, "#/"); local {
		return takesString(root, root.Get(strings.ReplaceAll(path, "/", ".")), depth-1)
	}
	choices := slices.Concat(property.Get("anyOf").Array(), property.Get("oneOf").Array(), property.Get("allOf").Array())
	return slices.Contains(Strings(property.Get("type")), "string") || property.Get("enum.0").Type == gjson.String ||
		slices.ContainsFunc(choices[:min(len(choices), 4)], func(choice gjson.Result) bool { return takesString(root, choice, depth-1) })
}
