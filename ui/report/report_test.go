package report_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

func TestCaretPointsAtTheFirstDifference(t *testing.T) {
	f := trace.Finding{
		Rule: "issuer-mismatch", Severity: trace.Error, Cause: "The issuer differs.", Owner: trace.MCPServer, Fix: "copy it.", Source: "RFC 8414",
		Seen: "https://auth.example/realms/notes/", Expected: "https://auth.example/realms/notes",
	}
	want := `✗ The issuer differs.
    seen      https://auth.example/realm
              s/notes/
                     ^
    expected  https://auth.example/realm
              s/notes
  Fix, on the MCP server: copy it.
  RFC 8414 · issuer-mismatch`
	if got := ansi.Strip(strings.Join(report.Finding(f, 40), "\n")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if f.Seen = "account"; strings.Contains(strings.Join(report.Finding(f, 40), ""), "^") {
		t.Error("a caret under values that are not alike")
	}
}

func toolCall(result string) *chain.Call {
	return &chain.Call{Method: "tools/call", Reply: parse.Message{Result: result}}
}

func TestResult(t *testing.T) {
	const tricky = `{"content":[{"_meta":{"text":"no"},"type":"text","text" : "a\\\"\u001b[1m\ud83d\ude00\r\n\tb"}]}`
	for _, c := range []struct {
		call     *chain.Call
		terminal bool
		want     string
	}{
		{toolCall(tricky), false, "a\\\"\x1b[1m😀\r\n\tb"},
		{toolCall(tricky), true, "a\\\"\\x1b[1m😀\n    b\n"},
		{toolCall(`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b\n"}],"structuredContent":{}}`), false, "a\nb\n"},
		{toolCall(`{"content":[{"type":"image","mimeType":"image/png","data":"AAAAAA=="}],"structuredContent":{"n":1}}`), false, "[image · image/png · 4 B]\n{\"n\": 1}\n"},
		{toolCall(`{"content":[{"type":"resource","resource":{"uri":"note://1","text":"abc"}}]}`), false, "[resource · note://1 · 3 B]\n"},
		{&chain.Call{Method: "prompts/list", Reply: parse.Message{Result: `{"prompts":[]}`}}, false, "{\"prompts\": []}\n"},
	} {
		var out strings.Builder
		if err := report.Result(&out, c.call, c.terminal); err != nil || out.String() != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.call.Reply.Result, out.String(), err, c.want)
		}
	}
}

// listing records a tools/list with every shown field set to word.
func listing(log *redact.Log, word string, tools int) *chain.Walk {
	quoted, _ := json.Marshal(word)
	tool := fmt.Sprintf(`{"name":%s,"description":%[1]s,"securitySchemes":[{"type":"oauth2","scopes":[%[1]s]}]}`, quoted)
	recorder := chain.NewRecorder(log)
	recorder.Append(trace.Event{Start: &trace.Start{URL: word}})
	span := recorder.Begin(trace.Began{Step: trace.StepTools, Why: word})
	headers := parse.Fields{{Name: word, Value: word}}
	id := span.Request(trace.Request{Purpose: trace.ForMCP, Method: "POST", URL: word, Headers: headers, Body: `{"id":1,"method":"tools/list"}`})
	span.Append(trace.Event{Message: &trace.Message{JSON: fmt.Sprintf(`{"method":"notifications/progress","params":{"message":%s}}`, quoted)}})
	span.Response(trace.Response{
		ID: id, Status: 200, Reason: word, Headers: headers, Redirect: &trace.Redirect{To: word},
		Body: `{"id":1,"result":{"tools":[` + strings.Repeat(tool+",", tools-1) + tool + `]}}`,
	})
	span.Finish(chain.Conclusion{Summary: word}, func(*chain.Walk, *chain.Attempt) (found []trace.Finding) {
		for _, severity := range []trace.Severity{trace.Error, trace.Warning, trace.Info} {
			found = append(found, trace.Finding{Rule: string(severity), Severity: severity, Cause: word, Seen: word, Expected: word + "/", Fix: word, Exchange: id})
		}
		return found
	})
	return chain.Reduce(log.Events())
}

func TestRemoteTextStaysText(t *testing.T) {
	log := &redact.Log{}
	w := listing(log, "x\x1b]0;title\x07\u009b2J\u202e]]><b>\r", 1)
	for name, write := range map[string]func(io.Writer) error{
		"check":    func(out io.Writer) error { return report.Check(out, w, 80) },
		"tools":    func(out io.Writer) error { return report.Tools(out, w, 200) },
		"json":     func(out io.Writer) error { return report.JSON(out, w) },
		"junit":    func(out io.Writer) error { return report.JUnit(out, w) },
		"progress": func(out io.Writer) error { log.Listen(report.Progress(out, false)); return nil },
		"verbose":  func(out io.Writer) error { log.Listen(report.Progress(out, true)); return nil },
	} {
		var out strings.Builder
		if err := write(&out); err != nil {
			t.Fatal(err)
		}
		got := out.String()
		if !strings.Contains(got, "title") || strings.ContainsAny(got, "\x07\u009b\u202e\r") || strings.Contains(got, "\x1b]") {
			t.Errorf("%s: %q", name, got)
		}
		var suites struct {
			Suite struct {
				Failures int `xml:"failures,attr"`
			} `xml:"testsuite"`
		}
		switch {
		case name == "json" && !json.Valid([]byte(got)):
			t.Errorf("invalid JSON: %s", got)
		case name == "junit" && (xml.Unmarshal([]byte(got), &suites) != nil || suites.Suite.Failures != 1):
			t.Errorf("want XML with one failure: %s", got)
		}
		for line := range strings.Lines(got) {
			if name == "check" && text.Width(line) > 80 {
				t.Errorf("wider than 80: %q", line)
			}
		}
	}
}

func TestJSONListsAreNeverNull(t *testing.T) {
	var out strings.Builder
	if err := report.JSON(&out, &chain.Walk{}); err != nil || strings.Count(out.String(), "null") != 1 || !strings.Contains(out.String(), `"verdict": null`) {
		t.Errorf("%v: %s", err, out.String())
	}
}

func BenchmarkTools5000(b *testing.B) {
	w := listing(&redact.Log{}, "a_tool_with_a_name", 5000)
	for b.Loop() {
		_ = report.Tools(io.Discard, w, 120)
	}
}

func BenchmarkResult50MB(b *testing.B) {
	call := toolCall(`{"content":[{"type":"text","text":"` + strings.Repeat(strings.Repeat("x", 98)+`\n`, 500_000) + `"}]}`)
	b.ReportAllocs()
	for b.Loop() {
		_ = report.Result(io.Discard, call, true)
	}
}
