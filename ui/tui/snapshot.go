package tui

import (
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/detail"
)

// snapshot is the log folded up to a cursor, with the lists that the pages show.
// A session has two. While the screen draws one, the other catches up in the
// background, so that no reply, however large, holds up a key.
type snapshot struct {
	chain.Walk
	cursor    int
	cancelled int // the latest attempt that was
	lens

	chain    []subject
	calls    []*chain.Attempt
	arrows   []teach.Arrow
	findings []trace.Finding
	hosts    []hosts.Prediction
	latest   int // the row in chain of the newest attempt
}

func (s *snapshot) apply(events []trace.Event) {
	for _, e := range events {
		if s.adjust(&e) {
			s.Apply(e)
		}
	}
	s.cursor += len(events)
	s.Tools = s.ListedTools()
	s.chain, s.calls, s.latest = s.chain[:0], s.calls[:0], 0
	before := map[trace.Step]*chain.Attempt{}
	for _, a := range s.Attempts {
		row := subject{attempt: a}
		if a.Why != "" || a.Edited {
			row.before = before[a.Step]
		}
		before[a.Step], s.latest, s.chain = a, len(s.chain), append(s.chain, row)
		for _, x := range a.Exchanges {
			if r := x.Response.Redirect; r != nil && !x.Purpose.Aside() && r.Reason != trace.AtCallback {
				s.chain = append(s.chain, subject{exchange: x})
			}
		}
		if a.Step == trace.StepCall {
			s.calls = append(s.calls, a)
		}
	}
	for i, step := range s.planned() {
		s.chain = append(s.chain, subject{step: step, position: len(s.Plan.Steps) - len(s.planned()) + i})
	}
	s.arrows, s.findings, s.hosts = teach.Sequence(&s.Walk), s.Findings(), hosts.Predict(&s.Walk)
}

// planned lists the steps to come. The plan is announced between steps, so one under way still heads it.
func (s *snapshot) planned() []trace.Step {
	if a := s.last(); a != nil && a.Outcome == trace.Running && len(s.Plan.Steps) > 0 && s.Plan.Steps[0] == a.Step {
		return s.Plan.Steps[1:]
	}
	return s.Plan.Steps
}

// last is the newest attempt that is not a side probe, or nil.
func (s *snapshot) last() *chain.Attempt {
	for _, a := range slices.Backward(s.Attempts) {
		if a.Step != trace.StepProbe {
			return a
		}
	}
	return nil
}

// failure is the attempt that has stopped the walk, or nil. A stopped walk previews nothing.
func (s *snapshot) failure() *chain.Attempt {
	if a := s.last(); a != nil && (a.Outcome == trace.Failed || detail.Cancelled(a)) && a.Login == "" && len(s.Plan.Preview) == 0 {
		return a
	}
	return nil
}

// blamed is the row of the attempt that the verdict is about, or else of the newest.
func (s *snapshot) blamed() int {
	if verdict := s.Verdict(); verdict != nil {
		return slices.IndexFunc(s.chain, func(row subject) bool {
			return row.attempt != nil && !row.attempt.Superseded && slices.Contains(row.attempt.Findings, *verdict)
		})
	}
	return s.latest
}

func (s *snapshot) tools() []chain.Tool {
	if s.Tools == nil {
		return nil
	}
	return s.Tools.List
}
