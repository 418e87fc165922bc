package logins

import (
	"context"
	"time"
)

// eraLife is how long a server is taken to stay in its era. One that gains a newer version goes on taking the old, so only asking again shows that.
const eraLife = time.Hour

// era is the protocol version that a login's server spoke, and when.
type era struct {
	Version string    `json:"version"`
	Seen    time.Time `json:"seen"`
}

func (e era) current() (version string) {
	if time.Since(e.Seen) > eraLife {
		return ""
	}
	return e.Version
}

// keepEra writes the version down, if that can be done at once. Without it, the next command only has to ask.
func (l *Login) keepEra(version string) {
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	release, err := l.slot.hold(ctx)
	defer release()
	if err != nil {
		return
	}
	kept, _ := l.slot.Load()
	if kept != nil && kept.id == l.id {
		_ = l.slot.write(stored{ID: l.id, Login: kept.Facts, Era: era{version, time.Now()}})
	}
}
