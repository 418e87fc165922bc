package tui

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"go.uber.org/goleak"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/ui/text"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	enter, tab, esc       = "\r", "\t", "\x1b[27u"
	up, down, right, left = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
	ctrlN, ctrlR, ctrlU   = "\x0e", "\x12", "\x15"
)

// screen is the shell with the real flow behind it, and this test in place of the terminal's event loop.
type screen struct {
	t         *testing.T
	shell     *shell
	messages  chan tea.Msg
	running   int  // commands that have not delivered their message
	cancelled *job // the latest that was
	frame     string
	clipboard string
	hasQuit   bool
}

func open(t *testing.T, options Options) *screen {
	t.Helper()
	s := &screen{t: t, shell: newShell(t.Context(), options), messages: make(chan tea.Msg)}
	t.Cleanup(func() {
		if err := s.shell.closeWalks(); err != nil {
			t.Error(err)
		}
		for range s.running {
			<-s.messages
		}
	})
	return s.resize(80, 24).idle()
}

// onDemo opens a walk to the demo. Unless that approves by itself, Enter gives the consent.
func onDemo(t *testing.T, options demo.Options, changes ...func(*flow.Config)) *screen {
	t.Helper()
	walk, err := demoWalk(options, changes...)
	if err != nil {
		t.Fatal(err)
	}
	return open(t, Options{Launcher: launcher{}, Walk: &walk})
}

func (s *screen) update(msg tea.Msg) {
	commands := s.shell.handle(msg)
	s.frame = ansi.Strip(s.shell.View().Content)
	for _, cmd := range commands {
		s.run(cmd)
	}
}

func (s *screen) run(cmd tea.Cmd) {
	if cmd != nil {
		s.running++
		go func() { s.messages <- cmd() }()
	}
}

// waitFor delivers messages until the check has no complaint.
func (s *screen) waitFor(check func() error) *screen {
	s.t.Helper()
	patience := time.After(time.Minute)
	for err := check(); err != nil; err = check() {
		select {
		case msg := <-s.messages:
			s.running--
			s.deliver(msg)
		case <-patience:
			s.t.Fatalf("%v\n%s", err, s.frame)
		}
	}
	return s
}

func (s *screen) deliver(msg tea.Msg) {
	switch msg := msg.(type) {
	case nil:
	case tea.QuitMsg:
		s.hasQuit = true
	default:
		if reflect.TypeOf(msg) == reflect.TypeOf(tea.SetClipboard("")()) {
			s.clipboard = fmt.Sprint(msg)
		}
		s.update(msg)
	}
}

// idle waits until the screen shows the whole log, and nothing runs but a watch or a job that waits for the person.
func (s *screen) idle() *screen {
	s.t.Helper()
	return s.waitFor(func() error {
		waiting := 0
		if w := s.shell.current; w != nil && !w.isFile() {
			events := w.Log.Events()
			atWork := w.job != nil && (w.job == s.cancelled || w.Question == nil && !w.watching())
			if atWork || w.cursor < len(events) {
				return errors.New("the walk is still under way")
			}
			waiting = 1 + when(w.job != nil, 1) // The feed waits for the log to grow.
		}
		return when(s.running != waiting, errors.New("a command is still running"))
	})
}

func (s *screen) resize(width, height int) *screen {
	s.update(tea.WindowSizeMsg{Width: width, Height: height})
	return s
}

// press types keys, and waits for idle after each.
func (s *screen) press(keys ...string) *screen {
	s.t.Helper()
	for _, key := range decode(strings.Join(keys, "")) {
		s.hit(key).idle()
	}
	return s
}

// begin presses a key that starts long work, and does not wait for it.
func (s *screen) begin(key string) *screen { return s.hit(decode(key)[0]) }

func (s *screen) hit(key tea.KeyPressMsg) *screen {
	if w := s.shell.current; w != nil && w.job != nil {
		job, cancel := w.job, w.job.cancel
		job.cancel = func() { s.cancelled = job; cancel() }
	}
	s.update(key)
	return s
}

func decode(typed string) (keys []tea.KeyPressMsg) {
	var decoder uv.EventDecoder
	for typed != "" {
		length, event := decoder.Decode([]byte(typed))
		keys, typed = append(keys, tea.KeyPressMsg(event.(uv.KeyPressEvent))), typed[length:]
	}
	return keys
}

// click presses the mouse on the first place that shows a text.
func (s *screen) click(label string) *screen {
	s.t.Helper()
	before, _, found := strings.Cut(s.frame, label)
	if !found {
		s.t.Fatalf("no %q to click\n%s", label, s.frame)
	}
	rows := strings.Split(before, "\n")
	s.update(tea.MouseClickMsg{X: text.Width(rows[len(rows)-1]), Y: len(rows) - 1, Button: tea.MouseLeft})
	return s.idle()
}

// sees wants every phrase in the frame, and none of those that begin with a minus.
func (s *screen) sees(phrases ...string) *screen {
	s.t.Helper()
	if err := s.lacks(phrases); err != nil {
		s.t.Fatalf("%v\n%s", err, s.frame)
	}
	return s
}

// until is sees for what arrives while work goes on.
func (s *screen) until(phrases ...string) *screen {
	s.t.Helper()
	return s.waitFor(func() error { return s.lacks(phrases) })
}

func (s *screen) lacks(phrases []string) error {
	for _, phrase := range phrases {
		phrase, unwanted := strings.CutPrefix(phrase, "-")
		if strings.Contains(unwrapped(s.frame), unwrapped(phrase)) == unwanted {
			return fmt.Errorf("%q on the screen: %t", phrase, unwanted)
		}
	}
	rows := strings.Split(s.frame, "\n")
	if len(rows) != s.shell.height || slices.ContainsFunc(rows, func(row string) bool { return text.Width(row) > s.shell.width }) {
		return errors.New("the frame does not fit the terminal")
	}
	return nil
}

// unwrapped is a frame with its panes one after another and no white space, so that wrapping does not matter.
func unwrapped(frame string) string {
	var lefts, rights string
	for row := range strings.Lines(frame) {
		first, second, _ := strings.Cut(strings.NewReplacer("│╭", "││", "│╰", "││").Replace(row), "││")
		lefts, rights = lefts+first, rights+second
	}
	return strings.NewReplacer(" ", "", "\n", "", "│", "", "▌", "").Replace(lefts + rights)
}

func (s *screen) copied(phrase string) *screen {
	s.t.Helper()
	if !strings.Contains(s.clipboard, phrase) {
		s.t.Fatalf("want %q in the clipboard: %q", phrase, s.clipboard)
	}
	return s
}

// loggedIn runs the demo's whole chain, and approves.
func (s *screen) loggedIn() *screen {
	s.t.Helper()
	return s.press("a").sees("enter approve").press(enter).sees("✓ Token", "enter tools")
}

// pick selects a tool by filtering for it.
func (s *screen) pick(tool string) *screen {
	s.t.Helper()
	return s.press("2/", ctrlU, tool, enter).sees("match /"+tool, "enter call")
}

// read calls the demo's read_note.
func (s *screen) read(id string) *screen {
	s.t.Helper()
	return s.pick("read_note").press(enter, id, enter).sees(`read_note {"id":"` + id + `"}`)
}

// replayed opens the log so far as a saved walk.
func (s *screen) replayed() *screen {
	events := s.shell.current.Log.Events()
	return open(s.t, Options{Replay: &Replay{Events: events, Name: "walk.jsonl"}})
}
