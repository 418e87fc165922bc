package demo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Check is how the server decides whether a connection may touch a note.
type Check string

const (
	// PerCall rereads the connection, its projects and its approver on every call.
	PerCall Check = "per-call"
	// TokenOnly trusts the projects that the connection had when the token was issued.
	TokenOnly Check = "token-only"
)

// Checks lists both designs, the default first.
func Checks() []Check { return []Check{PerCall, TokenOnly} }

// Era is the MCP revision that the server is built for.
type Era string

const (
	// Modern is stateless. It also answers initialize, without a session.
	Modern Era = "2026-07-28"
	// Sessions has the initialize handshake and Mcp-Session-Id.
	Sessions Era = "2025-11-25"
	// March has sessions, no resource metadata, and its authorization server on the MCP origin.
	March Era = "2025-03-26"
	// SSE speaks the HTTP+SSE transport at the MCP URL.
	SSE Era = "2024-11-05"
)

// Eras lists the eras, newest first.
func Eras() []Era { return []Era{Modern, Sessions, March, SSE} }

// Options configures a Server. The zero value is a healthy, modern server.
type Options struct {
	Listen        string // a loopback address; default 127.0.0.1:0
	Fault, Quirk  string // a name from Faults and one from Quirks
	Check         Check
	Era           Era
	AutoApprove   bool          // skip the consent page
	NoProjects    bool          // a new connection starts with no project
	TokenLifetime time.Duration // default 1h; rounded up to whole seconds
	IdleTimeout   time.Duration // default 30m, from the end of a session's last request in flight
	MaxSessions   int           // default 10,000; one more gets 503
}

func (o Options) withDefaults() (Options, error) {
	if o.TokenLifetime < 0 || o.IdleTimeout < 0 || o.MaxSessions < 0 {
		return o, errors.New("the token lifetime, idle timeout and session cap cannot be negative")
	}
	o.Listen = cmp.Or(o.Listen, "127.0.0.1:0")
	o.Check = cmp.Or(o.Check, PerCall)
	o.Era = cmp.Or(o.Era, Modern)
	o.TokenLifetime = cmp.Or(o.TokenLifetime, time.Hour)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, 30*time.Minute)
	o.MaxSessions = cmp.Or(o.MaxSessions, 10_000)
	return o, errors.Join(oneOf("check", o.Check, Checks()), oneOf("era", o.Era, Eras()))
}

func oneOf[T ~string](kind string, value T, known []T) error {
	if slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q: use %s", kind, value, either(known))
}

// either joins names as "a, b or c".
func either[T ~string](names []T) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
