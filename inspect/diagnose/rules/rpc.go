package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// rpcRules cover a JSON-RPC reply.
func rpcRules() []Rule {
	return family(Rule{At: mcpSteps}, []Rule{{
		ID: "mcp-headers-lost", Owner: trace.Proxy, Source: mcpTransport + ", Server Validation",
		About:   topics{diagnose.Header, diagnose.Encoding},
		Summary: "The server misses a header that was sent, such as Accept, Mcp-Method or MCP-Protocol-Version.",
		Fix:     "Forward Accept, Content-Type and all Mcp-* headers unchanged.",
		Needs:   needs{haltedOnReply, either(status(406, 415), rpcError(parse.CodeHeaderMismatch))}, Outranks: ids{"not-mcp"},
		Check: func(e *evidence) *match {
			return &match{Basis: trace.Suspected, Cause: "The server refuses the request over its headers, which were as they should be.", Seen: e.Answer, Suspects: []trace.Suspect{{
				Cause: "A proxy drops or rewrites a header.", Fix: "Forward Accept, Content-Type and all Mcp-* headers unchanged.",
				Check: "Run check on the application's own port.",
			}, {
				Cause: "The server compares Accept or Content-Type as a whole string.", Owner: trace.MCPServer, Fix: "Parse them as lists of media types.",
				Check: "Log the headers as the application gets them.",
			}}}
		},
	}, {
		ID: "client-bad-headers", Owner: trace.Settings, Layer: diagnose.Premise, Source: mcpSending,
		Summary: "Another client's request lacks a header that MCP requires, or has a wrong one, and is refused.",
		Fix:     "Have the client send the header as expected. If a tunnel or a proxy stands before mcpwalk, check that it forwards the header.",
		Needs:   needs{haltedOnReply, func(e *evidence) bool { return e.Walk.Foreign }}, Check: sentBadHeader,
	}, {
		ID: "not-mcp", Owner: trace.MCPServer, Source: mcpSending,
		Summary: "The reply is a success by its status, but it is not the JSON-RPC response.",
		Fix:     "Answer each request with its response, as application/json or as an event stream, with the request's id.",
		Needs:   needs{haltedOnReply, is2xx}, Expected: "a JSON-RPC response",
		Check: func(e *evidence) *match {
			if e.Call == nil || e.Call.Unread == nil {
				return nil
			}
			m := &match{Cause: fmt.Sprintf("%s answers %s with %d, but %v.", e.Address, e.RPC.Method, e.Status, e.Call.Unread), Seen: e.Answer}
			if e.Response.Body == "" && e.Status == 200 && !e.Response.IsStream() {
				m.Owner, m.Fix, m.Hints = trace.Proxy, routeIt, vendors.EmptyRoute
			} else if diagnose.IsPage(e.Exchange) {
				m.Fix = "This is a web page. Check the URL, and that the MCP path is routed before any catch-all or sign-in page."
			}
			return m
		},
	}, {
		ID: "result-type-unknown", Owner: trace.MCPServer, Source: mcpResults,
		Summary: "A result has a resultType that the client did not offer, so it must be taken as invalid.",
		Fix:     "Use an extension's result type only with clients that declare the extension, and input_required only from 2026-07-28 on.",
		Needs:   needs{haltedOnReply, invalidResult(chain.ErrResultType)},
		Check: func(e *evidence) *match {
			if e.IsModern() {
				return &match{Seen: e.Call.ResultType, Expected: "complete or input_required"}
			}
			return &match{Seen: e.Call.ResultType, Expected: "a complete result"}
		},
	}, {
		ID: "input-required-empty", Owner: trace.MCPServer, Source: "MCP Multi Round-Trip Requests, Server Requirements",
		Summary: "An input_required result has neither inputRequests nor requestState. A retry would be the very same request, so none is sent.",
		Fix:     "Say what is needed in inputRequests, or send a requestState. If the work is done, send resultType complete.",
		Needs:   needs{haltedOnReply, invalidResult(chain.ErrAsksNothing)},
	}, {
		ID: "request-refused", Owner: trace.MCPServer, Source: "JSON-RPC 2.0 §5.1", Fallback: true,
		Basis:   trace.Stated,
		Summary: "The server answers the handshake or the tool list with an error.",
		Fix:     "Read its words above and its log. To try another era, pass --protocol.",
		Needs:   needs{haltedOnReply, answeredInRPC, not(is5xx), func(e *evidence) bool { return e.Response.Failure == nil }},
		Cause:   "The server answers {rpc} with an error.", Expected: "a result", Check: suspecting(diagnose.Version, diagnose.Parameter, diagnose.Session),
	}, {
		ID: "server-request-on-stream", Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTransport + ", Receiving Messages",
		Summary: "The server sends a request of its own on the stream. In 2026-07-28 no client may answer it.",
		Fix:     "Ask with an input_required result.",
		Needs:   needs{modernSession, serverSentRequest},
	}, {
		ID: "internal-error", Step: trace.StepCall, Severity: trace.Warning, Owner: trace.MCPServer, Source: "JSON-RPC 2.0 §5.1", At: steps{trace.StepCall},
		Summary: "The call gets through, and ends in an internal error.",
		Fix:     "Find the exception in the server's log. Send a tool's own failure as a result with isError.",
		Needs:   needs{listedToolFailed, rpcError(parse.CodeInternalError)}, Expected: "a result", Check: showReply,
	}, {
		ID: "sloppy-rpc-reply", Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpResults + "; MCP Streamable HTTP, Sending Messages",
		Summary: "A JSON-RPC reply is readable, but strict clients will refuse it.",
		Fix:     `Send "jsonrpc": "2.0" and the request's id, as application/json or text/event-stream.`,
		Needs:   needs{callSucceeded},
		Check: func(e *evidence) *match {
			problems, mediaType := e.Call.Reply.Problems, e.Response.MediaType()
			if e.Status == 200 && !e.Response.IsStream() && mediaType != "application/json" {
				problems = append([]string{"its Content-Type is " + orNone(mediaType)}, problems...)
			}
			return listing("Strict clients will refuse the server's replies: %s.", problems)
		},
	}})
}

func answeredInRPC(e *evidence) bool { return speaksMCP(e.Exchange) }

func modernSession(e *evidence) bool { return e.Session.IsModern() }

func rpcError(code int64) fact {
	return func(e *evidence) bool {
		return e.Call != nil && e.Call.Reply.Error != nil && e.Call.Reply.Error.Code == code
	}
}

func invalidResult(reason error) fact {
	return func(e *evidence) bool { return e.Call != nil && errors.Is(e.Call.Invalid, reason) }
}

func serverSentRequest(e *evidence) bool {
	return slices.ContainsFunc(e.Attempt.Messages, func(m trace.Message) bool { return gjson.Get(m.JSON, "id").Exists() })
}

// listedToolFailed holds when a tool from the list was reached, and ended in a JSON-RPC error.
func listedToolFailed(e *evidence) bool {
	if !callEnded(e, trace.CallRPCError) {
		return false
	}
	_, listed := e.Tools.Find(e.Call.Name)
	return listed
}
