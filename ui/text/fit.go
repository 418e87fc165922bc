package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Width is the number of cells that a line takes. Styles take none.
func Width(line string) int { return ansi.StringWidth(line) }

// Pad fills a line, which may be styled, with spaces up to a width.
func Pad(line string, width int) string { return line + strings.Repeat(" ", max(0, width-Width(line))) }

// PadLeft is Pad for a column that is aligned to the right.
func PadLeft(line string, width int) string {
	return strings.Repeat(" ", max(0, width-Width(line))) + line
}

// Head returns at most n bytes of s, without splitting a character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	end := n
	for end > 0 && end > n-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// Clip escapes s as one line and cuts it to a width, with an ellipsis. Its cost depends on the width alone.
func Clip(s string, width int) string {
	const bytesPerCell = 16 // ample even for joined emoji
	if width <= 0 {
		return ""
	}
	head := Head(s, width*bytesPerCell)
	line := Line(head)
	if len(head) == len(s) && len(fit(line, width)) == len(line) {
		return line
	}
	return fit(line, width-1) + "…"
}

// ClipMiddle is Clip for names, which often differ only at their ends.
func ClipMiddle(s string, width int) string {
	const longest = 1 << 10
	if len(s) > longest || width < 5 || Width(Line(s)) <= width {
		return Clip(s, width)
	}
	line := Line(s)
	start := fit(line, (width-1)/2)
	end := line[len(start):]
	for room := width - 1 - Width(start); Width(end) > room; {
		cluster, _ := ansi.FirstGraphemeCluster(end, ansi.GraphemeWidth)
		end = end[len(cluster):]
	}
	return start + "…" + end
}

// SimpleEmoji leaves only the first character of each composed emoji, in the same cells.
// Terminals that do not measure whole graphemes each give such a one another width.
func SimpleEmoji(styled string) string {
	composes := func(r rune) bool { return r == '\u200d' || r == '\ufe0f' || '\U0001f3fb' <= r && r <= '\U0001f3ff' }
	if !strings.ContainsFunc(styled, composes) {
		return styled
	}
	var out strings.Builder
	for styled != "" {
		cluster, cells := ansi.FirstGraphemeCluster(styled, ansi.GraphemeWidth)
		styled = styled[len(cluster):]
		if first, _ := utf8.DecodeRuneInString(cluster); cells == 2 && !unicode.IsLetter(first) && strings.ContainsFunc(cluster, composes) {
			cluster = Pad(string(first), cells)
		}
		out.WriteString(cluster)
	}
	return out.String()
}

// Wrap escapes s as a Block and breaks it into lines, between words where it can.
func Wrap(s string, width int) (lines []string) {
	width = max(width, 2) // the widest character
	for rest := range strings.SplitSeq(Block(s), "\n") {
		for first := true; first || rest != ""; first = false {
			line := fit(rest, width)
			if line == "" {
				line, _ = ansi.FirstGraphemeCluster(rest, ansi.GraphemeWidth)
			}
			if space := strings.LastIndexByte(line, ' '); space > 0 && len(line) < len(rest) && rest[len(line)] != ' ' && startsWithShortWord(rest[space+1:], width) {
				line = line[:space]
			}
			lines = append(lines, line)
			rest = strings.TrimLeft(rest[len(line):], " ")
		}
	}
	return lines
}

// startsWithShortWord reports whether the first word fits on a line. One that has to be broken anyway may as well begin where it is.
func startsWithShortWord(s string, width int) bool {
	line := fit(s, width)
	return len(line) == len(s) || strings.Contains(s[:len(line)+1], " ")
}

// fit returns the longest start of an escaped line that takes no more than width cells.
func fit(line string, width int) string {
	end := 0
	for end < len(line) {
		size, cells := 1, 1
		if line[end] >= utf8.RuneSelf || end+1 < len(line) && line[end+1] >= utf8.RuneSelf {
			cluster, clusterCells := ansi.FirstGraphemeCluster(line[end:], ansi.GraphemeWidth)
			size, cells = len(cluster), clusterCells
		}
		width -= cells
		if width < 0 {
			break
		}
		end += size
	}
	return line[:end]
}
