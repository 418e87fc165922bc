package mcp

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Stream is the GET request for an event stream. Left as it is, it reads only the head.
func (c *Client) Stream(known chain.State) wire.Request {
	r := c.request(known, trace.ForStream, http.MethodGet, "Accept", "text/event-stream")
	r.OnStream = func(int, string) bool { return true }
	return r
}

// standing is a GET stream that stays open beside the requests.
type standing struct {
	ended    chan struct{}
	exchange *chain.Exchange // once ended
	cancel   func()
}

func stand(ctx context.Context, leg *wire.Leg, request wire.Request) *standing {
	s := &standing{ended: make(chan struct{})}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	request.Standing = true
	go func() {
		defer close(s.ended)
		s.exchange = leg.Do(ctx, request)
	}()
	return s
}

func (s *standing) close() {
	s.cancel()
	<-s.ended
}

// listen opens a session's GET stream and returns the function that closes it.
func (c *Client) listen(ctx context.Context, leg *wire.Leg) func() {
	if s := c.subscription; s != nil && s.isOpen.Load() {
		s.isLent.Store(true)
		return func() { s.isLent.Store(false) }
	}
	opened, request, read := make(chan struct{}), c.Stream(leg.State()), c.reader(new(parse.Stream))
	open := sync.OnceFunc(func() { close(opened) })
	request.OnStream = func(exchange int, text string) bool {
		open()
		read(exchange, text)
		return false
	}
	s := stand(ctx, leg, request)
	select {
	case <-opened:
	case <-s.ended:
	case <-time.After(time.Second): // some servers hold the head back until the first event
	}
	return s.close
}

// oldTransport is 2024-11-05's HTTP+SSE: requests go to a URL that the stream names, and responses come on the stream.
type oldTransport struct {
	*standing
	postURL string
	text    *atomic.Pointer[string] // all that has come on the stream
}

// openOld tries the old transport. It returns the exchange of initialize or of a 401, or else nil.
func (c *Client) openOld(parent context.Context, leg *wire.Leg) *chain.Exchange {
	var stream parse.Stream
	var streamed atomic.Pointer[string]
	named, request := make(chan string, 1), c.Stream(chain.State{Token: leg.State().Token})
	request.OnStream = func(exchange int, text string) bool {
		streamed.Store(&text)
		for _, event := range stream.Read(text, false) {
			if event.Type == "endpoint" {
				offer(named, event.Data)
			} else {
				c.receive(exchange, event)
			}
		}
		return false
	}
	ctx, _, cancel := leg.WithTimeout(parent)
	defer cancel()
	s := stand(ctx, leg, request)
	select {
	case reference := <-named:
		if to, err := parse.URL(c.Endpoint).Parse(reference); err == nil && parse.Origin(to.String()) == parse.Origin(c.Endpoint) {
			c.old = &oldTransport{s, to.String(), &streamed}
			return c.send(parent, leg, c.Initialize(chain.OldSSE))
		}
	case <-s.ended:
	case <-ctx.Done():
	}
	s.close()
	if s.exchange.Call != nil {
		return s.exchange
	}
	return nil
}

// Dropped reports whether the old transport's stream has ended, and its session with it.
func (c *Client) Dropped() bool {
	if c.old == nil {
		return false
	}
	select {
	case <-c.old.ended:
		return true
	default:
		return false
	}
}

// Close ends the streams that stay open.
func (c *Client) Close() {
	c.unsubscribe()
	c.awaitGreeting()
	if c.old != nil {
		c.old.close()
		c.old = nil
	}
}
