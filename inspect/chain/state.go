package chain

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// State is what is known at some moment. What it points to never changes, so a copy is a snapshot.
type State struct {
	Challenge     *Challenge
	Pointer       string // where the resource metadata was last said to be, which the latest challenge may not repeat
	Resource      *Resource
	Issuer        *trace.Issuer
	Server        *trace.Server
	Client        *trace.Client
	Authorization *trace.Authorization
	Callback      *trace.Callback
	ProofKey      *trace.ProofKey
	Assertion     *trace.Assertion
	Token         *trace.Token
	Session       *Session
	Tools         *Tools
	Proven        string // the latest access token that was let through; a 401 on it means that it has gone stale

	listings [len(listKinds)]*Listing
	task     *Task    // the latest, for an attempt that goes on with it
	gated    []string // the methods that were refused without a token
}

// Gates reports whether the server has refused a method to a request without a token. No method is the GET for a stream.
func (s State) Gates(method string) bool {
	return slices.Contains(s.gated, method) || method == "initialize" && slices.Contains(s.gated, "server/discover")
}

// Resource is protected resource metadata (RFC 9728).
type Resource struct {
	Exchange int
	URL      string
	JSON     string
	Resource string
	Servers  []string
	Scopes   []string
}

// Field reads a member of the document. A nil Resource has none.
func (r *Resource) Field(name string) gjson.Result {
	if r == nil {
		return gjson.Result{}
	}
	return gjson.Get(r.JSON, name)
}

// document reads a successful reply's JSON object, unless that is itself an error, as some catch-all routes send.
func document(x *Exchange) (doc gjson.Result, ok bool) {
	doc, err := parse.Object(x.Response.Body)
	return doc, x.OK() && err == nil && !doc.Get("error").Exists()
}

// ReadResource returns nil unless the reply is a document.
func ReadResource(x *Exchange) *Resource {
	doc, ok := document(x)
	if !ok {
		return nil
	}
	return &Resource{
		Exchange: x.ID, URL: x.URL, JSON: doc.Raw, Resource: doc.Get("resource").String(),
		Servers: parse.Strings(doc.Get("authorization_servers")), Scopes: parse.Strings(doc.Get("scopes_supported")),
	}
}

// ReadServer returns nil unless the reply is a document.
func ReadServer(x *Exchange) *trace.Server {
	doc, ok := document(x)
	if !ok {
		return nil
	}
	return &trace.Server{Exchange: x.ID, URL: x.URL, JSON: doc.Raw}
}

// DefaultServer is 2025-03-26's guess for an origin that publishes no metadata at all.
func DefaultServer(origin string) *trace.Server {
	endpoints, _ := json.Marshal(map[string]string{ // strings always encode
		"issuer":                 origin,
		"authorization_endpoint": origin + "/authorize",
		"token_endpoint":         origin + "/token",
		"registration_endpoint":  origin + "/register",
	})
	return &trace.Server{Guessed: true, JSON: string(endpoints)}
}

// Protocol versions that change how mcpwalk talks.
const (
	Modern       = "2026-07-28"
	LatestLegacy = "2025-11-25"
	OldSSE       = "2024-11-05"
)

// Session is the outcome of server/discover or initialize.
type Session struct {
	Exchange     int
	Version      string
	ID           string       // only legacy stateful servers give one
	OverSSE      bool         // the HTTP+SSE transport
	Server       string       // its name and version
	Capabilities string       // raw JSON
	Declared     Capabilities // the client's
	Instructions string
}

// IsModern reports whether requests carry their own metadata in place of a handshake.
func (s *Session) IsModern() bool { return s != nil && s.Version >= Modern }

// Presumed reports whether the version was remembered, so that the server has said nothing of itself.
func (s *Session) Presumed() bool { return s != nil && s.Exchange == 0 }

// Kind says in a few words what state the server keeps.
func (s *Session) Kind() string {
	switch {
	case s.IsModern():
		return "no sessions in this version"
	case s.OverSSE:
		return "HTTP+SSE transport"
	case s.ID != "":
		return "session " + s.ID
	}
	return "stateless, no session"
}

func readSession(x *Exchange) *Session {
	result := gjson.Parse(x.Call.Reply.Result)
	info := result.Get(`_meta.io\.modelcontextprotocol/serverInfo`)
	if !info.Exists() {
		info = result.Get("serverInfo")
	}
	s := &Session{
		Exchange: x.ID, Server: info.Get("name").Str, Declared: x.Declared(),
		Capabilities: result.Get("capabilities").Raw, Instructions: result.Get("instructions").Str,
	}
	if version := info.Get("version").Str; version != "" {
		s.Server += " " + version
	}
	if x.RPC.Method == "initialize" {
		s.Version = cmp.Or(result.Get("protocolVersion").Str, gjson.Get(x.RPC.Params, "protocolVersion").Str)
		s.ID, s.OverSSE = x.Response.Headers.Get("Mcp-Session-Id"), x.Response.Status == 202
		return s
	}
	s.Version = Modern
	if !result.Get(`supportedVersions.#(=="` + Modern + `")`).Exists() {
		return nil
	}
	return s
}
