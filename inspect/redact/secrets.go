// Package redact replaces secrets by masks such as [token:3fa9c1].
//
// It serves two kinds of output. A record may be shared, so whatever could be a secret is masked in it.
// A result is data, so only a long credential of the login itself is masked in it.
// In both, JSON stays valid and the protocol's own words stay as they are.
package redact

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

const (
	shortestSecret   = 4  // a shorter value is masked only where it was given
	shortestPossible = 8  // the same, for a value that may well be no secret
	longCredential   = 16 // a shorter credential could be ordinary data in a result
)

// Secrets remembers every secret of a run and the mask that stands for it. The zero value is ready for use.
type Secrets struct {
	masks table

	// mu is held while a text is masked. The table has its own lock, so a large reply does not hold up Reveal.
	mu          sync.Mutex
	inRecords   spellings
	inResults   spellings
	pieces      pieces
	names       recentNames
	public      strings.Builder // text that anyone can fetch from the servers
	origins     string
	userHeaders sync.Map // by name, in lower case
}

// certainty is how sure mcpwalk is that a value is secret. It decides where else the value is masked.
type certainty int

const (
	onlyHere   certainty = iota // nowhere else
	possible                    // throughout a record, unless it is short, a phrase or public
	secret                      // throughout a record
	credential                  // throughout a record, and in results if it is long
)

// AddCredential registers a credential of the login, and returns its mask.
func (s *Secrets) AddCredential(kind, value string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(kind, value, credential)
}

// AddSecret registers a value that must stay out of the record, but that a result may show.
func (s *Secrets) AddSecret(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add("secret", value, secret)
}

// AddPublic notes a masked document that anyone can fetch. A cookie or a claim that repeats part of it hides nothing.
func (s *Secrets) AddPublic(document string) {
	const room = 1 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.public.Len() < room && !strings.Contains(s.public.String(), document) {
		s.public.WriteString(document)
	}
}

// add returns the value's mask.
func (s *Secrets) add(kind, value string, sure certainty) string {
	if value == "" || isMask(value) {
		return value
	}
	mask := s.masks.maskOf(kind, value)
	if !s.worthSeeking(kind, value, sure) {
		return mask
	}
	if isNew := s.inRecords.add(value, mask); isNew {
		s.pieces.add(value, mask)
	}
	if sure == credential && len(value) >= longCredential {
		s.inResults.add(value, mask)
	}
	return mask
}

func (s *Secrets) worthSeeking(kind, value string, sure certainty) bool {
	if sure == onlyHere || len(value) < shortestSecret {
		return false
	}
	// A mask in a place where everyone knows the word would give the value away.
	if strings.Contains(commonWords, value) || strings.Contains(s.origins, value) {
		return false
	}
	if sure > possible {
		return true
	}
	if kind == kindPrivate && !strings.ContainsAny(value, "@0123456789") && !looksLikeKey(value) {
		return false // A claim such as a role has the spelling of a scope, which is evidence elsewhere.
	}
	mayHaveSpaces := kind == kindSecret || kind == kindHeader
	isPhrase := strings.Contains(value, " ") && !mayHaveSpaces || strings.Contains(value, "://")
	return len(value) >= shortestPossible && !isPhrase && !strings.Contains(s.public.String(), value)
}

// MaskPattern matches a mask. Its groups are the kind and the fingerprint.
var MaskPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[([a-z]+):([0-9a-f]{6})\]`) })

const longestMask = 20

func startsWithMask(text string) bool {
	if !strings.HasPrefix(text, "[") {
		return false
	}
	place := MaskPattern().FindStringIndex(text[:min(len(text), longestMask)])
	return place != nil && place[0] == 0
}

func isMask(value string) bool {
	return startsWithMask(value) && strings.IndexByte(value, ']') == len(value)-1
}

// table gives each value one mask. The fingerprint is salted for each run, so it cannot be used to guess a weak secret.
type table struct {
	mu      sync.RWMutex
	salt    string
	byValue map[string]string
	byMask  map[string]string
}

func (t *table) maskOf(kind, value string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if mask, known := t.byValue[value]; known {
		return mask
	}
	if t.byValue == nil {
		t.salt, t.byValue, t.byMask = rand.Text(), map[string]string{}, map[string]string{}
	}
	// Three bytes can collide, so the hash is repeated until the mask is a new one.
	for sum := sha256.Sum256([]byte(t.salt + value)); ; sum = sha256.Sum256(sum[:]) {
		mask := fmt.Sprintf("[%s:%x]", kind, sum[:3])
		if _, taken := t.byMask[mask]; !taken {
			value = strings.Clone(value) // it may be a part of a large reply
			t.byValue[value], t.byMask[mask] = mask, value
			return mask
		}
	}
}

func (t *table) valueOf(mask string) (value string, known bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	value, known = t.byMask[mask]
	return value, known
}
