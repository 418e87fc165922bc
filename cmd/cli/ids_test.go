package cli_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
)

func (m *mock) sentArguments(name string) (values []string) {
	for _, r := range m.seen("tools/call") {
		if value := gjson.Get(r.Text, "params.arguments."+name); value.Exists() {
			values = append(values, value.Raw)
		}
	}
	return values
}

func gridOver(t *testing.T, ids string) (*mock, result) {
	m := newMock(t)
	return m, m.do(t, "grid", "read", "--id-arg", "s", "--token", mockToken, "--ids", "@"+writeFile(t, "ids", ids))
}

func TestIDsAreReadAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	plain := []string{`"a"`, `"7"`}
	for written, want := range map[string][]string{
		"[\n  \"a\",\n  7,\n]\n":                  plain,
		"// mine\r\n[\"a\", /* next */ 7] // end": plain,
		"# mine\n[\"a\", 7]":                      plain,
		"/* mine */ [\"a\", 7]":                   plain,
		"# mine\na,\n// next\n7,\n":               plain,
		"\"a\"\n\"7\"\n":                          plain,
		`"a", "7"`:                                plain,
		"[12345678901234567890, 1.10]":            {`"12345678901234567890"`, `"1.10"`},
		"#general\n//host/path\n{3F25-04E0}\nx,y": {`"#general"`, `"//host/path"`, `"{3F25-04E0}"`, `"x,y"`},
	} {
		m, r := gridOver(t, written)
		r.exits(0)
		if got := m.sentArguments("s"); !slices.Equal(got, want) {
			t.Errorf("%q: sent %s, want %s", written, got, want)
		}
	}
}

func TestBrokenIDsAreNeverSent(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		"[\n\"a\"\n\"b\"\n]":       "line 3",
		"[\"a\", \"b\"":            "not JSON",
		"['a', 'b']":               "line 1, column 2",
		"[a, b]":                   "array of ids",
		"\"a\",\n\"b\"\n]":         "not JSON",
		"ids:\n[\"a\"]":            "not JSON",
		"```json\n[\"a\"]\n```":    "not JSON",
		"{\n\"ids\": [\"a\"]\n}":   "JSON, but not an array",
		`["a", {"id": "b"}]`:       "item 2",
		`["a", null]`:              "item 2",
		"\"a\nb":                   "not one string in quotes",
		"caf\xe9\nb":               "not UTF-8",
		"{\"id\":1}\n{\"id\":2}\n": "not JSON",
	} {
		m, r := gridOver(t, written)
		r.exits(2).tells("--ids", want)
		if len(m.seen()) > 0 {
			t.Errorf("%q: a request was sent", written)
		}
	}
}

func TestAValueTakesTheTypeThatItsSchemaProvidesFor(t *testing.T) {
	t.Parallel()
	const definitions = `"$defs":{"a.b/c":{"const":"2"},"loop":{"anyOf":[{"$ref":"#/$defs/loop"},{"$ref":"#/$defs/loop"},{"const":"2"}]}}`
	cases := []struct{ schema, typed, want string }{
		{`{"anyOf":[{"const":"1"},{"const":"2"}]}`, "2", `"2"`},
		{`{"const":"2"}`, "2", `"2"`},
		{`{"const":"true"}`, "true", `"true"`},
		{`{"enum":["1","2"]}`, "3", `"3"`},
		{`{"enum":[1,"2"]}`, "2", `"2"`},
		{`{"enum":["auto",2]}`, "2", `2`},
		{`{"enum":[null,"2"]}`, "2", `"2"`},
		{`{"enum":["a",null]}`, "null", `null`},
		{`{"type":"string","enum":["a",null],"nullable":true}`, "null", `null`},
		{`{"type":["string","null"]}`, "2", `"2"`},
		{`{"oneOf":[{"const":3},{"const":4},{"const":5},{"const":6},{"const":7},{"const":"2"}]}`, "2", `"2"`},
		{`{"anyOf":[{"type":"string","const":"auto"},{"type":"integer"}]}`, "2", `2`},
		{`{"anyOf":[{"type":"string","pattern":"^\\d+d\\z"},{"type":"integer"}]}`, "2", `2`},
		{`{"anyOf":[{"type":"string","format":"date-time"},{"type":"integer"}]}`, "2", `2`},
		{`{"anyOf":[{"type":"string","minLength":3},{"type":"integer"}]}`, "2", `2`},
		{`{"type":"string","minLength":3}`, "2", `"2"`},
		{`{"allOf":[{"type":["string","integer"]},{"type":"integer"}]}`, "2", `2`},
		{`{"anyOf":[{"$ref":"#/$defs/a.b~1c"},{"type":"null"}]}`, "2", `"2"`},
		{`{"$ref":"#/%24defs/loop"}`, "2", `"2"`},
		{`{"type":"integer"}`, "true", `true`},
		{`{}`, "2", `2`},
	}
	properties, pairs := `"listed":{}`, []string{"read", "--token", mockToken, "inherited=2", "x-extra=2"}
	for i, c := range cases {
		properties += fmt.Sprintf(`,"v%d":%s`, i, c.schema)
		pairs = append(pairs, fmt.Sprintf("v%d=%s", i, c.typed))
	}
	schema := `{"type":"object",` + definitions + `,"properties":{` + properties + `},` +
		`"allOf":[{"properties":{"inherited":{"type":"string"}}}],"patternProperties":{"^x-":{"type":"string"}}}`
	m := newMock(t).on("tools/list", answerVerbatim(`{"tools":[{"name":"read","inputSchema":`+schema+`}]}`))
	m.do(t, "call", pairs...).exits(0)
	for i, c := range cases {
		if got := m.sentArguments(fmt.Sprint("v", i)); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s against %s was sent as %s, want %s", c.typed, c.schema, got, c.want)
		}
	}
	for _, name := range []string{"inherited", "x-extra"} {
		if got := m.sentArguments(name); !slices.Equal(got, []string{`"2"`}) {
			t.Errorf("%s was sent as %s", name, got)
		}
	}
}

// answerVerbatim is answer for a result whose $ signs are its own.
func answerVerbatim(result string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, response(r, result))
	}
}
