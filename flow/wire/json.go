package wire

import (
	"encoding/json"
	"strings"

	"mcpwalk/inspect/parse"
)

// withMembers changes a JSON object, or the params of a JSON-RPC request.
func withMembers(object string, changes parse.Fields) string {
	members := Members(object)
	if _, isRPC := members["jsonrpc"]; isRPC {
		members["params"] = json.RawMessage(withMembers(string(members["params"]), changes))
		return Encode(members)
	}
	for _, change := range changes {
		switch {
		case change.Value == "":
			delete(members, change.Name)
		case json.Valid([]byte(change.Value)):
			members[change.Name] = json.RawMessage(change.Value)
		default:
			members[change.Name] = json.RawMessage(Encode(change.Value))
		}
	}
	return Encode(members)
}

// Members splits a JSON object, leaving its values as they are. Anything else has no members.
func Members(object string) map[string]json.RawMessage {
	members := map[string]json.RawMessage{}
	if parsed, err := parse.Object(object); err == nil {
		for name, value := range parsed.ForEach {
			members[name.Str] = json.RawMessage(value.Raw)
		}
	}
	return members
}

// Encode writes JSON without escaping HTML. The value must be one that can be encoded.
func Encode[T any](value T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}
