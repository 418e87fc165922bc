package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// Skeleton is a value to edit, as JSON on one line. It has each property in the schema's order, with its
// constant, default, first example or first choice, or else an empty value of its type.
func Skeleton(schema string) string {
	const mostValues = 500
	if len(schema) > maxSchema || parse.TooDeep(schema) {
		return "{}"
	}
	s := sketch{root: gjson.Parse(schema), room: mostValues}
	return cmp.Or(s.value(s.root, []string{"#"}), "{}")
}

type sketch struct {
	root gjson.Result
	room int // how many more schemas may be visited
}

// value is empty where the schema says nothing, or refers to one of those that enclose it.
func (s *sketch) value(schema gjson.Result, enclosing []string) string {
	s.room--
	if s.room < 0 {
		return ""
	}
	for _, path := range []string{"const", "default", "examples.0", "enum.0"} {
		if given := schema.Get(path); given.Exists() {
			return given.Get("@ugly").Raw
		}
	}
	var parts []string
	if reference := schema.Get(`\$ref`).Str; reference != "" && !slices.Contains(enclosing, reference) {
		parts = append(parts, s.value(parse.Referenced(s.root, reference), append(slices.Clip(enclosing), reference)))
	}
	for _, part := range schema.Get("allOf").Array() {
		parts = append(parts, s.value(part, enclosing))
	}
	for _, choice := range slices.Concat(schema.Get("anyOf").Array(), schema.Get("oneOf").Array()) {
		if choice.Get("type").Str != "null" {
			parts = append(parts, s.value(choice, enclosing))
			break
		}
	}
	return merged(append(parts, s.ofType(schema, enclosing)))
}

func (s *sketch) ofType(schema gjson.Result, enclosing []string) string {
	types := slices.DeleteFunc(parse.Strings(schema.Get("type")), func(name string) bool { return name == "null" })
	if schema.Get("properties").IsObject() {
		types = []string{"object"}
	}
	switch cmp.Or(types...) {
	case "object":
		var members []string
		for name, property := range schema.Get("properties").ForEach {
			if name.Type == gjson.String {
				members = append(members, name.Raw+":"+cmp.Or(s.value(property, enclosing), "null"))
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	case "array":
		return "[" + s.value(schema.Get("items"), enclosing) + "]"
	case "string":
		return `""`
	case "number", "integer":
		least, most := schema.Get("minimum"), schema.Get("maximum")
		if least.Num > 0 {
			return least.Raw
		}
		if most.Num < 0 {
			return most.Raw
		}
		return "0"
	case "boolean":
		return "false"
	}
	return ""
}

// merged joins objects into one. Of any other values it takes the first.
func merged(values []string) string {
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	if len(values) > 1 && strings.HasPrefix(values[0], "{") {
		return gjson.Get("["+strings.Join(values, ",")+"]", "@join").Raw
	}
	return cmp.Or(values...)
}
