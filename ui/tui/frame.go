package tui

import (
	"fmt"
	"image"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

const (
	minWidth, minHeight = 80, 24
	headRows            = 2
	wheelRows           = 3
	maxStatusRows       = 3
)

// notice answers the last key, in the status line.
type notice struct {
	mark text.Mark
	text string
}

func good(s string) notice   { return notice{text.Outcome(trace.Passed), s} }
func bad(err error) notice   { return notice{text.Outcome(trace.Failed), err.Error()} }
func cannot(s string) notice { return notice{text.Severity(trace.Warning), s} }

func outcome(err error, done string) notice {
	if err != nil {
		return bad(err)
	}
	return good(done)
}

var faint = pane.Faint

func emphasis(s string) string { return text.Theme.Accent.Bold(true).Render(s) }

func (s *shell) fits() bool { return s.width >= minWidth && s.height >= minHeight }

func (s *shell) View() tea.View {
	frame := strings.Join(s.frame(), "\n")
	if !s.joinsEmoji {
		frame = text.SimpleEmoji(frame)
	}
	return tea.View{Content: frame, AltScreen: true, MouseMode: tea.MouseModeCellMotion}
}

func (s *shell) frame() (rows []string) {
	s.targets = nil
	if s.width == 0 {
		return nil // The size is on its way.
	}
	if !s.fits() {
		return text.Wrap(fmt.Sprintf("mcpwalk needs %dx%d. This terminal is %dx%d: enlarge it, or press Ctrl-C.", minWidth, minHeight, s.width, s.height), s.width)
	}
	status := s.statusLine(s.width - 2)
	room := image.Rect(0, headRows, s.width, s.height-len(status)-1)
	var drawer []string
	if s.overlay != nil {
		drawer = s.overlay.draw(room)
	}
	title := " " + emphasis("mcpwalk") + "  "
	if s.current != nil {
		rows = s.current.drawAbove(drawer, title, room)
	} else {
		rows = append([]string{title + faint("a debugger for logging in to remote MCP servers"), ""}, drawer...)
	}
	rows = padRows(rows, room.Max.Y)
	for _, row := range append(status, s.keyTable().bar(s.width-1)) {
		rows = append(rows, " "+pane.Fit(row, s.width-1))
	}
	return rows
}

// statusLine answers the last key, or else says what to do next. It has at least one row.
func (s *shell) statusLine(width int) (rows []string) {
	switch n := s.notice; {
	case n.text != "":
		rows = statusRows(n.mark.Style, n.mark.Symbol+" "+n.text, width)
	case s.overlay != nil:
		rows = s.overlay.status(width)
	case s.current != nil:
		rows = statusRows(lipgloss.Style{}, s.current.guidingLine(), width)
	}
	return padRows(rows, 1)
}

func statusRows(style lipgloss.Style, s string, width int) []string {
	rows := text.Wrap(text.Head(s, 2000), width)
	if len(rows) > maxStatusRows {
		rows = append(rows[:maxStatusRows-1], text.Clip(rows[maxStatusRows-1]+" …", width))
	}
	for i, row := range rows {
		rows[i] = style.Render(row)
	}
	return rows
}

func padRows(rows []string, count int) []string {
	return append(rows, make([]string, max(0, count-len(rows)))...)
}

// target is a part of the frame that answers to the mouse. Either function may be nil.
type target struct {
	area  image.Rectangle
	click func(row int) // counted from the top of the area
	wheel func(rows int)
}

// onMouse adds a target to the frame that is being drawn. Where two overlap, the first wins.
func (s *shell) onMouse(area image.Rectangle, click, wheel func(int)) {
	s.targets = append(s.targets, target{area, click, wheel})
}

func (s *shell) point(mouse tea.Mouse) {
	i := slices.IndexFunc(s.targets, func(t target) bool { return image.Pt(mouse.X, mouse.Y).In(t.area) })
	if i < 0 {
		return
	}
	rows := map[tea.MouseButton]int{tea.MouseWheelUp: -wheelRows, tea.MouseWheelDown: wheelRows}[mouse.Button]
	if t := s.targets[i]; t.wheel != nil && rows != 0 {
		t.wheel(rows)
	} else if t.click != nil && mouse.Button == tea.MouseLeft {
		s.notice = notice{}
		t.click(mouse.Y - t.area.Min.Y)
	}
}
