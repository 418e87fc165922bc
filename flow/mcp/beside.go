package mcp

import (
	"context"
	"sync"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Greet ends the legacy handshake. Where no session ties the next request to it, that need not wait for the reply.
func (c *Client) Greet(ctx context.Context, leg *wire.Leg) {
	greeting := Request{Method: "notifications/initialized"}
	if session := leg.State().Session; !c.Overlaps || session.ID != "" || session.OverSSE {
		c.send(ctx, leg, greeting)
		return
	}
	sibling, request := c.Sibling(), c.Build(leg.State(), greeting)
	c.greeting = new(sync.WaitGroup)
	c.greeting.Go(func() { sibling.Exchange(ctx, leg, request) })
}

// awaitGreeting returns when the handshake's notification is no longer out.
func (c *Client) awaitGreeting() {
	if c.greeting != nil {
		c.greeting.Wait()
		c.greeting = nil
	}
}

// sendAfterGreeting lets only a request that can be repeated overlap the notification. Many servers without
// sessions share one object among all requests, and fail on two at once, or on one that overtakes the notification.
func (c *Client) sendAfterGreeting(ctx context.Context, leg *wire.Leg, r Request) *chain.Exchange {
	if r.isRepeatable() {
		x := c.Exchange(ctx, leg, c.Build(leg.State(), r))
		c.awaitGreeting()
		hasFailed := x.Call.Ending == trace.CallFailed || x.Call.Ending == trace.CallRPCError
		if !hasFailed || ctx.Err() != nil {
			return x
		}
	}
	c.awaitGreeting()
	return c.send(ctx, leg, r)
}

// Sibling returns a client for a request that is out at the same time as one of this client's, in the same session.
func (c *Client) Sibling() *Client {
	return &Client{
		Endpoint: c.Endpoint, Version: c.Version, Protocol: c.Protocol, LogLevel: c.LogLevel,
		Person: c.Person, Extensions: c.Extensions, TaskTimeout: c.TaskTimeout, elder: c,
	}
}

func (c *Client) nextID() int64 {
	if c.elder != nil {
		return c.elder.nextID()
	}
	return c.lastID.Add(1)
}
