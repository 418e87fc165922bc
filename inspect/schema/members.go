package schema

import (
	"slices"

	"github.com/tidwall/gjson"
)

// furtherMembers are the keywords by which an object's schema may speak of members other than its properties.
var furtherMembers = []string{
	"additionalProperties", "unevaluatedProperties", "patternProperties", "dependentSchemas", "dependencies", "$ref", "allOf", "anyOf", "oneOf", "if",
}

// Members names the properties of an object's schema. They are complete if it lists some and is silent about others.
func Members(schema string) (names []string, complete bool) {
	for keyword, value := range gjson.Parse(schema).ForEach {
		if slices.Contains(furtherMembers, keyword.Str) {
			return nil, false
		}
		if keyword.Str != "properties" || !value.IsObject() {
			continue
		}
		for name := range value.ForEach {
			names = append(names, name.Str)
		}
	}
	return names, len(names) > 0
}
