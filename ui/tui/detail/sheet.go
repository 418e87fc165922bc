// Package detail lays out the parts of a walk as documents for the screen. It reads only the masked record.
package detail

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// maxFields bounds a list of names and values.
const maxFields = 500

// Sheet is a document about a walk, in the making.
type Sheet struct {
	*chain.Walk
	Width int
	Lines []pane.Line
}

func (s *Sheet) add(lines ...pane.Line) { s.Lines = append(s.Lines, lines...) }

// rows adds rows that are already escaped and fitted.
func (s *Sheet) rows(rows ...string) {
	for _, row := range rows {
		s.add(pane.Line{Label: row})
	}
}

func (s *Sheet) gap() {
	if n := len(s.Lines); n > 0 && s.Lines[n-1] != (pane.Line{}) {
		s.add(pane.Line{})
	}
}

func (s *Sheet) write(style *lipgloss.Style, label, content string) {
	if content != "" {
		s.add(pane.Split(pane.Line{Label: label, Text: content, Style: style})...)
	}
}

func (s *Sheet) say(content string)   { s.write(nil, "", content) }
func (s *Sheet) aside(content string) { s.write(&text.Theme.Faint, "", content) }

func (s *Sheet) marked(mark text.Mark, content string) {
	s.write(new(mark.Style.Bold(true)), mark.Icon()+" ", content)
}

func (s *Sheet) heading(title string) {
	s.gap()
	s.write(&text.Theme.Title, "", title)
}

func (s *Sheet) rule() { s.rows(faint(strings.Repeat("╌", s.Width))) }

// first is the start of a list that a server can make as long as it likes.
func first[T any](list []T, most int) []T { return list[:min(len(list), most)] }

// leftOut counts what first has cut off.
func (s *Sheet) leftOut(count int, noun, where string) {
	if count > 0 {
		s.aside("and " + text.Count(count, "more "+noun) + where)
	}
}

var faint = pane.Faint

// notes adds names and values in two columns, each with its origin if it has one.
func (s *Sheet) notes(notes []trace.Note) {
	shown, column := first(notes, maxFields), 0
	for _, note := range shown {
		if width := text.Width(text.Clip(note.Name, s.Width)); width <= max(s.Width*2/5, s.Width-56) {
			column = max(column, width)
		}
	}
	for _, note := range shown {
		label := text.Theme.Key.Render(text.Pad(text.Clip(note.Name, s.Width-2), column)) + "  "
		s.add(pane.Split(pane.Line{Label: label, Text: note.Value, Term: note.Name})...)
		indent := text.Width(label)
		if s.Width < 60 || indent > column+2 || indent+2+text.Width(note.From) > s.Width {
			indent = 2
		}
		if note.From != "" {
			s.write(&text.Theme.Faint, strings.Repeat(" ", indent)+faint("← "), note.From)
		}
	}
	s.leftOut(len(notes)-maxFields, "field", "")
}

func (s *Sheet) fields(fields parse.Fields) { s.notes(withOrigins(fields, nil)) }

// pairs adds names and values, leaving out empty values.
func (s *Sheet) pairs(namesAndValues ...string) { s.fields(parse.Pairs(namesAndValues...)) }

// withOrigins joins fields with what the flow noted of their origins.
func withOrigins(fields parse.Fields, known []trace.Note) (notes []trace.Note) {
	for _, f := range fields {
		note := trace.Note{Name: f.Name, Value: f.Value}
		if i := slices.IndexFunc(known, func(n trace.Note) bool { return n.Name == f.Name && n.Value == f.Value }); i >= 0 {
			note.From = known[i].From
		}
		notes = append(notes, note)
	}
	return notes
}

// members reads a JSON object as fields, with a list of strings as its words.
func members(object string) (fields parse.Fields) {
	for name, value := range gjson.Parse(object).ForEach {
		shown := value.String()
		if value.IsArray() && value.Get("0").Type == gjson.String {
			shown = strings.Join(parse.Strings(value), " ")
		}
		fields = append(fields, parse.Field{Name: name.Str, Value: shown})
		if len(fields) > maxFields {
			break
		}
	}
	return fields
}

func words(list []string) string {
	if len(list) == 0 {
		return "(none)"
	}
	return strings.Join(list, " ")
}
