package trace

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Secrets remembers every secret of a run and the mask that stands for it, such as [token:3fa9c1].
// The fingerprint is salted for each run, so it cannot be used to guess a weak secret.
type Secrets struct {
	mu        sync.Mutex
	salt      string
	masks     map[string]string // by value
	values    map[string]string // by mask
	spellings []spelling        // longest first
	headers   []string          // names of the user's own credential headers
}

type spelling struct{ text, mask string }

// MaskPattern matches a mask. Its groups are the kind and the fingerprint.
var MaskPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[([a-z]+):([0-9a-f]{6})\]`) })

// Add registers a secret, to be masked wherever it recurs, and returns its mask.
func (s *Secrets) Add(kind, value string) string { return s.add(kind, value, len(value) >= 4) }

// addPossible registers a value that stands where secrets do. A word such as a
// cookie's "production" is masked there only: elsewhere it is evidence.
func (s *Secrets) addPossible(kind, value string) string {
	mixed := strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
	return s.add(kind, value, (len(value) >= 16 || len(value) >= 8 && mixed) && !strings.Contains(value, "://"))
}

func (s *Secrets) add(kind, value string, everywhere bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isMask := s.values[value]; isMask || value == "" {
		return value
	}
	if s.masks == nil {
		s.salt, s.masks, s.values = rand.Text(), map[string]string{}, map[string]string{}
	}
	mask, known := s.masks[value]
	if !known {
		sum := sha256.Sum256([]byte(s.salt + value))
		mask = fmt.Sprintf("[%s:%x]", kind, sum[:3])
		s.masks[value], s.values[mask] = mask, value
	}
	if everywhere && !slices.Contains(s.spellings, spelling{value, mask}) {
		quoted := strconv.Quote(value)
		quoted = quoted[1 : len(quoted)-1]
		texts := []string{value, url.QueryEscape(value), url.PathEscape(value), quoted, strings.ReplaceAll(quoted, "/", `\/`)}
		slices.Sort(texts)
		spellings := slices.Clone(s.spellings) // Mask reads the old list without the lock
		for _, text := range slices.Compact(texts) {
			spellings = append(spellings, spelling{text, mask})
		}
		slices.SortStableFunc(spellings, func(a, b spelling) int { return len(b.text) - len(a.text) })
		s.spellings = spellings
	}
	return mask
}

// Mask replaces every known secret in a text.
func (s *Secrets) Mask(text string) string {
	s.mu.Lock()
	spellings := s.spellings
	s.mu.Unlock()
	for _, secret := range spellings {
		if len(secret.text) >= 8 {
			text = strings.ReplaceAll(text, secret.text, secret.mask)
		} else {
			text = replaceWord(text, secret)
		}
	}
	return text
}

// replaceWord leaves a short secret alone where it is part of a longer word or of a mask.
func replaceWord(text string, secret spelling) string {
	parts := strings.Split(text, secret.text)
	var out strings.Builder
	for i, part := range parts[:len(parts)-1] {
		out.WriteString(part)
		next := parts[i+1]
		if part != "" && (isNameByte(part[len(part)-1]) || part[len(part)-1] == '[') || next != "" && isNameByte(next[0]) {
			out.WriteString(secret.text)
		} else {
			out.WriteString(secret.mask)
		}
	}
	return out.String() + parts[len(parts)-1]
}

// Reveal puts the secrets back. Masks from another run stay as they are.
func (s *Secrets) Reveal(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return MaskPattern().ReplaceAllStringFunc(text, func(mask string) string {
		if value, ok := s.values[mask]; ok {
			return value
		}
		return mask
	})
}
