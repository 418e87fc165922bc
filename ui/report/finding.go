package report

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// Finding lays out a finding as styled lines: the cause, what was seen beside what was expected, the fix and the source.
func Finding(f trace.Finding, width int) []string {
	mark, cause := text.Severity(f.Severity), f.Cause
	if f.Ignored {
		cause += " (ignored)"
	}
	lines := paragraph(cause, width-2)
	if f.Stops() {
		lines = styled(mark.Style.Bold(true), lines)
	}
	lines = append(lines, contrast(f.Seen, f.Expected, width-2)...)
	if f.Fix != "" {
		fix := paragraph(Fix(f), width-2)
		if label, rest, ok := strings.Cut(fix[0], ":"); ok {
			fix[0] = text.Theme.Title.Render(label+":") + rest
		}
		lines = append(lines, fix...)
	}
	lines = append(lines, styled(text.Theme.Faint, paragraph(dotted(f.Source, f.Rule), width-2))...)
	return hang(mark.Icon()+" ", lines)
}

// Fix is the sentence that says who should change what. It is not escaped.
func Fix(f trace.Finding) string {
	if f.Owner == "" {
		return "Fix: " + f.Fix
	}
	return "Fix, on the " + string(f.Owner) + ": " + f.Fix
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
