//go:build unix

package cli_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mcpwalk/inspect/parse"
	shared "mcpwalk/internal/mock"
	"mcpwalk/ui/report"
)

// running is a command whose standard output a test reads as it comes.
type running struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdout *bufio.Reader
	stderr bytes.Buffer
}

func launch(t testing.TB, cmd *exec.Cmd) *running {
	r := &running{t: t, cmd: cmd}
	stdout, err := cmd.StdoutPipe()
	cmd.Stderr = &r.stderr
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start ", cmd)
	}
	r.stdout = bufio.NewReader(stdout)
	return r
}

func (r *running) line() string {
	line, err := r.stdout.ReadString('\n')
	if err != nil {
		r.t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

func (r *running) signal(kind syscall.Signal) result {
	_ = r.cmd.Process.Signal(kind)
	rest, _ := io.ReadAll(r.stdout)
	_ = r.cmd.Wait()
	return result{r.t, r.cmd.ProcessState.ExitCode(), string(rest), r.stderr.String()}
}

func clientAt(t testing.TB, url, name string, transport *http.Transport) *shared.Client {
	t.Cleanup(transport.CloseIdleConnections)
	return &shared.Client{T: t, HTTP: &http.Client{Transport: transport}, Origin: parse.Origin(url), Name: name}
}

func TestRecordLeavesStreamsAndExitCodeToTheCommand(t *testing.T) {
	t.Parallel()
	cmd := command(t, "record", shared.New(t).URL+"/mcp", "--", "sh", "-c", `cat; echo own >&2; test -s "$NODE_EXTRA_CA_CERTS" && exit 7`)
	scratch := t.TempDir()
	cmd.Stdin, cmd.Env = strings.NewReader("in and out"), append(cmd.Env, "TMPDIR="+scratch)
	got := finish(t, cmd).exits(7).tells("own", "nothing-recorded", "--listen", "detaches")
	if left, _ := os.ReadDir(scratch); got.stdout != "in and out" || len(left) > 0 {
		t.Errorf("stdout is %q, and %v is left behind", got.stdout, left)
	}
}

func TestRecordPassesSignalsOnAndThenReports(t *testing.T) {
	t.Parallel()
	url, saved := shared.New(t).URL+"/mcp", filepath.Join(t.TempDir(), "walk.jsonl")
	cmd := command(t, "record", url, "--save", saved, "--", "sh", "-c", `trap 'exit 5' TERM; echo "$HTTP_PROXY"; while :; do sleep 0.05; done`)
	wrapper := launch(t, cmd)
	clientAt(t, url, "tester", &http.Transport{Proxy: http.ProxyURL(parse.URL(wrapper.line()))}).LogIn()
	wrapper.signal(syscall.SIGTERM).exits(5).tells("The chain holds, login included.", "recorded from tester 1")
	mcpwalk(t, "open", saved).exits(0).prints("The chain holds, login included.")
	mcpwalk(t, "export", saved, "--as", "mermaid").exits(0).prints("sequenceDiagram", "POST code + verifier")

	killed := launch(t, command(t, "record", url, "--", "sh", "-c", "echo ready; exec sleep 60"))
	killed.line()
	killed.signal(syscall.SIGINT).exits(128 + int(syscall.SIGINT)).tells("nothing-recorded")
}

func TestRecordKeepsTheExitCodeWhenStderrIsClosed(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	cmd := command(t, "record", shared.New(t).URL+"/mcp", "--", "sh", "-c", "exit 7")
	cmd.Stderr = writer
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("it ended with %v", err)
	}
}

func TestRecordListensAndReportsEachClient(t *testing.T) {
	t.Parallel()
	listener := launch(t, command(t, "record", shared.New(t).URL+"/mcp", "--listen", "127.0.0.1:0", "--json"))
	url := listener.line()
	clientAt(t, url, "first", &http.Transport{}).LogIn()
	clientAt(t, url, "second", &http.Transport{}).Discover()
	var d report.RecordingDocument
	if err := json.Unmarshal([]byte(listener.signal(syscall.SIGINT).exits(1).stdout), &d); err != nil {
		t.Fatal(err)
	}
	if len(d.Clients) != 2 || !d.Clients[0].OK || d.Clients[1].Login != "second" || d.Verdict.Rule != "client-silent" || d.URL != url {
		t.Errorf("the report is %+v", d)
	}
}

func TestRecordWithoutACommandPrintsTheVariables(t *testing.T) {
	t.Parallel()
	recorder := launch(t, command(t, "record", shared.New(t).URL+"/mcp"))
	if line := recorder.line(); !strings.HasPrefix(line, "export HTTPS_PROXY=http://mcpwalk:") {
		t.Errorf("the first line is %q", line)
	}
	recorder.signal(syscall.SIGTERM).exits(1).prints("export NODE_EXTRA_CA_CERTS=", "nothing-recorded")
}

func TestRecordKeepsATraceWhenTheCommandCannotStart(t *testing.T) {
	t.Parallel()
	url, saved := shared.New(t).URL+"/mcp", writeFile(t, "good.jsonl", "an earlier trace")
	script := writeFile(t, "script", "#!/no/such/interpreter\n")
	if os.Chmod(script, 0o700) != nil {
		t.Fatal("cannot make the script executable")
	}
	for _, program := range []string{"no-such-program", script} {
		mcpwalk(t, "record", url, "--save", saved, "--overwrite", "--", program).exits(2).tells("cannot run the command")
		if kept, _ := os.ReadFile(saved); string(kept) != "an earlier trace" {
			t.Errorf("after %s, the trace is %q", program, kept)
		}
	}
	for _, flags := range [][]string{{saved}, {t.TempDir(), "--overwrite"}, {filepath.Join(saved, "below")}, {"-"}} {
		got := mcpwalk(t, slices.Concat([]string{"record", url, "--save"}, flags, []string{"--", "echo", "ran"})...).exits(2).tells("--save")
		if got.stdout != "" {
			t.Errorf("the command ran, although %s cannot be written", flags[0])
		}
	}
}

func TestARecordedRedirectIsNotCalledRefused(t *testing.T) {
	t.Parallel()
	server, saved := shared.New(t), filepath.Join(t.TempDir(), "walk.jsonl")
	server.On("/mcp", shared.Send(307, "", "Location", shared.New(t).URL+"/mcp"))
	listener := launch(t, command(t, "record", server.URL+"/mcp", "--listen", "0", "-v", "--save", saved))
	clientAt(t, listener.line(), "tester", &http.Transport{}).Initialize()
	recorded := listener.signal(syscall.SIGINT).prints("mcpwalk would not follow").tells("mcpwalk would not follow")
	shown := recorded.stdout + recorded.stderr
	for _, format := range []string{"mermaid", "html"} {
		shown += mcpwalk(t, "export", saved, "--as", format).exits(0).stdout
	}
	for _, claim := range []string{"307 refused", "refused:", "client refuses"} {
		if strings.Contains(shown, claim) {
			t.Errorf("%q is in\n%s", claim, shown)
		}
	}
}

func TestRecordTakesAServerByName(t *testing.T) {
	t.Parallel()
	url := shared.New(t).URL + "/mcp"
	file := writeFile(t, "mcp.json", `{"mcpServers":{"notes":{"url":"`+url+`","headers":{"Authorization":"Bearer `+shared.Token+`"}}}}`)
	listener := launch(t, command(t, "record", "--config", file, "--server", "notes", "--listen", "0"))
	if reply := clientAt(t, listener.line(), "tester", &http.Transport{}).Initialize(); reply.StatusCode != http.StatusUnauthorized {
		t.Errorf("a client without a token got %d", reply.StatusCode)
	}
	listener.signal(syscall.SIGINT).prints("recorded from tester")
}

func TestRecordRefusesBadUsage(t *testing.T) {
	t.Parallel()
	server := shared.New(t)
	url := server.URL + "/mcp"
	mcpwalk(t, "record").exits(2).tells("URL is missing")
	mcpwalk(t, "record", url, "codex").exits(2).tells("put -- before the command")
	mcpwalk(t, "record", url, "--").exits(2).tells("command after -- is missing")
	mcpwalk(t, "record", url, "--", "/no/such/program").exits(2).tells("cannot run the command")
	mcpwalk(t, "record", url, "--listen", server.Listener.Addr().String()).exits(2).tells("the server's own address")
	mcpwalk(t, "record", url, "--listen", "127.0.0.1:99999").exits(2).tells("--listen")
}

func TestCheckAsARecordingFindsTheFieldThatMatters(t *testing.T) {
	t.Parallel()
	server := shared.New(t).On("/register", func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(shared.BodyOf(r), "logo_uri") {
			shared.Send(400, `{"error":"invalid_request"}`)(w, r)
			return
		}
		shared.Send(201, `{"client_id":"mock-client"}`)(w, r)
	})
	url, saved := server.URL+"/mcp", filepath.Join(t.TempDir(), "walk.jsonl")
	listener := launch(t, command(t, "record", url, "--listen", "0", "--save", saved))
	client := clientAt(t, listener.line(), "tester", &http.Transport{})
	client.Discover()
	client.Do("POST", client.Origin+"/register", `{"client_name":"Their Editor","redirect_uris":["http://127.0.0.1:9/callback"],`+
		`"logo_uri":"https://editor.test/logo.png","application_type":"native"}`, "Content-Type", "application/json")
	listener.signal(syscall.SIGINT).exits(1).prints("mcpwalk check " + url + " --login --as")
	recorded := len(server.Seen("/register"))

	mcpwalk(t, "check", url, "--as", saved).exits(0).prints("as recorded: works")
	if posts := slices.ContainsFunc(server.Seen("/register")[recorded:], func(r shared.Request) bool { return r.Method == "POST" }); posts {
		t.Error("check registered without --login")
	}
	verdict := mcpwalk(t, "check", url, "--login", "--authorize", "follow", "--as", saved, "--json").exits(1).document().Verdict
	if verdict.Basis != "confirmed" || verdict.Step != "register" || !strings.Contains(verdict.Cause, "has logo_uri") {
		t.Errorf("the verdict is %+v", verdict)
	}
	for _, request := range server.Seen("/register")[recorded:] {
		if request.Method == "POST" && !strings.Contains(request.Text, "mcpwalk") {
			t.Errorf("a registration lacks mcpwalk's name: %s", request.Text)
		}
	}

	own := filepath.Join(t.TempDir(), "own.jsonl")
	mcpwalk(t, "check", url, "--save", own).exits(0)
	mcpwalk(t, "check", url, "--as", own).exits(2).tells("no request of another client")
	mcpwalk(t, "check", url, "--as", writeFile(t, "junk", "junk")).exits(2).tells("neither an mcpwalk trace")
}
