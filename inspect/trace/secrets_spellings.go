package trace

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
)

const (
	shortestSecret = 4 // a shorter one is masked only in its field
	shortestInWord = 8 // a shorter one is left alone where it is part of a longer word
)

// spellings finds any number of secrets, in each of their usual encodings, in one pass over a text.
type spellings struct {
	masks   map[string]string // by spelling
	lengths map[string][]int  // of the spellings that share their first bytes, ascending
	starts  sieve
}

// add reports whether the value is new.
func (s *spellings) add(value, mask string) bool {
	if len(value) < shortestSecret || s.masks[value] != "" {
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
	const long = 16
	if len(value) >= long {
		forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)))
	}
	if parts := strings.Split(value, "."); len(parts) == 3 && len(parts[2]) >= long {
		forms = append(forms, parts[2])
	}
	return forms
}

// spell lists a value as URLs, forms, pages and the common JSON encoders write it, also when they are nested.
func spell(value string) []string {
	if !strings.ContainsFunc(value, func(r rune) bool { return r > 'z' || !isNameByte(byte(r)) && r != '-' && r != '.' }) {
		return []string{value}
	}
	inJSON := func(s string, escapeHTML bool) string {
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(s) // strings always encode
		return out.String()[1 : out.Len()-2]
	}
	form, plain, safe := url.QueryEscape(value), inJSON(value, false), inJSON(value, true)
	lowerHex := strings.Split(form, "%")
	for i, part := range lowerHex[1:] {
		lowerHex[i+1] = strings.ToLower(part[:2]) + part[2:]
	}
	all := []string{
		value, form, strings.ReplaceAll(form, "+", "%20"), strings.Join(lowerHex, "%"), url.QueryEscape(form), url.PathEscape(value),
		plain, safe, inJSON(plain, false), strings.ReplaceAll(plain, "/", `\/`),
		strings.NewReplacer("+", "%20", "%2F", "/").Replace(form), // Python's quote
		html.EscapeString(value), strings.NewReplacer("/", "&#x2F;", "=", "&#x3D;").Replace(html.EscapeString(value)),
	}
	for _, c := range "=+" { // Gson escapes the one, and .NET the other
		for _, format := range []string{`\u%04x`, `\u%04X`} {
			all = append(all, strings.ReplaceAll(safe, string(c), fmt.Sprintf(format, c)))
		}
	}
	return all
}

// find takes the longest secret at each place.
func (s *spellings) find(text string) (found []stretch) {
	for at := s.starts.next(text, 0); at < len(text); at = s.starts.next(text, at+1) {
		for _, length := range slices.Backward(s.lengths[text[at:at+shortestSecret]]) {
			end := at + length
			if end > len(text) || length < shortestInWord && withinWord(text, at, end) {
				continue
			}
			if mask := s.masks[text[at:end]]; mask != "" && !opensMask(text, at) {
				found, at = append(found, stretch{at, end, mask}), end-1
				break
			}
		}
	}
	return found
}

func withinWord(text string, start, end int) bool {
	return start > 0 && isNameByte(text[start-1]) || end < len(text) && isNameByte(text[end])
}

// opensMask keeps a secret such as "secret" from being found in the masks themselves.
func opensMask(text string, at int) bool {
	if at == 0 || text[at-1] != '[' {
		return false
	}
	place := MaskPattern().FindStringIndex(text[at-1 : min(at+20, len(text))])
	return place != nil && place[0] == 0
}

// sieve skips quickly to the places where one of many strings may begin. It knows their first four bytes, hashed.
type sieve struct{ bits *[1 << 15]byte }

func sieveBit(s string) (index uint32, bit byte) {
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
