// Package mcp speaks JSON-RPC over HTTP in every protocol era. What it learns
// (the session, the tools) it reads back from the record, like any other view.
package mcp

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Versions lists the protocol versions that mcpwalk speaks, newest first.
var Versions = []string{chain.Modern, chain.LatestLegacy, "2025-06-18", "2025-03-26", chain.OldSSE}

const logLevelKey = "io.modelcontextprotocol/logLevel"

// Client talks to one endpoint, one request at a time.
type Client struct {
	Endpoint string
	Version  string // mcpwalk's own
	Protocol string // the only protocol version to try; empty for any
	LogLevel string // from which a modern server is to send log messages; empty for none
	// ExpectsLegacy has the first request be initialize, until the server turns out not to take it.
	ExpectsLegacy bool
	// Overlaps lets a list be asked for before notifications/initialized is answered, where no session ties them to it.
	Overlaps bool
	Person   Person
	// Extensions has the ids of those to declare.
	Extensions []string
	// TaskTimeout is how long a task is followed. With zero, its handle is the answer.
	TaskTimeout time.Duration

	lastID   atomic.Int64
	elder    *Client // numbers the requests of a sibling
	current  atomic.Pointer[pending]
	old      *oldTransport
	greeted  int             // the initialize exchange that notifications/initialized has followed
	greeting *sync.WaitGroup // nil unless that notification may still be out

	subscription *subscription
	follower     *follower // of the latest task
}

type Request struct {
	Method string
	Params string // a JSON object, or empty
	// Listen opens a legacy session's GET stream while the request is out: some servers ask their questions there.
	Listen bool
	// AllPages has the walk follow the cursors of a list. Only List sets it.
	AllPages bool
	// SameTask goes on following the task that the request has become, and does not send it again.
	SameTask bool
}

// ToolCall is a tools/call request. Arguments is a JSON object, or empty.
func ToolCall(name, arguments string) Request {
	return Request{Method: "tools/call", Params: wire.Encode(struct {
		Name      string                     `json:"name"`
		Arguments map[string]json.RawMessage `json:"arguments"`
	}{name, wire.Members(arguments)})}
}

// Tool is the name of the tool that the request calls, if it calls one.
func (r Request) Tool() string {
	if r.Method != "tools/call" {
		return ""
	}
	return gjson.Get(r.Params, "name").Str
}

func (r Request) isRepeatable() bool {
	return strings.HasSuffix(r.Method, "/list") || slices.Contains([]string{"server/discover", "initialize", "ping", chain.GetTask, chain.TaskResult}, r.Method)
}

type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

func encoded[T any](value T) json.RawMessage { return json.RawMessage(wire.Encode(value)) }

func (c *Client) clientInfo() json.RawMessage {
	return encoded(map[string]string{"name": "mcpwalk", "version": c.Version})
}

// Build makes the HTTP request for a JSON-RPC request, in the era of the chain's session.
// Before there is one, it is the modern era's.
func (c *Client) Build(known chain.State, r Request) wire.Request {
	if strings.HasPrefix(r.Method, "notifications/") {
		return c.build(known, r, nil)
	}
	return c.build(known, r, strconv.AppendInt(nil, c.nextID(), 10))
}

// Preview lists what Build would send. It uses up no id.
func (c *Client) Preview(known chain.State, r Request, why string) []trace.Note {
	request := c.build(known, r, json.RawMessage("0"))
	request.Origins = parse.Pairs(request.Method, "the URL that you gave", "method", why, "Authorization", "the token")
	if known.Session != nil {
		request.Origins = append(request.Origins, parse.Pairs("MCP-Protocol-Version", "the session step", "Mcp-Session-Id", "the reply to initialize")...)
	}
	notes := wire.Preview(request)
	if r.Params != "" && r.Method != "initialize" {
		notes = append(notes, trace.Note{Name: "params", Value: r.Params})
	}
	return notes
}

func (c *Client) build(known chain.State, r Request, id json.RawMessage) wire.Request {
	m, params := message{ID: id, Method: r.Method}, wire.Members(r.Params)
	meta := wire.Members(string(params["_meta"]))
	if _, given := meta["progressToken"]; r.Method == "tools/call" && !given {
		meta["progressToken"] = m.ID
	}
	var headers parse.Fields
	switch {
	case r.Method == "initialize":
		known.Session = nil
	case r.Method == "server/discover", known.Session == nil, known.Session.IsModern():
		known.Session = &chain.Session{Version: chain.Modern}
		meta["io.modelcontextprotocol/protocolVersion"] = encoded(chain.Modern)
		meta["io.modelcontextprotocol/clientInfo"] = c.clientInfo()
		if meta[chain.CapabilitiesKey] == nil {
			meta[chain.CapabilitiesKey] = c.capabilities(chain.Modern)
		}
		if _, given := meta[logLevelKey]; c.LogLevel != "" && !given && r.Method != "server/discover" {
			meta[logLevelKey] = encoded(c.LogLevel)
		}
		headers = mirroredHeaders(r, known.Tools)
	case known.Session.TakesTasks() && c.followsTasks() && params["task"] == nil:
		tool, _ := known.Tools.Find(r.Tool())
		if tool.NeedsTask() {
			params["task"] = json.RawMessage("{}")
		}
	}
	if len(meta) > 0 {
		params["_meta"] = encoded(meta)
	}
	if len(params) > 0 {
		m.Params = encoded(params)
	}
	request := c.post(known, m)
	request.Headers = append(request.Headers, headers...)
	request.Repeatable = r.isRepeatable()
	return request
}

func (c *Client) post(known chain.State, m message) wire.Request {
	m.JSONRPC = "2.0"
	r := c.request(known, trace.ForMCP, http.MethodPost, "Content-Type", wire.JSON, "Accept", wire.JSON+", text/event-stream")
	r.Body = wire.Encode(m)
	if c.old != nil {
		r.URL = c.old.postURL
	}
	// Without a reader of its own, as in a probe, a stream is read up to its first response.
	var stream parse.Stream
	r.OnStream = func(_ int, text string) bool {
		return slices.ContainsFunc(stream.Read(text, false), holdsResponse)
	}
	return r
}

func (c *Client) request(known chain.State, purpose trace.Purpose, method string, headers ...string) wire.Request {
	if s := known.Session; s != nil {
		headers = append(headers, "MCP-Protocol-Version", s.Version)
		if !s.IsModern() {
			headers = append(headers, "Mcp-Session-Id", s.ID)
		}
	}
	r := wire.Request{Purpose: purpose, Method: method, URL: c.Endpoint, Headers: parse.Pairs(headers...), MCP: true}
	r.Credential = wire.CredentialFor(known.Token)
	return r
}

// mirroredHeaders repeats parts of the body for gateways (2026-07-28, Streamable HTTP, "Request Metadata").
func mirroredHeaders(r Request, tools *chain.Tools) parse.Fields {
	params, headers := gjson.Parse(r.Params), parse.Pairs("Mcp-Method", r.Method)
	switch r.Method {
	case "tools/call", "prompts/get":
		headers = append(headers, parse.Field{Name: "Mcp-Name", Value: headerValue(params.Get("name").Str)})
	case "resources/read":
		headers = append(headers, parse.Field{Name: "Mcp-Name", Value: headerValue(params.Get("uri").Str)})
	case chain.GetTask, chain.UpdateTask, chain.CancelTask:
		headers = append(headers, parse.Field{Name: "Mcp-Name", Value: headerValue(params.Get("taskId").Str)})
	}
	tool, _ := tools.Find(r.Tool())
	for _, mirror := range tool.Mirrors {
		if value := params.Get("arguments." + mirror.Path); value.Type != gjson.Null {
			headers = append(headers, parse.Field{Name: "Mcp-Param-" + mirror.Header, Value: headerValue(value.String())})
		}
	}
	return headers
}

func headerValue(value string) string {
	const prefix, suffix = "=?base64?", "?="
	unsafe := strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || strings.TrimSpace(value) != value || strings.HasPrefix(value, prefix) && strings.HasSuffix(value, suffix) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(value)) + suffix
	}
	return value
}
