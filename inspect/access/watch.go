package access

import (
	"time"

	"mcpwalk/inspect/trace"
)

// MaxChanges is how many changes a watch keeps, so that a flapping server cannot fill the memory.
const MaxChanges = 1000

// Sample is one call of a watch. One that is no change has no Detail and is not in the log.
type Sample struct {
	Result
	Changed   bool          // it is the first, or it ended otherwise than the one before
	Refreshed bool          // it carried a new token
	Wait      time.Duration // until the next call, if that is longer than the interval
}

// Watch folds the samples of a repeated call, and the person's marks. The zero Watch is ready.
type Watch struct {
	Calls     int
	Refreshes int
	Last      Sample
	Changes   []Sample // the first sample, then each change, up to MaxChanges
	Unlisted  int      // changes beyond those
	Marks     []Mark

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

// Observe adds a sample, and returns the marks whose access it has ended.
func (w *Watch) Observe(s Sample) (ended []Mark) {
	if w.Calls++; s.Refreshed {
		w.Refreshes++
	}
	if s.Changed && len(w.Changes) < MaxChanges {
		w.Changes = append(w.Changes, s)
	} else if s.Changed {
		w.Unlisted++
	}
	ok, arrived := s.Outcome == trace.CallOK, s.At.Add(s.Took)
	otherContent := ok && s.Changed && w.Last.Outcome == trace.CallOK // such as a list that has become empty
	if s.Denied() && w.allowed {
		w.lost = arrived
	}
	for i := range w.Marks {
		switch m := &w.Marks[i]; {
		case m.Never || !m.Ended.IsZero():
		case s.Denied() || otherContent:
			m.Ended = arrived
			ended = append(ended, *m)
		case ok && s.At.After(m.At):
			m.Allowed = s.At
		}
	}
	w.Last, w.allowed = s, ok || w.allowed && !s.Denied()
	return ended
}

// Mark notes that the person has just revoked access.
func (w *Watch) Mark(at time.Time) {
	m := Mark{At: at}
	if !w.allowed {
		m.Ended, m.Never = w.lost, w.lost.IsZero()
	}
	if len(w.Marks) == MaxChanges {
		w.Marks = w.Marks[1:]
	}
	w.Marks = append(w.Marks, m)
}

// Lasted bounds how long access outlived the mark. The true time lies between two calls,
// so it is at least the one and at most the other. Most means nothing until Ended is set.
func (m Mark) Lasted() (least, most time.Duration) {
	return max(0, m.Allowed.Sub(m.At)), max(0, m.Ended.Sub(m.At))
}
