package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
)

// reference matches ${saved.NAME}, and the $${saved.NAME} that stands for that text.
var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{saved\.([^}]*)\}`) })

var savedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+$`) })

// referring is text in which each ${saved.NAME} must have been saved by an earlier step.
func (r *reader) referring(e entry) string {
	text := r.text(e)
	for _, match := range reference().FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(match[0], "$$") && !slices.Contains(r.saved, match[1]) {
			r.fail(e, "no earlier step saves %.60q", match[1])
		}
	}
	return text
}

// saves reads the names that a step gives to parts of its result.
func (r *reader) saves(of entry) parse.Fields {
	return r.fields(of, func(e entry) string {
		if !savedName().MatchString(e.key) {
			r.fail(e, "is not a name; write NAME: PATH, with letters, digits, _ and - in the name")
		}
		r.saved = append(r.saved, e.key)
		return r.word(e)
	})
}

// filler puts saved values in place of their references. It remembers a name that has no value.
type filler struct {
	values map[string]gjson.Result
	err    error
}

func (f *filler) value(name string) gjson.Result {
	value := f.values[name]
	if !value.Exists() {
		f.err = fmt.Errorf("${saved.%s} has no value, since its step did not get one", name)
	}
	return value
}

func (f *filler) text(text string) string { return f.escaped(text, strings.Clone) }

func (f *filler) escaped(text string, escape func(string) string) string {
	return reference().ReplaceAllStringFunc(text, func(written string) string {
		if strings.HasPrefix(written, "$$") {
			return written[1:]
		}
		value := f.value(reference().FindStringSubmatch(written)[1])
		if value.Type == gjson.String {
			return escape(value.Str)
		}
		return escape(value.Raw)
	})
}

// json gives a string that is one reference the saved value's own type.
func (f *filler) json(document string) string {
	if !strings.Contains(document, "${saved.") {
		return document
	}
	node := gjson.Parse(document)
	if node.Type == gjson.String {
		match := reference().FindStringSubmatch(node.Str)
		if match != nil && match[0] == node.Str && !strings.HasPrefix(node.Str, "$$") {
			return f.value(match[1]).Raw
		}
		return wire.Encode(f.text(node.Str))
	}
	var parts []string
	for key, value := range node.ForEach {
		part := f.json(value.Raw)
		if node.IsObject() {
			part = key.Raw + ":" + part
		}
		parts = append(parts, part)
	}
	if node.IsObject() {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ",") + "]"
}
