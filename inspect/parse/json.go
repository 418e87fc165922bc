package parse

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
)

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

func TooDeep(text string) bool {
	deepest, _ := Nesting(text)
	return deepest > MaxDepth
}

// Nesting measures how deep JSON goes, and adds up the depths at which its lines would begin if it were indented.
func Nesting(text string) (deepest, indentation int) {
	for i, depth := 0, 0; i < len(text) && depth <= MaxDepth; i++ {
		switch text[i] {
		case '{', '[':
			depth++
			deepest, indentation = max(deepest, depth), indentation+depth
		case '}', ']':
			depth--
		case ',':
			indentation += depth
		case '"':
			i = StringEnd(text, i+1)
		case '/': // A quote or a bracket in a hand-written comment must not hide the depth of what follows.
			i += commentLength(text[i:]) - 1
		}
	}
	return deepest, indentation
}

// commentLength measures the comment that a text begins with. A lone slash is one byte long.
func commentLength(text string) int {
	var closing string
	switch {
	case strings.HasPrefix(text, "//"):
		closing = "\n"
	case strings.HasPrefix(text, "/*"):
		closing = "*/"
	default:
		return 1
	}
	_, rest, _ := strings.Cut(text[2:], closing)
	return len(text) - len(rest)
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

// HandWritten gives plain JSON for a text that may have the comments and trailing commas that people write.
func HandWritten(text string) (string, error) {
	if TooDeep(text) {
		return "", ErrTooDeep
	}
	standard, err := hujson.Standardize([]byte(text + "\n")) // a comment on the last line needs its end
	if err != nil {
		return "", errors.New("it is not JSON: " + strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return string(standard), nil
}
