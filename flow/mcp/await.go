package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// The pause between polls of a stream doubles from the first to the longest, unless the server asks for more.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
)

// await gets a response that did not come with its request: from the old transport's stream,
// or by resuming a stream that the server closed. It returns the exchange as it stands then.
func (c *Client) await(ctx context.Context, p *pending, x *chain.Exchange, stream parse.Stream) *chain.Exchange {
	if c.old != nil {
		c.old.await(ctx, p)
	} else {
		c.resume(ctx, p, x, stream)
	}
	select {
	case response := <-p.responses:
		p.leg.Append(trace.Event{Message: &trace.Message{Exchange: x.ID, JSON: response.json}})
		for _, note := range chain.FramingNotes(response.framing) {
			p.leg.Append(trace.Event{Note: &note})
		}
	default:
		if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			p.leg.Note(chain.NoteTimedOut, fmt.Sprintf("timed out after %v", p.leg.Timeout), "--timeout")
		}
	}
	return p.leg.Exchange(x.ID)
}

func (t *oldTransport) await(ctx context.Context, p *pending) {
	select {
	case response := <-p.responses:
		offer(p.responses, response)
		return
	case <-t.ended:
	case <-ctx.Done():
	}
	p.takeUnfinished(*t.text.Load())
}

// resume polls a stream from its last event, until the response has come or there is no hope of it.
func (c *Client) resume(ctx context.Context, p *pending, x *chain.Exchange, stream parse.Stream) {
	known := p.leg.State()
	if x.RPC.Method == "initialize" { // the record learns of the session only from the response
		known.Session = &chain.Session{ID: x.Response.Headers.Get("Mcp-Session-Id"), Version: gjson.Get(x.RPC.Params, "protocolVersion").Str}
	}
	received := len(x.Response.Body)
	for pause := firstPause; stream.LastID != ""; pause = min(2*pause, longestPause) {
		select {
		case <-time.After(max(stream.Retry, pause)):
		case <-ctx.Done():
			return
		}
		stream = parse.Stream{LastID: stream.LastID, Retry: stream.Retry}
		request := c.Stream(known).With(parse.Field{Name: "Last-Event-ID", Value: stream.LastID})
		request.OnStream = c.reader(&stream)
		resumed := p.leg.Do(ctx, request)
		if resumed.Response.Status/100 != 2 || !resumed.Response.IsStream() {
			return
		}
		if len(p.responses) == 0 && !failedBy(resumed, trace.FailCut) { // after a cut, the next poll brings the event whole
			p.takeUnfinished(resumed.Response.Body)
		}
		received += len(resumed.Response.Body)
		if len(p.responses) == 0 && received >= wire.MaxReply {
			offer(p.halts, limitHalt("%d MiB for a reply", wire.MaxReply>>20))
		}
		if len(p.responses) > 0 || p.halted() {
			return
		}
	}
}

// takeUnfinished accepts a response from the event that a stream has left open, so that the rules can name that fault.
func (p *pending) takeUnfinished(streamed string) {
	events := new(parse.Stream).Read(streamed, true)
	if len(events) == 0 {
		return
	}
	for text, framing := range events[len(events)-1].Messages() {
		message, _ := parse.RPC(text) // a part of a message answers nothing
		if framing.Unfinished && message.Answers(p.id) {
			offer(p.responses, response{text, framing})
		}
	}
}
