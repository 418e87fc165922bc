//go:build interop && linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// trialVariable carries a trial to the copy of this program that runs inside the namespace.
const trialVariable = "MCPWALK_CLIENT_TRIAL"

// A trial is one client's attempt at one server.
type trial struct {
	Server    server
	Client    string
	Call      call
	RecordDir string
	Chromium  string
	Through   way // how mcpwalk record stands in, if it does
}

type call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (t trial) runIsolated() (result, error) {
	line, err := t.isolate()
	if err != nil {
		return result{}, err
	}
	return parseResult(string(line))
}

// isolate gives the trial its own network, so that clients reach nothing else and their fixed ports cannot clash.
// It has its own process ids too, so that all it starts ends with it.
func (t trial) isolate() ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := []string{"--net", "--pid", "--mount-proc", "--kill-child", self}
	if os.Geteuid() != 0 {
		args = slices.Insert(args, 0, "--map-root-user")
	}
	var stderr strings.Builder
	cmd := exec.Command("unshare", args...)
	cmd.Env, cmd.Stderr = []string{trialVariable + "=" + toJSON(t), "PATH=" + os.Getenv("PATH") + ":/usr/sbin"}, &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s against %s: %w\n%s", t.Client, t.Server.Name, err, &stderr)
	}
	return output, nil
}

func runInsideNamespace() error {
	var t trial
	if err := json.Unmarshal([]byte(os.Getenv(trialVariable)), &t); err != nil {
		return err
	}
	if err := raiseLoopback(); err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "mcpwalk-client")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if t.Client == check {
		return t.runCheck(home)
	}
	measured, err := t.run(home)
	if err == nil {
		fmt.Print(measured)
	}
	return err
}

// raiseLoopback refuses a network that has anything else: some clients look up their makers' hosts.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	if len(interfaces) != 1 || interfaces[0].Flags&net.FlagLoopback == 0 {
		return errors.New("clients run only where loopback is the one interface")
	}
	return exec.Command("ip", "link", "set", "lo", "up").Run()
}

func (t trial) run(home string) (result, error) {
	c := clients[slices.IndexFunc(clients, func(c client) bool { return c.id == t.Client })]
	version, err := c.version()
	if err != nil {
		return result{}, err
	}
	if t.Through != "" {
		return t.runRecorded(c, home)
	}
	url, ca, err := t.Server.start()
	if err != nil {
		return result{}, err
	}
	tap, err := startCapture()
	if err != nil {
		return result{}, err
	}
	ctx, giveUp := context.WithCancelCause(context.Background())
	defer giveUp(nil)
	time.AfterFunc(c.patience(), func() { giveUp(errors.New("(driver) no answer in time")) })
	s := &session{ctx: ctx, url: url, call: t.Call, home: home, env: append(baseEnvironment(home), "CHROMIUM="+t.Chromium)}
	if err := errors.Join(s.trust(ca), s.startBrowser(giveUp)); err != nil {
		return result{}, err
	}

	failure := c.connect(s)
	if failure != nil && ctx.Err() != nil {
		failure = context.Cause(ctx)
	}
	exchanges, err := tap.stop()
	if err := errors.Join(err, s.broken); err != nil {
		return result{}, err
	}
	measured := result{server: t.Server.Name, client: c.id, version: version, outcome: "connected"}
	measured.step, measured.status = furthestStep(exchanges)
	if failure != nil {
		measured.outcome, measured.message = "failed", normalise(failure.Error(), home)
	}
	return measured, t.record(measured, exchanges, s.output.String())
}

func (t trial) record(measured result, exchanges []exchange, output string) error {
	if t.RecordDir == "" {
		return nil
	}
	var text strings.Builder
	text.WriteString(measured.String())
	for i, e := range exchanges {
		fmt.Fprintf(&text, "\n=== request %d\n%s\n--- reply\n%s\n", i+1, e.rawRequest, e.rawReply)
	}
	fmt.Fprintf(&text, "\n=== the client's output\n%s", output)
	dir := filepath.Join(t.RecordDir, t.Client)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, strings.ReplaceAll(t.Server.Name, "/", "_")+".txt"), []byte(text.String()), 0o600)
}

// toJSON is for values that always encode.
func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
