package parse

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxDepth is how deep JSON may nest.
const MaxDepth = 1000

// Why a text is not a JSON object.
var (
	ErrEmpty     = errors.New("the body is empty")
	ErrHTML      = errors.New("the body is HTML, not JSON")
	ErrNotJSON   = errors.New("the body is not valid JSON")
	ErrNotObject = errors.New("the body is JSON, but not an object")
	ErrTooDeep   = fmt.Errorf("the JSON is nested more than %d deep", MaxDepth)
)

// Object checks that a text is one JSON object. gjson, unlike encoding/json,
// matches keys exactly, keeps large integers and does not copy.
func Object(text string) (gjson.Result, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	switch {
	case text == "":
		return gjson.Result{}, ErrEmpty
	case text[0] == '<':
		return gjson.Result{}, ErrHTML
	case TooDeep(text):
		return gjson.Result{}, ErrTooDeep
	case !gjson.Valid(text):
		return gjson.Result{}, ErrNotJSON
	case text[0] != '{':
		return gjson.Result{}, ErrNotObject
	}
	return gjson.Parse(text), nil
}

// TooDeep reports whether JSON nests beyond MaxDepth.
func TooDeep(text string) bool {
	depth := 0
	for i := 0; i < len(text) && depth <= MaxDepth; i++ {
		switch text[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			i = StringEnd(text, i+1)
		}
	}
	return depth > MaxDepth
}

// StringEnd finds the quote that closes the JSON string whose content begins at from.
func StringEnd(text string, from int) int {
	for at := from; ; at++ {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			return len(text)
		}
		at += next
		escapes := 0
		for at-escapes > from && text[at-escapes-1] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at
		}
	}
}

// Strings reads a JSON array of strings. A lone string counts as a list of its words.
func Strings(list gjson.Result) (values []string) {
	if list.Type == gjson.String {
		return strings.Fields(list.Str)
	}
	for _, item := range list.Array() {
		values = append(values, item.String())
	}
	return values
}
