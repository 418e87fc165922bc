package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// checkReferences refuses a schema that leads back to itself without going into the value,
// on which the library would overflow the stack, and any reference that cannot be followed to find that out.
func checkReferences(schema string) error {
	if !strings.Contains(schema, `"$ref"`) && !strings.Contains(schema, `"$dynamicRef"`) {
		return nil
	}
	r := references{root: gjson.Parse(schema), finished: map[string]bool{}}
	return r.search(r.root)
}

type references struct {
	root     gjson.Result
	finished map[string]bool // false while a reference is being followed
}

// search starts from every reference, wherever it stands.
func (r references) search(node gjson.Result) error {
	if node.Get(`\$dynamicRef`).Type == gjson.String || node.Get(`\$id`).Type == gjson.String {
		return errors.New("the schema has references with $dynamicRef or an inner $id")
	}
	if err := r.follow(node.Get(`\$ref`)); err != nil {
		return err
	}
	for _, child := range node.ForEach {
		if child.Type != gjson.JSON || !strings.Contains(child.Raw, `"$`) {
			continue
		}
		if err := r.search(child); err != nil {
			return err
		}
	}
	return nil
}

func (r references) follow(reference gjson.Result) error {
	finished, begun := r.finished[reference.Str]
	if reference.Type != gjson.String || finished {
		return nil
	}
	if begun {
		return fmt.Errorf("the reference %.100s leads back to itself", reference.Str)
	}
	target := parse.Referenced(r.root, reference.Str)
	if !target.Exists() {
		return fmt.Errorf("the reference %.100s is not a path within the schema, and none is fetched", reference.Str)
	}
	r.finished[reference.Str] = false
	err := r.inPlace(target)
	r.finished[reference.Str] = true
	return err
}

// inPlace follows the keywords that apply other schemas to the very same value.
func (r references) inPlace(schema gjson.Result) error {
	var parts []gjson.Result
	for keyword, value := range schema.ForEach {
		switch keyword.Str {
		case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			parts = append(parts, value.Array()...)
		case "dependentSchemas", "dependencies":
			parts = append(parts, value.Get("@values").Array()...)
		}
	}
	for _, part := range parts {
		if err := r.inPlace(part); err != nil {
			return err
		}
	}
	return r.follow(schema.Get(`\$ref`))
}
