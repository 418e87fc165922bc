package scenario

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func env(name string) string {
	return map[string]string{"ADMIN": "s3cret-admin", "BASE": "https://admin.example"}[name]
}

const aCall = "\n- {call: t, expect: ok}"

func TestProblemsNameTheLineAndTheKey(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"":                                 "it is empty",
		"- call: t":                        "line 1: the scenario: needs keys",
		"step: []":                         "line 1: step: is not a key here",
		"steps:\n- login: a":               "line 1: steps: has no call",
		"steps:\n\t- call: t":              "line 2: ",
		"steps:\n- call: caf\xe9":          "line 2: this is not UTF-8",
		"steps:" + aCall + "\n---\nurl: x": "line 3: a second document",
		"```yaml\nsteps:":                  "Markdown fence",
		"name:\u00a0x\nurl: y":             "line 1 has a no-break space",
		"steps: &s [*s]":                   "aliases",
		strings.Repeat("[", 20_000):        "nested more than 100 deep",
		bomb:                               "aliases",
		"steps:\n- call: t":                "line 2: expect: is missing",
		"steps:\n- cal: t":                 "line 2: cal: a step needs one of",
		"steps:\n- call: t\n  call: u":     "line 3: call: is given twice",
		"steps:\n- call: t\n  expect: no":  "line 3: expect: takes one of ok, is-error",
		"steps:\n- call: t\n  contain: x":  "line 3: contain: is not a key here",
		"steps:\n- call: t\n  contains:":   "line 3: contains: has no value",
		"steps:\n- call: t\n  equals: []":  "line 3: equals: needs text",
		"steps:\n- call: t\n  args: [1]":   "line 3: args: needs keys",
		"steps:\n- call: t\n  status: 20":  "line 3: status: needs an HTTP status",
		"steps:\n- call: t\n  as: bob":     `line 3: as: no earlier step has logged in as "bob"`,
		"steps:\n- refresh: anonymous":     "line 2: refresh: no earlier step",
		"steps:\n- wait: 5":                "line 2: wait: needs a duration",
		"steps:\n- http: /revoke":          "line 2: http: needs a method",
		"steps:\n- http: GET //a.example":  "line 2: http: the target must be",
		"steps:\n- http: GET /${NOPE}":     "line 2: http: ${NOPE} is not set",

		"steps:\n- http: POST http://a.example/x":         "line 2: http: the target must be",
		"steps:\n- http: POST /\n  headers: {a b: c}":     "line 3: a b: is not a valid header",
		"steps:\n- http: POST /\n  json: 1\n  body: x":    "line 3: json: a request has either",
		"steps:\n- login: a\n  token: t\n  scopes: [one]": "line 3: token: stands in place",
	} {
		if _, err := Parse(text, env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestArgumentsStayAsWritten(t *testing.T) {
	s, err := Parse(`steps:
- &base {call: t, expect: isError}
- <<: *base
  args: {big: 12345678901234567890123, id: 007, day: 2027-01-04, country: no, on: True, none: ~, text: "1", list: [1.50], home: "${ADMIN}"}`, env)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"big":12345678901234567890123,"country":"no","day":"2027-01-04","home":"${ADMIN}","id":"007","list":[1.50],"none":null,"on":true,"text":"1"}`
	if got := gjson.Get(s.steps[1].task.(call).request.Params, "arguments").Raw; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestVariablesAreSecretsButForAnOrigin(t *testing.T) {
	s, err := Parse("steps:\n- http: post ${BASE}/x\n  json: {a: '${ADMIN}', b: '$${ADMIN}', session_token: literal}"+aCall, env)
	if err != nil {
		t.Fatal(err)
	}
	request := s.steps[0].task.(action).request
	if request.URL != "https://admin.example/x" || request.Body != `{"a":"s3cret-admin","b":"${ADMIN}","session_token":"literal"}` {
		t.Errorf("got %+v", request)
	}
	if !reflect.DeepEqual(s.secrets, []string{"s3cret-admin", "literal"}) {
		t.Errorf("the secrets are %q", s.secrets)
	}
}

// FuzzParse wants a scenario that can run, or else problems that have a line.
func FuzzParse(f *testing.F) {
	f.Add(Example)
	f.Add("steps:\n- {request: resources/read, params: {uri: [a, {b: 1}]}, expect: rpc-error, contains: x, status: 200}\n- {refresh: a, expect: failed}")
	f.Add("steps:\n- &a {http: 'POST ${BASE}', headers: {A: b}, json: [1, {a: ~}]}\n- <<: *a\n- wait: 1s\n- pause: x" + aCall + "\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text, env)
		if problem, ok := errors.AsType[Problem](err); ok && problem.Line < 1 {
			t.Fatalf("no line: %v", err)
		}
		if err != nil {
			return
		}
		logins := map[string]bool{"": true, "anonymous": true}
		for _, step := range s.steps {
			switch task := step.task.(type) {
			case nil:
				t.Fatalf("line %d does nothing", step.line)
			case login:
				logins[task.Name] = true
			case call:
				if !logins[task.as] || task.request.Method == "" || task.expect.Outcome == "" {
					t.Fatalf("line %d cannot run: %+v", step.line, task)
				}
			}
		}
	})
}
