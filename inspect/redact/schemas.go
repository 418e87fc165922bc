package redact

import "slices"

// schemaReader follows a jsonReader through the protocol's schemas. A property that is named like
// a secret only describes one there, except in the values that it gives.
type schemaReader struct {
	path []schemaPart // the containers that are open, from the schema inwards
}

type schemaPart struct {
	listsProperties bool
	values          hiding // of a property's default and examples
}

// open enters a container, and reports whether that describes a property.
func (s *schemaReader) open(name string, named hiding) (isProperty bool) {
	if len(s.path) == 0 {
		if name == "inputSchema" || name == "outputSchema" || name == "requestedSchema" {
			s.path = append(s.path, schemaPart{})
		}
		return false
	}
	var part schemaPart
	isProperty = s.path[len(s.path)-1].listsProperties
	switch {
	case !isProperty:
		lists := []string{"properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentRequired", "dependentSchemas"}
		part.listsProperties = slices.Contains(lists, name)
	case !named.vague && !countsTokens(name):
		part.values = named
	}
	s.path = append(s.path, part)
	return isProperty
}

func (s *schemaReader) close() {
	if len(s.path) > 0 {
		s.path = s.path[:len(s.path)-1]
	}
}

// hidingOf decides on a keyword of the innermost container.
func (s *schemaReader) hidingOf(keyword string) hiding {
	if len(s.path) == 0 || !slices.Contains([]string{"default", "const", "example", "examples"}, keyword) {
		return hiding{}
	}
	return s.path[len(s.path)-1].values
}
