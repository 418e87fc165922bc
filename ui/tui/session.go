package tui

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/trace"
)

// session is a walk, live or replayed, with the snapshot that is shown and the work that is under way.
type session struct {
	Walk
	*snapshot
	job         *job // or nil
	isRecording bool

	inbox       *trace.Inbox
	quiet       context.Context // of the work that nobody waits for
	cancelQuiet func()

	open    context.Context // ends when the person leaves the walk
	stop    func()
	working sync.Mutex // held while a job runs
	close   func() error
}

// job is the Walker's work in the background.
type job struct {
	name   string
	cancel func()
	then   func() // or nil; it runs once the work is shown, unless that was cancelled
	end    int    // the length of the log when the work ended
	err    error  // what it ended with
}

func newSession(ctx context.Context, walk Walk) *session {
	s := &session{Walk: walk, snapshot: newSnapshot(false)}
	s.open, s.stop = context.WithCancel(ctx)
	s.quiet, s.cancelQuiet = context.WithCancel(s.open)
	s.inbox = new(trace.Inbox)
	s.Log.Listen(s.inbox.Take)
	s.close = sync.OnceValue(func() error {
		s.stop()
		if s.isReplay() {
			return nil
		}
		s.working.Lock()
		defer s.working.Unlock()
		s.Walker.Close()
		return s.Closer.Close()
	})
	return s
}

func (s *session) isReplay() bool { return s.Walker == nil }

// isFile reports whether the walk was opened from a file. A live recording has no Walker either.
func (s *session) isFile() bool { return s.isReplay() && !s.isRecording }

func (s *session) watching() bool {
	return s.job != nil && s.survey.Kind == trace.WatchSurvey && !s.survey.Concluded
}

func (s *session) awaitsBrowser() bool {
	return !s.isReplay() && orZero(s.Question).Kind == trace.AskBrowser
}

// faultHidden reports whether the demo has a fault that no step has run into.
func (s *session) faultHidden() bool { return s.Faulty && s.countFindings(trace.Error) == 0 }

// start runs a job in the background. Its name says what Esc would cancel.
func (w *workspace) start(name string, work func(context.Context) error) {
	ctx, cancel := context.WithCancel(w.open)
	started := &job{name: name, cancel: cancel, end: math.MaxInt}
	w.job, w.following = started, true
	w.command(func() tea.Msg {
		defer cancel()
		w.working.Lock()
		defer w.working.Unlock()
		err := ctx.Err()
		if err == nil {
			err = cmp.Or(work(ctx), ctx.Err())
		}
		events := w.Log.Events()
		return continuation(func() {
			started.end, started.err = len(events), err
			w.endJobOnceShown()
		})
	})
}

// endJobOnceShown waits with a job's error until its events are shown, since the end of a question among them clears the notice.
func (w *workspace) endJobOnceShown() {
	if w.job == nil || w.cursor < w.job.end {
		return
	}
	ended := w.job
	w.job = nil
	if ended.err != nil && !errors.Is(ended.err, context.Canceled) {
		w.notice = bad(ended.err)
	}
	if ended.then != nil && ended.err == nil {
		ended.then()
	}
	w.keepUp(time.Time{}, func() {})
}

// cancelJob also ends the quiet work that the job may be waiting for.
func (s *session) cancelJob() {
	if s.job != nil {
		s.job.cancel()
		s.cancelQuiet()
		s.quiet, s.cancelQuiet = context.WithCancel(s.open)
	}
}
