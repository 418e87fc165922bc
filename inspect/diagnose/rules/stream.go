package rules

import (
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/trace"
)

// streamRules cover how a response is delivered.
func streamRules() []Rule {
	return family(Rule{Owner: trace.MCPServer, At: mcpSteps, Layer: diagnose.Framing}, []Rule{{
		ID: "sse-event-unfinished", Source: "HTML, Server-sent events",
		Harmless: always,
		Summary:  "No blank line closes the event that holds the response. Clients must discard such an event, so they wait until they time out.",
		Fix:      "End each event with a blank line: write two line feeds after the data, then flush.",
		Outranks: ids{"sse-event-name"}, Expected: "a blank line after the data",
		Check: func(e *evidence) *match {
			m := framedAs(e, chain.NoteUnfinished)
			if m == nil {
				return nil
			}
			if failure := m.Exchange.Response.Failure; failure != nil && failure.Kind == trace.FailCut {
				m.Cause = "The connection broke after the response's data, and before the blank line that closes its event. Clients must discard such an event."
				m.Fix = "Check that the server ends each event with a blank line. If it does, look for a crash in its log, or a proxy that drops the connection."
			}
			return m
		},
	}, {
		ID: "sse-event-name", Source: "HTML, Server-sent events; MCP 2024-11-05 Transports, HTTP with SSE",
		Harmless: always,
		Summary:  "The response comes in an event that is not named message. The TypeScript and Go SDKs skip such an event, so they never get the response.",
		Fix:      "Send event: message, or no event line at all.",
		Outranks: ids{"stream-not-resumed"}, Expected: "event: message",
		Check: func(e *evidence) *match {
			m := framedAs(e, chain.NoteEventName)
			if m != nil {
				m.Seen = "event: " + m.Seen
			}
			return m
		},
	}, {
		ID: "rpc-batch", Severity: trace.Warning, Source: "MCP 2025-03-26 Transports, Sending Messages; MCP Streamable HTTP, Sending Messages",
		Summary: "The response comes in a JSON-RPC batch. Only 2025-03-26 allows that, on an event stream, and even there the TypeScript SDK cannot read it.",
		Fix:     "Send each message by itself, not in an array.",
		Check:   func(e *evidence) *match { return framedAs(e, chain.NoteBatched) }, Expected: "one JSON object",
	}, {
		ID: "stream-not-resumed", Source: "MCP 2025-11-25 Transports, Resumability and Redelivery",
		Summary: "The server closes a stream before the response, and the GET that should resume it gets no stream. The request may have run.",
		Fix:     "Keep the stream open until the response, or answer a GET that has Last-Event-ID with the rest of it. Check that the proxy routes GET to the same worker.",
		Needs:   needs{haltedOnReply}, Expected: "200 with text/event-stream",
		Check: func(e *evidence) *match {
			x := e.Attempt.Last(trace.ForStream)
			if x == nil || !x.Headers.Has("Last-Event-ID") || x.Response.Status/100 == 2 && x.Response.IsStream() {
				return nil
			}
			return replyOf(x, "")
		},
	}})
}

// framedAs matches a response that came as the note describes: with its request, or on another stream.
func framedAs(e *evidence, note string) *match {
	for _, x := range e.Attempt.Exchanges {
		if !needsResponse(x) {
			continue
		}
		if seen, ok := noted(chain.FramingNotes(x.Call.Reply.Framing), note); ok {
			return &match{Exchange: x, Seen: seen}
		}
	}
	if seen, ok := noted(e.Attempt.Notes, note); ok {
		return &match{Exchange: e.Exchange, Seen: seen}
	}
	return nil
}

// needsResponse reports whether a client has to read the exchange's response. Those of an earlier era never send server/discover.
func needsResponse(x *exchange) bool {
	if x.Purpose != trace.ForMCP || x.Call == nil || x.Response.Status/100 != 2 {
		return false
	}
	return x.RPC.Method != "server/discover" || x.Call.Reply.Error == nil
}
