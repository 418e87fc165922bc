package chain

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/trace"
)

// forSharing turns an event that the recorder has folded into the one that the log gets.
func (r *Recorder) forSharing(e trace.Event) trace.Event {
	attempt, exchange := r.walk.Attempt(e.Attempt), r.exchangeOf(e)
	isToolCall := e.Request != nil && exchange.bringsToolResult()
	if isToolCall && (!attempt.IsUsersCall() || exchange.Purpose.Aside()) {
		r.ownCalls[plainID(exchange.RPC.ID)] = true
	}
	shared := r.log.Secrets.MaskEvent(r.withoutOwnContent(e, attempt, exchange), exchange.Purpose.Plain())
	if bodyOf(shared) != bodyOf(e) {
		r.altered[e.Attempt] = true
	}
	if e.Ended != nil && r.altered[e.Attempt] {
		delete(r.altered, e.Attempt)
		shared.Ended.Verbatim = r.log.Secrets.MaskData(dataOf(attempt))
	}
	return shared
}

// exchangeOf returns an empty exchange for an event that belongs to none.
func (r *Recorder) exchangeOf(e trace.Event) *Exchange {
	var exchange *Exchange
	switch {
	case e.Request != nil:
		exchange = r.walk.Exchange(e.Request.ID)
	case e.Response != nil:
		exchange = r.walk.Exchange(e.Response.ID)
	case e.Message != nil:
		exchange = r.walk.Exchange(e.Message.Exchange)
	case e.Finding != nil:
		exchange = r.walk.Exchange(e.Finding.Exchange)
	}
	if exchange == nil {
		return &Exchange{}
	}
	return exchange
}

func bodyOf(e trace.Event) string {
	switch {
	case e.Request != nil:
		return e.Request.Body
	case e.Response != nil:
		return e.Response.Body
	case e.Message != nil:
		return e.Message.JSON
	}
	return ""
}

// IsUsersCall reports whether the attempt is a request that the user asked for. A nil Attempt is not.
func (a *Attempt) IsUsersCall() bool { return a != nil && a.Step == trace.StepCall && !a.Own }

func (x *Exchange) bringsToolResult() bool {
	return x.RPC.Method == "tools/call" || x.RPC.Method == GetTask || x.RPC.Method == TaskResult
}

// plainID lets a server echo a number as a string.
func plainID(raw string) string { return gjson.Parse(raw).String() }

// withoutOwnContent leaves out what mcpwalk's own calls returned. Nobody asked for that data, so nobody would think to check it before sharing.
func (r *Recorder) withoutOwnContent(e trace.Event, attempt *Attempt, exchange *Exchange) trace.Event {
	var outline outliner
	switch {
	case exchange.bringsToolResult() && r.ownCalls[plainID(exchange.RPC.ID)]:
		outline.isOwn = func(gjson.Result) bool { return true }
	case exchange.Purpose == trace.ForStream && len(r.ownCalls) > 0:
		// All calls share this stream, and only a response says which one it belongs to.
		outline.isOwn = func(message gjson.Result) bool {
			if id := message.Get("id"); id.Exists() && !message.Get("method").Exists() {
				return r.ownCalls[id.String()]
			}
			return e.Message == nil || !attempt.IsUsersCall()
		}
	default:
		return e
	}
	switch {
	case e.Response != nil && e.Response.Status/100 == 2:
		response := *e.Response
		response.Body = outline.body(response)
		e.Response = &response
	case e.Message != nil:
		e.Message = &trace.Message{Exchange: e.Message.Exchange, JSON: outline.message(e.Message.JSON)}
	case e.Finding != nil && quotesBody(*e.Finding, exchange) && outline.body(exchange.Response) != exchange.Response.Body:
		finding := *e.Finding
		finding.Seen = fmt.Sprintf("%d: %s", exchange.Response.Status, notKept(exchange.Response.Body))
		e.Finding = &finding
	}
	return e
}

// quotesBody reports whether a finding shows the start of a 2xx reply, as it does when that holds no usable response.
func quotesBody(f trace.Finding, x *Exchange) bool {
	isUnusable := x.Call == nil || x.Call.Ending == trace.CallFailed
	return isUnusable && x.Response.Status/100 == 2 && strings.HasPrefix(f.Seen, fmt.Sprint(x.Response.Status, ": "))
}
