//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

var (
	nodeLauncher   = &launcher{cmd: exec.Command("node", "servers/main.js")}
	pythonLauncher = &launcher{cmd: exec.Command("python3", "servers/main.py")}
)

// options configure one server. What is left out is healthy.
type options struct {
	Public string `json:"public,omitempty"` // the origin of the proxy in front
	Issuer string `json:"issuer,omitempty"` // the authorization server that an MCP server trusts

	// These are for oidc-provider.
	Approves   bool           `json:"approves,omitempty"` // without a page, for --authorize follow
	OwnKey     bool           `json:"ownKey,omitempty"`
	OwnStorage bool           `json:"ownStorage,omitempty"`
	Nonces     bool           `json:"nonces,omitempty"` // every DPoP proof needs one
	TTL        map[string]int `json:"ttl,omitempty"`    // in seconds, by kind of token

	// These are for the TypeScript SDK 1.x.
	PlainErrors    bool `json:"plainErrors,omitempty"`    // the verifier throws Error
	UnknownSession int  `json:"unknownSession,omitempty"` // the status, if not 404

	// These are for FastMCP's verifier.
	KeysPath    string `json:"keysPath,omitempty"`
	Audience    string `json:"audience,omitempty"`
	TokenIssuer string `json:"tokenIssuer,omitempty"`

	PlainIssuer  bool     `json:"plainIssuer,omitempty"`  // pydantic gets the issuer as a string
	AllowedHosts []string `json:"allowedHosts,omitempty"` // for the Python SDK
}

// launcher is one process that runs all the servers of a language, because importing their libraries takes seconds.
// It starts with the first server.
type launcher struct {
	mu      sync.Mutex
	cmd     *exec.Cmd
	orders  io.WriteCloser
	origins *json.Decoder
	stderr  strings.Builder
}

// serve starts a server that runs until the tests end, and returns its origin.
func (l *launcher) serve(t *testing.T, kind string, o options) string {
	t.Helper()
	origin, err := l.launch(kind, o)
	must(t, err)
	return origin
}

func (l *launcher) launch(kind string, o options) (origin string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cmd.Process == nil {
		if err := l.start(); err != nil {
			return "", err
		}
	}
	order := struct {
		Kind    string  `json:"kind"`
		Options options `json:"options"`
	}{kind, o}
	err = json.NewEncoder(l.orders).Encode(order)
	if err == nil {
		err = l.origins.Decode(&origin)
	}
	if err != nil {
		l.stop()
		return "", fmt.Errorf("%s: %w\n%s", l.cmd, err, &l.stderr)
	}
	return origin, nil
}

func (l *launcher) start() error {
	stdin, err := l.cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := l.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	l.orders, l.origins, l.cmd.Stderr = stdin, json.NewDecoder(stdout), &l.stderr
	return l.cmd.Start()
}

func (l *launcher) stop() {
	if l.cmd.Process != nil {
		l.orders.Close()
		_ = l.cmd.Wait()
	}
}
