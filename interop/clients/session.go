//go:build interop && linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"
)

// A session is what a client's driver works with, inside the namespace.
type session struct {
	ctx           context.Context
	url           string
	call          call
	home          string
	env           []string
	output        strings.Builder // of all its processes
	openedBrowser atomic.Bool
	wrapper       *wrapper // or nil
	processes     []*exec.Cmd
	broken        error // a fault of the installation, which must not pass for the client's answer
}

// installed finds a file among the installed clients. This program is in their bin folder.
func installed(path string) string {
	self, _ := os.Executable() // runIsolated has already checked it.
	return filepath.Join(filepath.Dir(self), "..", path)
}

func baseEnvironment(home string) []string {
	return []string{
		"HOME=" + home, "TMPDIR=" + home, "NO_COLOR=1", "DO_NOT_TRACK=1",
		"PATH=" + installed("drivers") + ":" + installed("runtime/bin") + ":/usr/bin:/bin",
		"BROWSER=" + installed("drivers/xdg-open"),
		"NODE_COMPILE_CACHE=" + installed("compile-cache"),
	}
}

func (s *session) trust(ca []byte) error {
	if ca == nil {
		return nil
	}
	file := filepath.Join(s.home, "ca.pem")
	s.env = append(s.env, "SSL_CERT_FILE="+file, "NODE_EXTRA_CA_CERTS="+file)
	return os.WriteFile(file, ca, 0o600)
}

// save writes a file in the client's home.
func (s *session) save(name, text string) {
	path := filepath.Join(s.home, name)
	s.broken = errors.Join(s.broken, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// A process is a running client. Its two output streams are read as one.
type process struct {
	session *session
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	scanner *bufio.Scanner
	seen    []string
	lastID  int64
}

// start is the one place where a client's process is made.
func (s *session) start(argv ...string) *process {
	if s.wrapper != nil {
		argv = s.wrapper.around(argv)
	}
	cmd := exec.CommandContext(s.ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.home, s.env
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	s.broken = errors.Join(s.broken, stdinErr, stdoutErr, cmd.Start())
	s.processes = append(s.processes, cmd)
	context.AfterFunc(s.ctx, func() { stdout.Close() }) // The client's children may hold the pipe open.
	scanner := bufio.NewScanner(stdout)
	scanner.Buffer(nil, 16<<20)
	return &process{session: s, cmd: cmd, stdin: stdin, scanner: scanner}
}

// run returns all that a command prints, and whether it exited with 0.
func (s *session) run(argv ...string) (output string, ok bool) {
	p := s.start(argv...)
	p.stdin.Close()
	for range p.lines() {
	}
	return strings.Join(p.seen, "\n"), p.cmd.Wait() == nil
}

func (p *process) lines() iter.Seq[string] {
	return func(yield func(string) bool) {
		for p.scanner.Scan() {
			line := ansi.Strip(p.scanner.Text())
			p.seen = append(p.seen, line)
			fmt.Fprintln(&p.session.output, line)
			if !yield(line) {
				return
			}
		}
	}
}

// send ignores a closed pipe, because the process's output says why it ended.
func (p *process) send(line string) { _, _ = fmt.Fprintln(p.stdin, line) }

func (p *process) notify(method string) {
	p.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":{}}`, method))
}

// request makes a JSON-RPC call over the standard streams. A tool's error is an error too.
func (p *process) request(method, params string) (gjson.Result, error) {
	p.lastID++
	p.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, p.lastID, method, params))
	for line := range p.lines() {
		reply := gjson.Parse(line)
		if !gjson.Valid(line) || reply.Get("id").Int() != p.lastID || reply.Get("method").Exists() {
			continue
		}
		switch {
		case reply.Get("error").Exists():
			return gjson.Result{}, errors.New(reply.Get("error.message").String())
		case reply.Get("result.isError").Bool():
			return gjson.Result{}, errors.New(reply.Get("result.content.0.text").String())
		}
		return reply.Get("result"), nil
	}
	return gjson.Result{}, p.lastError()
}

// lastError is the line that best says why the process ended.
func (p *process) lastError() error {
	for _, mark := range []string{"Fatal error", "rror:", ""} {
		for i := len(p.seen) - 1; i >= 0; i-- {
			if at := strings.Index(p.seen[i], mark); at >= 0 {
				return errors.New(p.seen[i][at:])
			}
		}
	}
	return errors.New("(driver) it printed nothing")
}
