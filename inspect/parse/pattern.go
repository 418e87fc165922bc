package parse

import "regexp/syntax"

// PatternRoom is how many instructions the patterns of one schema may still compile to.
// A kilobyte of pattern with a repeat can take 100 MB, and a server chooses the patterns.
type PatternRoom int

// NewPatternRoom is the room for one schema.
func NewPatternRoom() *PatternRoom { return new(PatternRoom(250_000)) }

// Take sets aside the room for a pattern without compiling it, and reports whether there was enough.
func (r *PatternRoom) Take(pattern string) bool {
	const bytesCost = 4 // Parsing costs something too, also if it fails.
	*r -= PatternRoom(len(pattern) * bytesCost)
	if *r < 0 {
		return false
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err == nil {
		*r -= PatternRoom(instructions(parsed))
	}
	return *r >= 0
}

// instructions estimates the size of a compiled expression, in which every repeat is written out.
func instructions(expression *syntax.Regexp) int {
	size := 1
	switch expression.Op {
	case syntax.OpLiteral:
		size = len(expression.Rune)
	case syntax.OpCharClass:
		size += len(expression.Rune) / 16
	}
	for _, part := range expression.Sub {
		size += instructions(part)
	}
	return size * max(1, expression.Min, expression.Max)
}
