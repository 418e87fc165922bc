package rules_test

import (
	"net/http"

	"mcpwalk/flow/mcp"
	. "mcpwalk/internal/mock"
)

func streamCases() []row {
	const acknowledged = `data: {"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"notifications":{}}}` + "\n\n"
	write, listen := calling("write", ""), requesting(mcp.Request{Method: "subscriptions/listen"})
	streaming := func(events string, then ...http.HandlerFunc) setup {
		return on("tools/call", Streaming(events, Done, then...))
	}
	primed := streaming("id: 1\nretry: 1\ndata:\n\n")
	cases := []row{
		when("a plain event", open, write, streaming("data: @\n\n")),
		when("a named event with CRLF", open, write, streaming("event: message\r\ndata: @\r\n\r\n")),
		when("a response between a ping and a cut comment", open, write, streaming("event: ping\ndata: 1\n\ndata: @\r\r: cut")),
		when("the connection breaks before the blank line", open, write, streaming("data: @\n", HangUp)).fails("call sse-event-unfinished").saying("The connection broke"),

		when("a batch on a stream", open, write, streaming("data: [@]\n\n")).warns("rpc-batch"),
		when("a batch as JSON", open, write, on("tools/call", func(w http.ResponseWriter, r *http.Request) { Send(200, "["+Response(r, Done)+"]")(w, r) })).warns("rpc-batch"),

		when("resuming gets 405", open, write, primed, on("", Send(405, ""))).fails("call stream-not-resumed").saying("405"),
		when("resuming gets a web page", open, write, primed, on("", page(200, "App"))).fails("call stream-not-resumed"),
		when("resuming never brings the response", open, write, impatient, streaming("id: 1\nretry: 60000\ndata:\n\n")).fails("call timeout").timingOut(),
		when("a subscription is never acknowledged", open, modern, listen, impatient, on("subscriptions/listen", Streaming(": open\n\n", "", Stall))).fails("call stream-stalled").timingOut(),
		when("a subscription is cut", open, modern, listen, on("subscriptions/listen", Streaming(acknowledged, "", HangUp))).fails("call connection-cut"),
	}
	for _, array := range []string{`[]`, `[1]`, `[{"a":1}]`, `[{"jsonrpc":"2.0","id":3,"result":{}}`} {
		cases = append(cases, when(array+" is no batch", open, write, on("tools/call", Send(200, array))).fails("call not-mcp"))
	}
	// A response that clients miss is an error wherever it comes.
	for _, c := range []struct {
		name, events, rule string
		then               []http.HandlerFunc
	}{
		{"no line end", "data: @", "sse-event-unfinished", nil},
		{"no blank line", "data: @\n", "sse-event-unfinished", nil},
		{"no blank line and no end", "data: @\n", "sse-event-unfinished", []http.HandlerFunc{Stall}},
		{"another event name", "event: result\ndata: @\n\n", "sse-event-name", nil},
		{"another event name and no end", "event: result\ndata: @\n\n", "sse-event-name", []http.HandlerFunc{Stall}},
	} {
		resumed := func(r *rig) { r.mock.On("", r.mock.Resuming("tools/call", c.events, Done, c.then...)) }
		handshake := on("initialize", Streaming(c.events, `{"protocolVersion":"2025-11-25","capabilities":{}}`, c.then...))
		cases = append(cases,
			when(c.name+" in a call", open, write, impatient, streaming(c.events, c.then...)).fails("call "+c.rule).timingOut(),
			when(c.name+" in a resumed stream", open, write, impatient, primed, resumed).fails("call "+c.rule).timingOut(),
			when(c.name+" on the old transport", write, impatient, func(r *rig) { r.mock.OverOldTransport(c.events) }).fails("call "+c.rule).timingOut(),
			when(c.name+" in the handshake", impatient, handshake).fails("session "+c.rule).timingOut(),
		)
	}
	return cases
}
