package rules

import (
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/parse"
)

// The other rules take a request for correct, as mcpwalk's are. These checks find where another client's is not.

// sentBadHeader finds a header that is wrong, and that the refusal is about.
func sentBadHeader(e *evidence) *match {
	if e.Method != "POST" {
		return nil
	}
	value := func(name string) string { return strings.ToLower(strings.Join(e.Headers.All(name), ", ")) }
	acceptsBoth := strings.Contains(value("Accept"), "application/json") && strings.Contains(value("Accept"), "text/event-stream")
	isAbout := func(code int, header string) bool { return e.Status == code || e.Status == 400 && e.Says(header) }
	switch {
	case isAbout(415, "content-type") && !strings.HasPrefix(value("Content-Type"), "application/json"):
		return badHeader(e, "Content-Type", "application/json")
	case isAbout(406, "text/event-stream") && !acceptsBoth:
		return badHeader(e, "Accept", "application/json, text/event-stream")
	case !rpcError(parse.CodeHeaderMismatch)(e):
		return nil
	case e.Headers.Get("Mcp-Method") != e.RPC.Method:
		return badHeader(e, "Mcp-Method", e.RPC.Method)
	case !e.Headers.Has("MCP-Protocol-Version"):
		return badHeader(e, "MCP-Protocol-Version", "the version in the body")
	case !e.Headers.Has("Mcp-Name") && slices.Contains([]string{"tools/call", "prompts/get", "resources/read"}, e.RPC.Method):
		return badHeader(e, "Mcp-Name", "the name or URI in the body")
	}
	return nil
}

func badHeader(e *evidence, name, expected string) *match {
	m := &match{Seen: "no " + name, Expected: name + ": " + expected}
	if e.Headers.Has(name) {
		m.Seen = name + ": " + e.Headers.Get(name)
	}
	m.Cause = fmt.Sprintf("The client sent %s with %s, and got %d.", e.RPC.Method, m.Seen, e.Status)
	return m
}

func sentNoSession(e *evidence) *match {
	handshake := lastHandshake(e)
	switch {
	case e.Headers.Has("Mcp-Session-Id"):
		return nil
	case handshake == nil:
		return &match{Cause: "The client sent " + e.RPC.Method + " without a session, and no initialize of its own had passed.", Seen: e.Answer, Expected: "initialize first"}
	case handshake.Response.Headers.Has("Mcp-Session-Id"):
		return &match{Cause: "The client was given a session id, and sent " + e.RPC.Method + " without it.", Seen: e.Answer, Expected: "Mcp-Session-Id in the request"}
	}
	return nil
}

// lastHandshake is the latest initialize that was served, or nil.
func lastHandshake(e *evidence) *exchange {
	for _, x := range slices.Backward(e.Walk.Exchanges) {
		if x.RPC.Method == "initialize" && x.OK() {
			return x
		}
	}
	return nil
}
