package demo

import (
	"crypto/rand"
	"net/http"
	"sync"
)

// secrets remembers every credential, so that a test can look for leaks.
type secrets struct{ seen sync.Map }

func (s *secrets) add(value string) {
	if value != "" {
		s.seen.Store(value, true)
	}
}

func (s *secrets) mint() string {
	value := rand.Text()
	s.add(value)
	return value
}

func (s *secrets) observe(r *http.Request) {
	s.add(accessToken(r))
	s.add(r.Header.Get(dpop))
	_, password, _ := r.BasicAuth()
	s.add(password)
	if r.URL.Path == tokenPath || r.URL.Path == revokePath {
		for _, field := range []string{"code", "code_verifier", "refresh_token", "client_secret", "token", "assertion"} {
			s.add(r.PostFormValue(field))
		}
	}
	if cookie, err := r.Cookie(browserCookie); err == nil {
		s.add(cookie.Value)
	}
}
