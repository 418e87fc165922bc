package rules

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// speaksMCP reports whether a probe was answered as by an MCP server.
func speaksMCP(x *chain.Exchange) bool { return x.Call != nil && x.Call.Unread == nil }

// streams reports whether a GET opened an event stream, or was held without an answer as a buffered one is.
func streams(x *chain.Exchange) bool { return x != nil && (x.Response.IsStream() || isHeld(x)) }

func isHeld(x *chain.Exchange) bool {
	failure := x.Response.Failure
	return x.Response.Status == 0 && failure != nil && (failure.Kind == trace.FailTimeout || failure.Kind == trace.FailCancelled)
}

// failedOn reports whether the flow halted on a result that is invalid for this reason.
func (e *evidence) failedOn(reason error) bool {
	return e.failed && e.x.Call != nil && errors.Is(e.x.Call.Invalid, reason)
}

func sessionRules() []Rule {
	const step = trace.StepSession
	return append(streamRules(), []Rule{{
		ID: "session-expired", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpSessions, at: mcpSteps,
		Summary: "A known session id gets 404: the session has expired, or the request went to another worker.",
		Fix:     "With several workers, route by Mcp-Session-Id, share the sessions or go stateless. Check the idle timeout too.",
		check: func(e *evidence) *hit {
			x := e.first(trace.ForMCP, func(x *chain.Exchange) bool {
				return x.Response.Status == http.StatusNotFound && x.Headers.Has("Mcp-Session-Id") && (x.Call == nil || x.Call.Ending == trace.CallFailed)
			})
			switch {
			case x == nil:
				return nil
			case e.failed:
				return e.reply("", "Even a session that was just opened gets 404: it expires at once, or requests go to another worker.")
			}
			h := found(x, "The session got 404: it has expired, or the request went to another worker. A new one is opened, once.").saw(answer(x), "")
			if opened := e.walk.Exchange(cmp.Or(e.Session, &chain.Session{}).Exchange); opened != nil && x.At.Sub(opened.At) < 10*time.Second {
				h.cause = "A session got 404 just after it was opened. Unless it expired that soon, requests go to another worker, and hosts will fail now and then."
			}
			h.severity = trace.Warning
			return h
		},
	}, {
		ID: "session-lost", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpSessions, at: mcpSteps,
		Summary: "The server does not know the session, and says so with 400. Only a 404 tells a client to start a new one.",
		Fix:     "Answer 404 for an unknown session id. With several workers, route by Mcp-Session-Id or go stateless. Check that the proxy forwards that header.",
		check: func(e *evidence) *hit {
			h := e.reply("404, or the session kept", "")
			if !e.x.Headers.Has("Mcp-Session-Id") {
				h = e.reply("Mcp-Session-Id in the reply to initialize", "The server wants a session id, but none arrived with its reply to initialize.").
					blame(trace.Proxy).advise("Let the Mcp-Session-Id header through in both directions.")
			}
			if e.x.Headers.Has("Mcp-Session-Id") && e.says("missing session", "header is required") {
				h = e.reply("", "The request had Mcp-Session-Id, but the server says that none arrived.").blame(trace.Proxy).advise("Forward the Mcp-Session-Id header.")
			}
			return h.when(e.failed && e.x.DisownsSession())
		},
	}, {
		ID: "wrong-path", Step: trace.StepConnect, Severity: trace.Error, Owner: trace.Settings, Source: mcpTransport, at: mcpSteps,
		Summary: "The URL is not the MCP endpoint.",
		Fix:     "Give the endpoint's full URL, which often ends in /mcp (or /sse on old servers). Check that the proxy routes POST to it.",
		check: func(e *evidence) *hit {
			if x := e.first(trace.ProbePath, func(x *chain.Exchange) bool { return speaksMCP(x) || x.Call != nil && x.Call.Challenge != nil }); e.failed && x != nil {
				h := found(e.x, "%s is not the MCP endpoint: it answers %d. %s is.", parse.Address(e.x.URL), e.status, x.URL).saw(parse.Address(e.x.URL), x.URL).advise("Use %s.", x.URL)
				h.tryURL = x.URL
				return h
			}
			absent := e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed
			return e.reply("a JSON-RPC reply", "There is no MCP endpoint at %s.", parse.Address(e.x.URL)).when(e.failed && absent && !speaksMCP(e.x) && !streams(e.attempt.Last(trace.ForStream)))
		},
	}, {
		ID: "sse-no-endpoint", Step: trace.StepConnect, Severity: trace.Error, Owner: trace.MCPServer, Source: "MCP 2024-11-05 Transports, HTTP with SSE", at: mcpSteps,
		Summary: "POST is refused, and the GET stream names no endpoint on its own origin, so neither transport works.",
		Fix:     "Accept POST (Streamable HTTP). For the old transport, send the endpoint event at once, unbuffered, with a relative URL.",
		check: func(e *evidence) *hit {
			x := e.attempt.Last(trace.ForStream)
			h := found(x, "")
			if x != nil && isHeld(x) {
				h.cause = "POST is refused, and GET gets no answer in time, as when a proxy buffers the old transport's stream."
				h.blame(trace.Proxy).advise("Turn off response buffering for this path (nginx: proxy_buffering off, or send X-Accel-Buffering: no).")
			}
			return h.when(e.failed && streams(x) && e.status/100 == 4 && !speaksMCP(e.x))
		},
	}, {
		ID: "protocol-version", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: "MCP Versioning", at: mcpSteps,
		Summary: "The server and mcpwalk have no protocol version in common.",
		Fix:     "Serve one of the published versions.",
		check: func(e *evidence) *hit {
			h := e.reply("a version from "+chain.OldSSE+" to "+chain.Modern, "")
			h.seen = cmp.Or(e.halt.Detail, h.seen)
			if e.walk.Protocol != "" {
				h.cause, h.expected = "The server does not speak the version that --protocol names.", e.walk.Protocol
				h.blame(trace.Settings).advise("Leave out --protocol, or name one that the server offers.")
			}
			return h.when(e.halt.Kind == trace.HaltVersion || e.failed && e.says("protocol version"))
		},
	}, {
		ID: "mcp-headers-lost", Severity: trace.Error, Owner: trace.Proxy, Source: mcpTransport + ", Server Validation", at: mcpSteps,
		Summary: "The server misses a header that was sent, such as Accept, Mcp-Method or MCP-Protocol-Version.",
		Fix:     "Forward Accept, Content-Type and all Mcp-* headers unchanged.",
		check: func(e *evidence) *hit {
			mismatch := e.x.Call != nil && e.x.Call.Reply.Error != nil && e.x.Call.Reply.Error.Code == parse.CodeHeaderMismatch
			return e.reply("", "").when(e.failed && (mismatch || e.status == http.StatusNotAcceptable || e.status == http.StatusUnsupportedMediaType))
		},
	}, {
		ID: "not-mcp", Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTransport + ", Sending Messages", at: mcpSteps,
		Summary: "The reply is a success by its status, but it is not the JSON-RPC response.",
		Fix:     "Answer each request with its response, as application/json or as an event stream, with the request's id.",
		check: func(e *evidence) *hit {
			if !e.failed || !e.x.OK() || e.x.Call == nil || e.x.Call.Unread == nil {
				return nil
			}
			h := e.reply("a JSON-RPC response", "%s answers %s with %d, but %v.", parse.Address(e.x.URL), e.x.RPC.Method, e.status, e.x.Call.Unread)
			if e.x.Response.Body == "" && e.status == http.StatusOK && !e.x.Response.IsStream() {
				h.blame(trace.Proxy).advise("%s", routeIt)
			} else if isPage(e.x) {
				h.advise("This is a web page. Check the URL, and that the MCP path is routed before any catch-all or sign-in page.")
			}
			return h
		},
	}, {
		ID: "result-type-unknown", Severity: trace.Error, Owner: trace.MCPServer, Source: mcpResults, at: mcpSteps,
		Summary: "A result has a resultType that the client did not offer, so it must be taken as invalid.",
		Fix:     "Use an extension's result type only with clients that declare the extension, and input_required only from 2026-07-28 on.",
		check: func(e *evidence) *hit {
			if !e.failedOn(chain.ErrResultType) {
				return nil
			}
			if !e.x.IsModern() {
				return found(e.x, "").saw(e.x.Call.ResultType, "a complete result")
			}
			return found(e.x, "").saw(e.x.Call.ResultType, "complete or input_required")
		},
	}, {
		ID: "input-required-empty", Severity: trace.Error, Owner: trace.MCPServer, Source: "MCP Multi Round-Trip Requests, Server Requirements", at: mcpSteps,
		Summary: "An input_required result has neither inputRequests nor requestState. A retry would be the very same request, so none is sent.",
		Fix:     "Say what is needed in inputRequests, or send a requestState. If the work is done, send resultType complete.",
		check: func(e *evidence) *hit {
			return found(e.x, "").when(e.failedOn(chain.ErrAsksNothing))
		},
	}, {
		ID: "request-refused", Severity: trace.Error, Owner: trace.MCPServer, Source: "JSON-RPC 2.0 §5.1", at: mcpSteps,
		Summary: "The server answers the handshake or the tool list with an error.",
		Fix:     "Read its words above and its log. To try another era, pass --protocol.",
		check: func(e *evidence) *hit {
			return e.reply("a result", "The server answers %s with an error.", e.x.RPC.Method).when(e.failed && speaksMCP(e.x) && e.status < 500 && e.x.Response.Failure == nil)
		},
	}, {
		ID: "result-fields-missing", Step: trace.StepTools, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpResults + "; MCP Caching, Cacheable Results",
		Summary: "The tool list lacks fields that 2026-07-28 requires, and strict clients may refuse it.",
		Fix:     "Send resultType, ttlMs and cacheScope.",
		check: func(e *evidence) *hit {
			if e.ending() != trace.CallOK || !e.Session.IsModern() {
				return nil
			}
			missing := []string{"resultType", "ttlMs", "cacheScope"}
			for name := range gjson.Parse(e.x.Call.Reply.Result).ForEach {
				missing = chain.Without(missing, []string{name.Str})
			}
			return found(e.x, "The tool list lacks %s, which 2026-07-28 requires.", list(missing)).when(len(missing) > 0)
		},
	}, {
		ID: "server-request-on-stream", Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTransport + ", Receiving Messages", at: mcpSteps,
		Summary: "The server sends a request of its own on the stream. In 2026-07-28 no client may answer it.",
		Fix:     "Ask with an input_required result.",
		check: func(e *evidence) *hit {
			asks := slices.ContainsFunc(e.attempt.Messages, func(m trace.Message) bool { return gjson.Get(m.JSON, "id").Exists() })
			return found(e.x, "").when(asks && e.Session.IsModern())
		},
	}, {
		ID: "internal-error", Step: trace.StepCall, Severity: trace.Warning, Owner: trace.MCPServer, Source: "JSON-RPC 2.0 §5.1",
		Summary: "The call gets through, and ends in an internal error.",
		Fix:     "Find the exception in the server's log. Send a tool's own failure as a result with isError.",
		check: func(e *evidence) *hit {
			_, listed := e.Tools.Find(cmp.Or(e.x.Call, &chain.Call{}).Name)
			return e.reply("a result", "").when(listed && e.ending() == trace.CallRPCError && e.x.Call.Reply.Error.Code == parse.CodeInternalError)
		},
	}, {
		ID: "input-required", Step: trace.StepCall, Severity: trace.Error, Owner: trace.Settings, Source: "MCP Elicitation",
		Summary: "The server asks for input that was not given.",
		Fix:     "Pass the answer with --input JSON (or decline), or make the call on the screen.",
		check:   func(e *evidence) *hit { return found(e.x, "%s", e.halt.Detail).when(e.halt.Kind == trace.HaltInput) },
	}, {
		ID: "sloppy-rpc-reply", Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpResults + "; " + mcpTransport + ", Sending Messages", at: mcpSteps,
		Summary: "A JSON-RPC reply is readable, but strict clients will refuse it.",
		Fix:     "Send \"jsonrpc\": \"2.0\" and the request's id, as application/json or text/event-stream.",
		check: func(e *evidence) *hit {
			if e.ending() != trace.CallOK {
				return nil
			}
			problems := e.x.Call.Reply.Problems
			if r := e.x.Response; r.Status == http.StatusOK && !r.IsStream() && r.MediaType() != "application/json" {
				problems = append([]string{"its Content-Type is " + orNone(r.MediaType())}, problems...)
			}
			return found(e.x, "Strict clients will refuse the server's replies: %s.", list(problems)).when(len(problems) > 0)
		},
	}, {
		ID: "discover-refused", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: "MCP Versioning, Backward Compatibility; " + mcpErrors,
		at:      []trace.Step{trace.StepConnect, step},
		Summary: "server/discover gets 401 or 403, although initialize is served. A client that tries server/discover first may take that for a failed login.",
		Fix:     "Answer a method that the server does not know with error -32601 and status 400 or 404. Keep 401 and 403 for the token.",
		check: func(e *evidence) *hit {
			refusal := e.first(trace.ForMCP, func(x *chain.Exchange) bool {
				refused := x.Response.Status == http.StatusUnauthorized || x.Response.Status == http.StatusForbidden
				return refused && x.RPC.Method == "server/discover"
			})
			if refusal == nil || e.x.RPC.Method != "initialize" || e.ending() != trace.CallOK {
				return nil
			}
			return found(refusal, "").saw(answer(refusal), "400 or 404")
		},
	}, {
		ID: "notification-status", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTransport + ", Sending Messages",
		Summary: "notifications/initialized is not answered with 202, and some clients then give up.",
		Fix:     "Answer a notification with 202 and no body.",
		check: func(e *evidence) *hit {
			x := e.first(trace.ForMCP, func(x *chain.Exchange) bool { return x.RPC.Method == "notifications/initialized" })
			if x == nil || slices.Contains([]int{http.StatusAccepted, http.StatusUnauthorized, http.StatusNotFound}, x.Response.Status) {
				return nil
			}
			return found(x, "").saw(answer(x), "202")
		},
	}, {
		ID: "session-id-invalid", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpSessions,
		Summary: "The session id is short enough to guess, or has characters that are not visible ASCII.",
		Fix:     "Use a random UUID.",
		check: func(e *evidence) *hit {
			if e.Session == nil || e.Session.ID == "" {
				return nil
			}
			odd := strings.ContainsFunc(e.Session.ID, func(r rune) bool { return r <= ' ' || r > '~' })
			return found(e.walk.Exchange(e.Session.Exchange), "").saw(e.Session.ID, "").when(odd || len(e.Session.ID) < 12)
		},
	}, {
		ID: "old-transport", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTransport + ", Backward Compatibility",
		Summary: "The server speaks only the deprecated HTTP+SSE transport of 2024-11-05. A client set to Streamable HTTP fails.",
		Fix:     "Move to Streamable HTTP. Until then, set the transport type to SSE in each client.",
		check:   func(e *evidence) *hit { return found(e.x, "").when(e.Session != nil && e.Session.OverSSE) },
	}}...)
}
