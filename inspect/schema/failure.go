package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// failure is the library's error, taken apart.
type failure struct {
	path    string // in the value
	pointer string // to the part of the schema
	keyword string
	detail  string // in the library's words, which may quote the value
}

// readFailure follows an error inwards. The library wraps it in "validating POINTER: " at each schema that it enters.
func readFailure(err error) (f failure) {
	for inner := errors.Unwrap(err); inner != nil; err, inner = inner, errors.Unwrap(inner) {
		label := strings.TrimSuffix(err.Error(), ": "+inner.Error())
		pointer := strings.TrimPrefix(strings.TrimPrefix(label, "validating "), "root")
		if step, descends := strings.CutPrefix(pointer, f.pointer+"/"); descends {
			f.path += pathStep(step)
		}
		f.pointer = pointer
	}
	f.path = strings.TrimPrefix(f.path, ".")
	f.keyword, f.detail, _ = strings.Cut(err.Error(), ": ")
	if names, ok := strings.CutPrefix(err.Error(), "unexpected additional properties "); ok {
		f.keyword, f.detail = "additionalProperties", names
	} else if strings.HasPrefix(f.keyword, "dependentRequired[") {
		f.keyword = "dependentRequired"
	}
	return f
}

// pathStep is where a step into a schema leads in the value. Most, such as allOf/0, stay where they are.
func pathStep(step string) string {
	switch keyword, name, _ := strings.Cut(step, "/"); keyword {
	case "properties":
		return "." + unescape(name)
	case "items", "prefixItems", "additionalItems", "unevaluatedItems":
		return "[" + name + "]"
	case "additionalProperties", "patternProperties", "unevaluatedProperties":
		return ".*"
	}
	return ""
}

func unescape(segment string) string {
	return strings.ReplaceAll(strings.ReplaceAll(segment, "~1", "/"), "~0", "~")
}

// problem words a failure. The rule is its keyword's value in the schema.
func (f failure) problem(rule string) Problem {
	plain := strings.NewReplacer(`" "`, ", ", `","`, " or ", `["`, "", `"]`, "", `"`, "").Replace
	switch f.keyword {
	case "type":
		const marker = ` has type "`
		actual, _, _ := strings.Cut(f.detail[min(len(f.detail), strings.LastIndex(f.detail, marker)+len(marker)):], `"`)
		return Problem{f.path, fmt.Sprintf("must be of type %s, not %s", plain(rule), actual)}
	case "required":
		return Problem{f.path, "lacks " + plain(strings.TrimPrefix(f.detail, "missing properties: "))}
	case "additionalProperties":
		return Problem{f.path, "may not have " + plain(sortedNames(f.detail))}
	case "anyOf", "oneOf":
		return Problem{f.path, "does not fit the choices of " + f.keyword}
	case "not":
		return Problem{f.path, "is not allowed"}
	}
	return Problem{f.path, fmt.Sprintf("breaks %s %.200s", f.keyword, rule)}
}

// sortedNames orders a list such as ["b" "a"], which the library makes from a map.
func sortedNames(list string) string {
	names := strings.Split(strings.TrimSuffix(strings.TrimPrefix(list, `["`), `"]`), `" "`)
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// remove takes a keyword out of the part of the document that a pointer names, and returns its value as JSON.
func (d document) remove(pointer, keyword string) (rule string, removed bool) {
	var part any = map[string]any(d)
	for _, segment := range strings.Split(pointer, "/")[1:] {
		switch holder := part.(type) {
		case map[string]any:
			part = holder[unescape(segment)]
			if part == false { // The schema that allows nothing has no keyword to take out.
				holder[unescape(segment)] = true
				return "", true
			}
		case []any:
			i, err := strconv.Atoi(segment)
			if err != nil || i >= len(holder) {
				return "", false
			}
			part = holder[i]
		}
	}
	keywords, _ := part.(map[string]any)
	value, removed := keywords[keyword]
	delete(keywords, keyword)
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It has been read from JSON.
	return strings.TrimSpace(encoded.String()), removed
}
