package schema

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// Path splits a key such as owner.email into the names of nested members. A dot nests only after the name of a
// property that the schema lists, and not if the schema lists a property that has the dot in its own name.
func Path(schema, key string) (path []string) {
	root := gjson.Parse(schema)
	for objects := []gjson.Result{root}; ; {
		name, inner := key, []gjson.Result(nil)
		for end := len(key); end > 0 && len(inner) == 0; end = strings.LastIndexByte(key[:end], '.') {
			name, inner = key[:end], parse.Properties(root, objects, key[:end])
		}
		if len(inner) == 0 || name == key {
			return append(path, key)
		}
		path, key, objects = append(path, name), key[len(name)+1:], inner
	}
}

// Set puts a value at a path in an object's members, and makes the objects on the way.
func Set(members map[string]json.RawMessage, path []string, value json.RawMessage) error {
	name := path[0]
	if len(path) == 1 {
		members[name] = value
		return nil
	}
	inner := map[string]json.RawMessage{}
	if given, ok := members[name]; ok && (json.Unmarshal(given, &inner) != nil || inner == nil) {
		return fmt.Errorf("%s is given already, and is not an object", name)
	}
	if err := Set(inner, path[1:], value); err != nil {
		return err
	}
	var err error
	members[name], err = json.Marshal(inner)
	return err
}
