//go:build unix

package cli_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// stallAt holds the requests to a route. The channel closes at the first.
func (m *mock) stallAt(route string) <-chan struct{} {
	reached := make(chan struct{})
	arrive := sync.OnceFunc(func() { close(reached) })
	m.on(route, func(w http.ResponseWriter, r *http.Request) {
		arrive()
		stall(w, r)
	})
	return reached
}

func endsEarly(t *testing.T, file, step string) {
	t.Helper()
	d := mcpwalk(t, "open", file, "--json").exits(0).document()
	if !d.OK || d.Verdict != nil || string(d.Unfinished) != step {
		t.Errorf("ok %t, unfinished %q, verdict %+v; want it to end early at %s", d.OK, d.Unfinished, d.Verdict, step)
	}
	words := "did not finish the " + step + " step"
	mcpwalk(t, "open", file).exits(0).prints(words)
	for _, format := range []string{"markdown", "html", "har"} {
		mcpwalk(t, "export", file, "--as", format).exits(0).prints(words)
	}
}

func TestAnInterruptedTraceEndsEarly(t *testing.T) {
	t.Parallel()
	for route, step := range map[string]string{
		"/mcp": "connect", resourcePath: "resource-metadata", serverPath: "server-metadata", "/register": "register",
		"/authorize": "authorize", "/token": "token", "initialize": "session", "tools/list": "tools", "tools/call": "call",
	} {
		m, file := newMock(t), filepath.Join(t.TempDir(), "walk.jsonl")
		reached := m.stallAt(route)
		p := started(t, command(t, "call", m.endpoint, "read", "n=1", "--authorize", "follow", "--json", "--save", file))
		<-reached
		_ = p.cmd.Process.Signal(syscall.SIGINT)
		p.stdout.next(`"rule": "cancelled"`)
		if code := p.wait(); code != 130 {
			t.Errorf("%s: exit %d", step, code)
		}
		endsEarly(t, file, step)
	}
}

func TestAnInterruptedScenarioEndsEarly(t *testing.T) {
	t.Parallel()
	m, file := newMock(t), filepath.Join(t.TempDir(), "walk.jsonl")
	reached := m.stallAt("tools/call")
	scenario := writeFile(t, "s.yaml", "steps: [{call: read, expect: ok}]")
	p := started(t, command(t, "run", scenario, m.endpoint, "--token", mockToken, "--save", file))
	<-reached
	if code := p.interrupt(); code != 130 {
		t.Errorf("exit %d", code)
	}
	endsEarly(t, file, "call")
}

func TestARecordThatBlamesTheServerForAnInterruptionEndsEarly(t *testing.T) {
	t.Parallel()
	endsEarly(t, writeFile(t, "walk.jsonl", `{"mcpwalk_trace":1}
{"at":"2026-01-02T03:04:05Z","start":{"url":"https://notes.example/mcp"}}
{"at":"2026-01-02T03:04:05Z","attempt":1,"began":{"step":"resource-metadata"}}
{"at":"2026-01-02T03:04:05Z","attempt":1,"request":{"id":1,"purpose":"resource-metadata","method":"GET","url":"https://notes.example/metadata"}}
{"at":"2026-01-02T03:04:05Z","attempt":1,"response":{"id":1,"failure":{"kind":"cancelled","detail":"cancelled"}}}
{"at":"2026-01-02T03:04:05Z","attempt":1,"halt":{"kind":"reply"}}
{"at":"2026-01-02T03:04:05Z","attempt":1,"finding":{"step":"resource-metadata","rule":"dead-pointer","severity":"error","exchange":1}}
{"at":"2026-01-02T03:04:05Z","attempt":1,"ended":{"outcome":"failed"}}
{"end":true}
`), "resource-metadata")
}

func TestAnInterruptedBrowserWaitKeepsOnlyADiagnosis(t *testing.T) {
	t.Parallel()
	interruptedAt := func(page http.HandlerFunc) (file string) {
		file = filepath.Join(t.TempDir(), "walk.jsonl")
		p := started(t, command(t, "token", newMock(t).on("/authorize", page).endpoint, "--save", file))
		p.stderr.next("press Ctrl-C")
		if code := p.interrupt(); code != 130 {
			t.Errorf("exit %d", code)
		}
		return file
	}
	endsEarly(t, interruptedAt(send(200, "<h1>Log in</h1>", "Content-Type", "text/html")), "authorize")
	refused := interruptedAt(send(400, "<h1>Invalid redirect_uri</h1>", "Content-Type", "text/html"))
	mcpwalk(t, "open", refused).exits(1).prints("The chain breaks", "Invalid redirect_uri")
}

func withSession(t *testing.T) *mock {
	const result = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}`
	return newMock(t).on("initialize", answer(result, "Mcp-Session-Id", "s-1"))
}

func (m *mock) wantSessionClosed(t *testing.T) {
	t.Helper()
	requests := m.seen("/mcp")
	if last := requests[len(requests)-1]; last.Method != http.MethodDelete || last.Header.Get("Mcp-Session-Id") != "s-1" {
		t.Errorf("the last request was %s %s", last.Method, last.Text)
	}
}

func TestAHangupRestoresTheTerminalAndClosesTheSession(t *testing.T) {
	t.Parallel()
	m := withSession(t)
	s := walked(t, m)
	_ = s.cmd.Process.Signal(syscall.SIGHUP)
	s.quits("")
	m.wantSessionClosed(t)
}

func TestHangupsEndACommandOnlyAfterItsGoodbye(t *testing.T) {
	t.Parallel()
	m := withSession(t)
	called, told := m.stallAt("tools/call"), m.stallAt("notifications/cancelled")
	p := started(t, command(t, "call", m.endpoint, "read", "--token", mockToken))
	<-called
	_ = p.cmd.Process.Signal(syscall.SIGHUP)
	select {
	case <-told:
	case <-exited(p):
		t.Fatal("the hangup killed the command")
	}
	_ = p.cmd.Process.Signal(syscall.SIGHUP)
	if code := p.wait(); code != 130 {
		t.Errorf("exit %d", code)
	}
	m.wantSessionClosed(t)
}

// exited closes when the process has closed its output.
func exited(p process) <-chan struct{} {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for p.stdout.lines.Scan() {
			continue
		}
	}()
	return closed
}

func TestACommandUnderNohupOutlivesAHangup(t *testing.T) {
	t.Parallel()
	nohup, err := exec.LookPath("nohup")
	if err != nil {
		t.Skip(err)
	}
	cmd := command(t, "token", newMock(t).endpoint)
	cmd.Path, cmd.Args = nohup, append([]string{nohup}, cmd.Args...)
	p := started(t, cmd)
	login := strings.TrimSpace(p.stderr.next("/authorize?"))
	_ = p.cmd.Process.Signal(syscall.SIGHUP)
	_, callback := visit(t, login)
	visit(t, callback)
	p.stdout.next(mockToken)
	if code := p.wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
}
