package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mcpwalk/demo"
)

// sample must never be saved again: it shows that each release still opens what the first one wrote.
const sample = "testdata/version1.jsonl"

func TestVersion1SampleOpens(t *testing.T) {
	opened := mcpwalk(t, "open", sample, "--json")
	d := opened.blames("refresh refresh-rejected")
	if opened.stderr != "" || len(d.Exchanges) != strings.Count(contentOf(t, sample), `"request":{`) || d.Exchanges[0].Status != 200 {
		t.Errorf("%d exchanges; %s", len(d.Exchanges), opened.stderr)
	}
	for name, output := range exportsOf(t, sample) {
		if !strings.Contains(output, "refresh") {
			t.Errorf("%s does not show the refresh", name)
		}
	}
	piped := command(t, "open", "-", "--json")
	piped.Stdin = strings.NewReader("\uFEFF" + strings.ReplaceAll(contentOf(t, sample), "\n", "\r\n"))
	finish(t, piped).blames("refresh refresh-rejected")
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	for content, want := range map[string]string{
		`{"mcpwalk_trace":2}` + "\n": "version 2 is newer",
		"":                           "neither an mcpwalk trace nor a HAR",
		"\x89PNG\r\n\x1b[2J":         "neither an mcpwalk trace nor a HAR",
		`{"ok":true,"verdict":null}`: "neither an mcpwalk trace nor a HAR",
		`{"mcpwalk_trace":"one"}`:    "not an mcpwalk trace",
		`{"log":{"entries":[]}}`:     "no MCP request",
	} {
		path := writeFile(t, "other.txt", content)
		for _, args := range [][]string{{"open", path}, {"diff", sample, path}, {"export", path, "--as", "html"}} {
			if r := mcpwalk(t, args...).exits(2).tells("other.txt", want); r.stdout != "" {
				t.Errorf("%v printed %.100q", args, r.stdout)
			}
		}
	}
	mcpwalk(t, "open", "missing.jsonl").exits(2).tells("missing.jsonl")
	mcpwalk(t, "open", "testdata").exits(2).tells("testdata")
	mcpwalk(t, "diff", "-", "-").exits(2).tells("standard input")
	mcpwalk(t, "export", sample).exits(2).tells("har, curl, markdown, mermaid, html")
	mcpwalk(t, "export", sample, "--as", "pdf").exits(2).tells("--as takes")
}

func TestTruncatedFilesOpenUpToTheDamage(t *testing.T) {
	whole := exportsOf(t, sample)
	for _, kind := range []string{"trace", "har"} {
		head, _, _ := strings.Cut(whole[kind], "grant_type=authorization_code")
		path := writeFile(t, "cut", head)
		mcpwalk(t, "open", path).exits(0).tells("truncated or damaged").prints("Authorize")
		mcpwalk(t, "export", path, "--as", "markdown").exits(0).tells("truncated or damaged")
		mcpwalk(t, "diff", path, sample).exits(1).tells("truncated or damaged")
	}
}

func TestATraceCutBetweenStepsIsNoSuccess(t *testing.T) {
	head := ""
	for line := range strings.Lines(contentOf(t, sample)) {
		if head += line; strings.Contains(line, `"ended"`) {
			if report := mcpwalk(t, "open", writeFile(t, "cut", head)).stdout; strings.HasPrefix(report, "✓") {
				t.Errorf("after %s%s", line, report)
			}
		}
	}
}

func TestAKilledRunLeavesATraceThatOpens(t *testing.T) {
	reached, path := make(chan struct{}), filepath.Join(t.TempDir(), "walk.jsonl")
	m := newMock(t).on("/token", func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost { // a probe sends a preflight
			close(reached)
			<-r.Context().Done()
		}
	})
	cmd := command(t, "check", m.endpoint, "--login", "--authorize", "follow", "--save", path)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-reached
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if d := mcpwalk(t, "open", path, "--json").tells("killed").document(); d.Unfinished != "token" {
		t.Errorf("it ends at %q: %+v", d.Unfinished, d.Steps)
	}
	wantNoSecret(t, exportsOf(t, path), "mock-code-81d2")
}

func TestSaveIsPrivateAndAsksBeforeReplacing(t *testing.T) {
	m, path := newMock(t), writeFile(t, "walk.jsonl", "precious")
	m.do(t, "tools", "--save", path).exits(2).tells("--overwrite")
	if contentOf(t, path) != "precious" || len(m.seen()) > 0 {
		t.Errorf("the file holds %.40q, after %d requests", contentOf(t, path), len(m.seen()))
	}
	if err := os.Chmod(path, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"tools"}, {"call", "read"}, {"request", "tools/list"}, {"token"}} {
		m.do(t, args[0], append(args[1:], "--save", path, "--overwrite")...).exits(0)
		mcpwalk(t, "open", path).exits(0).prints("Token")
		wantNoSecret(t, map[string]string{args[0]: contentOf(t, path)}, mockToken)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("mode: %v, %v", info, err)
	}
}

func TestEchoedSecretsAreMasked(t *testing.T) {
	const secret, key = "s3cr3t/with+odd=chars&Xw9KpT3m", "key-B8vLc2NdR6sYh4Gf"
	m := newMock(t)
	m.on("/token", func(w http.ResponseWriter, r *http.Request) {
		echo := fmt.Sprintf("%q", r.Header.Get("Authorization")+" "+secret+" "+bodyOf(r))
		send(200, `{ "access_token" : "`+mockToken+`", "token_type" : "Bearer", "echo" : `+echo+`}`)(w, r)
	})
	m.on("tools/call", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		stream := ""
		for piece := range slices.Chunk([]byte(mockToken+" "+key), 6) {
			stream += `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1,"message":"` + string(piece) + `"}}` + "\n\n"
		}
		stream += "data: " + response(r, `{"content":[{"type":"text","text":"you sent `+mockToken+` and `+key+`"}]}`) + "\n\n"
		for chunk := range slices.Chunk([]byte(stream), 7) {
			_, _ = w.Write(chunk)
			w.(http.Flusher).Flush()
		}
	})
	path, live := saved(t, []string{"call", m.endpoint, "read", "--authorize", "follow", "-v"},
		"--client-id", "app", "--client-secret", secret, "--client-auth", "client_secret_basic", "--issuer", m.URL, "-H", "X-Tenant-Pass: "+key)
	outputs := exportsOf(t, path)
	outputs["stdout"], outputs["-v"] = live.exits(0).prints("you sent [token:").stdout, live.stderr
	for _, name := range []string{"trace", "har", "-v"} {
		joined := ""
		for _, said := range regexp.MustCompile(`(?:message\\*":\\*"|progress 1 · )([^"\\\n]*)`).FindAllStringSubmatch(outputs[name], -1) {
			joined += said[1]
		}
		if outputs[name+", joined"] = joined; !strings.Contains(joined, "[token:") {
			t.Errorf("%s: the progress messages say %q", name, joined)
		}
	}
	wantNoSecret(t, outputs, mockToken, secret, key, m.seen("/token")[0].Values().Get("code_verifier"))
}

func TestExportedCurlRunsAgainstTheDemo(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil || runtime.GOOS == "windows" {
		t.Skip("it needs curl and a POSIX shell")
	}
	server, login := serveDemo(t, demo.Options{})
	token := strings.TrimSpace(mcpwalk(t, append([]string{"token", server.URL}, login...)...).exits(0).stdout)
	path, live := saved(t, []string{"call", server.URL, "read_note", "id=note-a1", "--token", token})
	script := mcpwalk(t, "export", path, "--as", "curl").exits(0).stdout
	run := func(env ...string) string {
		shell := exec.Command("sh", writeFile(t, "walk.sh", script))
		shell.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
		out, _ := shell.Output()
		return string(out)
	}
	live.exits(0)
	if out := run(regexp.MustCompile(`TOKEN_\w+`).FindString(script) + "=" + token); strings.Contains(out, "HTTP/1.1 4") || !strings.Contains(out, "Q3 launch checklist") {
		t.Errorf("with the token:\n%s\n%s", script, out)
	}
	if out := run(); strings.Contains(out, "Q3 launch checklist") {
		t.Errorf("without the token:\n%s", out)
	}
}

func TestHARWithRedirectsThatOvertakeEachOther(t *testing.T) {
	entry := func(second, id int, method, path string, status int, result string) string {
		return fmt.Sprintf(`{"startedDateTime":"2026-01-01T00:00:0%dZ","request":{"method":"POST","url":"https://notes.example%s","postData":{"text":%q}},`+
			`"response":{"status":%d,"headers":[{"name":"Location","value":"/mcp/"}],"content":{"text":%q}}}`,
			second, path, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q}`, id, method), status, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, id, result))
	}
	mcpwalk(t, "open", writeFile(t, "swapped.har", `{"log":{"entries":[`+strings.Join([]string{
		entry(1, 1, "tools/list", "/mcp", 307, "{}"), entry(2, 2, "prompts/list", "/mcp", 307, "{}"),
		entry(3, 2, "prompts/list", "/mcp/", 200, `{"prompts":[]}`), entry(4, 1, "tools/list", "/mcp/", 200, `{"tools":[{"name":"a"}]}`),
	}, ",")+`]}}`)).exits(0).prints("1 tool", "prompts/list: ok")
}
