package parse_test

import (
	"slices"
	"strings"
	"testing"

	"mcpwalk/inspect/parse"
)

// FuzzTemplate wants a template to take a value for each variable that it lists, and for no other.
func FuzzTemplate(f *testing.F) {
	f.Add("notes://{owner}/{+path}{?q,tags*}{#at:3}", "é /?", "notes://a/b/c?q=1")
	f.Add("{/a*}{.b}{;c}{&d}%20", "%", "/x/y.z;c=1&d=2%20")
	f.Fuzz(func(t *testing.T, template, value, uri string) {
		parse.MatchesTemplate(template, uri)
		names := parse.TemplateVariables(template)
		var values parse.Fields
		for _, name := range names {
			values = append(values, parse.Field{Name: name, Value: value})
		}
		for _, given := range []parse.Fields{values, slices.Concat(values, values)} {
			filled, err := parse.FillTemplate(template, given)
			if err != nil && len(names) > 0 {
				t.Fatalf("%q with %q: %v", template, given, err)
			}
			parse.MatchesTemplate(template, filled)
		}
		_, err := parse.FillTemplate(template, parse.Pairs("no name", value+"x"))
		if err == nil {
			t.Errorf("%q took a variable that it cannot have", template)
		}
	})
}

func TestPrefixCountsCharacters(t *testing.T) {
	for template, want := range map[string]string{
		"x://host:1/{a:1}/{a}": "x://host:1/%C3%A9/%C3%A9t%E6%97%A5",
		"{.a:2}{?b:1,a:3}":     ".%C3%A9t?a=%C3%A9t%E6%97%A5",
		"{a:9999}":             "%C3%A9t%E6%97%A5",
	} {
		got, err := parse.FillTemplate(template, parse.Pairs("a", "ét日"))
		if got != want || !parse.MatchesTemplate(template, got) {
			t.Errorf("%s: got %s, want %s and a match: %v", template, got, want, err)
		}
	}
}

func TestMatchingOutlastsAServersTemplate(t *testing.T) {
	uri := strings.Repeat("a", 2000) + " "
	for _, template := range []string{strings.Repeat("{a:9999}", 200), strings.Repeat("{a*}", 400), "{" + strings.Repeat("a,", 998) + "a}", "{" + strings.Repeat("a,", 5000) + "a}"} {
		if parse.MatchesTemplate(template, uri) {
			t.Errorf("%.20s matches a URI with a space", template)
		}
	}
}
