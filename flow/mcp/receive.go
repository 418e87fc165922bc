package mcp

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const maxSideMessages = 10_000 // notifications and server requests during one request

const visitPatience = 10 * time.Minute

const cannotAnswer = `{"code":-32601,"message":"mcpwalk cannot answer this"}`

// pending is the request that is out, for whichever stream brings its messages.
type pending struct {
	ctx       context.Context
	leg       *wire.Leg
	id        string
	ended     <-chan struct{}
	responses chan response
	halts     chan error
	messages  chan struct{} // one slot a message, up to the limit
}

// response is the JSON that answers a request, and how it came.
type response struct {
	json    string
	framing parse.Framing
}

// halted reports whether the request has met something that ends the step.
func (p *pending) halted() bool { return len(p.halts) > 0 }

func (p *pending) isAnsweredBy(text string) bool {
	if !isResponse(text) {
		return false
	}
	id := gjson.Get(text, "id")
	return id.Type == gjson.Null || id.String() == p.id
}

// isResponse looks only at the names: the reducer parses the value, which may be very large.
func isResponse(text string) bool {
	for key := range gjson.Parse(text).ForEach {
		if key.Str == "result" || key.Str == "error" {
			return true
		}
	}
	return false
}

func holdsResponse(event parse.Event) bool {
	for text := range event.Messages() {
		if isResponse(text) {
			return true
		}
	}
	return false
}

// reader hands a stream's messages to the pending request, until its response has come.
func (c *Client) reader(stream *parse.Stream) func(int, string) bool {
	return func(exchange int, text string) (enough bool) {
		for _, event := range stream.Read(text, false) {
			enough = c.receive(exchange, event) || enough
		}
		return enough
	}
}

// receive reports whether the pending request needs no more messages.
func (c *Client) receive(exchange int, event parse.Event) (enough bool) {
	p := c.current.Load()
	for text, framing := range event.Messages() {
		switch {
		case !gjson.Parse(text).IsObject(): // some servers' keep-alive events carry the time
		case p.isAnsweredBy(text):
			offer(p.responses, response{text, framing})
			enough = true
		case isResponse(text): // it answers an earlier request
		case len(p.messages) == maxSideMessages:
			offer(p.halts, limitHalt("%d messages before the response", maxSideMessages))
			return true
		default:
			offer(p.messages, struct{}{})
			p.leg.Append(trace.Event{Message: &trace.Message{Exchange: exchange, JSON: text}})
			c.serve(p, text)
		}
	}
	return enough
}

// serve answers a message if it is a request, in an era where the server may send one.
func (c *Client) serve(p *pending, text string) {
	asked, err := parse.RPC(text)
	if err != nil || asked.ID == "" || p.leg.State().Session.IsModern() {
		return
	}
	reply := message{ID: json.RawMessage(asked.ID)}
	request := chain.ServerRequest{Method: asked.Method, Params: asked.Params}
	reply.Result, err = c.answer(p.ctx, p.leg, request)
	switch {
	case acceptsVisit(request, reply.Result):
		defer p.waitForVisit()
	case err != nil && asked.Method == chain.Elicit:
		reply.Error = json.RawMessage(`{"code":-32602,"message":"mcpwalk has no answer to this elicitation"}`)
		offer(p.halts, err)
	case err != nil: // the server can do without what was never offered, such as roots
		reply.Error = json.RawMessage(cannotAnswer)
	}
	p.leg.Do(p.ctx, c.post(p.leg.State(), reply))
}

// waitForVisit keeps the request from timing out while the person is on a page, since the server may hold its response until then.
func (p *pending) waitForVisit() {
	resume := p.leg.Pause()
	go func() {
		defer resume()
		select {
		case <-p.ended:
		case <-time.After(visitPatience):
		}
	}()
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
