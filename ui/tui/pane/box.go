package pane

import (
	"image"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpwalk/ui/text"
)

// Faint dims an escaped text.
func Faint(s string) string { return text.Theme.Faint.Render(s) }

// Fit pads or cuts a styled row to a width.
func Fit(row string, width int) string {
	if gap := width - text.Width(row); gap >= 0 {
		return row + strings.Repeat(" ", gap)
	}
	return text.Pad(ansi.Truncate(row, width, "…"), width)
}

// Spread puts two styled texts at the ends of a row. The left one gives way.
func Spread(left, right string, width int) string {
	if right == "" {
		return Fit(left, width)
	}
	return Fit(left, max(0, width-text.Width(right)-1)) + " " + right
}

// Box is a frame with styled captions in its edges.
type Box struct {
	Title, Footer, More string
	Focused             bool
	MoreOnTop           bool // leaves the whole lower edge to the footer
}

// View draws the frame around rows.
func (b Box) View(rows []string, area image.Rectangle) []string {
	width, style := area.Dx(), text.Theme.Faint
	if b.Focused {
		style = text.Theme.Accent
	}
	above, below := "", b.More
	if b.MoreOnTop {
		above, below = below, above
	}
	side, framed := style.Render("│"), []string{edge(style, "╭", b.Title, above, "╮", width)}
	inside := make([]string, max(0, area.Dy()-2))
	copy(inside, rows)
	for _, row := range inside {
		framed = append(framed, side+Fit(row, width-2)+side)
	}
	return append(framed, edge(style, "╰", b.Footer, below, "╯", width))
}

func spaced(caption string) string {
	if text.Width(caption) == 0 {
		return ""
	}
	return " " + caption + " "
}

// Rule is a horizontal line with styled captions.
func Rule(left, right string, width int) string {
	return edge(text.Theme.Accent, "─", left, right, "─", width)
}

func edge(style lipgloss.Style, open, left, right, shut string, width int) string {
	left, right = spaced(left), spaced(right)
	left = ansi.Truncate(left, max(0, width-2-text.Width(right)), "… ")
	fill := strings.Repeat("─", max(0, width-2-text.Width(left)-text.Width(right)))
	return style.Render(open) + left + style.Render(fill) + right + style.Render(shut)
}
