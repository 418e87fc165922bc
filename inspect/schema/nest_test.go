package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/schema"
)

// FuzzNestedArgument wants any KEY=VALUE to become JSON, under names that spell the key.
func FuzzNestedArgument(f *testing.F) {
	f.Add(order, "owner.boss.email", "1")
	f.Add(`{"properties":{"a":{"$ref":"#"},"b":{"x-mcp-header":"B","type":"string","pattern":"^x"}},"patternProperties":{".":{"allOf":[{"enum":[1]}]}}}`, "a.a.c", "null")
	f.Fuzz(func(t *testing.T, text, key, typed string) {
		_, _ = parse.Mirrors(text)
		path := schema.Path(text, key)
		if strings.Join(path, ".") != key {
			t.Fatalf("%q became %q", key, path)
		}
		value := parse.ArgumentAt(text, path, typed)
		err := schema.Set(map[string]json.RawMessage{}, path, value)
		if err != nil || !json.Valid(value) {
			t.Errorf("%q became %s: %v", typed, value, err)
		}
	})
}
