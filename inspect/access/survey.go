package access

import (
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Survey is the latest scenario, grid or watch of a log, folded. The zero Survey is empty and ready for use.
type Survey struct {
	trace.Survey // with a grid's IDs as they were given, if the log is a live one
	trace.Conclusion
	Concluded bool
	EndsEarly bool // see AsRecord

	Rows  []trace.Row
	Cells []trace.Result // so far, row by row
	Watch Watch

	cursor int // of Follow
}

func Fold(events []trace.Event) *Survey {
	s := &Survey{}
	for _, e := range events {
		s.Apply(e)
	}
	return s
}

// Apply adds an event, and returns what a watch has to tell of it. It passes over any event of another kind.
func (s *Survey) Apply(e trace.Event) News {
	switch {
	case e.Survey != nil:
		*s = Survey{Survey: *e.Survey, cursor: s.cursor}
		if s.GivenIDs != nil {
			s.IDs = s.GivenIDs
		}
	case e.Row != nil:
		s.Rows = append(s.Rows, *e.Row)
	case e.Cell != nil && len(s.Cells) < len(s.IDs)*len(s.Logins):
		s.Cells = append(s.Cells, *e.Cell)
	case e.Sample != nil && e.Sample.Calls > s.Watch.Last.Calls:
		return News{Sample: *e.Sample, Marks: s.Watch.observe(*e.Sample)}
	case e.Mark != nil:
		return News{Marks: []Mark{s.Watch.mark(e.At)}}
	case e.Conclusion != nil:
		s.Conclusion, s.Concluded = *e.Conclusion, true
	}
	return News{}
}

// Follow catches up with a live log, its held event included. The channel closes when there is more.
// Tell, unless it is nil, hears the news of each event.
func (s *Survey) Follow(log *trace.Log, tell func(News)) <-chan struct{} {
	events, held, more := log.Live(s.cursor)
	s.cursor += len(events)
	for _, e := range append(events, held) {
		news := s.Apply(e)
		if tell != nil {
			tell(news)
		}
	}
	return more
}

// Cell returns the result for IDs[row] and Logins[column], or nil if that call has not been made.
func (s *Survey) Cell(row, column int) *trace.Result {
	if i := row*len(s.Logins) + column; i < len(s.Cells) {
		return &s.Cells[i]
	}
	return nil
}

// AsRecord makes a saved survey read as any record does: an early end is no error, unless the walk has one.
func (s *Survey) AsRecord(w *chain.Walk) {
	if s.Interrupted || !s.Concluded {
		s.EndsEarly, s.Verdict = true, w.Verdict()
	}
}

// OK reports whether the survey was not stopped and has no faults.
func (s *Survey) OK() bool {
	return (s.Stopped == "" || s.EndsEarly) && s.Verdict == nil && s.Faults() == 0
}

// Faults counts the rows that missed their expectation and the cells that got no answer.
func (s *Survey) Faults() (faults int) {
	for _, row := range s.Rows {
		if row.Missed {
			faults++
		}
	}
	for _, cell := range s.Cells {
		if Unanswered(cell) {
			faults++
		}
	}
	return faults
}
