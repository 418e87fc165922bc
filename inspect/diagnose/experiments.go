package diagnose

import (
	"slices"

	"mcpwalk/inspect/trace"
)

// admits reports whether an error is still in question. The change that has cured a halt rules out those that it does not prove.
func (r *Rule) admits(cure *trace.Experiment) bool {
	return cure == nil || r.Severity != trace.Error || r.ConfirmedBy != nil && r.ConfirmedBy(cure.Changes[0])
}

// addExperiments puts what was tried in the finding of a halt. A basis that the rule's check has insisted on stays.
func addExperiments(e *Evidence, f *trace.Finding, insisted trace.Basis) {
	if e.Cure != nil {
		f.Experiments = []trace.Experiment{*e.Cure}
		if insisted != trace.Suspected || e.Cure.Changes[0].Kind != trace.ChangeNothing {
			f.Basis, f.Suspects = trace.Confirmed, nil
		}
		if e.Cure.Flags != nil {
			f.Command = e.Command(e.Cure.Flags...)
		}
		return
	}
	if f.Basis == trace.Observed {
		return
	}
	for _, experiment := range e.Attempt.Experiments {
		isSame := func(other trace.Experiment) bool { return other.Change == experiment.Change }
		if !experiment.Passed && !slices.ContainsFunc(f.Experiments, isSame) {
			f.Experiments = append(f.Experiments, experiment)
		}
	}
	untried := slices.IndexFunc(f.Experiments, func(x trace.Experiment) bool { return x.Trial == 0 })
	switch {
	case f.Basis != trace.Suspected:
	case untried >= 0:
		f.Command = e.Command(f.Experiments[untried].Flags...)
	case e.Walk.Foreign:
		f.Command = e.Command()
	}
}
