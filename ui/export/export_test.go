package export_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
	"mcpwalk/ui/text"
)

const markup = "</p></title><img src=x>\"'`$(echo ran)``` |[link](x);%%{init}\x1b[2J\u202e\n# heading"

func markedUpWalk() *chain.Walk {
	log := &redact.Log{}
	recorder := chain.NewRecorder(log)
	recorder.Append(trace.Event{Start: &trace.Start{URL: markup}})
	span := recorder.Begin(trace.Began{Step: trace.StepToken, Why: markup})
	headers := parse.Fields{{Name: markup, Value: markup}, {Name: "X-Note", Value: markup}}
	id := span.Request(trace.Request{Purpose: trace.ForToken, Method: markup, URL: "https://auth.example/token", Headers: headers, Body: markup})
	span.Response(trace.Response{ID: id, Status: 400, Reason: markup, Headers: headers, Body: markup})
	span.Finish(chain.Conclusion{Summary: markup}, func(*chain.Walk, *chain.Attempt) []trace.Finding {
		return []trace.Finding{{Step: markup, Rule: markup, Severity: trace.Error, Cause: markup, Seen: markup, Fix: markup, Source: markup, Exchange: id}}
	})
	return chain.Reduce(log.Events())
}

func TestRemoteTextStaysText(t *testing.T) {
	exports := map[string]string{}
	for _, format := range export.Formats {
		var out strings.Builder
		if err := format.Write(&out, markedUpWalk()); err != nil {
			t.Fatal(err)
		}
		if exports[format.Name] = out.String(); strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && text.Unsafe(r) }) {
			t.Errorf("%s holds a control character", format.Name)
		}
	}
	page, _ := html.Parse(strings.NewReader(exports["html"]))
	for node := range page.Descendants() {
		if node.Type == html.ElementNode && node.Data == "img" {
			t.Error("the server's text became an element")
		}
	}
	plain := regexp.MustCompile(`#\d+;|<br/>|->>`).ReplaceAllString(exports["mermaid"], "")
	if strings.ContainsAny(plain, "<>;%#`\"") || !strings.Contains(plain, "img") {
		t.Errorf("Mermaid:\n%s", exports["mermaid"])
	}
	if prose := withoutCode(exports["markdown"]); strings.ContainsAny(prose, "<>[]`$") || strings.Contains(prose, "# heading") {
		t.Errorf("Markdown outside code:\n%s", prose)
	}
}

// withoutCode drops each run of backticks with all up to the next run of the same length.
func withoutCode(markdown string) (prose string) {
	open := ""
	for _, token := range regexp.MustCompile("`+|[^`]+").FindAllString(markdown, -1) {
		switch {
		case token == open:
			open = ""
		case open != "":
		case token[0] == '`':
			open = token
		default:
			prose += token
		}
	}
	return prose + open
}

func TestCurlSendsWhatWasRecorded(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	const secret = "a+b/c=&d e"
	received := make(chan []string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
			body = []byte(parse.Form(string(body)).Encode())
		}
		received <- []string{r.Method, r.URL.Query().Get("q"), r.Header.Get("Authorization"), string(body)}
	}))
	defer server.Close()
	long := strings.Repeat("it's long\n", 20_000)
	for _, c := range []struct {
		method, query, mediaType, body string
		wantQuery, wantBody            string
	}{
		{"POST", "?q={a,b}", "application/json", "@" + markup, "{a,b}", "@" + markup},
		{"POST", "", "text/plain", long, "", long},
		{"GET", "?q=[code:abc123]", "", "", secret, ""},
		{"PUT", "", "application/x-www-form-urlencoded", "a%40b=x%26y&code=[code:abc123]", "", parse.Pairs("a@b", "x&y", "code", secret).Encode()},
	} {
		headers := parse.Pairs("Authorization", "Bearer [code:abc123]", "Content-Type", c.mediaType, "Content-Length", "1", "@file", "x")
		command := export.Curl(&chain.Exchange{Method: c.method, URL: server.URL + c.query, Headers: headers, Body: c.body})
		shell := exec.CommandContext(t.Context(), "sh")
		shell.Stdin, shell.Env = strings.NewReader(command), append(os.Environ(), "CODE_ABC123="+secret, "no_proxy=*")
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%.500s\n%v: %s", command, err, output)
		}
		if got, want := <-received, []string{c.method, c.wantQuery, "Bearer " + secret, c.wantBody}; !slices.Equal(got, want) {
			t.Errorf("%.500s\ngot  %.200q\nwant %.200q", command, got, want)
		}
	}
}

func TestCurlLeavesOutWhatWasNotSent(t *testing.T) {
	withheld := trace.Response{Failure: &trace.Failure{Kind: trace.FailPrivate}}
	for _, x := range []*chain.Exchange{
		{Method: "GET", URL: "file:///notes.txt"},
		{Method: "GET", URL: "https://intranet.example/\necho", Response: withheld},
	} {
		if command := export.Curl(x); !strings.HasPrefix(command, "#") || strings.Contains(command, "\n") {
			t.Errorf("want one comment line, got %q", command)
		}
	}
}
