package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// furtherMembers are the keywords by which an object's schema may speak of members other than its properties.
var furtherMembers = []string{
	"additionalProperties", "unevaluatedProperties", "patternProperties", "dependentSchemas", "dependencies", "$ref", "allOf", "anyOf", "oneOf", "if",
}

// listedMembers names the properties of an object's schema. They are complete if it lists some and is silent about others.
func listedMembers(schema gjson.Result) (names []string, complete bool) {
	for keyword, value := range schema.ForEach {
		if slices.Contains(furtherMembers, keyword.Str) {
			return nil, false
		}
		if keyword.Str != "properties" || !value.IsObject() {
			continue
		}
		for name := range value.ForEach {
			names = append(names, name.Str)
		}
	}
	return names, len(names) > 0
}

// Unlisted finds the first object in a value that has members which its schema does not provide for.
// It gives the paths of those, and of the members that are listed there.
func Unlisted(schema, value string) (unlisted, listed []string) {
	return unlistedAt(nil, gjson.Parse(schema), gjson.Parse(value))
}

func unlistedAt(path []string, schema, value gjson.Result) (unlisted, listed []string) {
	const maxDepth = 8
	if !value.IsObject() || len(path) > maxDepth {
		return nil, nil
	}
	names, complete := listedMembers(schema)
	properties := schema.Get("properties").Map()
	pathTo := func(name string) string { return strings.Join(append(slices.Clip(path), name), ".") }
	for name := range value.ForEach {
		if complete && !properties[name.Str].Exists() {
			unlisted = append(unlisted, pathTo(name.Str))
		}
	}
	if unlisted != nil {
		for _, name := range names {
			listed = append(listed, pathTo(name))
		}
		return unlisted, listed
	}
	for name, member := range value.ForEach {
		unlisted, listed = unlistedAt(append(slices.Clip(path), name.Str), properties[name.Str], member)
		if unlisted != nil {
			break
		}
	}
	return unlisted, listed
}
