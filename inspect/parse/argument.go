package parse

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Argument turns what a person typed for a tool's argument into JSON. It is a string if the input
// schema provides for that string, or if it is not JSON; else it stands as it was typed.
func Argument(schema, name, typed string) json.RawMessage {
	return ArgumentAt(schema, []string{name}, typed)
}

// ArgumentAt is Argument for a member of nested objects.
func ArgumentAt(schema string, path []string, typed string) json.RawMessage {
	quoted, _ := json.Marshal(typed) // a string always encodes
	if !json.Valid([]byte(typed)) {
		return quoted
	}
	root := gjson.Parse(schema)
	asString := fitOf(root, path, gjson.ParseBytes(quoted))
	if asString == provided || asString > fitOf(root, path, gjson.Parse(typed)) {
		return quoted
	}
	return json.RawMessage(typed)
}

// Properties finds each schema that some objects' schemas list for a name, through their references and unions.
func Properties(root gjson.Result, objects []gjson.Result, name string) (found []gjson.Result) {
	search := newFitter(root, func(schema gjson.Result) fit {
		if listed := schema.Get("properties." + gjson.Escape(name)); listed.Exists() {
			found = append(found, listed)
		}
		return unsaid
	})
	search.best(objects)
	return found
}

// fit is how well a value suits a schema, from worst to best.
type fit int

const (
	wrongType fit = iota
	wrongValue
	unsaid // the schema allows the value only by saying nothing
	provided
)

// and is the fit to two constraints at once.
func (f fit) and(other fit) fit {
	if min(f, other) < unsaid {
		return min(f, other)
	}
	return max(f, other)
}

func fitOf(root gjson.Result, path []string, value gjson.Result) fit {
	patterns := NewPatternRoom()
	outer := newFitter(root, func(schema gjson.Result) fit { return fitToKeywords(schema, value) })
	for _, name := range slices.Backward(path) {
		property := outer
		outer = newFitter(root, func(schema gjson.Result) fit {
			if schema.Get("type").Str == "null" { // This choice of an optional object has no members, so it must not count as allowing any.
				return wrongType
			}
			return property.fit(propertyOf(schema, name, patterns))
		})
	}
	return outer.fit(root)
}

// propertyOf is the schema that an object's own keywords give to a member.
func propertyOf(object gjson.Result, name string, patterns *PatternRoom) gjson.Result {
	if listed := object.Get("properties." + gjson.Escape(name)); listed.Exists() {
		return listed
	}
	for pattern, schema := range object.Get("patternProperties").ForEach {
		if !patterns.Take(pattern.Str) {
			return gjson.Result{}
		}
		if matched, _ := regexp.MatchString(pattern.Str, name); matched { // a pattern that Go cannot read matches no name
			return schema
		}
	}
	return object.Get("additionalProperties")
}

// fitter follows a schema's references and unions, and asks own about each schema that it reaches.
type fitter struct {
	root       gjson.Result
	own        func(schema gjson.Result) fit
	references map[string]fit // each is followed once, since a schema may refer to itself
	room       *int           // how many more bytes of schema may be read, since a server's schema must not hold up a call
}

func newFitter(root gjson.Result, own func(gjson.Result) fit) fitter {
	return fitter{root: root, own: own, references: map[string]fit{}, room: new(128 << 20)}
}

func (f fitter) fit(schema gjson.Result) fit {
	if !schema.IsObject() || *f.room < 0 {
		return unsaid
	}
	*f.room -= len(schema.Raw)
	result := f.own(schema).and(f.follow(schema.Get("$ref").Str))
	for _, part := range schema.Get("allOf").Array() {
		result = result.and(f.fit(part))
	}
	return result.and(f.best(schema.Get("anyOf").Array())).and(f.best(schema.Get("oneOf").Array()))
}

func (f fitter) best(choices []gjson.Result) fit {
	if len(choices) == 0 {
		return unsaid
	}
	best := wrongType
	for _, choice := range choices {
		best = max(best, f.fit(choice))
	}
	return best
}

func (f fitter) follow(reference string) fit {
	if known, followed := f.references[reference]; followed {
		return known
	}
	if reference == "" || *f.room < 0 {
		return unsaid
	}
	*f.room -= len(f.root.Raw)
	f.references[reference] = unsaid
	f.references[reference] = f.fit(Referenced(f.root, reference))
	return f.references[reference]
}

// Referenced is the part of a schema that a $ref points to (RFC 6901 §6). Only the schema itself is searched.
func Referenced(root gjson.Result, reference string) gjson.Result {
	fragment, local := strings.CutPrefix(reference, "#")
	pointer, err := url.PathUnescape(fragment)
	names := strings.Split(pointer, "/")
	if !local || err != nil || names[0] != "" {
		return gjson.Result{}
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, name := range names[1:] {
		root = root.Get(gjson.Escape(unescape.Replace(name)))
	}
	return root
}

func fitToKeywords(schema, value gjson.Result) fit {
	result := fitToType(schema, value)
	if constant := schema.Get("const"); constant.Exists() {
		result = result.and(fitToValues([]gjson.Result{constant}, value))
	}
	if enum := schema.Get("enum"); enum.IsArray() {
		result = result.and(fitToValues(enum.Array(), value))
	}
	if value.Type == gjson.String && excludesText(schema, value.Str) {
		result = result.and(wrongValue)
	}
	return result
}

func fitToType(schema, value gjson.Result) fit {
	types, actual := Strings(schema.Get("type")), typeOf(value)
	switch {
	case len(types) == 0:
		return unsaid
	case slices.Contains(types, actual),
		actual == "number" && slices.Contains(types, "integer"),
		actual == "null" && schema.Get("nullable").Bool(): // schemas that come from OpenAPI 3.0 say it this way
		return provided
	}
	return wrongType
}

func fitToValues(allowed []gjson.Result, value gjson.Result) fit {
	best := wrongType
	for _, candidate := range allowed {
		if typeOf(candidate) != typeOf(value) {
			continue
		}
		if candidate.String() == value.String() {
			return provided
		}
		best = wrongValue
	}
	return best
}

func typeOf(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	}
	return strings.ToLower(value.Type.String())
}

// wordyFormats are formats that no number, nor any other JSON text, can have.
var wordyFormats = []string{"date", "time", "date-time", "duration", "email", "uri", "uuid", "ipv4", "ipv6"}

// excludesText reports whether a schema's limits on strings rule out a text that is also JSON.
func excludesText(schema gjson.Result, text string) bool {
	length, longest := int64(utf8.RuneCountInString(text)), schema.Get("maxLength")
	if length < schema.Get("minLength").Int() || longest.Exists() && length > longest.Int() {
		return true
	}
	matched, unreadable := regexp.MatchString(schema.Get("pattern").Str, text)
	if unreadable == nil && !matched {
		return true
	}
	return slices.Contains(wordyFormats, schema.Get("format").Str)
}
