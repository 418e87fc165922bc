package detail

import (
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// Experiments shows the two exchanges of the experiment that got past an attempt's fault, and then all that was tried.
func (s *Sheet) Experiments(a *chain.Attempt) {
	if i := slices.IndexFunc(a.Experiments, func(x trace.Experiment) bool { return x.Cure }); i >= 0 {
		cure := a.Experiments[i]
		before, after := report.Sides(cure)
		s.side(trace.Failed, "It fails "+before, cure.Control)
		s.side(trace.Passed, "It passes "+after, cure.Trial)
	}
	s.heading("All that was tried, in order")
	for _, experiment := range first(a.Experiments, maxFields) {
		_, change := report.Sides(experiment)
		switch trial := s.Exchange(experiment.Trial); {
		case experiment.Cure: // It repeats an earlier row.
		case trial == nil:
			s.write(&text.Theme.Faint, text.Outcome(trace.Skipped).Icon()+"     ", change+": not tried, as it needs your consent")
		case experiment.Passed:
			s.write(nil, text.Outcome(trace.Passed).Icon()+" "+Status(trial)+" ", change)
		default:
			s.write(nil, text.Outcome(trace.Failed).Icon()+" "+Status(trial)+" ", change)
		}
	}
}

func (s *Sheet) side(outcome trace.Outcome, title string, exchange int) {
	s.marked(text.Outcome(outcome), title)
	if x := s.Exchange(exchange); x != nil {
		s.exchange(x)
	}
	s.rule()
}
