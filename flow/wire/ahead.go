package wire

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// earlyLife is how long a document that was fetched ahead stands for one fetched now.
const earlyLife = 5 * time.Second

// early is a request that was sent before the step that needs it. Its events wait in a fork for that step.
type early struct {
	request Request
	sent    time.Time
	sender  chain.Span
	fork    *chain.Recorder
	done    chan struct{}
	last    *chain.Exchange
}

// unclaimed holds the early requests that no step has taken yet.
type unclaimed struct {
	mu      sync.Mutex
	waiting []*early
}

// GetAhead fetches a document that a later step is likely to ask for. That step takes over the exchange in place of sending its own.
// GetAhead returns when the reply has come, so call it on a goroutine of its own.
func (l *Leg) GetAhead(ctx context.Context, r Request) *chain.Exchange {
	e := &early{request: r, sent: time.Now(), sender: l.Span, fork: l.Fork(), done: make(chan struct{})}
	defer close(e.done)
	l.ahead.add(e)
	e.last = l.Leg(e.fork.Begin(trace.Began{}), trace.Edit{}).follow(ctx, r)
	return e.last
}

func (u *unclaimed) add(e *early) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.waiting = append(u.waiting, e)
}

// take removes the early requests that match, and returns them.
func (u *unclaimed) take(matches func(*early) bool) (taken []*early) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, e := range u.waiting {
		if matches(e) {
			taken = append(taken, e)
		}
	}
	u.waiting = slices.DeleteFunc(u.waiting, matches)
	return taken
}

// adoptEarly records the exchange that has answered this very request already. It returns nil if there is none worth having.
func (l *Leg) adoptEarly(ctx context.Context, r Request) *chain.Exchange {
	isSame := func(e *early) bool {
		return r.Method == http.MethodGet && r.URL == e.request.URL && r.Purpose == e.request.Purpose && slices.Equal(r.Headers, e.request.Headers)
	}
	for _, e := range l.ahead.take(isSame) {
		isFresh := time.Since(e.sent) < earlyLife
		select {
		case <-e.done:
		case <-ctx.Done():
			l.ahead.add(e)
			return nil
		}
		// A rate limit may be the doing of the burst that the request was part of.
		if isFresh && !e.last.Throttled() {
			l.TakeExchanges(e.fork)
			return l.Exchange(e.last.ID)
		}
		e.sender.TakeTrial(e.fork)
	}
	return nil
}

// DropEarly records the early requests that no step has needed, as asides of the attempts that sent them.
func (c *Client) DropEarly() {
	for _, e := range c.ahead.take(func(*early) bool { return true }) {
		<-e.done
		e.sender.TakeTrial(e.fork)
	}
}
