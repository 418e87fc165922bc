package demo

import (
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"sync"
)

// secrets remembers every credential, so that a test can look for leaks.
type secrets struct {
	mu   sync.Mutex
	seen map[string]bool
}

func (s *secrets) add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	if value != "" {
		s.seen[value] = true
	}
}

func (s *secrets) mint() string {
	value := rand.Text()
	s.add(value)
	return value
}

func (s *secrets) observe(r *http.Request) {
	s.add(bearer(r))
	_, password, _ := r.BasicAuth()
	s.add(password)
	if r.URL.Path == tokenPath || r.URL.Path == revokePath {
		for _, field := range []string{"code", "code_verifier", "refresh_token", "client_secret", "token"} {
			s.add(r.PostFormValue(field))
		}
	}
	if cookie, err := r.Cookie(browserCookie); err == nil {
		s.add(cookie.Value)
	}
}

func (s *secrets) list() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.seen))
}
