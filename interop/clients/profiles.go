//go:build interop && linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"mcpwalk/cmd/cli"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
)

// check stands in a trial for mcpwalk itself, which runs every profile.
const check = "mcpwalk"

// runCheck prints the JSON report of a check of the trial's server.
func (t trial) runCheck(home string) error {
	url, ca, err := t.Server.start()
	if err != nil {
		return err
	}
	args := []string{"check", url, "--login", "--authorize", "follow", "--json", "--timeout", "10s"}
	if ca != nil {
		file := filepath.Join(home, "ca.pem")
		if err := os.WriteFile(file, ca, 0o600); err != nil {
			return err
		}
		args = append(args, "--cacert", file)
	}
	var report bytes.Buffer
	command := cli.Command(strings.NewReader(""), &report, io.Discard)
	command.SetArgs(args)
	if err := command.Execute(); report.Len() == 0 { // A broken chain is an error too, but has its report.
		return err
	}
	_, err = report.WriteTo(os.Stdout)
	return err
}

// agreement counts how often the profiles foretell what the clients do. It is safe for concurrent use.
type agreement struct {
	mu                  sync.Mutex
	byServer            map[server][]hosts.Prediction
	failures, successes tally
	wrong               int
}

type tally struct{ foretold, all int }

// compare returns a line if the profile does not foretell the result.
func (a *agreement) compare(s server, measured result) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byServer[s] == nil {
		output, err := trial{Server: s, Client: check}.isolate()
		var report struct{ Hosts []hosts.Prediction }
		if err == nil {
			err = json.Unmarshal(output, &report)
		}
		if err != nil {
			return "", err
		}
		a.byServer[s] = report.Hosts
	}
	counted, want := &a.failures, trace.Fails
	if measured.outcome == "connected" {
		counted, want = &a.successes, trace.Works
	}
	counted.all++
	for _, p := range a.byServer[s] {
		switch {
		case p.Host != measured.client:
			continue
		case p.Result == want:
			counted.foretold++
			return "", nil
		case p.Result != trace.Unknown:
			a.wrong++
		}
		return fmt.Sprintf("! %s\t%s %s, but its profile says %s: %s\n", s.Name, p.Host, measured.outcome, p.Result, p.Why), nil
	}
	return "", fmt.Errorf("%s has no profile", measured.client)
}

func (a *agreement) String() string {
	return fmt.Sprintf("The profiles foretell %d of %d failures and %d of %d successes, and are wrong %d times",
		a.failures.foretold, a.failures.all, a.successes.foretold, a.successes.all, a.wrong)
}
