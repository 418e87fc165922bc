package schema_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcpwalk/inspect/schema"
)

const order = `{"$id":"https://shop.example/order","type":"object","additionalProperties":false,"required":["id","owner"],"properties":{
	"id":{"type":"integer","minimum":1},
	"owner":{"$ref":"#/$defs/person"},
	"size":{"enum":["s","m"]},
	"tags":{"type":"array","items":{"type":["string","null"]}},
	"file.name":{"type":"string","default":"a.txt"},
	"file":{"anyOf":[{"type":"null"},{"type":"object","properties":{"open":{"type":"boolean"}}}]},
	"never":false},
	"$defs":{"person":{"type":"object","required":["email"],"properties":{"email":{"type":"string"},"boss":{"$ref":"#/$defs/person"}}}}}`

func TestCheck(t *testing.T) {
	for value, want := range map[string]string{
		`{"id":1.0,"owner":{"email":"a"}}`: "",
		`{}`:                               "the value lacks id, owner",
		`[]`:                               "the value must be of type object, not array",
		`{"id":0,"owner":{"email":5}}`:     "id breaks minimum 1; owner.email must be of type string, not integer",
		`{"id":1,"owner":{"email":"a","boss":{}},"tags":["a",true]}`:     "owner.boss lacks email; tags[] must be of type string or null, not boolean",
		`{"id":1,"owner":{"email":"a"},"z":1,"y":2,"never":1}`:           "the value may not have y, z; never is not allowed",
		`{"id":1,"owner":{"email":"a"},"size":"private","file":"words"}`: `file does not fit the choices of anyOf; size breaks enum ["s","m"]`,
	} {
		problems, err := schema.Check(order, value)
		if got := schema.Sentence(problems); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", value, got, err, want)
		}
	}
}

func TestCheckReadsOtherDrafts(t *testing.T) {
	for _, draft := range []string{"http://json-schema.org/draft-07/schema", "http://json-schema.org/draft-04/schema#", "https://json-schema.org/draft/2019-09/schema"} {
		if problems, err := schema.Check(`{"$schema":"`+draft+`","required":["a"]}`, `{}`); len(problems) != 1 {
			t.Errorf("%s: got %v, %v", draft, problems, err)
		}
	}
}

func TestCheckSaysWhatItCannotCheck(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reference was fetched") }))
	defer server.Close()
	for text, want := range map[string]string{
		`{"$ref":"` + server.URL + `"}`: "none is fetched",
		`{"$ref":"#"}`:                  "back to itself",
		`{"$REF":"#"}`:                  "back to itself",
		`{"not":{"$ref":"#"}}`:          "back to itself",
		`{"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{"allOf":[{"$ref":"#/properties/a"}]}}}`: "back to itself",
		`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`:                                                     "$dynamicRef",
		`{"type":5}`:          "not valid",
		`{"pattern":"(?=a)"}`: "pattern",
		`{"anyOf":[{"pattern":"(` + strings.Repeat("ab", 500) + `){1000}"}]}`:    "too large",
		`{"patternProperties":{"(` + strings.Repeat("ab", 500) + `){1000}":{}}}`: "too large",
	} {
		if problems, err := schema.Check(text, `{"a":1}`); problems != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v", text, problems, err)
		}
	}
}

func TestSkeleton(t *testing.T) {
	for text, want := range map[string]string{
		order: `{"id":1,"owner":{"email":"","boss":null},"size":"s","tags":[""],"file.name":"a.txt","file":{"open":false},"never":null}`,
		`{"allOf":[{"properties":{"a":{"const":1}}},{"properties":{"b":{"examples":[{"c": 2}]}}}]}`:              `{"a":1,"b":{"c":2}}`,
		`{"properties":{"children":{"type":"array","items":{"$ref":"#"}}}}`:                                      `{"children":[]}`,
		`{"properties":{"n":{"type":"integer","minimum":-9007199254740991},"m":{"type":"number","maximum":-2}}}`: `{"n":0,"m":-2}`,
		``: `{}`,
	} {
		if got := schema.Skeleton(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPath(t *testing.T) {
	for key, want := range map[string]string{
		"owner.email": "[owner email]", "owner.boss.email": "[owner boss email]", "owner.a.b": "[owner a.b]",
		"file.name": "[file.name]", "file.open": "[file open]", "un.listed": "[un.listed]", "id": "[id]", ".": "[.]",
	} {
		if got := fmt.Sprint(schema.Path(order, key)); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(order, `{"id":0,"owner":{"boss":{"email":1}}}`)
	f.Add(`{"if":{"$ref":"#/$defs/a"},"$defs":{"a":{"items":{"$ref":"#"}}}}`, `[[1]]`)
	f.Fuzz(func(t *testing.T, text, value string) {
		_, _ = schema.Check(text, value)
		if skeleton := schema.Skeleton(text); json.Valid([]byte(text)) && !json.Valid([]byte(skeleton)) {
			t.Errorf("the skeleton is not JSON: %s", skeleton)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	for _, tags := range []int{1, 100_000} {
		value := `{"id":1,"owner":{"email":"a"},"tags":[` + strings.Repeat(`"tag",`, tags) + `null]}`
		b.Run(fmt.Sprint(tags, " tags"), func(b *testing.B) {
			for b.Loop() {
				if problems, err := schema.Check(order, value); problems != nil || err != nil {
					b.Fatal(problems, err)
				}
			}
		})
	}
}
