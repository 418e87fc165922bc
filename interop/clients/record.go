//go:build interop && linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"mcpwalk/demo"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

var throughRecord = flag.Bool("through-record", false, "run the clients through mcpwalk record, and check what it says")

// A way is how a client's traffic gets to mcpwalk record.
type way string

const (
	byProxy    way = "proxy"
	byListener way = "listener"
)

// The servers that only these trials have.
const (
	overHTTPS    = "https" // the healthy demo
	behindTunnel = "mock"  // it takes its URLs from the Host header, as the demo does not
)

// A recordedCase is what the recording of a client must say. Its verdict is a rule, and empty for a login that works.
type recordedCase struct {
	client, server string
	through        way
	verdict        string
}

func recordedCases() (cases []recordedCase) {
	for _, c := range clients {
		if c.id == "vscode" || c.id == "go-sdk" { // They use no proxy for loopback.
			cases = append(cases, recordedCase{c.id, behindTunnel, byListener, ""})
		} else {
			cases = append(cases, recordedCase{c.id, overHTTPS, byProxy, ""})
		}
	}
	return append(cases, []recordedCase{
		{"codex", behindTunnel, byListener, ""},
		{"mcp-remote", behindTunnel, byListener, ""},
		{"python-sdk", behindTunnel, byListener, ""},
		{"go-sdk", overHTTPS, byProxy, "nothing-recorded"},

		// The client's own message names something else in each of these.
		{"typescript-sdk-1", "dead-pointer", byProxy, "dead-pointer"},
		{"typescript-sdk-1", "metadata-429", byProxy, "rate-limited"},
		{"typescript-sdk-1", "metadata-bad-json", byProxy, "metadata-not-json"},
		{"typescript-sdk-1", "clock-skew", byProxy, "clock-skew"},
		{"python-sdk", "form-reply", byProxy, "client-silent"},
		{"typescript-sdk-1", "oidc-only", byProxy, "client-silent"},
		{"python-sdk", "html-catchall", byProxy, "metadata-is-html"},
		{"python-sdk", "metadata-behind-login", byProxy, "metadata-protected"},
		{"python-sdk", "no-authorization-servers", byProxy, "no-authorization-server"},
		{"python-sdk", "no-token-endpoint", byProxy, "endpoint-missing"},
		{"python-sdk", "no-metadata", byProxy, "no-resource-metadata"},
		{"python-sdk", "host-check", byProxy, "host-header-refused"},
		{"python-sdk", "bot-block", byProxy, "bot-block"},
		{"codex", "internal-urls", byProxy, "resource-other-origin"},
		{"codex", "wrong-audience", byProxy, "wrong-audience"},
		{"mcp-remote", "metadata-503", byProxy, "bad-gateway"},
	}...)
}

func recordAll() error {
	wanted, err := regexp.Compile(*clientNames)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(max(*parallel, 1))
	var ran, wrong atomic.Int32
	for _, c := range recordedCases() {
		isChosen := *serverNames == "" || slices.Contains(strings.Split(*serverNames, ","), c.server)
		if !wanted.MatchString(c.client) || !isChosen || *quick && c.client == "vscode" {
			continue
		}
		group.Go(func() error {
			ran.Add(1)
			if err := c.check(); err != nil {
				wrong.Add(1)
				log.Printf("WRONG %s on %s: %v", c.client, c.server, err)
			}
			return nil
		})
	}
	_ = group.Wait() // Each failure has been told.
	log.Printf("%d recordings, of which %d are wrong", ran.Load(), wrong.Load())
	if ran.Load() == 0 || wrong.Load() > 0 {
		return errors.New("the recordings did not pass")
	}
	return nil
}

func (c recordedCase) check() error {
	t := trial{Server: server{Name: c.server}, Client: c.client, Through: c.through, RecordDir: *recordDir, Chromium: os.Getenv("CHROMIUM")}
	t.Call = call{"read_note", []byte(`{"id":"note-a1"}`)}
	if c.server == behindTunnel {
		t.Call = call{"read", []byte(`{}`)}
	}
	measured, err := t.runIsolated()
	if err != nil {
		return err
	}
	fmt.Printf("%s on %s, by %s: %s\n", c.client, c.server, c.through, measured.message)
	switch {
	case measured.step != cmp.Or(c.verdict, "none"):
		return fmt.Errorf("the verdict is %s, want %s", measured.step, cmp.Or(c.verdict, "none"))
	case c.verdict == "" && measured.outcome != "connected":
		return errors.New("the client did not connect, or was not recorded or recognised")
	}
	return nil
}

// runRecorded gives the recording's verdict in place of a step, and both accounts as the message.
func (t trial) runRecorded(c client, home string) (result, error) {
	url, ca, err := startForRecording(t.Server)
	if err != nil {
		return result{}, err
	}
	ctx, giveUp := context.WithCancelCause(context.Background())
	defer giveUp(nil)
	time.AfterFunc(3*c.patience(), func() { giveUp(errors.New("(driver) no answer in time")) })
	s := &session{ctx: ctx, url: url, call: t.Call, home: home, env: append(baseEnvironment(home), "CHROMIUM="+t.Chromium)}
	w := &wrapper{home: home, url: url}
	if ca != nil {
		s.save("server-ca.pem", string(ca)) // Only mcpwalk trusts it, so a client that skips the proxy fails.
		w.flags = []string{"--cacert", filepath.Join(home, "server-ca.pem")}
	}
	if t.Through == byProxy {
		s.wrapper = w
	} else if err := s.startListener(w); err != nil {
		return result{}, err
	}
	if err := s.startBrowser(func(error) {}); err != nil {
		return result{}, err
	}

	failure := c.connect(s)
	s.endProcesses()
	walks, err := w.walks()
	if err := errors.Join(err, s.broken); err != nil {
		return result{}, err
	}
	measured := result{server: t.Server.Name, client: c.id, version: "-", outcome: "failed", step: "none", status: "-"}
	loggedIn := slices.ContainsFunc(walks, func(w *chain.Walk) bool { return w.Latest(trace.StepToken) != nil })
	if failure == nil && loggedIn {
		measured.outcome = "connected"
	}
	account := fmt.Sprintf("walks: %d, host: %q", len(walks), walks[len(walks)-1].Host)
	for _, walk := range walks {
		if verdict := walk.Verdict(); verdict != nil {
			measured.step, account = verdict.Rule, fmt.Sprintf("%s (%s): %s", verdict.Rule, verdict.Basis, verdict.Cause)
		}
	}
	if failure != nil {
		account += " | the client says: " + fmt.Sprintf("%.100s", normalise(failure.Error(), home))
	}
	if host := walks[len(walks)-1].Host; failure == nil && host != c.id && !strings.HasPrefix(c.id, "typescript") { // The two SDKs share a driver.
		measured.outcome = "unrecognised"
	}
	measured.message = strings.Join(strings.Fields(account), " ")
	return measured, t.keepTraces(w)
}

func startForRecording(s server) (url string, ca []byte, err error) {
	switch s.Name {
	case behindTunnel:
		running := mock.New(untilExit{}).On("", mock.Send(http.StatusMethodNotAllowed, ""))
		running.On("/register", func(w http.ResponseWriter, r *http.Request) {
			mock.Send(http.StatusCreated, `{"client_id":"mock-client",`+strings.TrimPrefix(mock.BodyOf(r), "{"))(w, r)
		})
		return running.URL + "/mcp", nil, nil
	case overHTTPS:
		running, err := demo.Start(demo.Options{AutoApprove: true, Fault: "tls-expired", Quirk: "early-401"})
		if err != nil {
			return "", nil, err
		}
		running.Repair() // It keeps its https URL.
		return running.URL, running.CertPEM, nil
	}
	return s.start()
}

// untilExit lets the mock run outside a test. It ends with the namespace.
type untilExit struct{ testing.TB }

func (untilExit) Cleanup(func()) {}

// A wrapper makes the command lines of mcpwalk record, and reads the traces that they save.
type wrapper struct {
	home, url     string
	flags, traces []string
}

func (w *wrapper) command(more ...string) []string {
	w.traces = append(w.traces, filepath.Join(w.home, fmt.Sprintf("recording-%d.jsonl", len(w.traces))))
	return slices.Concat([]string{installed("bin/mcpwalk"), "record", w.url, "--save", w.traces[len(w.traces)-1]}, w.flags, more)
}

// around keeps mcpwalk's report out of the output from which the client's own message is read.
func (w *wrapper) around(argv []string) []string {
	hideErrors, showErrors := []string{"sh", "-c", `exec "$@" 2>/dev/null`, "sh"}, []string{"--", "sh", "-c", `exec "$@" 2>&1`, "sh"}
	return slices.Concat(hideErrors, w.command(showErrors...), argv)
}

func (w *wrapper) walks() (walks []*chain.Walk, err error) {
	for _, path := range w.traces {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		events, damage, err := trace.Load(file)
		file.Close()
		if err != nil || damage != "" {
			return nil, errors.Join(err, fmt.Errorf("%s is damaged: %s", path, damage))
		}
		walks = append(walks, chain.ReduceEach(events)...)
	}
	return walks, nil
}

func (t trial) keepTraces(w *wrapper) (err error) {
	if t.RecordDir == "" {
		return nil
	}
	for i, path := range w.traces {
		content, unread := os.ReadFile(path)
		name := filepath.Join(t.RecordDir, fmt.Sprintf("%s-%s-%d.jsonl", t.Client, t.Server.Name, i))
		err = errors.Join(err, unread, os.MkdirAll(t.RecordDir, 0o700), os.WriteFile(name, content, 0o600))
	}
	return err
}

// startListener gives the session the listener's URL in place of the server's.
func (s *session) startListener(w *wrapper) error {
	argv := w.command("--listen", "127.0.0.1:0")
	cmd := exec.Command(argv[0], argv[1:]...)
	stdout, err := cmd.StdoutPipe()
	if err := cmp.Or(err, cmd.Start()); err != nil {
		return err
	}
	s.processes = append(s.processes, cmd)
	url, err := bufio.NewReader(stdout).ReadString('\n')
	s.url = strings.TrimSpace(url)
	return err
}

// endProcesses stops what is still running, as a host stops a bridge, and waits for each trace to be closed.
func (s *session) endProcesses() {
	for _, cmd := range slices.Backward(s.processes) {
		if cmd.Process != nil && cmd.ProcessState == nil {
			stop := time.AfterFunc(time.Second, func() { _ = cmd.Process.Signal(syscall.SIGTERM) }) // It may end by itself first.
			_, _ = cmd.Process.Wait()
			stop.Stop()
		}
	}
}
