package rules_test

import (
	"net/http"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func sessionCases() []row {
	gone := RPCError(404, -32001, "Session not found")
	refusedDiscovery := on("server/discover", Challenge)
	cases := []row{
		demoFault("session-expired").fails("session session-expired").saying("just opened"),
		when("one request goes to another worker", withSessions, on("tools/call", InTurn(gone, Answer(Done)))).warns("session-expired").saying("another worker"),
		demoFault("session-lost").fails("session session-lost"),
		when("a bare 400 within a session", withSessions, on("tools/list", RPCError(400, -32000, "Bad Request"))).fails("session session-lost").on(trace.MCPServer),
		when("the session id never arrives", on("tools/list", RPCError(400, -32000, "Missing session ID"))).fails("session session-lost").on(trace.Proxy).saying("both directions"),
		when("the session id is dropped on the way in", withSessions, on("tools/list", RPCError(400, -32000, "Missing session ID"))).fails("session session-lost").on(trace.Proxy).saying("none arrived"),

		demoFault("wrong-path").fails("connect wrong-path").on(trace.Settings).saying("/mcp is."),
		when("no endpoint anywhere", on("/mcp", http.NotFound)).fails("connect wrong-path").saying("There is no MCP endpoint"),
		when("a stream that names no endpoint", on("/mcp", onlyGet(Streaming("event: endpoint\ndata: https://other.test/messages\n\n", "", Stall)))).
			fails("connect sse-no-endpoint").on(trace.MCPServer),
		when("a proxy holds the old transport's stream", impatient, on("/mcp", onlyGet(Stall))).fails("connect sse-no-endpoint").on(trace.Proxy).timingOut(),
		when("an unknown version", on("initialize", Answer(`{"protocolVersion":"2024-01-01","capabilities":{}}`))).fails("session protocol-version").on(trace.MCPServer).saying("2024-01-01"),
		when("--protocol names another version", withProtocol(chain.Modern)).fails("session protocol-version").on(trace.Settings),
		when("Accept is dropped", on("/mcp", RPCError(406, -32000, "Not Acceptable"))).fails("session mcp-headers-lost").on(trace.Proxy),
		when("Mcp-Name is dropped", modern, on("tools/call", RPCError(400, -32020, "no Mcp-Name"))).fails("call mcp-headers-lost"),

		demoFault("html-endpoint").fails("connect not-mcp").saying("This is a web page"),
		when("a REST API", on("/mcp", Send(200, `{"status":"ok"}`))).fails("connect not-mcp").on(trace.MCPServer),
		when("an empty 200", on("/mcp", Send(200, ""))).fails("connect not-mcp").on(trace.Proxy).saying("Route this path"),
		when("a response with another id", on("tools/list", Send(200, `{"jsonrpc":"2.0","id":9999,"result":{}}`))).fails("tools not-mcp"),
		when("the tool list is an error", on("tools/list", RPCError(200, -32603, "db down"))).fails("tools request-refused").saying("db down"),
		when("a call ends in an internal error", on("tools/call", RPCError(200, -32603, "db down"))).warns("internal-error").saying("db down"),

		when("a result type that was not offered", open, modern, calling("write", ""), on("tools/call", Answer(`{"resultType":"ticket"}`))).
			fails("call result-type-unknown").saying("ticket").and(posts("tools/call", 1)),
		when("input_required in an earlier era", open, calling("write", ""), on("tools/call", Answer(`{"resultType":"input_required","requestState":"s"}`))).
			fails("call result-type-unknown").saying("a complete result").and(posts("tools/call", 1)),
		when("an earlier era's own resultType", open, calling("read", ""), on("tools/call", Answer(`{"resultType":"table","content":[]}`))),

		when("a modern server asks on the stream", open, modern, calling("read", ""), on("tools/call", Streaming(`data: {"jsonrpc":"2.0","id":"s","method":"ping"}`+"\n\ndata: @\n\n", Done))).
			warns("server-request-on-stream").and(posts("", 0)),
		when("JSON-RPC as plain text", on("tools/list", Answer(Tools, "Content-Type", "text/plain"))).warns("sloppy-rpc-reply").saying("text/plain"),
		when("a notification gets 200", on("notifications/initialized", Send(200, "{}"))).warns("notification-status"),
		when("a short session id", on("initialize", Answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`, "Mcp-Session-Id", "1"))).warns("session-id-invalid"),

		when("an open server refuses discovery", withoutLogin, open, on("server/discover", RPCError(401, -32601, "Method not found"))).warns("discover-refused"),
		when("so does one that takes an API key", calling("read", ""), open, on("server/discover", Send(401, "")), func(r *rig) { r.config.Headers = parse.Pairs("X-Api-Key", "key-7d41") }).
			warns("discover-refused").and(posts("tools/call", 1)),
		when("discovery is refused, and there is no earlier era", calling("read", ""), withToken(Token), refusedDiscovery,
			on("initialize", Send(400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32022,"message":"no","data":{"supported":["2026-07-28"]}}}`))).fails("connect token-rejected"),
		when("discovery is refused, and --protocol pins it", calling("read", ""), withToken(Token), refusedDiscovery, withProtocol(chain.Modern)).
			fails("connect token-rejected").and(posts("initialize", 0)),
	}
	for name, refusal := range map[string]http.HandlerFunc{
		"401 and -32601":      RPCError(401, -32601, "Method not found"),
		"401 and no body":     Send(401, ""),
		"401 and a challenge": Challenge,
		"403 and no body":     Send(403, ""),
		"403 and an error":    RPCError(403, -32000, "Not allowed"),
		"403 and a scope":     NeedsWrite,
	} {
		name, gate := "discovery gets "+name, on("server/discover", refusal)
		cases = append(cases,
			when(name, gate).warns("discover-refused"),
			when(name+" before a call", gate, calling("read", "")).warns("discover-refused").and(posts("tools/call", 1)),
			when(name+" with a good token", gate, calling("read", ""), withToken(Token)).warns("discover-refused").and(posts("tools/call", 1)),
			when(name+" with a bad token", gate, calling("read", ""), withToken("another-token-93c1")).fails("connect token-rejected"),
		)
	}
	for name, members := range map[string]string{"absent": "", "empty": `,"inputRequests":{},"requestState":null`, "null": `,"inputRequests":null,"requestState":""`} {
		cases = append(cases, when("input is required, and the requests are "+name, open, modern, calling("write", ""), on("tools/call", Answer(`{"resultType":"input_required"`+members+`}`))).
			fails("call input-required-empty").and(posts("tools/call", 1)))
	}
	alsoWithSlash := func(r *rig) { r.mock.On("/mcp/", r.mock.ServeOpenly) }
	cases = append(cases, when("a bad result is no wrong path", open, modern, alsoWithSlash, calling("write", ""), on("tools/call", Answer(`{"resultType":"input_required"}`))).
		fails("call input-required-empty"))
	return cases
}

func onlyGet(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		handler(w, r)
	}
}
