package tui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/schema"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// schemaForm fills in a JSON object: with a field for each property of a schema, or as raw JSON.
type schemaForm struct {
	dialog     *dialog
	tree       *formTree
	own, after []*pane.Field
	raw        bool
	skeleton   string // as the raw JSON began, if it began with one
	warnedOf   string // the object that does not fit the schema, and that a second Enter sends
}

func newSchemaForm(d *dialog, schema, values string, after []*pane.Field) *schemaForm {
	f := &schemaForm{dialog: d, tree: newFormTree(schema), after: after}
	f.show(values, !f.holds(values))
	return f
}

// holds reports whether fields can show all of an object.
func (f *schemaForm) holds(values string) bool {
	return len(f.tree.leaves) > 0 && checkObject("", values) == nil && f.tree.holds(f.tree.roots, gjson.Parse(values))
}

func member(object, name string) gjson.Result { return gjson.Get(object, gjson.Escape(name)) }

// typed is a JSON value as a person would type it.
func typed(value gjson.Result) string {
	return either(value.Type == gjson.String, value.Str, value.Raw)
}

func quoted(s string) string {
	encoded, _ := json.Marshal(s) // a string always encodes
	return string(encoded)
}

// show starts raw JSON from a skeleton if there are no values.
func (f *schemaForm) show(values string, raw bool) {
	f.raw, f.own = raw, nil
	f.dialog.extraKeys = keyTable{{keys: "ctrl+r", label: either(raw, "form", "raw JSON"), do: f.toggle}}
	if raw {
		f.skeleton = when(values == "", text.PrettyJSON(f.blank()))
		f.own = []*pane.Field{field("JSON", cmp.Or(f.skeleton, text.PrettyJSON(values)), "All of it is sent. Delete what you do not need.")}
	} else {
		f.tree.fill(values)
		for _, n := range f.tree.leaves {
			f.own = append(f.own, n.input)
		}
	}
	if !raw && slices.ContainsFunc(f.tree.leaves, func(n *formNode) bool { return n.Type == "array" }) {
		f.dialog.extraKeys = append(f.dialog.extraKeys, binding{keys: "ctrl+n", label: "add item", do: f.addItem})
	}
	f.dialog.Fields, f.dialog.Focus = slices.Concat(f.own, f.after), 0
}

// blank is the schema's skeleton. One with a mask in it is of no use, since a mask that is sent turns into its secret.
func (f *schemaForm) blank() string {
	skeleton := schema.Skeleton(f.tree.schema)
	return either(redact.MaskPattern().MatchString(skeleton), "{}", skeleton)
}

// addItem appends a skeleton of an item to the array that has the focus.
func (f *schemaForm) addItem() {
	i := f.dialog.Focus
	if i >= len(f.own) || f.tree.leaves[i].Type != "array" {
		f.dialog.notice = cannot("Move to an array first.")
		return
	}
	n := f.tree.leaves[i]
	var items []string
	for _, item := range gjson.Parse(when(n.isFilled(), f.tree.encode(n, n.input.Value()))).Array() {
		items = append(items, item.Raw)
	}
	items = append(items, cmp.Or(n.valueIn(f.blank()).Get("0").Raw, "null"))
	n.input.Input = pane.NewInput("[" + strings.Join(items, ",") + "]")
}

func (f *schemaForm) toggle() {
	switch values, err := f.entered(); {
	case err != nil:
		f.dialog.notice = bad(err)
	case f.raw && !f.holds(values):
		f.dialog.notice = cannot("The form has no place for this JSON.")
	default:
		f.show(values, !f.raw)
	}
}

// entered is the object as it stands, or empty if the person has put nothing into it.
func (f *schemaForm) entered() (string, error) {
	isUntouched := either(f.raw, f.skeleton != "" && f.own[0].Value() == f.skeleton, !slices.ContainsFunc(f.tree.roots, (*formNode).isFilled))
	if isUntouched {
		return "", nil
	}
	return f.written()
}

func (f *schemaForm) written() (string, error) {
	if f.raw {
		return cmp.Or(strings.TrimSpace(f.own[0].Value()), "{}"), checkObject("the text", f.own[0].Value())
	}
	return f.tree.write(f.tree.roots), nil
}

// object is the object to send. If it breaks the schema, it says so once.
func (f *schemaForm) object() (string, error) {
	values, err := f.written()
	if err != nil || values == f.warnedOf {
		return values, err
	}
	problems, _ := schema.Check(f.tree.schema, values) // The call's findings say so if it cannot be checked.
	if len(problems) == 0 {
		return values, nil
	}
	f.warnedOf = values
	isAtFault := func(input *pane.Field) bool { return input.Name == strings.Split(problems[0].Path, "[")[0] }
	if i := slices.IndexFunc(f.own, isAtFault); i >= 0 {
		f.dialog.Focus = i
	}
	return "", fmt.Errorf("%s. Enter again sends it anyway", text.Head(schema.Sentence(problems), 160))
}
