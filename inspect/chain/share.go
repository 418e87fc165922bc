package chain

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// forSharing turns an event that the recorder has folded into the one that the log gets.
func (r *Recorder) forSharing(e trace.Event) trace.Event {
	attempt, exchange := r.walk.Attempt(e.Attempt), r.exchangeOf(e)
	isToolCall := e.Request != nil && exchange.RPC.Method == "tools/call"
	if isToolCall && (attempt.Own || attempt.Step != trace.StepCall || exchange.Purpose.Aside()) {
		r.ownCalls[exchange.RPC.ID] = true
	}
	shared := r.log.Secrets.MaskEvent(r.withoutOwnResults(e, exchange), exchange.Purpose)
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

// withoutOwnResults leaves out what mcpwalk's own calls returned. Nobody asked for that data, so nobody would think to check it before sharing.
func (r *Recorder) withoutOwnResults(e trace.Event, exchange *Exchange) trace.Event {
	mayHoldOne := r.ownCalls[exchange.RPC.ID] || exchange.Purpose == trace.ForStream && len(r.ownCalls) > 0
	isOwn := func(id string) bool {
		return exchange.Purpose != trace.ForStream || r.ownCalls[gjson.Parse(id).String()]
	}
	switch {
	case mayHoldOne && e.Response != nil:
		response := *e.Response
		response.Body = withoutResults(response.Body, response.IsStream(), isOwn)
		e.Response = &response
	case mayHoldOne && e.Message != nil:
		e.Message = &trace.Message{Exchange: e.Message.Exchange, JSON: withoutResults(e.Message.JSON, false, isOwn)}
	}
	return e
}

func withoutResults(body string, isStream bool, isOwn func(id string) bool) string {
	events := []parse.Event{{Data: body}}
	if isStream {
		events = new(parse.Stream).Read(body, true)
	}
	for _, event := range events {
		for _, message := range gjson.Parse(event.Data).Array() {
			result := message.Get("result")
			succeeded := result.Exists() && !result.Get("isError").Bool() && result.Get("resultType").Str != InputRequired
			if !succeeded || !isOwn(message.Get("id").Raw) {
				continue
			}
			if !strings.Contains(body, result.Raw) { // It is spread over several data lines.
				return "data: " + strings.ReplaceAll(strings.Replace(message.Raw, result.Raw, outlineOf(result), 1), "\n", "") + "\n\n"
			}
			body = strings.Replace(body, result.Raw, outlineOf(result), 1)
		}
	}
	return body
}

// outlineOf keeps the members of a result that belong to the protocol.
func outlineOf(result gjson.Result) string {
	members := []string{fmt.Sprintf(`"content":[{"type":"text","text":"[%d bytes, not kept]"}]`, len(result.Raw))}
	for _, name := range []string{"resultType", "isError"} {
		if member := result.Get(name); member.Exists() {
			members = append(members, fmt.Sprintf("%q:%s", name, member.Raw))
		}
	}
	if challenge := result.Get("_meta.mcp/www_authenticate"); challenge.Exists() {
		members = append(members, `"_meta":{"mcp/www_authenticate":`+challenge.Raw+`}`)
	}
	return "{" + strings.Join(members, ",") + "}"
}
