// Package text makes remote text safe for a terminal and fits it to a width.
// The reports and the screen share it, with its one Theme.
package text

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line turns whatever a terminal would act on, newlines included, into visible escapes.
// Text with nothing to escape is returned without a copy.
func Line(s string) string { return escape(s, false) }

// Block is Line for running text: it keeps line breaks and expands tabs.
func Block(s string) string { return escape(s, true) }

// WriteBlock writes Block(s) without holding a copy of it.
func WriteBlock(out io.StringWriter, s string) error { return writeEscaped(out, s, true) }

func escape(s string, block bool) string {
	if _, _, size := nextEscape(s, block); size == 0 {
		return s
	}
	var out strings.Builder
	_ = writeEscaped(&out, s, block) // A Builder never fails.
	return out.String()
}

func writeEscaped(out io.StringWriter, s string, block bool) error {
	for s != "" {
		at, replacement, size := nextEscape(s, block)
		for _, piece := range [2]string{s[:at], replacement} {
			if _, err := out.WriteString(piece); err != nil {
				return err
			}
		}
		s = s[at+size:]
	}
	return nil
}

// nextEscape finds the first size bytes that need replacing. Without any, at is len(s).
func nextEscape(s string, block bool) (at int, replacement string, size int) {
	for at < len(s) {
		c := s[at]
		if ' ' <= c && c <= '~' || block && c == '\n' {
			at++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[at:])
		switch {
		case block && c == '\t':
			return at, "    ", 1
		case block && strings.HasPrefix(s[at:], "\r\n"):
			return at, "\n", 2
		case c == '\t' || c == '\n' || c == '\r':
			return at, map[byte]string{'\t': `\t`, '\n': `\n`, '\r': `\r`}[c], 1
		case size == 1:
			return at, fmt.Sprintf(`\x%02x`, c), 1
		case Unsafe(r):
			return at, fmt.Sprintf(`\u%04x`, r), size
		}
		at += size
	}
	return at, "", 0
}

// Unsafe reports whether a character is a control, reorders text, breaks a line or hides in a URL.
func Unsafe(r rune) bool {
	switch r {
	case '\u2028', '\u2029', '\u200b', '\u2060', '\ufeff':
		return true
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}
