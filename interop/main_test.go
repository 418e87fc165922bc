//go:build interop

// Package interop drives the mcpwalk binary against other people's servers and suites. Start it with interop/run.
package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// patience bounds one command on a busy machine. No test measures speed.
const patience = 2 * time.Minute

var binary string

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "mcpwalk-interop")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "mcpwalk")
	if out, err := exec.Command("go", "build", "-o", binary, "mcpwalk/cmd/mcpwalk").CombinedOutput(); err != nil {
		return fmt.Errorf("building mcpwalk: %w\n%s", err, out)
	}
	defer nodeLauncher.stop()
	defer pythonLauncher.stop()
	if err := startSharedServers(); err != nil {
		return fmt.Errorf("starting the Node servers (interop/run installs them): %w", err)
	}
	stopChromium, err := startChromium()
	if err != nil {
		return fmt.Errorf("starting Chromium: %w", err)
	}
	defer stopChromium()
	m.Run()
	return nil
}

// outcome is what one run of mcpwalk left behind.
type outcome struct {
	exit           int
	stdout, stderr string
	visits         []string // the URLs that it gave the browser
}

// mcpwalk runs the binary to its end. The person deals with each URL that it gives to $BROWSER.
func mcpwalk(t *testing.T, who person, args ...string) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	env, leave := attend(t, who, cancel)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &stdout, &stderr
	err := cmd.Run()
	visits := leave()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String(), visits}
}

// want ends the test unless the run had this exit code and opened the browser this often.
func (o outcome) want(t *testing.T, exit, visits int) outcome {
	t.Helper()
	if o.exit != exit || len(o.visits) != visits {
		t.Fatalf("exit %d after %d browser visits, want %d after %d\n%s\n%s", o.exit, len(o.visits), exit, visits, o.stderr, o.stdout)
	}
	return o
}

// report is the part of `check --json` that the tests read.
type report struct {
	Verdict   *finding
	Findings  []finding
	Steps     []step
	Exchanges []struct {
		Step   string
		Status int
	}
}

type finding struct {
	Rule, Severity, Basis, Cause, Seen, Owner, Fix string
	Suspects                                       []struct{ Cause string }
	Experiments                                    []struct{ Change string }
}

type step struct{ Step, Outcome, Summary string }

func (o outcome) report(t *testing.T) (r report) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &r); err != nil {
		t.Fatalf("%v\n%s", err, o.stdout)
	}
	return r
}

// passed ends the test unless the step passed, and returns its summary.
func (r report) passed(t *testing.T, name string) string {
	t.Helper()
	i := slices.IndexFunc(r.Steps, func(s step) bool { return s.Step == name && s.Outcome == "passed" })
	if i < 0 {
		t.Fatalf("%s did not pass: %v", name, r.Steps)
	}
	return r.Steps[i].Summary
}

func here(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
