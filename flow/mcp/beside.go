package mcp

import (
	"time"
)

// headStart lets a request reach the server, and most often be dealt with, before the one that overlaps it.
const headStart = 5 * time.Millisecond

// Beside begins to send, and returns once that has had a head start. Wait returns when it is over.
func Beside(send func()) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		send()
	}()
	select {
	case <-done:
	case <-time.After(headStart):
	}
	return func() { <-done }
}

// Sibling returns a client for a request that is out at the same time as one of this client's, in the same session.
func (c *Client) Sibling() *Client {
	return &Client{Endpoint: c.Endpoint, Version: c.Version, Protocol: c.Protocol, LogLevel: c.LogLevel, Elicit: c.Elicit, elder: c}
}

func (c *Client) nextID() int64 {
	if c.elder != nil {
		return c.elder.nextID()
	}
	return c.lastID.Add(1)
}
