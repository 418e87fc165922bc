package detail

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Property is one member of an object's JSON Schema, as far as a form needs it.
type Property struct {
	Name, Type, Description string
	Required                bool
	Default, Example        gjson.Result
	Choices                 []gjson.Result
}

// Properties lists the members of an object's schema in the order written. It follows no $ref.
func Properties(schema string) (properties []Property) {
	required := parse.Strings(gjson.Get(schema, "required"))
	for name, member := range gjson.Get(schema, "properties").ForEach {
		p := Property{
			Name: name.Str, Required: slices.Contains(required, name.Str), Default: member.Get("default"), Example: member.Get("examples.0"),
			Description: cmp.Or(member.Get("description").Str, member.Get("title").Str),
			Choices:     slices.Concat(member.Get("enum").Array(), member.Get("oneOf.#.const").Array()),
		}
		if trace.MaskPattern().MatchString(member.Raw) { // once sent, a mask would turn into its secret
			p.Default, p.Choices = gjson.Result{}, nil
		}
		types := slices.Concat(parse.Strings(member.Get("type")), parse.Strings(member.Get("anyOf.#.type")))
		if types = slices.DeleteFunc(types, func(t string) bool { return t == "null" }); len(types) == 1 {
			p.Type = types[0]
		}
		if p.Type == "boolean" {
			p.Choices = gjson.Parse("[true,false]").Array()
		}
		if properties = append(properties, p); len(properties) == maxFields {
			break
		}
	}
	return properties
}
