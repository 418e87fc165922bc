package pane

import (
	"slices"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/ui/text"
)

const minWidth = 20

// Doc is a scrolling document with a cursor. Its place is a line and a row
// within it, so no more than the visible lines are ever wrapped.
type Doc struct {
	Reveal func(string) string // if set, it is applied to the text of a line
	Query  string              // highlighted where it occurs

	lines         []Line
	folded        map[int]bool
	top, at       spot
	width, height int
	wrapped       map[int]wrapping // of the lines drawn or passed since the last frame
}

type spot struct{ line, row int }

func (s spot) before(other spot) bool {
	return s.line < other.line || s.line == other.line && s.row < other.row
}

type wrapping struct {
	line    Line
	rows    []string
	stacked bool
}

// Open shows another document from its start.
func (d *Doc) Open(lines []Line) {
	d.top, d.at, d.folded = spot{}, spot{}, nil
	d.Refresh(lines)
}

// Refresh shows a newer form of the same document, and keeps the place.
func (d *Doc) Refresh(lines []Line) {
	if len(lines) == 0 {
		lines = []Line{{}}
	}
	if len(lines) != len(d.lines) || d.folded == nil {
		d.folded = map[int]bool{}
		for i, line := range lines {
			if line.Folded && line.span > 0 {
				d.folded[i] = true
			}
		}
	}
	d.lines = lines
	d.Resize(max(d.width, minWidth), d.height)
}

// Resize sets the size, of which the cursor takes one column.
func (d *Doc) Resize(width, height int) {
	d.width, d.height, d.wrapped = width, max(height, 1), map[int]wrapping{}
	for _, s := range []*spot{&d.top, &d.at} {
		s.line = min(s.line, len(d.lines)-1)
		s.row = min(s.row, len(d.wrap(s.line).rows)-1)
	}
}

func (d *Doc) wrap(i int) wrapping {
	w, known := d.wrapped[i]
	if known {
		return w
	}
	w.line = d.lines[i]
	if d.Reveal != nil {
		w.line.Text = d.Reveal(w.line.Text)
	}
	if d.folded[i] && w.line.span > 0 {
		w.line.Text += " … " + d.lines[i+w.line.span].Text
	}
	w.rows, w.stacked = w.line.layout(d.width - 1)
	d.wrapped[i] = w
	return w
}

// moved is the spot so many rows further down, or up, as far as the document goes.
func (d *Doc) moved(s spot, rows int) spot {
	for ; rows > 0; rows-- {
		next := s.line + 1
		if d.folded[s.line] {
			next += max(d.lines[s.line].span, 0)
		}
		if s.row+1 < len(d.wrap(s.line).rows) {
			s.row++
		} else if next < len(d.lines) {
			s = spot{next, 0}
		}
	}
	for ; rows < 0; rows++ {
		if s.row > 0 {
			s.row--
		} else if s.line > 0 {
			s = d.endOf(s.line - 1)
		}
	}
	return s
}

// endOf is the last row of a line, or of the folded line that it closes.
func (d *Doc) endOf(line int) spot {
	if span := d.lines[line].span; span < 0 && d.folded[line+span] {
		line += span
	}
	return spot{line, len(d.wrap(line).rows) - 1}
}

// Move moves the cursor by rows.
func (d *Doc) Move(rows int) {
	d.at = d.moved(d.at, rows)
	d.showCursor()
}

// Scroll moves the window by rows, and the cursor if it would be left behind.
func (d *Doc) Scroll(rows int) {
	d.top = d.moved(d.top, rows)
	if bottom := d.moved(d.top, d.height-1); bottom.before(d.at) {
		d.at = bottom
	} else if d.at.before(d.top) {
		d.at = d.top
	}
	if last := d.moved(d.moved(d.top, d.height-1), 1-d.height); last.before(d.top) {
		d.top = last
	}
}

// Jump goes to the start or to the end.
func (d *Doc) Jump(toEnd bool) {
	d.at = spot{}
	if toEnd {
		d.at = d.endOf(len(d.lines) - 1)
	}
	d.showCursor()
}

// Click puts the cursor on a visible row.
func (d *Doc) Click(row int) { d.at = d.moved(d.top, row) }

func (d *Doc) showCursor() {
	if highest := d.moved(d.at, 1-d.height); d.top.before(highest) {
		d.top = highest
	} else if d.at.before(d.top) {
		d.top = d.at
	}
}

// Selected is the line under the cursor, as it is shown.
func (d *Doc) Selected() Line {
	if d.lines == nil {
		return Line{}
	}
	return d.wrap(d.at.line).line
}

// opener is the line that opens the innermost fold around the cursor, or -1.
func (d *Doc) opener() int {
	for i := d.at.line; i >= 0; i-- {
		if span := d.lines[i].span; span > 0 && i+span >= d.at.line {
			return i
		}
	}
	return -1
}

// CanFold reports whether the cursor is in a JSON object or array.
func (d *Doc) CanFold() bool { return d.Selected().json && d.opener() >= 0 }

// Fold closes or opens the innermost object or array around the cursor.
func (d *Doc) Fold() {
	if i := d.opener(); i >= 0 {
		d.folded[i], d.at = !d.folded[i], spot{i, 0}
		delete(d.wrapped, i)
		d.showCursor()
	}
}

// Find moves the cursor to the next row with the query in a direction, 1 or -1, and opens the folds around it.
// A direction of 0 also accepts the cursor's own row.
func (d *Doc) Find(direction int) bool {
	step, count := direction|1, len(d.lines)
	for n := 0; n <= count; n++ {
		i := (d.at.line + n*step + count) % count
		if line := d.lines[i]; !Contains(ansi.Strip(line.Label)+line.Text, d.Query) {
			continue
		}
		for _, row := range d.matchingRows(i, step) {
			if n > 0 || direction == 0 && row == d.at.row || (row-d.at.row)*step > 0 {
				d.land(spot{i, row})
				return true
			}
		}
	}
	return false
}

// matchingRows lists the rows of a matching line that show the match, or else its first.
func (d *Doc) matchingRows(line, step int) (rows []int) {
	wrapped := d.wrap(line).rows
	for n := range wrapped {
		runsOn := n+1 < len(wrapped) && !Contains(wrapped[n+1], d.Query) && Contains(wrapped[n]+wrapped[n+1], d.Query)
		if runsOn || Contains(wrapped[n], d.Query) {
			rows = append(rows, n)
		}
	}
	if rows == nil {
		return []int{0}
	}
	if step < 0 {
		slices.Reverse(rows)
	}
	return rows
}

func (d *Doc) land(s spot) {
	for i := range d.folded {
		if i < s.line && s.line <= i+d.lines[i].span {
			delete(d.folded, i)
			delete(d.wrapped, i)
		}
	}
	d.at = s
	if s.before(d.top) || d.moved(d.top, d.height-1).before(s) {
		d.top = d.moved(s, -d.height/3)
	}
}

// View draws the visible rows, and says in which directions there are more.
func (d *Doc) View(focused bool) (rows []string, more string) {
	if focused {
		d.showCursor()
	}
	s, ended := d.top, false
	for len(rows) < d.height && !ended {
		w, gutter := d.wrap(s.line), " "
		if focused && s == d.at {
			gutter = text.Theme.Accent.Render("▌")
		}
		rows = append(rows, gutter+highlight(w.line.paint(w.rows[s.row], s.row, w.stacked), d.Query))
		next := d.moved(s, 1)
		s, ended = next, next == s
	}
	return rows, arrows(d.top != spot{}, !ended)
}

func arrows(above, below bool) string {
	switch {
	case above && below:
		return "↑↓ more"
	case above:
		return "↑ more"
	case below:
		return "↓ more"
	}
	return ""
}

// Show scrolls no further than it must for all of a term's first line to be visible, and puts the cursor there.
func (d *Doc) Show(term string) {
	i := slices.IndexFunc(d.lines, func(line Line) bool { return line.Term == term })
	if i < 0 {
		return
	}
	d.at = spot{line: i}
	d.top = d.moved(spot{i, len(d.wrap(i).rows) - 1}, 1-d.height)
}
