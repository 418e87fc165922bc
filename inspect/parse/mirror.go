package parse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"
)

// Mirror is a tool argument that is also sent as the header Mcp-Param-<Header>.
type Mirror struct {
	Header string
	Path   string // a gjson path into the arguments
}

const mirrorKeyword = "x-mcp-header"

// Mirrors finds the x-mcp-header annotations of an input schema. An error makes the tool invalid.
func Mirrors(schema string) (mirrors []Mirror, err error) {
	seen := map[string]bool{} // the headers so far, in lower case
	var visit func(node gjson.Result, path []string, reachable bool)
	visit = func(node gjson.Result, path []string, reachable bool) {
		if node.Type != gjson.JSON || !strings.Contains(node.Raw, mirrorKeyword) {
			return
		}
		for key, value := range node.ForEach {
			switch key.Str {
			case "default", "const", "enum", "examples": // data, not schemas
			case "properties":
				for name, property := range value.ForEach {
					visit(property, append(slices.Clip(path), gjson.Escape(name.Str)), reachable)
				}
			case mirrorKeyword:
				if problem := mirrorProblem(value.Str, node, reachable && path != nil, seen); problem != "" {
					err = fmt.Errorf("%s %s %s", mirrorKeyword, value.Raw, problem)
				}
				seen[strings.ToLower(value.Str)] = true
				mirrors = append(mirrors, Mirror{value.Str, strings.Join(path, ".")})
			default:
				visit(value, path, false)
			}
		}
	}
	visit(gjson.Parse(schema), nil, true)
	return mirrors, err
}

func mirrorProblem(header string, property gjson.Result, reachable bool, seen map[string]bool) string {
	types := slices.DeleteFunc(Strings(property.Get("type")), func(t string) bool { return t == "null" })
	switch {
	case !httpguts.ValidHeaderFieldName(header):
		return "is not a valid header name"
	case !reachable:
		return `is not reached through "properties" alone`
	case len(types) != 1 || !slices.Contains([]string{"string", "integer", "boolean"}, types[0]):
		return "is not on a string, integer or boolean"
	case seen[strings.ToLower(header)]:
		return "is used twice"
	}
	return ""
}
