package tui

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

type model struct {
	*session // nil on the start screen
	place
	root     context.Context
	launcher Launcher
	opened   []*session
	first    tea.Cmd
	editing  func(bool)

	width, height int
	now           time.Time
	dialog        *dialog
	help          *pane.Doc
	search        *pane.Input // while a query is typed
	tour          *tour
	solved        map[string]bool // faults that the learner has seen diagnosed
	notice        notice
	said          []string // the rows of the status
	joinsEmoji    bool     // the terminal measures whole graphemes
	targets       []target // of the mouse, in the last frame
}

// place is where the person is in a session.
type place struct {
	page      int
	tab       [pageCount]string // by name, so that it stays the same from row to row
	lists     [pageCount]pane.List
	doc       pane.Doc
	shown     docKey
	inDetail  bool // the focus is on the document, not on the list
	zoomed    bool
	following bool // the chain's cursor stays on the newest attempt
	revealed  bool
	query     string
	filter    toolFilter
}

// notice answers the last key, in the status line. It is also a message.
type notice struct {
	mark text.Mark
	text string
}

func good(s string) notice   { return notice{text.Outcome(trace.Passed), s} }
func bad(s string) notice    { return notice{text.Outcome(trace.Failed), s} }
func cannot(s string) notice { return notice{text.Severity(trace.Warning), s} }

// then is a message that carries on, in Update, what a command has done in the background.
type then func(*model) tea.Cmd

func newModel(ctx context.Context, options Options) *model {
	m := &model{root: ctx, launcher: options.Launcher, now: time.Now(), solved: map[string]bool{}, editing: options.Editing}
	if m.editing == nil {
		m.editing = func(bool) {}
	}
	switch {
	case options.Walk != nil:
		m.first = m.enter(*options.Walk, false)
	case options.Replay != nil:
		m.first = m.enterReplay(*options.Replay)
	case options.Tour:
		m.first = m.startTour()
	default:
		m.first = m.showStart()
	}
	return m
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.first, tick(), tea.RequestBackgroundColor) }

func tick() tea.Cmd { return tea.Every(time.Second, func(now time.Time) tea.Msg { return now }) }

// leave closes the session, if there is one. Run reports what goes wrong with that.
func (m *model) leave() tea.Cmd {
	old := m.session
	if m.session, m.dialog, m.place = nil, nil, (place{following: true}); old == nil {
		return nil
	}
	old.stop()
	return func() tea.Msg { _ = old.close(); return nil }
}

func (m *model) enter(walk Walk, concealed bool) tea.Cmd {
	closing := m.leave()
	m.session = newSession(m.root, walk)
	m.opened = append(m.opened, m.session)
	if len(walk.Remarks) > 0 {
		m.notice = cannot(strings.Join(walk.Remarks, " "))
	}
	if walk.Walker == nil {
		return closing
	}
	return tea.Batch(closing, m.read(concealed))
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.update(msg)
	if m.session != nil {
		m.settle()
	}
	if m.said = m.status(); m.session != nil {
		m.arrange()
	}
	return m, cmd
}

func (m *model) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case time.Time:
		m.now = msg
		return tick()
	case tea.BackgroundColorMsg:
		if !msg.IsDark() {
			text.Theme, m.shown.width = text.Theme.OnLight(), 0
		}
	case tea.ModeReportMsg:
		m.joinsEmoji = m.joinsEmoji || msg.Mode == ansi.ModeUnicodeCore && !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset()
	case tea.KeyPressMsg:
		m.editing(false) // no sooner, as the editor's signal may still be on its way when it ends
		return m.press(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case tea.MouseClickMsg:
		return m.point(msg.Mouse())
	case tea.MouseWheelMsg:
		return m.point(msg.Mouse())
	case caughtUp:
		return m.advance(msg)
	case jobEnded:
		if msg.job.end = msg.end; msg.err != nil {
			m.notice = bad(msg.err.Error())
		}
	case notice:
		m.notice = msg
	case then:
		return msg(m)
	}
	return nil
}

// advance shows what the log has gained.
func (m *model) advance(newer caughtUp) tea.Cmd {
	if newer.feed.Err() != nil {
		return nil
	}
	asked := m.Question
	cmd := m.swap(newer)
	m.now = time.Now()
	m.follow()
	if m.Question != asked && m.replay == nil {
		m.notice = notice{}
		m.ask()
	}
	return cmd
}

func (m *model) follow() {
	if m.session == nil || !m.following {
		return
	}
	m.lists[chainPage].At, m.lists[callsPage].At = m.latest, len(m.calls)-1
	m.lists[timelinePage].At, m.lists[diagramPage].At = len(m.Exchanges)-1, len(m.arrows)-1
	if m.survey.watch != nil {
		m.lists[accessPage].At = m.survey.count() - 1
	}
	if m.replay != nil && m.cursor == len(m.replay.Events) {
		m.lists[chainPage].At = m.blamed()
	}
}

// work starts a job, and has the lists follow it.
func (m *model) work(name string, work func(context.Context, Walker) error) tea.Cmd {
	if m.following = true; m.page != timelinePage && m.page != diagramPage {
		m.page, m.inDetail = chainPage, false
	}
	return m.start(name, work)
}
