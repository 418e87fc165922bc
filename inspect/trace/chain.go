package trace

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// Chain is what is known at some moment. What it points to never changes, so a copy is a snapshot.
type Chain struct {
	Challenge     *Challenge
	Pointer       string // where the resource metadata was last said to be, which the latest challenge may not repeat
	Resource      *Resource
	Issuer        *Issuer
	Server        *Server
	Client        *Client
	Authorization *Authorization
	Callback      *Callback
	Token         *Token
	Session       *Session
	Tools         *Tools
}

// Facts are the parts of the Chain that no single reply shows.
type Facts struct {
	Pointer       string         `json:"resource_metadata,omitempty"` // from a stored login
	Issuer        *Issuer        `json:"issuer,omitempty"`
	Server        *Server        `json:"server,omitempty"` // guessed, or from a stored login
	Client        *Client        `json:"client,omitempty"`
	Authorization *Authorization `json:"authorization,omitempty"`
	Callback      *Callback      `json:"callback,omitempty"`
	Token         *Token         `json:"token,omitempty"`
	Revoked       bool           `json:"revoked,omitempty"` // the token is gone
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

// Issuer is the authorization server that the walk uses, as the resource named it.
type Issuer struct {
	URL    string `json:"url"`
	Legacy bool   `json:"legacy,omitempty"` // no resource metadata: 2025-03-26 takes the endpoint's origin
}

// Server is authorization server metadata (RFC 8414).
type Server struct {
	Exchange int    `json:"exchange,omitempty"`
	URL      string `json:"url,omitempty"`
	JSON     string `json:"json"`
	Guessed  bool   `json:"guessed,omitempty"` // 2025-03-26's default endpoints
}

// ReadServer returns nil unless the reply is a document.
func ReadServer(x *Exchange) *Server {
	doc, ok := document(x)
	if !ok {
		return nil
	}
	return &Server{Exchange: x.ID, URL: x.URL, JSON: doc.Raw}
}

// Field reads a member of the document. A nil Server has none.
func (s *Server) Field(name string) gjson.Result {
	if s == nil {
		return gjson.Result{}
	}
	return gjson.Get(s.JSON, name)
}

// Text reads a string member, such as "issuer" or "token_endpoint".
func (s *Server) Text(name string) string { return s.Field(name).Str }

// List reads a list member, such as "scopes_supported".
func (s *Server) List(name string) []string { return parse.Strings(s.Field(name)) }

// Identity is how a client got its id.
type Identity string

// Identities, in the order of preference.
const (
	PreRegistered    Identity = "pre-registered"
	MetadataDocument Identity = "client metadata document"
	Registered       Identity = "dynamic registration"
)

// Client is mcpwalk's identity at one issuer.
type Client struct {
	ID          string   `json:"id"`
	Secret      string   `json:"secret,omitempty" secret:"secret"`
	AuthMethod  string   `json:"auth_method"`
	RedirectURI string   `json:"redirect_uri,omitempty"`
	Issuer      string   `json:"issuer"`
	Identity    Identity `json:"identity"`
}

// Authorization is an authorization request.
type Authorization struct {
	URL      string `json:"url"`
	Verifier string `json:"verifier,omitempty" secret:"verifier"`
	Mode     string `json:"mode,omitempty"` // browser, follow or paste
}

// Param reads a parameter of the request. A nil Authorization has none.
func (a *Authorization) Param(name string) string {
	if a == nil {
		return ""
	}
	return parse.Query(a.URL).Get(name)
}

// Callback is the authorization response.
type Callback struct {
	URL    string `json:"url"`
	Method string `json:"method"` // POST after a 307 from a consent form
}

// Params lists the response's parameters. A nil Callback has none.
func (c *Callback) Params() parse.Fields {
	if c == nil {
		return nil
	}
	return parse.Query(c.URL)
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
	ID           string // only legacy stateful servers give one
	OverSSE      bool   // the HTTP+SSE transport
	Server       string // its name and version
	Capabilities string // raw JSON
	Instructions string
}

// IsModern reports whether requests carry their own metadata in place of a handshake.
func (s *Session) IsModern() bool { return s != nil && s.Version >= Modern }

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
		Exchange: x.ID, Server: info.Get("name").Str,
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
	if s.Version = Modern; !result.Get(`supportedVersions.#(=="` + Modern + `")`).Exists() {
		return nil
	}
	return s
}

// Source is where a token came from.
type Source string

// Sources of a token.
const (
	FromLogin   Source = "login"
	FromRefresh Source = "refresh"
	FromUser    Source = "given"
	FromKeyring Source = "keyring"
)

// Token is an access token and what came with it.
type Token struct {
	Exchange  int        `json:"exchange,omitempty"`
	Source    Source     `json:"source"`
	Access    string     `json:"access" secret:"token"`
	Refresh   string     `json:"refresh,omitempty" secret:"refresh"`
	Type      string     `json:"type,omitempty"`
	Requested []string   `json:"requested,omitempty"`
	Granted   []string   `json:"granted,omitempty"`
	Resource  string     `json:"resource,omitempty"` // as it was sent
	Expires   time.Time  `json:"expires,omitzero"`
	JWT       *parse.JWT `json:"jwt,omitempty"`
	Rotated   bool       `json:"rotated,omitempty"`  // a refresh gave a new refresh token
	Problems  []string   `json:"problems,omitempty"` // sloppy but readable parts of the reply
}
