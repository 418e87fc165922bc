package cli_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
)

func TestResourcesAndPromptsOfTheDemo(t *testing.T) {
	for _, era := range []demo.Era{demo.Modern, demo.March} {
		t.Run(string(era), func(t *testing.T) {
			t.Parallel()
			server, flags := serveDemo(t, demo.Options{Era: era})
			do := func(name string, args ...string) result {
				return mcpwalk(t, append(append([]string{name, server.URL}, flags...), args...)...)
			}
			do("resources").exits(0).prints("notes://logo image/png A small picture.", "TEMPLATE", "notes://note/{id} text/plain")
			do("prompts").exits(0).prints("review_note id [tone] Ask for a review")
			if logo := do("read", "notes://logo").exits(0).stdout; !strings.HasPrefix(logo, "\x89PNG\r\n") || len(logo) != 93 {
				t.Errorf("the logo is %q", logo)
			}
			if note := do("read", "notes://note/{id}", "id=note-a1").exits(0).stdout; note != "Q3 launch checklist" {
				t.Errorf("the note is %q", note)
			}
			do("read", "notes://note/note-b1").exits(1).tells("not_in_project")
			do("read", "notes://report").exits(0).tells("needs", "step-up").prints("No report")
			do("read", "notes://report", "--no-step-up").exits(4).tells("missing notes:run")
			do("prompt", "review_note", "id=note-a1", "tone=frank").exits(0).prints("user: Write a frank review", "Q3 launch checklist")
			do("prompt", "review_note", "id=note-a1", "tonee=frank").exits(0).tells("does not list tonee. It takes id, tone.")
			do("read", "notes://note/{id}", "--complete", "id=no").exits(0).prints("note-a1")
			if tones := do("prompt", "review_note", "--complete", "tone=fr").exits(0).stdout; tones != "frank\nfriendly\n" {
				t.Errorf("the tones are %q", tones)
			}
		})
	}
}

func TestListsArePaged(t *testing.T) {
	const uri = "https://files.example/a?token=not-a-credential"
	pages := inTurn(answer(`{"resources":[{"uri":"`+uri+`"}],"nextCursor":"2"}`), answer(`{"resources":[{"uri":"b://\u001b[2J"}]}`))
	m, saved := newMock(t).open().on("resources/list", pages), filepath.Join(t.TempDir(), "walk.jsonl")
	listed := gjson.Parse(m.do(t, "resources", "--json", "--save", saved).exits(0).stdout)
	if listed.Get("resources.0.uri").Str != uri || listed.Get("resources.#").Int() != 2 || listed.Get("templates").Raw != "[]" || !listed.Get("ok").Bool() {
		t.Errorf("got %.400s", listed.Raw)
	}
	if record, _ := os.ReadFile(saved); strings.Contains(string(record), "not-a-credential") {
		t.Error("the record is not masked")
	}
	m.do(t, "resources").exits(0).prints(`b://\x1b[2J`)
	m.do(t, "prompts").exits(0).prints("The server lists no prompts.")
	m.on("prompts/list", answer(`{"prompts":[],"nextCursor":"again"}`)).do(t, "prompts").exits(1).tells("one use of each cursor")
	newMock(t).on("prompts/list", needsWrite).do(t, "prompts", "--no-step-up", "--json").exits(4).prints(`"outcome": "insufficient-scope"`, `"ok": false`)
}

func TestReadContents(t *testing.T) {
	reading := func(contents string, args ...string) result {
		return newMock(t).open().on("resources/read", answer(`{"contents":[`+contents+`]}`)).do(t, "read", append([]string{"a://b"}, args...)...)
	}
	for contents, want := range map[string]string{
		`{"blob":"AP\/\/\nAA=="}`: "\x00\xff\xff\x00",
		`{"blob":"AAE"}`:          "\x00\x01",
		`{"uri":"a://1","text":"x"},{"uri":"a://2","blob":"AAAA"}`: "[resource · a://1 · 1 B]\nx\n[resource · a://2 · 3 B]\n",
	} {
		if got := reading(contents).exits(0).stdout; got != want {
			t.Errorf("%s: got %q, want %q", contents, got, want)
		}
	}
	reading(`{"blob":"not base64!"}`).exits(1).tells("not base64")
	reading(`{"text":"x"}`, "id=1").exits(2).tells("has no variable id")

	m := newMock(t).open().on("resources/read", answer(`{"contents":[]}`))
	m.do(t, "read", "a://{name}").exits(2).tells("add name=VALUE")
	m.do(t, "read", "a://{name}{?q,page}", "name=é /", "q=1").exits(0)
	if uri := gjson.Get(m.seen("resources/read")[0].Text, "params.uri").Str; uri != "a://%C3%A9%20%2F?q=1" {
		t.Errorf("read %s", uri)
	}
}

func TestCallIsHeldToItsSchemas(t *testing.T) {
	const owner = `{"type":"object","properties":{"owner":{"type":"object","properties":{"zip":{"type":"string"},"age":{"type":"integer"}}},"a.b":{"type":"integer"}}}`
	m := newMock(t).open().on("tools/list", answer(`{"tools":[{"name":"t","inputSchema":`+owner+`,"outputSchema":{"type":"object"}}]}`))
	m.do(t, "call", "t", "owner.zip=123", "owner.age=old", "owner.tags:=[1]", "a.b=2", "--args", `{"owner":{"id":9007199254740993}}`).
		exits(0).prints("done").tells("owner.age must be of type integer, not string", "has no structuredContent")
	const want = `{"a.b":2,"owner":{"age":"old","id":9007199254740993,"tags":[1],"zip":"123"}}`
	if got := gjson.Get(m.seen("tools/call")[0].Text, "params.arguments").Raw; got != want {
		t.Errorf("sent %s", got)
	}
	m.do(t, "call", "t").exits(0).tells("has no structuredContent")
	m.do(t, "call", "t", "owner=x", "owner.zip=1").exits(2).tells("owner is given already")
	for _, broken := range []http.HandlerFunc{answer(`{}`), send(500, ""), needsWrite} {
		newMock(t).on("tools/list", broken).do(t, "call", "t").exits(0).prints("done")
	}
}

func BenchmarkResources(b *testing.B) {
	for _, n := range []int{5, 5000} {
		entries := make([]string, n)
		for i := range entries {
			entries[i] = fmt.Sprintf(`{"uri":"notes://note/%d","name":"note %[1]d","description":"One of many notes.","mimeType":"text/plain"}`, i)
		}
		m := newMock(b).open().on("resources/list", answer(`{"resources":[`+strings.Join(entries, ",")+`]}`))
		b.Run(fmt.Sprint(n), func(b *testing.B) { timeCommand(b, "resources", m.endpoint) })
	}
}

func BenchmarkReadBlob(b *testing.B) {
	for _, size := range []int{1_000, 50_000_000} {
		blob := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("0123456789", size/10)))
		m := newMock(b).open().on("resources/read", answer(`{"contents":[{"uri":"a://b","blob":"`+blob+`"}]}`))
		b.Run(fmt.Sprint(size), func(b *testing.B) { timeCommand(b, "read", m.endpoint, "a://b") })
	}
}
