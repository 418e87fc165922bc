package tui

import (
	"context"
	"errors"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/text"
)

// shell is the tea.Model. It hands the terminal's events to an overlay, or else to the workspace.
type shell struct {
	ctx     context.Context
	editing func(bool)
	checkAs func(*chain.Walk) (Walk, error) // or nil
	lobby   *lobby
	current *workspace // nil in the lobby
	overlay overlay    // or nil
	opened  []*session

	awaitBrowserFailure func(ctx context.Context, url string) string // or nil

	width, height int
	joinsEmoji    bool // the terminal measures whole graphemes
	onLight       bool
	notice        notice
	targets       []target
	commands      []tea.Cmd // for Update to return
}

// continuation is the message that brings the result of background work into Update.
type continuation func()

func newShell(ctx context.Context, options Options) *shell {
	s := &shell{ctx: ctx, editing: options.Editing, checkAs: options.CheckAs, awaitBrowserFailure: options.AwaitBrowserFailure}
	s.lobby = &lobby{shell: s, launcher: options.Launcher, solved: map[string]bool{}}
	if s.editing == nil {
		s.editing = func(bool) {}
	}
	switch {
	case options.Walk != nil:
		s.enter(*options.Walk)
	case options.Replay != nil:
		startReplay(s, *options.Replay)
	case options.Recording != nil:
		startRecording(s, *options.Recording)
	case options.Tour:
		s.lobby.startTour()
	default:
		s.lobby.showStart()
	}
	return s
}

func (s *shell) Init() tea.Cmd { return tea.Batch(tick(), tea.RequestBackgroundColor) }

func tick() tea.Cmd { return tea.Every(time.Second, func(now time.Time) tea.Msg { return now }) }

func (s *shell) Update(msg tea.Msg) (tea.Model, tea.Cmd) { return s, tea.Batch(s.handle(msg)...) }

// handle returns the work that a message has started.
func (s *shell) handle(msg tea.Msg) []tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = msg.Width, msg.Height
	case time.Time: // The token's countdown is redrawn.
		s.command(tick())
	case tea.BackgroundColorMsg:
		if !msg.IsDark() {
			text.Theme, s.onLight = text.Theme.OnLight(), true
		}
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore {
			s.joinsEmoji = !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset()
		}
	case tea.KeyPressMsg:
		s.editing(false) // An editor's interrupt may arrive after it has ended, but not after the next key.
		s.press(msg)
	case tea.PasteMsg:
		s.paste(msg.Content)
	case tea.MouseClickMsg, tea.MouseWheelMsg:
		s.point(msg.(tea.MouseMsg).Mouse())
	case notice:
		s.notice = msg
	case continuation:
		msg()
	}
	commands := s.commands
	s.commands = nil
	return commands
}

// command runs in the background, as all I/O must. It may return a notice or a continuation.
func (s *shell) command(cmd tea.Cmd) { s.commands = append(s.commands, cmd) }

// background is command for work that has no result.
func (s *shell) background(work func()) { s.command(func() tea.Msg { work(); return nil }) }

func (s *shell) quit() { s.command(tea.Quit) }

func (s *shell) closeOverlay() { s.overlay = nil }

func (s *shell) keyTable() keyTable {
	switch {
	case s.overlay != nil:
		return s.overlay.keys()
	case s.current != nil:
		return s.current.allKeys()
	}
	return nil
}

func (s *shell) press(key tea.KeyPressMsg) {
	s.notice = notice{}
	table := s.keyTable()
	switch i := table.index(key.String()); {
	case key.String() == "ctrl+c":
		s.quit()
	case key.String() == "ctrl+z":
		s.command(tea.Suspend)
	case !s.fits():
	case i >= 0 && table[i].off != "":
		s.notice = cannot(table[i].off)
	case i >= 0:
		table[i].do()
	case s.overlay != nil:
		s.overlay.press(key)
	case key.Text != "":
		s.notice = cannot(key.String() + " does nothing here. Press ? for the keys.")
	}
}

// paste types a pasted text. While the browser is awaited, it is taken for the callback's address.
func (s *shell) paste(pasted string) {
	if s.overlay == nil && s.current != nil && s.current.awaitsBrowser() {
		askCallback(s.current)
	}
	if s.overlay != nil {
		pasted = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(pasted)
		s.overlay.press(tea.KeyPressMsg{Text: strings.TrimRight(pasted, "\n")})
	}
}

// enter puts a walk on the screen in place of the current one.
func (s *shell) enter(walk Walk) {
	s.leave()
	s.current = newWorkspace(s, walk)
	s.opened = append(s.opened, s.current.session)
	s.notice = cannot(strings.Join(walk.Remarks, " "))
}

func (s *shell) leave() {
	if old := s.current; old != nil {
		old.stop()
		s.background(func() { _ = old.close() }) // closeWalks reports the error.
	}
	s.current, s.overlay = nil, nil
}

func (s *shell) closeWalks() (err error) {
	for _, walk := range s.opened {
		err = errors.Join(err, walk.close())
	}
	return err
}
