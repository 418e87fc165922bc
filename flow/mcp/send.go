package mcp

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	maxInputRounds   = 10
	maxTaskQuestions = 100
	cancelPatience   = 2 * time.Second
)

// Send makes a request, answers what the server asks on the way, and follows a task to its end. It returns the deciding exchange.
func (c *Client) Send(ctx context.Context, leg *wire.Leg, r Request) (*chain.Exchange, error) {
	if session := leg.State().Session; r.Listen && session != nil && session.ID != "" && !session.IsModern() {
		defer c.listen(ctx, leg)()
	}
	if r.SameTask {
		return c.follower.follow(ctx, leg)
	}
	first := r.Params
	for round := 1; ; round++ {
		x := c.send(ctx, leg, r)
		err := c.halt()
		if x.Call == nil {
			return x, err
		}
		if x.Call.IsHandle && leg.Attempt().Task != nil && err == nil {
			c.follower = c.newFollower(leg, x)
			return c.follower.follow(ctx, leg)
		}
		wantsInput := x.Call.Ending == trace.CallOK && x.Call.ResultType == chain.InputRequired
		wantsVisit := x.Call.FailedWith(parse.CodeURLRequired) && !x.IsModern()
		again := wantsInput
		switch {
		case err != nil, !wantsInput && !wantsVisit:
			return x, err
		case round == maxInputRounds:
			return x, limitHalt("%d rounds of input_required", maxInputRounds)
		case wantsVisit:
			again, err = c.visitFirst(ctx, leg, x)
		default:
			r.Params, err = c.withInput(ctx, leg, first, x)
		}
		if err != nil || !again {
			return x, err
		}
	}
}

// halt takes what the latest request has met that ends the step, if anything.
func (c *Client) halt() error {
	select {
	case halt := <-c.current.Load().halts:
		return halt
	default:
		return nil
	}
}

func limitHalt(format string, limit int) error {
	return &trace.Halt{Kind: trace.HaltLimit, Detail: fmt.Sprintf(format, limit)}
}

func (c *Client) send(ctx context.Context, leg *wire.Leg, r Request) *chain.Exchange {
	if c.greeting != nil {
		return c.sendAfterGreeting(ctx, leg, r)
	}
	return c.Exchange(ctx, leg, c.Build(leg.State(), r))
}

// Exchange sends a request that is built already, and waits for its response on whichever stream that comes.
// One time limit covers all of that.
func (c *Client) Exchange(parent context.Context, leg *wire.Leg, request wire.Request) *chain.Exchange {
	if request.Body == "" {
		return leg.Do(parent, request)
	}
	p := &pending{
		ctx: parent, leg: leg, id: gjson.Get(request.Body, "id").Raw,
		responses: make(chan response, 1), halts: make(chan error, 1), messages: make(chan struct{}, maxSideMessages),
	}
	ctx, _, cancel := leg.WithTimeout(parent)
	defer cancel()
	p.ended = ctx.Done()
	c.current.Store(p)

	var stream parse.Stream
	request.OnStream = c.reader(&stream)
	x := leg.Do(ctx, request)
	if x.Call == nil {
		return x
	}
	if mayFollow(x) && !p.halted() {
		x = c.await(ctx, p, x, stream)
	}
	gaveUp := ctx.Err() != nil || failedBy(x, trace.FailTimeout) || failedBy(x, trace.FailTooLarge) || p.halted()
	if gaveUp && mayCancel(x) {
		c.cancel(parent, p, request.Credential)
	}
	return x
}

// mayFollow reports whether the response may still come on another stream.
func mayFollow(x *chain.Exchange) bool {
	undelivered := x.Call.Unread != nil || x.Call.Reply.Framing.Unfinished
	return undelivered && x.Response.Status/100 == 2 && endedByServer(x) && !x.IsModern()
}

// endedByServer reports whether the server finished its reply or hung up on it, before mcpwalk gave up.
func endedByServer(x *chain.Exchange) bool {
	return x.Response.Failure == nil || failedBy(x, trace.FailCut) && x.Response.Status != 0
}

func failedBy(x *chain.Exchange, kind trace.FailureKind) bool {
	return x.Response.Failure != nil && x.Response.Failure.Kind == kind
}

// mayCancel reports whether the server may still be at work on a request that notifications/cancelled can stop
// (2025-11-25, Cancellation). In the modern era, closing the stream has said it already.
func mayCancel(x *chain.Exchange) bool {
	isTask := gjson.Get(x.RPC.Params, "task").Exists()
	if x.IsModern() || x.RPC.Method == "initialize" || isTask {
		return false
	}
	sent := x.Response.Sent != nil
	refused := x.Response.Status >= http.StatusMultipleChoices
	return sent && !refused && x.Call.Unread != nil
}

// cancel tells the server that nobody waits for the pending request, even after an interrupt.
func (c *Client) cancel(parent context.Context, p *pending, credential wire.Credential) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(parent), time.Second)
	defer stop()
	notice := c.Build(p.leg.State(), Request{Method: "notifications/cancelled", Params: `{"requestId":` + p.id + `}`})
	notice.Credential = credential
	p.leg.Do(ctx, notice)
}
