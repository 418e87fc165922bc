package rules

import (
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const sseStandard = "HTML, Server-sent events"

// streamRules cover how a response is delivered.
func streamRules() []Rule {
	return []Rule{{
		ID: "sse-event-unfinished", Severity: trace.Error, Owner: trace.MCPServer, Source: sseStandard, at: mcpSteps,
		Summary: "No blank line closes the event that holds the response. Clients must discard such an event, so they wait until they time out.",
		Fix:     "End each event with a blank line: write two line feeds after the data, then flush.",
		check: onFraming(chain.NoteUnfinished, func(x *chain.Exchange, seen string) *hit {
			h := found(x, "").saw(seen, "a blank line after the data")
			if failure := x.Response.Failure; failure != nil && failure.Kind == trace.FailCut {
				h.cause = "The connection broke after the response's data, and before the blank line that closes its event. Clients must discard such an event."
				h.advise("Check that the server ends each event with a blank line. If it does, look for a crash in its log, or a proxy that drops the connection.")
			}
			return h
		}),
	}, {
		ID: "sse-event-name", Severity: trace.Error, Owner: trace.MCPServer, Source: sseStandard + "; MCP 2024-11-05 Transports, HTTP with SSE", at: mcpSteps,
		Summary: "The response comes in an event that is not named message. The TypeScript and Go SDKs skip such an event, so they never get the response.",
		Fix:     "Send event: message, or no event line at all.",
		check: onFraming(chain.NoteEventName, func(x *chain.Exchange, name string) *hit {
			return found(x, "").saw("event: "+name, "event: message")
		}),
	}, {
		ID: "rpc-batch", Severity: trace.Warning, Owner: trace.MCPServer, Source: "MCP 2025-03-26 Transports, Sending Messages; " + mcpTransport + ", Sending Messages", at: mcpSteps,
		Summary: "The response comes in a JSON-RPC batch. Only 2025-03-26 allows that, on an event stream, and even there the TypeScript SDK cannot read it.",
		Fix:     "Send each message by itself, not in an array.",
		check: onFraming(chain.NoteBatched, func(x *chain.Exchange, seen string) *hit {
			return found(x, "").saw(seen, "one JSON object")
		}),
	}, {
		ID: "stream-not-resumed", Severity: trace.Error, Owner: trace.MCPServer, Source: "MCP 2025-11-25 Transports, Resumability and Redelivery", at: mcpSteps,
		Summary: "The server closes a stream before the response, and the GET that should resume it gets no stream. The request may have run.",
		Fix:     "Keep the stream open until the response, or answer a GET that has Last-Event-ID with the rest of it. Check that the proxy routes GET to the same worker.",
		check: func(e *evidence) *hit {
			x := e.attempt.Last(trace.ForStream)
			if !e.failed || x == nil || !x.Headers.Has("Last-Event-ID") {
				return nil
			}
			resumed := x.Response.Status/100 == 2 && x.Response.IsStream()
			return found(x, "").saw(answer(x), "200 with text/event-stream").when(!resumed)
		},
	}}
}

// onFraming matches an attempt with a response that came in this way: with its request, or on another stream.
func onFraming(name string, describe func(x *chain.Exchange, seen string) *hit) func(*evidence) *hit {
	return func(e *evidence) *hit {
		for _, x := range e.attempt.Exchanges {
			if !needsResponse(x) {
				continue
			}
			if seen, ok := noted(chain.FramingNotes(x.Call.Reply.Framing), name); ok {
				return describe(x, seen)
			}
		}
		if seen, ok := noted(e.attempt.Notes, name); ok {
			return describe(e.x, seen)
		}
		return nil
	}
}

// needsResponse reports whether a client has to read the exchange's response. Those of an earlier era never send server/discover.
func needsResponse(x *chain.Exchange) bool {
	if x.Purpose != trace.ForMCP || x.Call == nil || x.Response.Status/100 != 2 {
		return false
	}
	return x.RPC.Method != "server/discover" || x.Call.Reply.Error == nil
}

func noted(notes []trace.Note, name string) (value string, ok bool) {
	i := slices.IndexFunc(notes, func(note trace.Note) bool { return note.Name == name })
	if i < 0 {
		return "", false
	}
	return notes[i].Value, true
}
