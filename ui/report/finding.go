package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// Finding lays out a finding as styled lines: the cause, what was seen beside what was expected,
// its experiments and suspects, the fix, and its basis and source.
func Finding(f trace.Finding, width int) []string {
	mark, cause := Mark(f), f.Cause
	if f.Ignored {
		cause += " (ignored)"
	}
	lines := paragraph(cause, width-2)
	if f.Stops() && f.Basis != trace.Suspected {
		lines = styled(mark.Style.Bold(true), lines)
	}
	lines = append(lines, contrast(f.Seen, f.Expected, width-2)...)
	for _, trial := range Trials(f) {
		lines = append(lines, labelled(trial.Name+": "+trial.Value, width-2)...)
	}
	lines = append(lines, suspects(f.Suspects, width-2)...)
	lines = append(lines, labelled(Fix(f), width-2)...)
	lines = append(lines, styled(text.Theme.Faint, paragraph(Grounds(f), width-2))...)
	return hang(mark.Icon()+" ", lines)
}

// Grounds names a finding's basis, source and rule. It is not escaped.
func Grounds(f trace.Finding) string { return dotted(Basis(f), f.Source, f.Rule) }

// labelled wraps a sentence, and makes what comes before its colon stand out.
func labelled(sentence string, width int) []string {
	if sentence == "" {
		return nil
	}
	lines := paragraph(sentence, width)
	if label, rest, ok := strings.Cut(lines[0], ":"); ok {
		lines[0] = text.Theme.Title.Render(label+":") + rest
	}
	return lines
}

func suspects(list []trace.Suspect, width int) (lines []string) {
	if len(list) > 0 {
		lines = styled(text.Theme.Warn.Bold(true), paragraph(SuspectsHeading, width))
	}
	for i, suspect := range list {
		entry := paragraph(suspect.Cause, width-3)
		for _, advice := range Advice(suspect) {
			entry = append(entry, labelled(advice, width-3)...)
		}
		lines = append(lines, hang(strconv.Itoa(i+1)+". ", entry)...)
	}
	return lines
}

// Advice says how to tell whether a suspect is the cause, and who should then change what. It is not escaped.
func Advice(s trace.Suspect) []string {
	return []string{"Check: " + s.Check, addressed("If so", s.Owner, s.Fix)}
}

// Fix is the sentence that says who should change what. It is empty if a suspect says the same, and is not escaped.
func Fix(f trace.Finding) string {
	switch {
	case f.Fix == "", slices.ContainsFunc(f.Suspects, func(s trace.Suspect) bool { return s.Fix == f.Fix }):
		return ""
	case f.Basis == trace.Suspected:
		return addressed("Worth trying", f.Owner, f.Fix)
	}
	return addressed("Fix", f.Owner, f.Fix)
}

func addressed(label string, owner trace.Owner, fix string) string {
	if owner == "" {
		return label + ": " + fix
	}
	return label + ", on the " + string(owner) + ": " + fix
}

// contrast puts two values one above the other, with a caret under the first difference if they are alike.
func contrast(seen, expected string, width int) (lines []string) {
	const label, maxRows = len("  expected  "), 6
	room := max(width-label, 8)
	seen, expected = text.Clip(seen, room*maxRows), text.Clip(expected, room*maxRows)
	same, alike := firstDifference(seen, expected)
	for _, side := range parse.Pairs("seen", seen, "expected", expected) {
		rows := text.Wrap(side.Value, room)
		if alike { // both must break at the same columns
			rows = strings.Split(ansi.Hardwrap(side.Value, room, true), "\n")
		}
		if alike && (side.Name == "seen") == (same == len(expected)) { // under whichever has something there
			rows = withCaret(rows, same)
		}
		lines = append(lines, hang(text.Theme.Faint.Render(text.Pad("  "+side.Name, label)), rows)...)
	}
	return lines
}

// withCaret adds a row that points at what follows the first same bytes of the rows.
func withCaret(rows []string, same int) []string {
	row := 0
	for ; row < len(rows)-1 && same >= len(rows[row]); row++ {
		same -= len(rows[row])
	}
	caret := strings.Repeat(" ", text.Width(text.Head(rows[row], same))) + text.Theme.Bad.Bold(true).Render("^")
	return slices.Insert(rows, row+1, caret)
}

// firstDifference counts the bytes that a and b begin with. They are alike if their common ends make up most of them.
func firstDifference(a, b string) (same int, alike bool) {
	shorter, tail := min(len(a), len(b)), 0
	for same < shorter && a[same] == b[same] {
		same++
	}
	for same+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return same, a != b && same+tail >= 4 && 2*(same+tail) > max(len(a), len(b))
}
