package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

// sessionRules cover the endpoint, the handshake and the session.
func sessionRules() []Rule {
	return family(Rule{Step: trace.StepSession, Owner: trace.MCPServer, Source: mcpSessions}, []Rule{{
		ID: "session-expired", At: mcpSteps,
		About:    topics{diagnose.Session},
		Summary:  "A known session id gets 404: the session has expired, or the request went to another worker.",
		Fix:      "With several workers, route by Mcp-Session-Id, share the sessions or go stateless. Check the idle timeout too.",
		Outranks: ids{"session-lost"}, Check: sessionExpired,
	}, {
		ID: "session-lost", At: mcpSteps, About: topics{diagnose.Session},
		Summary: "The server does not know the session, and says so with 400. Only a 404 tells a client to start a new one.",
		Fix:     "Answer 404 for an unknown session id. With several workers, route by Mcp-Session-Id or go stateless. Check that the proxy forwards that header.",
		Needs:   needs{haltedOnReply, (*evidence).DisownsSession}, Explains: ids{"request-refused"}, Outranks: ids{"wrong-path"},
		Check: func(e *evidence) *match {
			m := showReply(e)
			switch {
			case !e.Headers.Has("Mcp-Session-Id"):
				m.Cause = "The server wants a session id, but none arrived with its reply to initialize."
				m.Expected = "Mcp-Session-Id in the reply to initialize"
				m.Owner, m.Fix = trace.Proxy, "Let the Mcp-Session-Id header through in both directions."
			case e.Says("missing session", "header is required"):
				m.Cause = "The request had Mcp-Session-Id, but the server says that none arrived."
				m.Owner, m.Fix = trace.Proxy, "Forward the Mcp-Session-Id header."
			case !sessionWorked(e) && lastHandshake(e) != nil:
				m.Basis, m.Suspects = trace.Suspected, unknownSessionSuspects
				m.Cause = "The server refuses every request with the session id that it has just given out."
				m.Owner, m.Fix = unknownSessionSuspects[0].Owner, unknownSessionSuspects[0].Fix
			default:
				m.Expected = "404, or the session kept"
			}
			return m
		},
	}, {
		ID: "wrong-path", Step: trace.StepConnect, Owner: trace.Settings, Source: mcpTransport, At: mcpSteps,
		Summary: "The URL is not the MCP endpoint.",
		Fix:     "Give the endpoint's full URL, which often ends in /mcp (or /sse on old servers). Check that the proxy routes POST to it.",
		Needs:   needs{haltedOnReply}, Outranks: ids{"sse-no-endpoint"},
		Check: func(e *evidence) *match {
			x := e.First(trace.ProbePath, isEndpoint)
			switch {
			case x != nil:
				cause := fmt.Sprintf("%s is not the MCP endpoint: it answers %d. %s is.", e.Address, e.Status, x.URL)
				return &match{Cause: cause, Seen: e.Address, Expected: x.URL, Fix: "Use " + x.URL + ".", TryURL: x.URL}
			case status(404, 405)(e) && !answeredInRPC(e) && !getStreams(e):
				return noEndpoint(e)
			}
			return nil
		},
	}, {
		ID: "sse-no-endpoint", Step: trace.StepConnect, Source: "MCP 2024-11-05 Transports, HTTP with SSE", At: mcpSteps,
		Summary: "POST is refused, and the GET stream names no endpoint on its own origin, so neither transport works.",
		Fix:     "Accept POST (Streamable HTTP). For the old transport, send the endpoint event at once, unbuffered, with a relative URL.",
		Needs:   needs{haltedOnReply, is4xx, not(answeredInRPC), getStreams}, Outranks: ids{"protocol-version"},
		Check: func(e *evidence) *match {
			m := &match{Exchange: e.Attempt.Last(trace.ForStream)}
			if isHeld(m.Exchange) {
				m.Cause = "POST is refused, and GET gets no answer in time."
				m.Owner, m.Hints = trace.Proxy, vendors.NoBuffering
				m.Fix = "Turn off response buffering for this path {hints}."
				m.Basis, m.Suspects = trace.Suspected, []trace.Suspect{buffering(e)}
			}
			return m
		},
	}, {
		ID: "protocol-version", Source: "MCP Versioning", At: mcpSteps,
		Basis: trace.Stated, About: topics{diagnose.Version}, ConfirmedBy: changeOf(trace.ChangeProtocol),
		Summary: "The server and mcpwalk have no protocol version in common.",
		Fix:     "Serve one of the published versions.",
		Needs:   needs{either(haltedBy(trace.HaltVersion), both(haltedOnReply, mentions("protocol version")))}, Outranks: ids{"mcp-headers-lost"},
		Check: func(e *evidence) *match {
			m := &match{Seen: cmp.Or(e.Halt.Detail, e.Answer), Expected: "a version from " + chain.OldSSE + " to " + chain.Modern}
			if e.Halt.Kind == trace.HaltVersion {
				m.Basis = trace.Observed
			}
			if cured(e) {
				m.Cause = "The server refuses a newer protocol version outright, where it must answer with one that it speaks."
				m.Fix, m.Expected = "Answer initialize with the newest version that the server supports, whatever the client offers.", "a result with an older version"
			}
			if e.Walk.Foreign {
				m.Cause = "The server and the client have no protocol version in common."
			}
			if e.Walk.Protocol != "" {
				m.Cause, m.Expected = "The server does not speak the version that --protocol names.", e.Walk.Protocol
				m.Owner, m.Fix = trace.Settings, "Leave out --protocol, or name one that the server offers."
			}
			return m
		},
	}, {
		ID: "discover-refused", Severity: trace.Warning, Source: "MCP Versioning, Backward Compatibility; MCP Authorization, Error Handling", At: steps{trace.StepConnect, trace.StepSession},
		Summary: "server/discover gets 401 or 403, although initialize is served. A client that tries server/discover first may take that for a failed login.",
		Fix:     "Answer a method that the server does not know with error -32601 and status 400 or 404. Keep 401 and 403 for the token.",
		Needs:   needs{initializing, callSucceeded}, Expected: "400 or 404",
		Check: eachReply(trace.ForMCP, func(_ *evidence, x *exchange) *match {
			denied := x.Response.Status == 401 || x.Response.Status == 403
			if x.RPC.Method != "server/discover" || !denied {
				return nil
			}
			return replyOf(x, "")
		}),
	}, {
		ID: "notification-status", Severity: trace.Warning, Source: mcpSending, Expected: "202",
		Summary: "notifications/initialized is not answered with 202, and some clients then give up.",
		Fix:     "Answer a notification with 202 and no body.",
		Check: func(e *evidence) *match {
			isGreeting := func(x *exchange) bool { return x.RPC.Method == "notifications/initialized" }
			x := e.First(trace.ForMCP, isGreeting)
			passesAlone := e.First(trace.ForMCP, func(x *exchange) bool { return isGreeting(x) && x.Response.Status == 202 }) != nil
			if x == nil || !x.Done || passesAlone || slices.Contains([]int{202, 401, 404, 429, 502, 503, 504}, x.Response.Status) || x.DisownsSession() {
				return nil
			}
			return replyOf(x, "")
		},
	}, {
		ID: "session-id-invalid", Severity: trace.Warning,
		Summary: "The session id is short enough to guess, or has characters that are not visible ASCII.",
		Fix:     "Use a random UUID.",
		Needs:   needs{sessionOpen},
		Check: func(e *evidence) *match {
			id := e.Session.ID
			visible := !strings.ContainsFunc(id, func(r rune) bool { return isBlank(r) || r > '~' })
			if id == "" || visible && len(id) >= 12 {
				return nil
			}
			return &match{Exchange: cmp.Or(e.Walk.Exchange(e.Session.Exchange), noExchange), Seen: id}
		},
	}, {
		ID: "old-transport", Severity: trace.Warning, Source: mcpTransport + ", Backward Compatibility",
		Summary: "The server speaks only the deprecated HTTP+SSE transport of 2024-11-05. A client set to Streamable HTTP fails.",
		Fix:     "Move to Streamable HTTP. Until then, set the transport type to SSE in each client.",
		Needs:   needs{sessionOpen, func(e *evidence) bool { return e.Session.OverSSE }},
	}})
}

// noEndpoint describes a 404 or 405 at a URL near which no probe has found the endpoint.
func noEndpoint(e *evidence) *match {
	m := &match{Basis: trace.Suspected, Cause: "There is no MCP endpoint at " + e.Address + ".", Seen: e.Answer, Expected: "a JSON-RPC reply"}
	m.Suspects = []trace.Suspect{{
		Cause: "The endpoint has another path.", Owner: trace.Settings, Fix: "Give the endpoint's full URL.",
		Check: "Read the path at which the application mounts its MCP handler.",
	}, {
		Cause: "A proxy does not route this path, or strips it.", Owner: trace.Proxy, Fix: e.Advise("Pass the path on unchanged {hints}.", vendors.KeepPath),
		Check: "See in the application's log which path arrives, if any.",
	}}
	isAdvertised := slices.ContainsFunc(e.Walk.Exchanges, func(x *exchange) bool {
		document := chain.ReadResource(x)
		return document != nil && respelled(document.Resource, e.Address)
	})
	if isAdvertised {
		slices.Reverse(m.Suspects)
		m.Cause = "There is no MCP endpoint at " + e.Address + ", although the resource metadata names that URL."
		m.Owner, m.Fix = trace.Proxy, m.Suspects[0].Fix
	}
	return m
}

func isEndpoint(x *exchange) bool { return speaksMCP(x) || x.Call != nil && x.Call.Challenge != nil }

var unknownSessionSuspects = []trace.Suspect{{
	Cause: "The Mcp-Session-Id header is lost on the way to the server.", Owner: trace.Proxy,
	Fix: "Forward the Mcp-Session-Id header.", Check: "Log the request's headers in the application, or run check on its own port.",
}, {
	Cause: "The server does not keep the session, or each request reaches another instance.", Owner: trace.MCPServer,
	Fix: "Store the transport under its id once it is initialized, and share that store or go stateless.", Check: "Run one instance, and log the ids that it holds.",
}}

// sessionWorked holds when some request with this session id has been served.
func sessionWorked(e *evidence) bool {
	id := e.Headers.Get("Mcp-Session-Id")
	return slices.ContainsFunc(e.Walk.Exchanges, func(x *exchange) bool { return x.OK() && x.Headers.Get("Mcp-Session-Id") == id })
}

func initializing(e *evidence) bool { return e.RPC.Method == "initialize" }

func sessionOpen(e *evidence) bool { return e.Session != nil }

// getStreams holds when a GET opened an event stream, or was held without an answer as a buffered one is.
func getStreams(e *evidence) bool {
	x := e.Attempt.Last(trace.ForStream)
	return x != nil && (x.Response.IsStream() || isHeld(x))
}

func isHeld(x *exchange) bool {
	failure := x.Response.Failure
	return x.Response.Status == 0 && failure != nil && (failure.Kind == trace.FailTimeout || failure.Kind == trace.FailCancelled)
}

func sessionExpired(e *evidence) *match {
	x := e.First(trace.ForMCP, func(x *exchange) bool { return x.Response.Status == 404 && x.LostSession() })
	if x == nil {
		return nil
	}
	if haltedOnReply(e) {
		return &match{Basis: trace.Suspected, Cause: "Even a session that was just opened gets 404.", Seen: e.Answer, Suspects: []trace.Suspect{{
			Cause: "Requests go to another worker, which does not have the session.", Check: "Run one worker, and check again.",
			Fix: e.Advise("Route by Mcp-Session-Id {hints}, share the sessions or go stateless.", vendors.StickySessions),
		}, {
			Cause: "The session is not stored, or is dropped when its first reply ends.", Fix: "Keep the transport under its session id until DELETE.",
			Check: "Log the known session ids when the 404 is sent.",
		}}}
	}
	m := replyOf(x, "The session got 404: it has expired, or the request went to another worker. A new one is opened, once.")
	m.Severity = trace.Warning
	opened := e.Walk.Exchange(cmp.Or(e.Session, &chain.Session{}).Exchange)
	if opened != nil && x.At.Sub(opened.At) < 10*time.Second {
		m.Cause = "A session got 404 just after it was opened. Unless it expired that soon, requests go to another worker, and hosts will fail now and then."
	}
	return m
}
