package proxy

import (
	"net"
	"net/url"
	"strings"
	"sync"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
)

// scope is the origins that may be read: the endpoint's, and those that its challenge and its metadata name.
// It learns of one before the client does, so it cannot wait for the recording.
type scope struct {
	mu         sync.Mutex
	references *observe.References
	schemes    map[string]string // by host and port
}

func newScope(endpoint string) *scope {
	s := &scope{references: observe.NewReferences(endpoint), schemes: map[string]string{}}
	s.add(endpoint)
	return s
}

func addressOf(u *url.URL) string {
	return strings.ToLower(net.JoinHostPort(u.Hostname(), parse.Port(u)))
}

func (s *scope) add(rawURL string) {
	u := parse.URL(rawURL)
	if _, known := s.schemes[addressOf(u)]; !known && (u.Scheme == "http" || u.Scheme == "https") {
		s.schemes[addressOf(u)] = u.Scheme
	}
}

// schemeAt is empty for an address outside the chain.
func (s *scope) schemeAt(address string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.schemes[strings.ToLower(address)]
}

func (s *scope) learn(x *chain.Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, named := range s.references.Follow(x) {
		s.add(named)
	}
}
