package redact

import (
	"encoding/base64"
	"html"
	"net/url"
	"slices"
	"strings"
)

// shortestInWord is the length below which a secret is left alone where it is part of a longer word.
const shortestInWord = 8

// spellings finds any number of secrets, in each of their usual encodings, in one pass over a text.
type spellings struct {
	masks   map[string]string // by spelling
	lengths map[string][]int  // of the spellings that share their first bytes, ascending
	starts  sieve
}

// add reports whether the value is new.
func (s *spellings) add(value, mask string) bool {
	if s.masks[value] != "" {
		return false
	}
	if s.masks == nil {
		s.masks, s.lengths = map[string]string{}, map[string][]int{}
	}
	for _, spelling := range append(spell(value), telltales(value)...) {
		start := spelling[:shortestSecret]
		if at, known := slices.BinarySearch(s.lengths[start], len(spelling)); !known {
			s.lengths[start] = slices.Insert(s.lengths[start], at, len(spelling))
		}
		s.masks[spelling] = mask
		s.starts.add(spelling)
	}
	return true
}

// telltales are the other forms in which servers echo a long secret: in base64, or as a JWT's signature alone.
func telltales(value string) (forms []string) {
	if len(value) >= longCredential {
		forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)))
	}
	if parts := strings.Split(value, "."); len(parts) == 3 && len(parts[2]) >= longCredential {
		forms = append(forms, parts[2])
	}
	return forms
}

// spell lists a value as URLs, forms and pages write it. JSON is decoded before it is searched, unless it is only a fragment.
func spell(value string) []string {
	form, page := url.QueryEscape(value), html.EscapeString(value)
	if form == value {
		return []string{value}
	}
	lowerHex := strings.Split(form, "%")
	for i, part := range lowerHex[1:] {
		lowerHex[i+1] = strings.ToLower(part[:2]) + part[2:]
	}
	return []string{
		value, escaped(value), strings.ReplaceAll(escaped(value), "/", `\/`),
		form, strings.ReplaceAll(form, "+", "%20"), strings.Join(lowerHex, "%"), url.QueryEscape(form), url.PathEscape(value),
		strings.NewReplacer("+", "%20", "%2F", "/").Replace(form), // Python's quote
		page, strings.NewReplacer("/", "&#x2F;", "=", "&#x3D;").Replace(page),
	}
}

func (s *spellings) mayBeIn(text string) bool { return s.starts.next(text, 0) < len(text) }

// find takes the longest secret at each place.
func (s *spellings) find(text string) (found []match) {
	for at := s.starts.next(text, 0); at < len(text); at = s.starts.next(text, at+1) {
		for _, length := range slices.Backward(s.lengths[text[at:at+shortestSecret]]) {
			end := at + length
			if end > len(text) || length < shortestInWord && withinWord(text, at, end) {
				continue
			}
			if mask := s.masks[text[at:end]]; mask != "" && !withinMask(text, at) {
				found = append(found, match{at, end, mask})
				at = end - 1
				break
			}
		}
	}
	return found
}

func withinWord(text string, start, end int) bool {
	return start > 0 && isWordByte(text[start-1]) || end < len(text) && isWordByte(text[end])
}

// withinMask keeps a secret such as "cookie" from being found in the masks themselves.
func withinMask(text string, at int) bool {
	from := max(0, at-longestMask)
	open := strings.LastIndexByte(text[from:at], '[')
	return open >= 0 && !strings.Contains(text[from+open:at], "]") && startsWithMask(text[from+open:])
}

// sieve skips quickly to the places where one of many strings may begin. It knows their first four bytes, hashed.
type sieve struct{ bits *[1 << 15]byte }

func sieveBit(s string) (index uint32, bit byte) {
	_ = s[3] // With one check of the bounds, the four bytes are one load.
	hash := (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * 2654435761
	return hash >> 17, 1 << (hash >> 14 & 7)
}

func (s *sieve) add(start string) {
	if s.bits == nil {
		s.bits = new([1 << 15]byte)
	}
	index, bit := sieveBit(start)
	s.bits[index] |= bit
}

// next returns the length of the text if there is no further place.
func (s sieve) next(text string, from int) int {
	for ; s.bits != nil && from+4 <= len(text); from++ {
		if index, bit := sieveBit(text[from : from+4]); s.bits[index]&bit != 0 {
			return from
		}
	}
	return len(text)
}
