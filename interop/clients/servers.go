//go:build interop && linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpwalk/demo"
)

// A server is the path of a command, or a demo that is named by its era, fault and quirk, joined with "+".
type server struct {
	Name      string
	IsCommand bool
}

// needRealBrowser lists the faults of the consent page, which a browser that only follows redirects cannot show.
var needRealBrowser = []string{"consent-307", "csp-form-action"}

// demoNames lists each era with a late and an early challenge, then the quirks and the faults.
func demoNames() (names []string) {
	for _, era := range demo.Eras() {
		names = append(names, string(era), string(era)+"+early-401")
	}
	for _, twist := range slices.Concat(demo.Quirks(), demo.Faults()) {
		needsProofs := strings.HasPrefix(twist.Name, "dpop-") // Without DPoP, a client never gets as far as what sets these apart.
		if twist.Name != "early-401" && !needsProofs && !slices.Contains(needRealBrowser, twist.Name) {
			names = append(names, twist.Name)
		}
	}
	return names
}

// suitedTo adds an early challenge to a fault that the client would otherwise never meet.
func (s server) suitedTo(c client) server {
	if c.needsEarlyChallenge && !s.IsCommand && lists(demo.Faults(), s.Name) {
		s.Name += "+early-401"
	}
	return s
}

func lists(twists []demo.Fault, name string) bool {
	return slices.ContainsFunc(twists, func(twist demo.Fault) bool { return twist.Name == name })
}

// start runs the server until the namespace ends. It returns the MCP URL, and the CA to trust if there is one.
func (s server) start() (url string, ca []byte, err error) {
	if s.IsCommand {
		url, err = startCommand(s.Name)
		return url, nil, err
	}
	options := demo.Options{AutoApprove: true}
	for part := range strings.SplitSeq(s.Name, "+") {
		switch {
		case slices.Contains(demo.Eras(), demo.Era(part)):
			options.Era = demo.Era(part)
		case lists(demo.Quirks(), part):
			options.Quirk = part
		default:
			options.Fault = part
		}
	}
	running, err := demo.Start(options)
	if err != nil {
		return "", nil, err
	}
	return running.URL, running.CertPEM, nil
}

func startCommand(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	cmd := exec.Command(path)
	cmd.Dir, cmd.Stderr = filepath.Dir(path), os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill(); stdout.Close() }).Stop()
	output := bufio.NewReader(stdout)
	url, err := output.ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("%s printed no URL: %w", path, err)
	}
	go func() { _, _ = output.WriteTo(os.Stderr) }() // A full pipe would block the server.
	return strings.TrimSpace(url), nil
}
