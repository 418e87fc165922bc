// Package report shows a walk as text, JSON or JUnit XML. Text may hold ANSI
// styles, which the caller's colorprofile writer adapts or removes.
package report

import (
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"mcpwalk/ui/text"
)

const minWidth = 40

// paragraph wraps a sentence, which may quote a server at any length.
func paragraph(s string, width int) []string { return text.Wrap(text.Clip(s, 2000), width) }

// hang puts a label before the first line and indents the others as far.
func hang(label string, lines []string) []string {
	indent := strings.Repeat(" ", text.Width(label))
	for i := range lines {
		lines[i], label = label+lines[i], indent
	}
	return lines
}

func styled(style lipgloss.Style, lines []string) []string {
	for i := range lines {
		lines[i] = style.Render(lines[i])
	}
	return lines
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// writeSections writes the sections that have lines, with an empty line between two.
func writeSections(out io.Writer, sections ...[]string) error {
	var page strings.Builder
	for _, lines := range sections {
		if page.Len() > 0 && len(lines) > 0 {
			page.WriteByte('\n')
		}
		for _, line := range lines {
			page.WriteString(strings.TrimRight(line, " "))
			page.WriteByte('\n')
		}
	}
	_, err := io.WriteString(out, page.String())
	return err
}
