package access

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// Grid is one tool, called with each id by each login.
type Grid struct {
	Tool   string
	Key    string // the argument that takes the id
	Schema string // the tool's input schema, which says whether 42 is text; empty for each login's own listing
	IDs    []string
	Logins []string
	Cells  []Cell // so far, row by row
}

// Cell is the result for IDs[Row] and Logins[Column].
type Cell struct {
	Row, Column int
	Result
}

// Cell returns a cell, or nil if it has not been called yet.
func (g *Grid) Cell(row, column int) *Cell {
	if i := row*len(g.Logins) + column; i < len(g.Cells) {
		return &g.Cells[i]
	}
	return nil
}

// Key names the argument that a tool takes its id in, if its schema leaves no doubt.
func Key(tool chain.Tool) string {
	names := parse.Strings(gjson.Get(tool.Schema, "required"))
	if len(names) == 0 {
		names = parse.Strings(gjson.Get(tool.Schema, "properties.@keys"))
	}
	switch {
	case len(names) == 1:
		return names[0]
	case slices.Contains(names, "id"):
		return "id"
	}
	return ""
}

// Scopes splits scopes that a person has typed with spaces or commas between them.
func Scopes(typed string) []string { return strings.Fields(strings.ReplaceAll(typed, ",", " ")) }
