//go:build unix

package cli_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"
)

const (
	enter, tab, esc       = "\r", "\t", "\x1b[27u"
	up, down, right, left = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
	ctrlC, ctrlG, ctrlR   = "\x03", "\x07", "\x12"
	ctrlN, ctrlU          = "\x0e", "\x15"
)

// terminal is the real binary in a pseudo-terminal, seen through an emulator.
type terminal struct {
	testing.TB
	cmd      *exec.Cmd
	pty, tty *os.File
	cooked   *term.State
	started  time.Time
	drawn    chan struct{}
	theme    string

	mu        sync.Mutex
	emulator  *cvt.Emulator
	output    strings.Builder
	clipboard string
}

func onScreen(t testing.TB, args ...string) *terminal {
	return inTerminal(t, command(t, args...), 80, 24)
}

func inTerminal(t testing.TB, cmd *exec.Cmd, width, height int) *terminal {
	return inTheme(t, cmd, width, height, "dark")
}

func inTheme(t testing.TB, cmd *exec.Cmd, width, height int, theme string) *terminal {
	s := &terminal{TB: t, cmd: cmd, emulator: cvt.NewEmulator(width, height), drawn: make(chan struct{}, 1), theme: theme}
	s.emulator.SetBackgroundColor(ansi.XParseColor(palettes[theme][0]))
	s.emulator.RegisterOscHandler(52, func(data []byte) bool {
		copied, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(string(data), "52;c;"))
		s.clipboard = string(copied)
		return true
	})
	var err error
	s.pty, s.tty, err = pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	s.resize(width, height)
	s.cooked, _ = term.GetState(s.tty.Fd())
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append([]string{"TERM=xterm-256color"}, cmd.Env...), s.tty, s.tty, s.tty
	if cmd.Dir == "" {
		cmd.Dir = t.TempDir()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	s.started = time.Now()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(s.pty, s.emulator) }() // the terminal's answers to queries
	go func() { _, _ = io.Copy(s, s.pty) }()
	t.Cleanup(func() {
		_ = errors.Join(cmd.Process.Kill(), cmd.Wait(), s.tty.Close(), s.pty.Close(), s.emulator.InputPipe().(io.Closer).Close())
	})
	return s
}

func (s *terminal) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output.Write(p)
	if bytes.Contains(p, []byte(ansi.RequestModeSynchronizedOutput)) {
		_, _ = s.pty.WriteString("\x1b[?2026;2$y") // so that each frame is bracketed, and half of one is never judged
	}
	select {
	case s.drawn <- struct{}{}:
	default:
	}
	return s.emulator.Write(p)
}

func (s *terminal) resize(width, height int) *terminal {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(width, height)
	if err := pty.Setsize(s.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		s.Fatal(err)
	}
	return s
}

func (s *terminal) press(keys ...string) *terminal {
	if _, err := s.pty.WriteString(strings.Join(keys, "")); err != nil {
		s.Fatal(err)
	}
	return s
}

func (s *terminal) paste(text string) *terminal { return s.press("\x1b[200~", text, "\x1b[201~") }

// click presses the mouse on the first place that shows a text.
func (s *terminal) click(label string) *terminal {
	s.Helper()
	var x, y int
	s.waitFor(func() error {
		for i, row := range strings.Split(s.emulator.String(), "\n") {
			if before, _, found := strings.Cut(row, label); found {
				x, y = len([]rune(before))+1, i+1
				return nil
			}
		}
		return fmt.Errorf("no %q to click", label)
	})
	return s.press(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<0;%d;%dm", x, y, x, y))
}

// neverDrew wants none of these among all the bytes that have reached the terminal.
func (s *terminal) neverDrew(unwanted ...string) *terminal {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, raw := range unwanted {
		if strings.Contains(s.output.String(), raw) {
			s.Errorf("%q reached the terminal", raw)
		}
	}
	return s
}

func (s *terminal) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.String()
}

// prose is the screen with its panes one after another and no white space, so that wrapping does not matter.
func prose(screen string) string {
	var panes [2]string
	for row := range strings.Lines(screen) {
		first, second, _ := strings.Cut(strings.NewReplacer("│╭", "││", "│╰", "││").Replace(row), "││")
		panes[0], panes[1] = panes[0]+first, panes[1]+second
	}
	return strings.NewReplacer(" ", "", "\n", "", "│", "", "▌", "").Replace(panes[0] + panes[1])
}

// waitFor waits until check, which runs with the emulator at rest, has no complaint.
func (s *terminal) waitFor(check func() error) *terminal {
	s.Helper()
	for patience := time.After(20 * time.Second); ; {
		s.mu.Lock()
		err, output := check(), s.output.String()
		if strings.LastIndex(output, ansi.SetModeSynchronizedOutput) > strings.LastIndex(output, ansi.ResetModeSynchronizedOutput) {
			err = errors.New("a frame was never finished")
		}
		s.mu.Unlock()
		if err == nil {
			return s
		}
		select {
		case <-s.drawn:
		case <-patience:
			s.Fatalf("%v\n%s", err, s.text())
		}
	}
}

// atRest lets the rest of a frame arrive.
func (s *terminal) atRest(quiet time.Duration) {
	for {
		select {
		case <-s.drawn:
		case <-time.After(quiet):
			return
		}
	}
}

// sees waits for a whole frame with every phrase in it, and without those that begin with a minus. Before a key that
// starts work, name something that no earlier frame had, and a key such as "enter next" that shows only when nothing runs.
func (s *terminal) sees(phrases ...string) *terminal {
	s.Helper()
	return s.waitFor(func() error {
		shown := prose(s.emulator.String())
		for _, phrase := range phrases {
			if phrase, unwanted := strings.CutPrefix(phrase, "-"); strings.Contains(shown, prose(phrase)) == unwanted {
				return fmt.Errorf("%q on the screen: %t", phrase, unwanted)
			}
		}
		return s.checkFrame()
	})
}

// checkFrame finds what has overflowed: it pushes a box's edge aside, or the key bar off the last row.
func (s *terminal) checkFrame() error {
	e := s.emulator
	if e.Width() < 80 || e.Height() < 24 {
		return nil
	}
	for y := range e.Height() {
		if strings.ContainsAny(e.CellAt(0, y).Content, "╭│╰") && !strings.ContainsAny(e.CellAt(e.Width()-1, y).Content, "╮│╯") {
			return fmt.Errorf("row %d does not end with its box", y)
		}
	}
	if strings.Contains(strings.ReplaceAll(e.String(), " ", ""), "│←│") {
		return errors.New("an arrow has a row to itself")
	}
	rows := strings.Split(e.String(), "\n")
	if bar := rows[len(rows)-1]; !strings.HasPrefix(rows[0], " mcpwalk") || !strings.Contains(bar, "q quit") && !strings.Contains(bar, "esc ") {
		return errors.New("the header or the key bar is not in its place")
	}
	return nil
}

func (s *terminal) copied(phrase string) (clipboard string) {
	s.Helper()
	s.waitFor(func() error {
		clipboard = s.clipboard
		if !strings.Contains(clipboard, phrase) {
			return fmt.Errorf("want %q in the clipboard: %q", phrase, clipboard)
		}
		return nil
	})
	return clipboard
}

// quits presses a key, and wants the program gone and the terminal as it was.
func (s *terminal) quits(key string) {
	s.Helper()
	s.press(key)
	if err := s.cmd.Wait(); err != nil {
		s.Fatalf("%v\n%s", err, s.text())
	}
	s.waitFor(func() error {
		if s.emulator.IsAltScreen() || s.emulator.CursorHidden() {
			return errors.New("the screen is not restored")
		}
		return nil
	})
	if state, err := term.GetState(s.pty.Fd()); err != nil || *state != *s.cooked {
		s.Errorf("the terminal is still raw: %v", err)
	}
}

// loggedIn runs the demo's whole chain.
func (s *terminal) loggedIn() *terminal {
	s.Helper()
	return s.sees("enter next").press("a").sees("enter approve").press(enter).sees("✓ Token", "enter tools")
}

// pick selects a tool by filtering for it.
func (s *terminal) pick(tool string) *terminal {
	s.Helper()
	return s.press("2/", ctrlU, tool, enter).sees("match /"+tool, "enter call")
}

// read calls read_note.
func (s *terminal) read(id string) *terminal {
	s.Helper()
	return s.pick("read_note").press(enter).sees("Call read_note").press(id, enter).sees(`read_note {"id":"`+id+`"}`, "r retry")
}

// walked runs the whole chain of a mock, with no browser.
func walked(t testing.TB, server *mock, flags ...string) *terminal {
	t.Helper()
	return onScreen(t, append([]string{server.endpoint, "--authorize", "follow"}, flags...)...).sees("enter next").press("a").sees("enter tools")
}
