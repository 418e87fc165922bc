package tui

import (
	"image"

	tea "charm.land/bubbletea/v2"
)

const wheelRows = 3

// target is a part of the frame that answers to the mouse.
type target struct {
	area  image.Rectangle
	click func(row int) // counted from the top of the area
	wheel func(rows int)
}

// targets are laid out by drawing. Where two overlap, the first wins.
type targets []target

func (t *targets) onClick(area image.Rectangle, click func(row int)) {
	*t = append(*t, target{area: area, click: click})
}

func (t *targets) onWheel(area image.Rectangle, wheel func(rows int)) {
	*t = append(*t, target{area: area, wheel: wheel})
}

func (t *targets) hit(mouse tea.Mouse) {
	rows := map[tea.MouseButton]int{tea.MouseWheelUp: -wheelRows, tea.MouseWheelDown: wheelRows}[mouse.Button]
	for _, target := range *t {
		switch {
		case !image.Pt(mouse.X, mouse.Y).In(target.area):
		case target.wheel != nil && rows != 0:
			target.wheel(rows)
			return
		case target.click != nil && mouse.Button == tea.MouseLeft:
			target.click(mouse.Y - target.area.Min.Y)
			return
		}
	}
}
