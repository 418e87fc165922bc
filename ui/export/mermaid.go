package export

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/teach"
	"mcpwalk/ui/text"
)

// maxArrows keeps a diagram readable, and within what Mermaid agrees to draw.
const maxArrows = 400

// diagram is a walk's arrows and the parties that they touch.
type diagram struct {
	parties []teach.Party
	arrows  []teach.Arrow
	note    string // what was left out, if anything
}

func newDiagram(w *chain.Walk) diagram {
	d := diagram{parties: []teach.Party{teach.Client, teach.MCPServer}, arrows: teach.Sequence(w)}
	if len(d.arrows) > maxArrows {
		d.arrows, d.note = d.arrows[:maxArrows], text.Count(len(d.arrows)-maxArrows, "later message")+" not drawn"
	}
	for _, a := range d.arrows {
		d.parties = append(d.parties, a.From, a.To)
	}
	slices.Sort(d.parties)
	d.parties = slices.Compact(d.parties)
	return d
}

func arrowLabel(a teach.Arrow) string {
	if a.Elapsed == 0 {
		return a.Label
	}
	return a.Label + " (" + text.Millis(a.Elapsed) + ")"
}

// Mermaid writes a sequence diagram, with the verdict as its last note.
func Mermaid(out io.Writer, w *chain.Walk) error {
	var p page
	d := newDiagram(w)
	id := func(party teach.Party) string { return [...]string{"C", "B", "I", "M", "A"}[party] }
	p.line("sequenceDiagram")
	for _, party := range d.parties {
		p.line("    participant ", id(party), " as ", party.String())
	}
	for _, a := range d.arrows {
		shaft, head := "-", ">>"
		if a.Reply {
			shaft = "--"
		}
		if a.Failed {
			head = "x"
		}
		p.line("    ", id(a.From), shaft, head, id(a.To), ": ", mermaidText(arrowLabel(a)))
	}
	across := "    Note over C," + id(d.parties[len(d.parties)-1]) + ": "
	if d.note != "" {
		p.line(across, d.note)
	}
	if f := w.Verdict(); f != nil {
		lines := text.Wrap(text.Clip(verdictNote(*f), 400), 60)
		for i := range lines {
			lines[i] = mermaidText(lines[i])
		}
		p.line(across, strings.Join(lines, "<br/>"))
	}
	return p.writeTo(out)
}

// mermaidText writes every character that could mean something to Mermaid as an entity.
func mermaidText(s string) string {
	var out strings.Builder
	for _, r := range text.Line(s) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,/_-+=()…", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
