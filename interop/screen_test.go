//go:build interop

package interop

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/creack/pty"
)

// startRestartable returns the server's port, and the function that ends its process. Port 0 takes a free one.
func startRestartable(t *testing.T, port, edition string) (string, func()) {
	t.Helper()
	cmd := exec.Command("node", "servers/restartable.js", port, edition)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	stop := sync.OnceFunc(func() {
		stdin.Close()
		must(t, cmd.Wait())
	})
	t.Cleanup(stop)
	var origin string
	_, err = fmt.Fscanln(stdout, &origin)
	must(t, err)
	parsed, err := url.Parse(origin)
	must(t, err)
	return parsed.Port(), stop
}

// screen is the binary in a pseudo-terminal, wide enough that no phrase is wrapped.
type screen struct {
	t     *testing.T
	keys  *os.File
	drawn chan struct{}

	mu       sync.Mutex
	emulator *cvt.Emulator
}

func onScreen(t *testing.T, args ...string) *screen {
	const width, height = 160, 50
	cmd := exec.Command(binary, args...)
	cmd.Env = []string{"TERM=xterm-256color", "HOME=" + t.TempDir()}
	keys, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: width, Rows: height})
	must(t, err)
	s := &screen{t: t, keys: keys, drawn: make(chan struct{}, 1), emulator: cvt.NewEmulator(width, height)}
	go func() { _, _ = io.Copy(keys, s.emulator) }() // the terminal's answers to queries
	go func() { _, _ = io.Copy(s, keys) }()
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		keys.Close()
		s.emulator.InputPipe().(io.Closer).Close()
	})
	return s
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.drawn <- struct{}{}:
	default:
	}
	return s.emulator.Write(p)
}

// after types keys, and waits until the screen has every phrase.
func (s *screen) after(keys string, phrases ...string) {
	s.t.Helper()
	_, err := s.keys.WriteString(keys)
	must(s.t, err)
	for patience := time.After(30 * time.Second); ; {
		s.mu.Lock()
		shown := s.emulator.String()
		s.mu.Unlock()
		if !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(shown, phrase) }) {
			return
		}
		select {
		case <-s.drawn:
		case <-patience:
			s.t.Fatalf("want %q after %q:\n%s", phrases, keys, shown)
		}
	}
}

func TestScreenOutlivesARestart(t *testing.T) {
	t.Parallel()
	const filter, complete, esc = "/\x15", "\x0e", "\x1b[27u"
	port, stop := startRestartable(t, "0", "first")
	s := onScreen(t, "http://127.0.0.1:"+port+"/mcp", "--authorize", "follow")
	s.after("", "enter next")
	s.after("a", "enter tools")
	s.after("2", "2 tools, 1 resource, 1 prompt")
	s.after(filter+"guide\r\r", "Read me first.", "r retry")
	s.after(filter+"review\r\rt"+complete, "suggests: terse")
	s.after("\r", "Be terse.", "r retry")
	s.after(filter+"greet\r\r", "owner.name*")
	s.after("Ada\r", "first greets Ada", "r retry")

	stop()
	startRestartable(t, port, "second")
	s.after(".", "second greets Ada", "r retry")
	s.after(esc, "second_only new", "first_only gone")
	s.after(filter+"second\r\r", "added", "r retry")
	s.after(esc, "late new")
	s.after("8", "The stream has closed", "Listening, with GET", "a tool was added", "tools/list_changed")
}
