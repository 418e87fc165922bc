package detail

import (
	"slices"
	"strings"

	"mcpwalk/inspect/teach"
	"mcpwalk/ui/text"
)

// lane is the column of a party's lifeline. The client's neighbours are spaced widest, as most labels lie between them.
// An identity provider takes the browser's place, as it does in a login.
func lane(party teach.Party, width int) int {
	second := width * 36 / 100
	return [...]int{2, second, second, width * 66 / 100, width - 3}[party]
}

// Parties heads a sequence diagram of these arrows.
func Parties(arrows []teach.Arrow, width int) string {
	row, second := "", teach.Browser
	if slices.ContainsFunc(arrows, func(a teach.Arrow) bool { return a.To == teach.IdentityProvider }) {
		second = teach.IdentityProvider
	}
	for _, party := range []teach.Party{teach.Client, second, teach.MCPServer, teach.AuthServer} {
		name := party.String()
		if party == teach.AuthServer && width < 100 {
			name = "Auth server"
		}
		start := max(0, min(lane(party, width)-len(name)/2, width-len(name)))
		row = text.Pad(row, start) + name
	}
	return text.Theme.Title.Render(row)
}

// LoginSketch draws what the four parties do in any login.
func LoginSketch(width int) []string {
	rows := []string{" " + faint(lifelines(0, width, width, " ", "│"))}
	for _, arrow := range []teach.Arrow{
		{From: teach.Client, To: teach.MCPServer, Label: "a call"},
		{From: teach.MCPServer, To: teach.Client, Label: "get a token first", Reply: true},
		{From: teach.Client, To: teach.Browser, Label: "open a login page"},
		{From: teach.Browser, To: teach.AuthServer, Label: "you say yes"},
		{From: teach.AuthServer, To: teach.Client, Label: "a token", Reply: true},
		{From: teach.Client, To: teach.MCPServer, Label: "the call + token"},
		{From: teach.MCPServer, To: teach.Client, Label: "your data", Reply: true},
	} {
		rows = append(rows, " "+ArrowRow(arrow, width))
	}
	return append(rows, rows[0])
}

// ArrowRow draws a message on one row: a solid request or a dashed reply, with its label and its time on it.
func ArrowRow(arrow teach.Arrow, width int) string {
	from, to := lane(arrow.From, width), lane(arrow.To, width)
	left, right := min(from, to), max(from, to)
	stroke, style, label, took := "─", text.Theme.Accent, arrow.Label, ""
	if arrow.Reply {
		stroke, style = "╌", text.Theme.Faint
	}
	if arrow.Failed {
		label, style = "✗ "+label, text.Theme.Bad
	}
	if arrow.Elapsed > 0 {
		took = " " + text.Millis(arrow.Elapsed)
	}
	inner := right - left - 3
	label = " " + text.Clip(label, inner-2-len(took)) + faint(took) + " "
	tail, head := stroke, "▶"
	if to < from {
		tail, head = "◀", stroke
	}
	rest := lifelines(min(left+2+text.Width(label), right-1), right-1, width, stroke, "┼")
	shaft := style.Render(tail) + label + style.Render(rest+head)
	return faint(lifelines(0, left+1, width, " ", "│")) + shaft + faint(lifelines(right, width, width, " ", "│"))
}

// lifelines fills the columns between from and to, with another symbol where a party's line runs.
func lifelines(from, to, width int, fill, line string) string {
	cells := slices.Repeat([]string{fill}, width)
	for party := teach.Client; party <= teach.AuthServer; party++ {
		cells[lane(party, width)] = line
	}
	return strings.Join(cells[from:to], "")
}
