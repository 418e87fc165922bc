package tui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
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
		known := slices.ContainsFunc(f.properties, func(p detail.Property) bool { return p.Name == name.Str })
		if !known || typed(value) == "" || gjson.ParseBytes(parse.Argument(f.schema, name.Str, typed(value))).Type != value.Type {
			return false
		}
	}
	return len(f.properties) > 0
}

// typed is a JSON value as a person would type it.
func typed(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

func (f *schemaForm) show(values string, raw bool) {
	f.raw, f.own = raw, nil
	if raw {
		f.own = []*pane.Field{field("JSON", text.PrettyJSON(cmp.Or(values, "{}")), "Sent as it is, whether or not it fits the schema.")}
	}
	for _, p := range f.properties {
		value := gjson.Get(values, gjson.Escape(p.Name))
		if values == "" {
			value = p.Default
		}
		input := &pane.Field{Name: p.Name, Input: pane.NewInput(typed(value)), Hint: p.Description, Placeholder: p.Type, Required: p.Required}
		if p.Example.Exists() {
			input.Placeholder = "such as " + typed(p.Example)
		}
		for _, choice := range p.Choices {
			input.Choices = append(input.Choices, typed(choice))
		}
		if input.Choices != nil {
			input.Choices = slices.Insert(input.Choices, 0, "")
		}
		if !raw {
			f.own = append(f.own, input)
		}
	}
	f.dialog.Fields, f.dialog.Focus = slices.Concat(f.own, f.after), 0
	f.dialog.keys = []binding{{keys: "ctrl+r", label: cmp.Or(when(raw, "form"), "raw JSON"), do: command(f.toggle)}}
}

func (f *schemaForm) toggle() tea.Cmd {
	values, err := f.written()
	switch {
	case err != nil:
		return func() tea.Msg { return bad(err.Error()) }
	case f.raw && !f.holds(values):
		return func() tea.Msg { return cannot("The form has no place for this JSON.") }
	}
	f.show(values, !f.raw)
	return nil
}

// written is the object as it stands.
func (f *schemaForm) written() (string, error) {
	if f.raw {
		return cmp.Or(strings.TrimSpace(f.own[0].Value()), "{}"), checkObject("the text", f.own[0].Value())
	}
	var members []string
	for _, input := range f.own {
		if input.Value() != "" {
			name, _ := json.Marshal(input.Name) // a string always encodes
			members = append(members, string(name)+":"+string(parse.Argument(f.schema, input.Name, input.Value())))
		}
	}
	return object(members), nil
}

// object is the object, if each field has the type that its property asks for.
func (f *schemaForm) object() (string, error) {
	values, err := f.written()
	for i, p := range f.properties {
		value := gjson.Get(values, gjson.Escape(p.Name))
		fits, checked := map[string]bool{
			"number": value.Type == gjson.Number, "integer": value.Type == gjson.Number && !strings.Contains(value.Raw, "."),
			"array": value.IsArray(), "object": value.IsObject(),
		}[p.Type]
		if !f.raw && value.Exists() && checked && !fits {
			f.dialog.Focus = i
			return "", fmt.Errorf("%s takes a JSON %s; ctrl+r sends anything", p.Name, p.Type)
		}
	}
	return values, err
}
