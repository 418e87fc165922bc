package report

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// SuspectsHeading introduces the suspects of a finding.
const SuspectsHeading = "The cause is not known. Suspects, the likeliest first:"

// Mark is that of a finding's severity, with a question mark for a guess.
func Mark(f trace.Finding) text.Mark {
	mark := text.Severity(f.Severity)
	if f.Basis == trace.Suspected && f.Severity != trace.Info {
		mark.Symbol = "?"
	}
	return mark
}

// Basis says how a finding's cause is known. It is empty for a finding of the first release.
func Basis(f trace.Finding) string {
	return map[trace.Basis]string{
		trace.Observed:  "observed",
		trace.Confirmed: "confirmed by experiment",
		trace.Stated:    "stated by the server",
		trace.Suspected: "suspected, not proven",
	}[f.Basis]
}

// Gloss is a finding on one line, which admits a guess. It is not escaped.
func Gloss(f trace.Finding) string {
	if f.Basis == trace.Suspected {
		return f.Rule + " (suspected): " + f.Cause
	}
	return f.Rule + ": " + f.Cause
}

// Cure is the experiment that got past a finding's fault, or nil.
func Cure(f trace.Finding) *trace.Experiment {
	if i := slices.IndexFunc(f.Experiments, func(x trace.Experiment) bool { return x.Cure }); i >= 0 {
		return &f.Experiments[i]
	}
	return nil
}

// Trials words a finding's experiments under labels: the one that passed, those that did not, and those only offered. It is not escaped.
func Trials(f trace.Finding) parse.Fields {
	var passed string
	var inVain, offered []string
	for _, experiment := range f.Experiments {
		before, after := Sides(experiment)
		switch {
		case experiment.Cure:
			passed = "✗ " + before + ", ✓ " + after
		case experiment.Trial == 0:
			offered = append(offered, after)
		default:
			inVain = append(inVain, after)
		}
	}
	label := "Confirmed"
	if f.Basis != trace.Confirmed {
		label = "Tried"
	}
	return parse.Pairs(label, passed, "Still fails", someOf(inVain), "Not tried, as it needs your consent", someOf(offered))
}

// someOf lists as many changes as fit in a line or two, and counts the rest.
func someOf(changes []string) string {
	const room, longest = 100, 44
	var shown []string
	used := 0
	for _, change := range changes {
		change = text.ClipMiddle(change, longest)
		used += text.Width(change) + len("; ")
		if used > room {
			break
		}
		shown = append(shown, change)
	}
	if rest := len(changes) - len(shown); rest > 0 {
		shown = append(shown, "and with "+text.Count(rest, "other change"))
	}
	return strings.Join(shown, "; ")
}

// Sides words what an experiment's control and trial had, with two URLs cut down to where they differ. It is not escaped.
func Sides(experiment trace.Experiment) (before, after string) {
	changes := slices.Clone(experiment.Changes)
	for i, change := range changes {
		changes[i].From, changes[i].To = differingPart(change.From, change.To)
	}
	return trace.Sides(changes)
}

func differingPart(a, b string) (inA, inB string) {
	from, to := parse.URL(a), parse.URL(b)
	if from.Host == "" || to.Host == "" || strings.ContainsFunc(a+b, unicode.IsSpace) {
		return a, b
	}
	switch b {
	case strings.Replace(a, from.Hostname(), to.Hostname(), 1):
		return from.Hostname(), to.Hostname()
	case strings.Replace(a, from.Host, to.Host, 1):
		return from.Host, to.Host
	}
	restOfA, restOfB := strings.TrimPrefix(a, parse.Origin(a)), strings.TrimPrefix(b, parse.Origin(a))
	if strings.HasPrefix(restOfA, "/") && strings.HasPrefix(restOfB, "/") {
		return "…" + restOfA, "…" + restOfB
	}
	return a, b
}

// plainCommand matches a check whose words are plain, quoted or mcpwalk's own variables. A trace may come from anyone.
var plainCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^mcpwalk check(?:[\w @%+=:,./\[\]-]|'[^']*'|"'"|"\$MCPWALK_\w+")*$`)
})

var commandVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"\$(MCPWALK_\w+)"`) })

// Command is a finding's command, escaped and safe to paste, and a sentence that introduces it. Both are empty if it has none.
func Command(f trace.Finding) (intro, command string) {
	command = text.Line(f.Command)
	if !plainCommand().MatchString(command) {
		return "", ""
	}
	intro = "To get past it"
	if f.Basis != trace.Confirmed {
		intro = "To test it"
	}
	var variables []string
	for _, found := range commandVariable().FindAllStringSubmatch(command, -1) {
		variables = chain.Union(variables, found[1:])
	}
	if variables != nil {
		intro += ", set " + strings.Join(variables, " and ") + ", and run"
	}
	return intro + ":", command
}

// WithoutTrials leaves out the requests of experiments, except the one that got past each fault.
func WithoutTrials(w *chain.Walk, exchanges []*chain.Exchange) []*chain.Exchange {
	return slices.DeleteFunc(slices.Clone(exchanges), func(x *chain.Exchange) bool {
		cured := func(experiment trace.Experiment) bool { return experiment.Cure && experiment.Trial == x.ID }
		return x.Purpose.IsTrial() && !slices.ContainsFunc(w.Attempt(x.Attempt).Experiments, cured)
	})
}
