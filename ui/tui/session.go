package tui

import (
	"context"
	"errors"
	"sync"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// session is a walk on the screen, live or replayed.
type session struct {
	Walk
	*snapshot
	replay   *replay
	practice *Fault // the fault that the learner is to diagnose
	job      *job
	survey   survey
	typed    map[string]string // each tool's last arguments
	surveyed bool              // the Walker's latest request is the survey's

	ctx      context.Context
	stop     func()
	stopFeed func()
	withdraw func()     // takes back an answer that its question no longer awaits
	working  sync.Mutex // held while a method of the Walker runs
	close    func() error
}

// job is the Walker's work in the background.
type job struct {
	name   string
	cancel func()
	end    int // the length of the log when the work ended, or -1
}

type (
	caughtUp struct {
		feed context.Context
		*snapshot
	}
	jobEnded struct {
		job *job
		end int
		err error
	}
)

func newSession(ctx context.Context, walk Walk) *session {
	s := &session{Walk: walk, snapshot: &snapshot{}, typed: map[string]string{}, stopFeed: func() {}, withdraw: func() {}}
	s.ctx, s.stop = context.WithCancel(ctx)
	s.close = sync.OnceValue(func() error {
		if s.stop(); walk.Walker == nil {
			return nil
		}
		s.working.Lock()
		defer s.working.Unlock()
		walk.Walker.Close()
		return s.Closer.Close()
	})
	return s
}

// read starts to follow the log from its beginning.
func (s *session) read(concealed bool) tea.Cmd {
	s.stopFeed()
	var feed context.Context
	feed, s.stopFeed = context.WithCancel(s.ctx)
	return s.catchUp(feed, &snapshot{lens: lens{concealed, s.Demo != nil}}, 0)
}

// catchUp folds the log into the spare snapshot, and hands that over once it is ahead of the one shown.
func (s *session) catchUp(feed context.Context, spare *snapshot, shown int) tea.Cmd {
	log := s.Log
	return func() tea.Msg {
		for {
			events, grown := log.Since(spare.cursor)
			if spare.apply(events); spare.cursor > shown {
				return caughtUp{feed, spare}
			}
			select {
			case <-grown:
			case <-feed.Done():
				return nil
			}
		}
	}
}

// swap shows a newer snapshot, and sends the older one to catch up.
func (s *session) swap(newer caughtUp) tea.Cmd {
	older := s.snapshot
	if s.snapshot = newer.snapshot; s.Question != older.Question {
		s.withdraw()
	}
	if s.replay != nil {
		return nil
	}
	if older.lens != s.lens {
		older = &snapshot{lens: s.lens}
	}
	return s.catchUp(newer.feed, older, s.cursor)
}

// start runs work in the background. Its name says what Esc would cancel.
func (s *session) start(name string, work func(context.Context, Walker) error) tea.Cmd {
	ctx, cancel := context.WithCancel(s.ctx)
	j, walk := &job{name: name, cancel: cancel, end: -1}, s.Walk
	s.job = j
	return func() tea.Msg {
		defer cancel()
		s.working.Lock()
		defer s.working.Unlock()
		var err error
		if ctx.Err() == nil {
			err = work(ctx, walk.Walker)
		}
		if errors.Is(err, ErrStopped) || errors.Is(err, context.Canceled) {
			err = nil
		}
		events, _ := walk.Log.Since(0)
		return jobEnded{j, len(events), err}
	}
}

// settle ends the job once the screen shows all that it did.
func (s *session) settle() {
	if s.job != nil && s.job.end >= 0 && s.cursor >= s.job.end {
		s.job = nil
	}
}

// answer replies to the open question.
func (s *session) answer(answer string) tea.Cmd {
	s.withdraw()
	ctx, withdraw := context.WithCancel(s.ctx)
	s.withdraw = withdraw
	return func() tea.Msg {
		select {
		case s.Answers <- answer:
		case <-ctx.Done():
		}
		return nil
	}
}

// stepThrough runs steps until one of this kind has been tried, or none is left.
func stepThrough(ctx context.Context, w Walker, log *redact.Log, step trace.Step) error {
	for before, _ := log.Since(0); ; before, _ = log.Since(0) {
		if err := w.Step(ctx); err != nil {
			return err
		}
		events, _ := log.Since(len(before))
		for _, e := range events {
			if e.Began != nil && e.Began.Step == step || e.Plan != nil && len(e.Plan.Steps) == 0 {
				return nil
			}
		}
	}
}

// retryThrough retries a step. If its reply calls for a remedy, as a fixed server's 401 on the old token does, it goes on through that.
func retryThrough(ctx context.Context, w Walker, log *redact.Log, step trace.Step) error {
	before, _ := log.Since(0)
	if err := w.Retry(ctx, step, trace.Edit{}); err != nil {
		return err
	}
	events, _ := log.Since(len(before))
	if a := chain.Reduce(events).Latest(step); a != nil && a.Outcome == trace.Deferred {
		return stepThrough(ctx, w, log, step)
	}
	return nil
}
