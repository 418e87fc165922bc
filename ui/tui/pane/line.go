// Package pane holds the screen's widgets: a document, a list, a form and the box around them.
// Each draws only the rows that are visible, and escapes the text that it is given.
package pane

import (
	"strings"

	"charm.land/lipgloss/v2"

	"mcpwalk/ui/text"
)

const (
	// maxLine bounds the text of a Line, and so the work of drawing any row of it.
	maxLine = 4 << 10
	// maxIndented is the largest JSON that can be indented between two frames.
	maxIndented = 256 << 10
	// maxTidy is the largest text that is searched for line breaks to cut it at.
	maxTidy = 2 << 20
)

// Line is a paragraph or a field of a document.
type Line struct {
	Label string // styled and safe; Text hangs beside it
	Text  string // as it came; it is escaped and wrapped when drawn
	Style *lipgloss.Style
	Term  string // the name to explain when the line is selected
	// Folded starts a line that opens a JSON object or array off closed.
	Folded bool

	json bool
	span int // from a line that opens a fold to the one that closes it; negative on that one
}

// Split cuts a line with a text of any size into lines that are quick to draw. It copies nothing.
func Split(line Line) []Line {
	lines := make([]Line, 0, len(line.Text)/maxLine+1)
	indent, tidy := strings.Repeat(" ", min(text.Width(line.Label), 2)), len(line.Text) <= maxTidy
	for rest := line.Text; ; line.Label = indent {
		line.Text = text.Head(rest, maxLine)
		used := len(line.Text)
		if tidy && used < len(rest) {
			if end := strings.LastIndexByte(line.Text, '\n'); end >= 0 {
				line.Text, used = strings.TrimSuffix(line.Text[:end], "\r"), end+1
			}
		}
		lines, rest = append(lines, line), rest[used:]
		if rest == "" {
			return lines
		}
	}
}

// JSON lays out JSON so that it folds. Other text, and JSON too large to indent, stays as it came.
func JSON(raw string) (lines []Line) {
	if len(raw) > maxIndented {
		return Split(Line{Text: raw})
	}
	indented := text.PrettyJSON(raw)
	if !strings.HasPrefix(indented, "{") && !strings.HasPrefix(indented, "[") {
		return Split(Line{Text: raw})
	}
	lines = make([]Line, 0, strings.Count(indented, "\n")+1)
	var open []int
	for row := range strings.SplitSeq(indented, "\n") {
		content := strings.TrimLeft(row, " ")
		line := Line{Label: row[:min(len(row)-len(content), 20)], Text: content, json: true}
		if name, _, isMember := strings.Cut(text.Head(content, 100), `":`); isMember {
			line.Term = strings.TrimPrefix(name, `"`)
		}
		switch closer := strings.TrimSuffix(content, ","); {
		case len(content) > maxLine:
			line.json, line.Style = false, &text.Theme.String
			lines = append(lines, Split(line)...)
			continue
		case strings.HasSuffix(content, "{"), strings.HasSuffix(content, "["):
			open = append(open, len(lines))
		case (closer == "}" || closer == "]") && len(open) > 0:
			opener := open[len(open)-1]
			open, lines[opener].span, line.span = open[:len(open)-1], len(lines)-opener, opener-len(lines)
		}
		lines = append(lines, line)
	}
	return lines
}

// layout wraps the text, without styles. A label that would squeeze it gets a row of its own, and then stacked is set.
func (l Line) layout(width int) (rows []string, stacked bool) {
	const roomy = 44
	if l.Text == "" {
		return []string{""}, false
	}
	room := width - text.Width(l.Label)
	rows = text.Wrap(l.Text, room)
	if l.json && len(rows) > 1 {
		return text.Wrap(l.Text, room-2), false
	}
	if room < 8 || len(rows) > 1 && room < min(roomy, width-6) {
		return append([]string{""}, text.Wrap(l.Text, width-2)...), true
	}
	return rows, false
}

// paint gives the nth of the rows of layout its label and its colours.
func (l Line) paint(row string, n int, stacked bool) string {
	switch {
	case row == "":
	case l.json && n == 0:
		row = text.ColourJSON(row)
	case l.json:
		row = "  " + text.Theme.String.Render(row)
	case l.Style != nil:
		row = l.Style.Render(row)
	}
	switch {
	case n == 0:
		return l.Label + row
	case stacked:
		return "  " + row
	}
	return strings.Repeat(" ", text.Width(l.Label)) + row
}

// Rows draws short lines whole.
func Rows(lines []Line, width int) (rows []string) {
	for _, line := range lines {
		wrapped, stacked := line.layout(width)
		for n, row := range wrapped {
			rows = append(rows, line.paint(row, n, stacked))
		}
	}
	return rows
}
