package detail

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

// Property is one member of an object's JSON Schema, as far as a form needs it.
type Property struct {
	Name, Type, Description string
	Required                bool
	Default, Example        gjson.Result
	Choices                 []gjson.Result

	root     gjson.Result
	variants []gjson.Result // the property's schema, then those that it refers to
}

// Properties lists the members of an object's schema in the order written. It follows references within the schema.
func Properties(schema string) []Property {
	root := gjson.Parse(schema)
	return describe(root, root).members(maxFields)
}

// describe follows $ref, an allOf of one, and the anyOf that only makes a value optional.
func describe(root, schema gjson.Result) Property {
	const deepest = 8 // a schema may refer to itself
	p := Property{root: root}
	var types []string
	for schema.IsObject() && len(p.variants) < deepest {
		p.variants = append(p.variants, schema)
		types = append(types, parse.Strings(schema.Get("type"))...)
		options := slices.DeleteFunc(slices.Concat(schema.Get("anyOf").Array(), schema.Get("oneOf").Array(), schema.Get("allOf").Array()),
			func(option gjson.Result) bool { return option.Get("type").Str == "null" })
		if reference := schema.Get("$ref"); reference.Exists() {
			schema = parse.Referenced(root, reference.Str)
		} else if len(options) == 1 {
			schema = options[0]
		} else {
			break
		}
	}
	types = slices.Compact(slices.DeleteFunc(types, func(t string) bool { return t == "null" }))
	if len(types) == 1 {
		p.Type = types[0]
	}
	return p
}

// get is a keyword's value in the first variant that has it.
func (p Property) get(keyword string) gjson.Result {
	for _, variant := range p.variants {
		if value := variant.Get(keyword); value.Type != gjson.Null && value.Raw != "[]" {
			return value
		}
	}
	return gjson.Result{}
}

func (p Property) members(most int) (members []Property) {
	required := parse.Strings(p.get("required"))
	for name, schema := range p.get("properties").ForEach {
		m := describe(p.root, schema)
		m.Name, m.Required, m.Description = name.Str, slices.Contains(required, name.Str), cmp.Or(m.get("description").Str, m.get("title").Str)
		m.Default, m.Example = m.get("default"), m.get("examples.0")
		m.Choices = slices.Concat(m.get("enum").Array(), m.get("oneOf.#.const").Array(), m.get("anyOf.#.const").Array())
		if slices.ContainsFunc(m.variants, func(v gjson.Result) bool { return redact.MaskPattern().MatchString(v.Raw) }) {
			m.Default, m.Choices = gjson.Result{}, nil // once sent, a mask would turn into its secret
		}
		if m.Type == "boolean" {
			m.Choices = gjson.Parse("[true,false]").Array()
		}
		members = append(members, m)
		if len(members) == most {
			break
		}
	}
	return members
}

// Members lists the properties of a nested object. Each takes its part of the object's default.
func (p Property) Members() []Property {
	if p.Choices != nil {
		return nil
	}
	members := p.members(maxFields)
	for i, m := range members {
		if inherited := p.Default.Get(gjson.Escape(m.Name)); inherited.Exists() {
			members[i].Default = inherited
		}
	}
	return members
}

// Item is the schema of an array's elements.
func (p Property) Item() Property {
	item := describe(p.root, p.get("items"))
	item.Choices = item.get("enum").Array()
	return item
}

// bounds are the keywords that limit a number, with their words.
var bounds = [...]struct{ keyword, words string }{
	{"minimum", "at least"}, {"exclusiveMinimum", "above"}, {"maximum", "at most"}, {"exclusiveMaximum", "below"},
}

// safeInteger is JavaScript's limit, which zod writes as the bounds of every integer.
const safeInteger = 1<<53 - 1

// Shape says what a value has to look like: its type and bounds, or an object's keys, of which ? marks the optional.
func (p Property) Shape() string {
	const shownKeys = 20
	var parts []string
	for _, m := range p.members(shownKeys) {
		key := strconv.Quote(m.Name)
		if !m.Required {
			key += "?"
		}
		parts = append(parts, key+": "+cmp.Or(m.Type, "…"))
	}
	switch {
	case parts != nil:
		return "{" + strings.Join(parts, ", ") + "}"
	case p.Type == "array":
		item := p.Item()
		if item.Type == "array" { // perhaps itself
			return "[[…], …]"
		}
		return "[" + strings.TrimPrefix(item.Shape()+", …", ", ") + "]"
	}
	var shape strings.Builder
	shape.WriteString(p.Type)
	for _, b := range bounds {
		limit := p.get(b.keyword)
		if limit.Type == gjson.Number && math.Abs(limit.Num) != safeInteger {
			shape.WriteString(", " + b.words + " " + limit.Raw)
		}
	}
	return strings.TrimPrefix(shape.String(), ", ")
}
