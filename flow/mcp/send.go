package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	maxInputRounds = 10
	maxResumptions = 10
	maxSideMessage = 10_000 // notifications and server requests during one request
)

// pending is the request that is out, for whichever stream brings its messages.
type pending struct {
	ctx       context.Context
	leg       *wire.Leg
	id        string
	responses chan string
	halts     chan error
	messages  chan struct{} // one slot a message, up to the limit
}

// Send makes a request and answers what the server asks on the way. It returns the last exchange.
func (c *Client) Send(ctx context.Context, leg *wire.Leg, r Request) (*trace.Exchange, error) {
	if session := leg.Chain().Session; r.Listen && session != nil && session.ID != "" && !session.IsModern() {
		defer c.listen(ctx, leg)()
	}
	first := r.Params
	for range maxInputRounds {
		x := c.send(ctx, leg, r)
		select {
		case halt := <-c.current.Load().halts:
			return x, halt
		default:
		}
		if x.Call == nil || x.Call.Ending != trace.CallOK || !leg.Chain().Session.IsModern() {
			return x, nil
		}
		result := gjson.Parse(x.Call.Reply.Result)
		switch kind := result.Get("resultType").Str; kind {
		case "", "complete":
			return x, nil
		case "input_required":
		default:
			return x, &trace.Halt{Kind: trace.HaltResultType, Detail: kind}
		}
		var err error
		if r.Params, err = c.withInput(ctx, leg, first, result); err != nil {
			return x, err
		}
	}
	return nil, &trace.Halt{Kind: trace.HaltLimit, Detail: fmt.Sprintf("%d rounds of input_required", maxInputRounds)}
}

func (c *Client) send(ctx context.Context, leg *wire.Leg, r Request) *trace.Exchange {
	return c.Exchange(ctx, leg, c.Build(leg.Chain(), r))
}

// Exchange sends a request that is built already, and waits for its response on whichever stream that comes.
func (c *Client) Exchange(ctx context.Context, leg *wire.Leg, request wire.Request) *trace.Exchange {
	if request.Body == "" {
		return leg.Do(ctx, request)
	}
	p := &pending{
		ctx: ctx, leg: leg, id: gjson.Get(request.Body, "id").Raw,
		responses: make(chan string, 1), halts: make(chan error, 1), messages: make(chan struct{}, maxSideMessage),
	}
	c.current.Store(p)
	var stream parse.Stream
	request.OnStream = c.reader(&stream)
	x := leg.Do(ctx, request)
	if x.Call != nil && x.Call.Unread != nil && x.Response.Status/100 == 2 && endedByServer(x) {
		if response, ok := c.await(ctx, p, stream); ok {
			leg.Append(trace.Event{Message: &trace.Message{Exchange: x.ID, JSON: response}})
			x = leg.Exchange(x.ID)
		}
	}
	if session := leg.Chain().Session; ctx.Err() != nil && x.RPC.Method == "tools/call" && !session.IsModern() {
		// In the modern era, closing the stream has said it already.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		leg.Do(ctx, c.Build(leg.Chain(), Request{Method: "notifications/cancelled", Params: `{"requestId":` + p.id + `}`}))
	}
	return x
}

// endedByServer reports whether the server finished its reply or hung up on it, before mcpwalk gave up.
func endedByServer(x *trace.Exchange) bool {
	failure := x.Response.Failure
	return failure == nil || failure.Kind == trace.FailCut && x.Response.Status != 0
}

// await gets a response that did not come with its request: from the old
// transport's stream, or by resuming a legacy stream that the server closed.
func (c *Client) await(parent context.Context, p *pending, stream parse.Stream) (response string, ok bool) {
	ctx, _, cancel := p.leg.WithTimeout(parent)
	defer cancel()
	if c.old != nil {
		select {
		case response = <-p.responses:
		case <-c.old.ended:
		case <-ctx.Done():
		}
		return response, response != ""
	}
	for tries := 0; tries < maxResumptions && stream.LastID != "" && !p.leg.Chain().Session.IsModern(); tries++ {
		select {
		case <-time.After(stream.Retry):
		case <-ctx.Done():
			return "", false
		}
		stream = parse.Stream{LastID: stream.LastID, Retry: stream.Retry}
		request := c.Stream(p.leg.Chain()).With(parse.Field{Name: "Last-Event-ID", Value: stream.LastID})
		request.OnStream = c.reader(&stream)
		resumed := p.leg.Do(ctx, request)
		select {
		case response = <-p.responses:
			return response, true
		default:
			if resumed.Response.Status/100 != 2 {
				return "", false
			}
		}
	}
	return "", false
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

// isResponse looks only at the names: the reducer parses the value, which may be very large.
func isResponse(data string) bool {
	for key := range gjson.Parse(data).ForEach {
		if key.Str == "result" || key.Str == "error" {
			return true
		}
	}
	return false
}

// receive reports whether the pending request needs no more messages.
func (c *Client) receive(exchange int, event parse.Event) bool {
	data := event.Data
	if !gjson.Parse(data).IsObject() { // some servers' keep-alive events carry the time
		return false
	}
	p, id := c.current.Load(), gjson.Get(data, "id")
	if isResponse(data) {
		ours := id.Type == gjson.Null || id.String() == p.id
		if ours {
			offer(p.responses, data)
		}
		return ours
	}
	if !offer(p.messages, struct{}{}) {
		offer[error](p.halts, &trace.Halt{Kind: trace.HaltLimit, Detail: fmt.Sprintf("%d messages before the response", maxSideMessage)})
		return true
	}
	p.leg.Append(trace.Event{Message: &trace.Message{Exchange: exchange, JSON: data}})
	if asked, err := parse.RPC(data); err == nil && asked.ID != "" && !p.leg.Chain().Session.IsModern() {
		reply := message{ID: json.RawMessage(asked.ID)}
		if reply.Result, err = c.answer(p.ctx, p.leg, asked.Method, asked.Params); err != nil {
			reply.Error = json.RawMessage(`{"code":-32601,"message":"mcpwalk cannot answer this"}`)
			if asked.Method == elicit { // the server can do without what was never offered, such as roots
				reply.Error = json.RawMessage(`{"code":-32602,"message":"mcpwalk cannot fill in this form"}`)
				offer(p.halts, err)
			}
		}
		p.leg.Do(p.ctx, c.post(p.leg.Chain(), reply))
	}
	return false
}

func offer[T any](to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	default:
		return false
	}
}
