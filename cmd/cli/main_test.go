package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpwalk/demo"
	"mcpwalk/ui/report"
)

// binary is the path of the real program, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "mcpwalk")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "mcpwalk.exe")
	if out, err := exec.Command("go", "build", "-o", binary, "mcpwalk/cmd/mcpwalk").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
	_ = os.RemoveAll(dir)
}

// command prepares the binary with an empty home, no browser, no keyring and none of the developer's environment.
func command(t testing.TB, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd, home := exec.CommandContext(ctx, binary, args...), t.TempDir()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "BROWSER=" + filepath.Join(home, "no-browser"),
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(home, "no-bus"),
	}
	return cmd
}

type result struct {
	testing.TB
	code           int
	stdout, stderr string
}

func mcpwalk(t testing.TB, args ...string) result { return finish(t, command(t, args...)) }

// finish runs a command to its end.
func finish(t testing.TB, cmd *exec.Cmd) result {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (r result) exits(code int) result {
	r.Helper()
	if r.code != code {
		r.Fatalf("exit %d, want %d\nstdout: %.3000s\nstderr: %.3000s", r.code, code, r.stdout, r.stderr)
	}
	return r
}

// prints wants each phrase on stdout, however it was wrapped.
func (r result) prints(phrases ...string) result {
	r.Helper()
	return r.holds(r.stdout, phrases)
}

// tells is prints for stderr.
func (r result) tells(phrases ...string) result {
	r.Helper()
	return r.holds(r.stderr, phrases)
}

func (r result) holds(output string, phrases []string) result {
	r.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			r.Errorf("want %q in:\n%.3000s", phrase, output)
		}
	}
	return r
}

func (r result) document() (d report.Document) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &d); err != nil {
		r.Fatalf("%v\nstdout: %.3000s\nstderr: %.3000s", err, r.stdout, r.stderr)
	}
	return d
}

// serveDemo starts a demo that approves by itself, and returns it with the flags that log in to it.
func serveDemo(t testing.TB, options demo.Options) (*demo.Server, []string) {
	options.AutoApprove = true
	server, err := demo.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	flags := []string{"--authorize", "follow"}
	if server.CertPEM != nil {
		flags = append(flags, "--cacert", writeFile(t, "ca.pem", string(server.CertPEM)))
	}
	return server, flags
}

func writeFile(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
