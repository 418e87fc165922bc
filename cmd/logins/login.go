package logins

import (
	"context"
	"crypto/rand"

	"mcpwalk/inspect/trace"
)

// Login is a kept login that a command is using. The slot may come to hold another one meanwhile,
// perhaps another user's. The command then neither takes that one over nor overwrites it.
type Login struct {
	trace.Facts // as they were loaded

	slot Slot
	id   string
}

// Hold keeps other processes from changing the slot until release, for a rotating refresh token works only once.
// Latest is this login's token as it is kept now. It is nil if the token in hand is all there is.
func (l *Login) Hold(ctx context.Context) (latest *trace.Token, release func()) {
	release, err := l.slot.hold(ctx)
	if err != nil {
		return nil, release
	}
	kept, err := l.slot.Load()
	if err != nil || kept == nil || kept.id != l.id {
		return nil, release
	}
	return kept.Token, release
}

// Renew keeps the login's next token, unless the login has been forgotten or replaced. Call it during Hold.
func (l *Login) Renew(next trace.Facts) error {
	former := l.id
	if next.Token.Source == trace.FromLogin {
		// A step-up is a new login too: the person may have approved it as someone else.
		l.id = rand.Text()
	}
	kept, err := l.slot.Load()
	if err != nil || kept == nil || kept.id != former {
		return err
	}
	return l.slot.write(l.id, next)
}
