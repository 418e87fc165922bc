package detail

import (
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// Host says how a host fares, with the evidence for each step.
func (s *Sheet) Host(p hosts.Prediction) {
	s.marked(report.HostMark(p), p.Name+": "+p.Why)
	s.aside("The profile is " + string(p.Profile) + "; version " + p.Version + ".")
	if stop := p.Visit.Stop; stop != nil {
		s.gap()
		s.pairs("step", string(stop.Step), "its user sees", stop.Sees, "fix", stop.Fix)
		if stop.Cure != nil {
			before, after := trace.Sides(stop.Cure.Changes)
			s.pairs("fails", before, "passes", after)
		}
	}
	s.heading("Evidence")
	var evidence []string
	for _, stage := range p.Visit.Stages {
		if x := s.Exchange(stage.Exchange); x != nil {
			evidence = append(evidence, stage.Step.Title(), text.Clip(report.Gist(x), 120))
		}
	}
	s.pairs(evidence...)
	if p.Tried == "" {
		s.gap()
		s.aside("These are the walk's own replies. C, mcpwalk check or --as " + p.Host + " sends this host's requests.")
	}
}

// Profile lists what a host sends and refuses.
func (s *Sheet) Profile(id string) {
	if p, err := hosts.Lookup(id); err == nil {
		s.fields(p.Facts())
	}
}
