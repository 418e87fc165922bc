package parse

import (
	"net/url"
	"slices"
	"strings"
)

// Field is a header, a form value or a challenge parameter.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Fields keeps the order and the spelling of the wire. Look-ups ignore case.
type Fields []Field

// Pairs builds Fields from names and values, leaving out empty values.
func Pairs(namesAndValues ...string) Fields {
	var fields Fields
	for pair := range slices.Chunk(namesAndValues, 2) {
		if pair[1] != "" {
			fields = append(fields, Field{pair[0], pair[1]})
		}
	}
	return fields
}

func named(name string) func(Field) bool {
	return func(f Field) bool { return strings.EqualFold(f.Name, name) }
}

// Has reports whether the name is present, even with an empty value.
func (fs Fields) Has(name string) bool { return slices.ContainsFunc(fs, named(name)) }

// Get returns the first value of the name.
func (fs Fields) Get(name string) string {
	if i := slices.IndexFunc(fs, named(name)); i >= 0 {
		return fs[i].Value
	}
	return ""
}

func (fs Fields) All(name string) (values []string) {
	for _, f := range fs {
		if named(name)(f) {
			values = append(values, f.Value)
		}
	}
	return values
}

// With returns a copy in which each change replaces its namesakes. An empty value only removes them.
func (fs Fields) With(changes ...Field) Fields {
	kept := slices.DeleteFunc(slices.Clone(fs), func(f Field) bool { return Fields(changes).Has(f.Name) })
	for _, change := range changes {
		if change.Value != "" {
			kept = append(kept, change)
		}
	}
	return kept
}

// Encode writes the fields as a form or a query.
func (fs Fields) Encode() string {
	parts := make([]string, len(fs))
	for i, f := range fs {
		parts[i] = url.QueryEscape(f.Name) + "=" + url.QueryEscape(f.Value)
	}
	return strings.Join(parts, "&")
}

// Form reads a form or a query. A value with a bad escape is kept as it is.
func Form(encoded string) (fields Fields) {
	for part := range strings.SplitSeq(encoded, "&") {
		if name, value, _ := strings.Cut(part, "="); name != "" {
			fields = append(fields, Field{Unescape(name), Unescape(value)})
		}
	}
	return fields
}

func Query(rawURL string) Fields {
	rawURL, _, _ = strings.Cut(rawURL, "#")
	_, query, _ := strings.Cut(rawURL, "?")
	return Form(query)
}

// Unescape undoes form encoding, or returns text that is not so encoded.
func Unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}
