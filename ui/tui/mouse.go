package tui

import (
	"image"
	"slices"

	tea "charm.land/bubbletea/v2"
)

// target is a part of the frame that answers to the mouse. Drawing lays them out, the topmost last.
type target struct {
	area  image.Rectangle
	click func(image.Point) tea.Cmd // the point is within the area
	wheel func(rows int)
}

func (m *model) onClick(area image.Rectangle, click func(image.Point) tea.Cmd) {
	m.targets = append(m.targets, target{area: area, click: click})
}

func (m *model) onWheel(area image.Rectangle, wheel func(rows int)) {
	m.targets = append(m.targets, target{area: area, wheel: wheel})
}

// aimAtDialog gives the mouse to the dialog alone, which begins with its title at the top row.
func (m *model) aimAtDialog(top, bottom int) {
	m.targets = m.targets[:0]
	area, d := image.Rect(0, top+1, m.width, bottom), m.dialog
	m.onWheel(area, func(rows int) { d.Move(rows / wheelRows) })
	m.onClick(area, func(at image.Point) tea.Cmd {
		if d.Click(at.Y) && d.Option() != nil {
			return m.accept()
		}
		return nil
	})
}

const wheelRows = 3

func (m *model) point(mouse tea.Mouse) tea.Cmd {
	at, rows := image.Pt(mouse.X, mouse.Y), map[tea.MouseButton]int{tea.MouseWheelUp: -wheelRows, tea.MouseWheelDown: wheelRows}[mouse.Button]
	for _, t := range slices.Backward(m.targets) {
		switch {
		case !at.In(t.area):
		case t.wheel != nil && rows != 0:
			t.wheel(rows)
			return nil
		case t.click != nil && mouse.Button == tea.MouseLeft:
			m.notice = notice{}
			return t.click(at.Sub(t.area.Min))
		}
	}
	return nil
}
