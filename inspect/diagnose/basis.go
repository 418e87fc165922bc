package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/trace"
)

const mostSuspects = 3

// weigh decides whether the server has really stated the cause of a rule that rests on its words.
func (r *Rule) weigh(e *Evidence, f *trace.Finding, m Match) {
	reason := e.Reason()
	takesAnyReason := len(r.About) == 0
	switch {
	case reason.States(r.About...):
	case takesAnyReason && reason.Specific:
		if len(reason.Topics) > 0 && m.Fix == "" {
			f.Fix = e.Suspect(reason.Topics[0]).Fix
		}
	case takesAnyReason:
		f.Basis = trace.Suspected
		f.Suspects = slices.Concat(e.Suspects(reason.Topics...), f.Suspects)
	default:
		own := trace.Suspect{Cause: f.Cause, Owner: f.Owner, Fix: f.Fix, Check: e.Suspect(r.About[0]).Check}
		f.Basis, f.Suspects = trace.Suspected, slices.Concat([]trace.Suspect{own}, f.Suspects)
		f.Cause, f.Seen = fmt.Sprintf("The %s refuses the request, and gives no single reason.", e.ServerAsked()), e.Answer
	}
}

// quote ends a stated cause with the server's words.
func quote(e *Evidence, f *trace.Finding) {
	if quotation := `"` + e.words + `"`; !strings.Contains(f.Cause, quotation) {
		f.Cause += " The server says: " + quotation
	}
}

// preferKnownCause moves the first error that is stated or plain to see before one that is only suspected.
// A suspicion stays first if it only takes the server's own reason further.
func (engine *Engine) preferKnownCause(e *Evidence, findings []trace.Finding) {
	if len(findings) == 0 || findings[0].Basis != trace.Suspected || e.Reason().States(engine.byID[findings[0].Rule].About...) {
		return
	}
	i := slices.IndexFunc(findings, func(f trace.Finding) bool {
		isPlain := f.Basis == trace.Observed && !engine.byID[f.Rule].Fallback
		return f.Severity == trace.Error && (f.Basis == trace.Stated || isPlain)
	})
	if i > 0 {
		known := findings[i]
		copy(findings[1:], findings[:i])
		findings[0] = known
	}
}

// shortlist keeps the likeliest suspects of a finding and its rivals. Two that one check would test are the same.
func shortlist(f trace.Finding, rivals []trace.Finding) (suspects []trace.Suspect) {
	if f.Basis != trace.Suspected {
		return nil
	}
	candidates := slices.Clone(f.Suspects)
	for _, rival := range rivals {
		candidates = append(candidates, rival.Suspects...)
	}
	for _, candidate := range candidates {
		isListed := slices.ContainsFunc(suspects, func(s trace.Suspect) bool { return s.Check == candidate.Check })
		if !isListed && len(suspects) < mostSuspects {
			candidate.Cause, candidate.Fix = Clip(candidate.Cause, 1000), Clip(candidate.Fix, 1000)
			candidate.Owner = cmp.Or(candidate.Owner, f.Owner)
			suspects = append(suspects, candidate)
		}
	}
	return suspects
}
