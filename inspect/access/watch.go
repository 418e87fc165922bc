package access

import (
	"slices"
	"time"

	"mcpwalk/inspect/trace"
)

// MaxChanges is how many changes a watch lists, so that a flapping server cannot fill the memory.
const MaxChanges = 1000

// Watch is the samples of a repeated call and the person's marks, folded.
type Watch struct {
	Last    trace.Sample   // with the totals
	Changes []trace.Sample // the first sample, then each change, up to MaxChanges
	Marks   []Mark

	allowed bool      // the latest answer, outages aside, was ok
	lost    time.Time // when it last ceased to be
}

// Mark is a moment of revoking, and what came of it.
type Mark struct {
	At      time.Time
	Allowed time.Time // when the last call that still succeeded was sent; zero if none did
	Ended   time.Time // when the first refusal arrived; zero if none has, and before At if the mark came late
	Never   bool      // no call had succeeded, so there was no access to lose
}

// News is what one event has added to a watch.
type News struct {
	Sample trace.Sample // zero if the event is no new call
	Marks  []Mark       // the mark that was set, or those that the call has closed
}

// Closes reports whether a sample shows the end of an access that has been marked.
func (w *Watch) Closes(s trace.Sample) bool {
	otherContent := s.Changed && s.Outcome == trace.CallOK && w.Last.Outcome == trace.CallOK // such as a list that has become empty
	return (Denied(s.Result) || otherContent) && slices.ContainsFunc(w.Marks, Mark.Open)
}

func (w *Watch) observe(s trace.Sample) (closed []Mark) {
	if s.Changed && len(w.Changes) < MaxChanges {
		w.Changes = append(w.Changes, s)
	}
	succeeded, closes, arrived := s.Outcome == trace.CallOK, w.Closes(s), s.At.Add(s.Took)
	for i := range w.Marks {
		m := &w.Marks[i]
		if m.Open() && closes {
			m.Ended = arrived
			closed = append(closed, *m)
		} else if m.Open() && succeeded && s.At.After(m.At) {
			m.Allowed = s.At
		}
	}
	if succeeded {
		w.allowed = true
	} else if w.allowed && Denied(s.Result) {
		w.allowed, w.lost = false, arrived
	}
	w.Last = s
	return closed
}

func (w *Watch) mark(at time.Time) Mark {
	m := Mark{At: at}
	if !w.allowed {
		m.Ended, m.Never = w.lost, w.lost.IsZero()
	}
	w.Marks = append(w.Marks, m)
	return m
}

// Open reports whether the access has outlived the mark so far.
func (m Mark) Open() bool { return m.Ended.IsZero() && !m.Never }

// Lasted bounds how long access outlived the mark. The true time lies between two calls,
// so it is at least the one and at most the other. Most means nothing while the mark is open.
func (m Mark) Lasted() (least, most time.Duration) {
	return max(0, m.Allowed.Sub(m.At)), max(0, m.Ended.Sub(m.At))
}
