package redact

import "strings"

// splicer replaces parts of a text, from left to right. It copies nothing unless a part really changes.
type splicer struct {
	text   string
	out    strings.Builder
	copied int
}

func (s *splicer) replace(start, end int, with string) {
	if with == s.text[start:end] {
		return
	}
	if s.copied == 0 {
		s.out.Grow(len(s.text) + len(s.text)/64 + len(with))
	}
	s.out.WriteString(s.text[s.copied:start])
	s.out.WriteString(with)
	s.copied = end
}

func (s *splicer) result() string {
	if s.copied == 0 {
		return s.text
	}
	s.out.WriteString(s.text[s.copied:])
	return s.out.String()
}

// match is a part of a text that holds a secret.
type match struct {
	start, end int
	mask       string
}

// masked replaces matches, which must be in order.
func masked(text string, matches []match) string {
	out := splicer{text: text}
	for _, m := range matches {
		out.replace(m.start, m.end, m.mask)
	}
	return out.result()
}
