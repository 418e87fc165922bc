package tui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// schemaForm fills in a JSON object: a field for each property of a schema, or the raw JSON, which nothing checks against it.
type schemaForm struct {
	dialog     *dialog
	schema     string
	properties []detail.Property
	own, after []*pane.Field
	raw        bool
}

func newSchemaForm(d *dialog, schema, values string, after []*pane.Field) *schemaForm {
	f := &schemaForm{dialog: d, schema: schema, properties: detail.Properties(schema), after: after}
	f.show(values, !f.holds(values))
	return f
}

// holds reports whether fields can show all of an object.
func (f *schemaForm) holds(values string) bool {
	for name, value := range gjson.Parse(values).ForEach {
		i := slices.IndexFunc(f.properties, func(p detail.Property) bool { return p.Name == name.Str })
		if i < 0 || typed(value) == "" || gjson.Parse(f.encode(f.properties[i], typed(value))).Type != value.Type {
			return false
		}
	}
	return len(f.properties) > 0 && checkObject("", values) == nil
}

func member(object, name string) gjson.Result { return gjson.Get(object, gjson.Escape(name)) }

// typed is a JSON value as a person would type it.
func typed(value gjson.Result) string {
	return either(value.Type == gjson.String, value.Str, value.Raw)
}

func (f *schemaForm) show(values string, raw bool) {
	f.raw, f.own = raw, nil
	if raw {
		f.own = []*pane.Field{field("JSON", text.PrettyJSON(cmp.Or(values, "{}")), "Sent as it is, whether or not it fits the schema.")}
	} else {
		for _, p := range f.properties {
			f.own = append(f.own, propertyField(p, member(values, p.Name)))
		}
	}
	f.dialog.Fields, f.dialog.Focus = slices.Concat(f.own, f.after), 0
	f.dialog.extraKeys = keyTable{{keys: "ctrl+r", label: either(raw, "form", "raw JSON"), do: f.toggle}}
}

// propertyField shows a default only as a placeholder: an untouched field is left to the server.
func propertyField(p detail.Property, value gjson.Result) *pane.Field {
	shape := p.Shape()
	input := field(p.Name, typed(value), p.Description)
	input.Placeholder, input.Required = shape, p.Required && !p.Default.Exists()
	if shape != p.Type && p.Choices == nil { // typing hides the placeholder
		input.Hint = strings.TrimSuffix(shape+" · "+p.Description, " · ")
	}
	if p.Choices != nil {
		input.Choices, input.Placeholder = []string{""}, "not sent"
	} else if p.Example.Exists() {
		input.Placeholder = "such as " + typed(p.Example)
	}
	for _, choice := range p.Choices {
		input.Choices = append(input.Choices, typed(choice))
	}
	if typed(p.Default) != "" {
		input.Placeholder = typed(p.Default) + " (default)"
	}
	return input
}

// encode is what a text in a property's field stands for, or empty if nothing is to be sent.
func (f *schemaForm) encode(p detail.Property, entered string) string {
	if entered == "" {
		return when(p.Required, p.Default.Raw)
	}
	if i := slices.IndexFunc(p.Choices, func(choice gjson.Result) bool { return typed(choice) == entered }); i >= 0 {
		return p.Choices[i].Raw
	}
	if p.Type == "string" {
		return quoted(entered)
	}
	return string(parse.Argument(f.schema, p.Name, entered))
}

func quoted(s string) string {
	encoded, _ := json.Marshal(s) // a string always encodes
	return string(encoded)
}

func (f *schemaForm) toggle() {
	switch values, err := f.written(); {
	case err != nil:
		f.dialog.notice = bad(err)
	case f.raw && !f.holds(values):
		f.dialog.notice = cannot("The form has no place for this JSON.")
	default:
		f.show(values, !f.raw)
	}
}

// written is the object as it stands.
func (f *schemaForm) written() (string, error) {
	if f.raw {
		return cmp.Or(strings.TrimSpace(f.own[0].Value()), "{}"), checkObject("the text", f.own[0].Value())
	}
	var members []string
	for i, p := range f.properties {
		if value := f.encode(p, f.own[i].Value()); value != "" {
			members = append(members, quoted(p.Name)+":"+value)
		}
	}
	return object(members), nil
}

// object is the object, if each field is what its property asks for.
func (f *schemaForm) object() (string, error) {
	values, err := f.written()
	for i, p := range f.properties {
		if value := member(values, p.Name); !f.raw && value.Exists() && !p.Takes(value) {
			f.dialog.Focus = i
			return "", fmt.Errorf("%s takes JSON: %s. Ctrl-R sends anything", p.Name, p.Shape())
		}
	}
	return values, err
}
