package tui

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// A schema may refer to itself, so a form follows nested objects only this deep and this far. The rest is typed as JSON.
const (
	deepestField = 4
	mostFields   = 100
)

// formNode is a property in a form: a field, or an object with a node for each member.
type formNode struct {
	detail.Property
	path    []string
	input   *pane.Field
	members []*formNode
}

// formTree builds the nodes of a schema, and lists those that are fields.
type formTree struct {
	schema string
	roots  []*formNode
	leaves []*formNode
}

func newFormTree(schema string) *formTree {
	t := &formTree{schema: schema}
	t.roots = t.grow(detail.Properties(schema), nil, true)
	return t
}

// grow marks a field as required only if every object around it is.
func (t *formTree) grow(properties []detail.Property, parent []string, required bool) (nodes []*formNode) {
	for _, p := range properties {
		n := &formNode{Property: p, path: append(slices.Clip(parent), p.Name)}
		if len(n.path) < deepestField && len(t.leaves) < mostFields {
			n.members = t.grow(p.Members(), n.path, required && p.Required)
		}
		if n.members == nil {
			n.input = propertyField(p, strings.Join(n.path, "."))
			n.input.Required = required && p.Required && !p.Default.Exists()
			t.leaves = append(t.leaves, n)
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// propertyField shows a default only as a placeholder: an untouched field is left to the server.
func propertyField(p detail.Property, name string) *pane.Field {
	shape := p.Shape()
	if isList(p) {
		shape = strings.Join(choicesOf(p.Item()), ", ")
		shape = either(shape == "", p.Item().Type+"s", "any of "+shape) + ", separated by commas"
	}
	input := field(name, "", p.Description)
	input.Placeholder = shape
	if shape != p.Type && p.Choices == nil { // typing hides the placeholder
		input.Hint = strings.TrimSuffix(shape+" · "+p.Description, " · ")
	}
	if p.Choices != nil {
		input.Choices, input.Placeholder = append([]string{""}, choicesOf(p)...), "not sent"
	} else if p.Example.Exists() {
		input.Placeholder = "such as " + typed(p.Example)
	}
	if typed(p.Default) != "" {
		input.Placeholder = typed(p.Default) + " (default)"
	}
	return input
}

func choicesOf(p detail.Property) (choices []string) {
	for _, choice := range p.Choices {
		choices = append(choices, typed(choice))
	}
	return choices
}

// isList reports whether a property is an array of values that can be typed with commas between them.
func isList(p detail.Property) bool {
	return p.Type == "array" && slices.Contains([]string{"string", "number", "integer", "boolean"}, p.Item().Type)
}

// valueIn finds the node's part of an object.
func (n *formNode) valueIn(object string) gjson.Result {
	value := gjson.Parse(object)
	for _, name := range n.path {
		value = member(value.Raw, name)
	}
	return value
}

func (n *formNode) isFilled() bool {
	return n.input != nil && n.input.Value() != "" || slices.ContainsFunc(n.members, (*formNode).isFilled)
}

func (t *formTree) fill(object string) {
	for _, n := range t.leaves {
		n.input.Input = pane.NewInput(typed(n.valueIn(object)))
	}
}

// holds reports whether the nodes can show all of an object.
func (t *formTree) holds(nodes []*formNode, object gjson.Result) bool {
	for name, value := range object.ForEach {
		i := slices.IndexFunc(nodes, func(n *formNode) bool { return n.Name == name.Str })
		if i < 0 || !t.takes(nodes[i], value) {
			return false
		}
	}
	return true
}

func (t *formTree) takes(n *formNode, value gjson.Result) bool {
	if n.members != nil {
		return value.IsObject() && (n.Required || len(value.Map()) > 0) && t.holds(n.members, value)
	}
	return typed(value) != "" && gjson.Parse(t.encode(n, typed(value))).Type == value.Type
}

// write leaves out an optional object in which nothing was typed.
func (t *formTree) write(nodes []*formNode) string {
	var members []string
	for _, n := range nodes {
		value := ""
		if n.input != nil {
			value = t.encode(n, n.input.Value())
		} else if n.Required || n.isFilled() {
			value = t.write(n.members)
		}
		if value != "" {
			members = append(members, quoted(n.Name)+":"+value)
		}
	}
	return object(members)
}

// encode is what a text in a field stands for, or empty if nothing is to be sent.
func (t *formTree) encode(n *formNode, entered string) string {
	if entered == "" {
		return when(n.Required, n.Default.Raw)
	}
	if i := slices.Index(choicesOf(n.Property), entered); i >= 0 {
		return n.Choices[i].Raw
	}
	if n.Type == "string" {
		return quoted(entered)
	}
	if isList(n.Property) && entered != "null" && !strings.HasPrefix(strings.TrimSpace(entered), "[") {
		return encodeList(n.Item(), entered)
	}
	return string(parse.ArgumentAt(t.schema, n.path, entered))
}

func encodeList(item detail.Property, entered string) string {
	var items []string
	for word := range strings.SplitSeq(entered, ",") {
		word = strings.TrimSpace(word)
		if word != "" {
			items = append(items, either(item.Type != "string" && json.Valid([]byte(word)), word, quoted(word)))
		}
	}
	return "[" + strings.Join(items, ",") + "]"
}
