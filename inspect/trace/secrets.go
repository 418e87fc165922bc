package trace

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// Secrets remembers every secret of a run and the mask that stands for it, such as [token:3fa9c1].
// The fingerprint is salted for each run, so it cannot be used to guess a weak secret.
type Secrets struct {
	mu        sync.RWMutex
	salt      string
	masks     map[string]string // by value
	values    map[string]string // by mask
	spellings spellings
	pieces    pieces
	headers   map[string]bool // names of the user's own credential headers
}

// MaskPattern matches a mask. Its groups are the kind and the fingerprint.
var MaskPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[([a-z]+):([0-9a-f]{6})\]`) })

// adder gives the mask for a value that stands where secrets do, or "" to leave it as it is.
// The adders differ in whether the value is also masked wherever else it occurs.
type adder func(kind, value string) (mask string)

// Add registers a secret, to be masked wherever it recurs, and returns its mask.
func (s *Secrets) Add(kind, value string) string { return s.add(kind, value, true) }

// addLikely is for a value that has a secret's name. The "null" of a page's code=null is masked there only.
func (s *Secrets) addLikely(kind, value string) string {
	isWord := len(value) < 16 && strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz") == ""
	return s.add(kind, value, !isWord && len(value) >= 6)
}

// addPossible is for a value that is often no secret. A cookie's "production" is evidence elsewhere.
func (s *Secrets) addPossible(kind, value string) string {
	return s.add(kind, value, looksRandom(value))
}

// addIfRandom is for a tool's result, where "password" may as well be a form's label.
func (s *Secrets) addIfRandom(kind, value string) string {
	if !looksRandom(value) {
		return ""
	}
	return s.Add(kind, value)
}

func (s *Secrets) addHere(kind, value string) string { return s.add(kind, value, false) }

func looksRandom(value string) bool {
	mixed := strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
	return (len(value) >= 16 || len(value) >= 8 && mixed) && !strings.Contains(value, "://") && !strings.Contains(value, " ")
}

func (s *Secrets) add(kind, value string, everywhere bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value == "" || value[0] == '[' && MaskPattern().FindString(value) == value {
		return value
	}
	if s.masks == nil {
		s.salt, s.masks, s.values = rand.Text(), map[string]string{}, map[string]string{}
	}
	mask, known := s.masks[value]
	for seed := []byte(s.salt + value); !known; {
		sum := sha256.Sum256(seed)
		if mask, seed = fmt.Sprintf("[%s:%x]", kind, sum[:3]), sum[:]; s.values[mask] == "" {
			s.masks[value], s.values[mask], known = mask, value, true
		}
	}
	if everywhere && s.spellings.add(value, mask) {
		s.pieces.add(value, mask)
	}
	return mask
}

// Mask replaces every known secret in a text.
func (s *Secrets) Mask(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return replace(text, s.spellings.find(text))
}

// Reveal puts the secrets back, for a person to read. Masks from another run stay as they are.
func (s *Secrets) Reveal(text string) string {
	return s.unmask(text, func(value string) string { return value })
}

// Restore puts the secrets back into a value that is to be sent: escaped within JSON or a URL's query, and else as they are.
func (s *Secrets) Restore(value string) string {
	address, query, hasQuery := strings.Cut(value, "?")
	switch {
	case !MaskPattern().MatchString(value):
		return value
	case json.Valid([]byte(value)):
		return replaceAt(value, `"`, func(quote int) stretch {
			end := parse.StringEnd(value, quote+1) + 1
			written := value[quote:end]
			if MaskPattern().MatchString(written) {
				encoded, _ := json.Marshal(s.Restore(gjson.Parse(written).Str)) // a string always encodes
				written = string(encoded)
			}
			return stretch{quote, end, written}
		})
	case hasQuery && strings.Contains(address, "://") && !strings.Contains(value, " "):
		return s.Reveal(address) + "?" + s.RestoreForm(query)
	}
	return s.Reveal(value)
}

// RestoreForm is Restore for a form's body.
func (s *Secrets) RestoreForm(form string) string { return s.unmask(form, url.QueryEscape) }

func (s *Secrets) unmask(text string, encode func(string) string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return MaskPattern().ReplaceAllStringFunc(text, func(mask string) string {
		if value, ok := s.values[mask]; ok {
			return encode(value)
		}
		return mask
	})
}

// stretch is a part of a text, and what is to stand in its place.
type stretch struct {
	start, end int
	mask       string
}

// replace takes stretches in order. It copies nothing if there are none.
func replace(text string, stretches []stretch) string {
	if len(stretches) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for _, s := range stretches {
		out.WriteString(text[copied:s.start])
		out.WriteString(s.mask)
		copied = s.end
	}
	out.WriteString(text[copied:])
	return out.String()
}
