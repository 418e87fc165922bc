package config

import (
	"cmp"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tidwall/gjson"
)

// linesOfTOML gives the line in a valid TOML text of each value in its translation, by the value's index.
func linesOfTOML(text string, translation gjson.Result) map[int]int {
	reader := keyReader{text: text, line: 1}
	root := &tomlKey{line: 1}
	table := root
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		expression := parser.Expression()
		switch expression.Kind {
		case unstable.Table, unstable.ArrayTable:
			table = reader.readKey(root, expression)
		case unstable.KeyValue:
			reader.readPair(table, expression)
		}
	}
	lines := map[int]int{}
	root.place(translation, lines)
	return lines
}

// tomlKey is the line where a key is first given, and the keys beneath it.
type tomlKey struct {
	line  int
	inner map[string]*tomlKey
}

// place notes the lines of a value and all that it holds. The items of an array have the line of its key.
func (k *tomlKey) place(value gjson.Result, lines map[int]int) {
	lines[value.Index] = k.line
	if value.Type != gjson.JSON {
		return
	}
	for name, held := range value.ForEach {
		cmp.Or(k.inner[name.Str], k).place(held, lines)
	}
}

// keyReader reads keys in the order of the text, and counts the lines as it goes.
type keyReader struct {
	text         string
	offset, line int
}

// readKey follows the dotted key of a table or a pair.
func (r *keyReader) readKey(key *tomlKey, node *unstable.Node) *tomlKey {
	for parts := node.Key(); parts.Next(); {
		name, offset := string(parts.Node().Data), int(parts.Node().Raw.Offset)
		r.line += strings.Count(r.text[r.offset:offset], "\n")
		r.offset = offset
		if key.inner == nil {
			key.inner = map[string]*tomlKey{}
		}
		key.inner[name] = cmp.Or(key.inner[name], &tomlKey{line: r.line})
		key = key.inner[name]
	}
	return key
}

func (r *keyReader) readPair(table *tomlKey, pair *unstable.Node) {
	key := r.readKey(table, pair)
	if pair.Value().Kind != unstable.InlineTable {
		return
	}
	for inner := pair.Value().Children(); inner.Next(); {
		if inner.Node().Kind == unstable.KeyValue {
			r.readPair(key, inner.Node())
		}
	}
}
