package cli_test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	shared "mcpwalk/internal/mock"
)

const chained = `steps:
- login: me
- call: list_notes
  expect: ok
  save: {note: content.0.text.@fromstr.0}
- call: read_note
  args: {id: "${saved.note}"}
  expect: ok
  json:
    $.structuredContent.version: 1.0
    content[0]: {text: Q3 launch checklist, type: text}
    structuredContent.id: ${saved.note}
- request: resources/read
  params: {uri: "notes://note/${saved.note}"}
  expect: ok
  equals: Q3 launch checklist
- request: resources/read
  params: {uri: "notes://note/note-b1"}
  expect: rpc-error
  json: {code: -32602}
- request: resources/read
  params: {uri: "notes://report"}
  expect: insufficient-scope
`

func TestScenarioSignsInThroughAScript(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil || runtime.GOOS == "windows" {
		t.Skip("the example needs sh and curl")
	}
	server, err := demo.Start(demo.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	script, _ := filepath.Abs("../../docs/examples/sign-in.sh")
	cmd := command(t, "run", writeFile(t, "s.yaml", chained), server.URL)
	cmd.Env = append(cmd.Env, "BROWSER="+script)
	finish(t, cmd).exits(0).prints("5 of 5 calls")
}

func TestAFailedBrowserScriptEndsTheLogin(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the test needs the program false")
	}
	cmd := command(t, "call", newMock(t).endpoint, "read", "id=1")
	cmd.Env = append(cmd.Env, "BROWSER=false")
	finish(t, cmd).exits(1).tells("$BROWSER (false) ended with exit status 1", "client-settings")
}

func TestScenarioMisses(t *testing.T) {
	const structured = `{"content":[],"structuredContent":{"n":9007199254740993,"id":"a/b c"}}`
	run := func(m *mock, steps string, flags ...string) result {
		return mcpwalk(t, append([]string{"run", writeFile(t, "s.yaml", "steps:\n"+steps), m.endpoint, "--authorize", "follow"}, flags...)...)
	}
	m := newMock(t).on("tools/call", answer(structured)).on("/x/a/b c", send(200, ""))
	run(m, "- {call: read, expect: ok, json: {structuredContent.n: 9007199254740992, gone: null}}").exits(1).
		prints("structuredContent.n is 9007199254740993, not 9007199254740992.", "nothing at gone")
	run(m, "- {call: read, expect: ok, save: {n: nope}}\n- {call: read, args: {n: '${saved.n}'}, expect: ok}").exits(1).
		prints("nothing at nope to save", "${saved.n} has no value")
	run(m, "- {call: read, args: {n: '${saved.n}'}, expect: ok}").exits(2).tells(`no earlier step saves "n"`)

	run(m, "- {call: read, expect: ok, save: {n: structuredContent.n, id: structuredContent.id}}\n- {http: 'POST /x/${saved.id}', json: ['${saved.n}']}\n"+
		"- {call: write, args: {a: '${saved.n}', b: 'is ${saved.n}', c: '$${saved.n}'}, expect: ok}").exits(0)
	calls, action := m.seen("tools/call"), m.seen("/x/a/b c")[0]
	if got := gjson.Get(calls[len(calls)-1].Text, "params.arguments").Raw; got != `{"a":9007199254740993,"b":"is 9007199254740993","c":"${saved.n}"}` {
		t.Errorf("sent %s", got)
	}
	if action.RequestURI != "/x/a%2Fb%20c" || action.Text != "[9007199254740993]" {
		t.Errorf("sent %s to %s", action.Text, action.RequestURI)
	}

	m.on("tools/list", shared.OneTool(`"inputSchema":{"type":"object"},"outputSchema":{"required":["total"]}`))
	run(m, "- {call: t, expect: ok}", "--json").exits(1).prints(`"why": "The structuredContent of t does not fit its outputSchema: the value lacks total."`)
	run(m, "- {call: t, expect: ok}", "--ignore", "output-schema-mismatch").exits(0)

	m.on("tools/call", shared.ToolError("not found"))
	run(m, "- {call: tt, expect: is-error, contains: not found}").exits(1).prints("lists no tool named tt")
	run(m, "- {call: t, expect: is-error}\n- {call: tt, expect: is-error, unlisted: true}").exits(0)
}

func TestScenarioCallGoesAheadWithoutTheList(t *testing.T) {
	m := newMock(t).open().on("tools/list", challenge)
	file := writeFile(t, "s.yaml", "steps: [{call: read, as: anonymous, expect: ok}]")
	if out := mcpwalk(t, "run", file, m.endpoint).exits(0).stdout; !strings.Contains(out, "done") {
		t.Errorf("got %s", out)
	}
}
