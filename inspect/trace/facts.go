package trace

import (
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// Facts are the parts of what is known that no single reply shows.
type Facts struct {
	Pointer       string         `json:"resource_metadata,omitempty"` // from a stored login
	Issuer        *Issuer        `json:"issuer,omitempty"`
	Server        *Server        `json:"server,omitempty"` // guessed, or from a stored login
	Client        *Client        `json:"client,omitempty"`
	Authorization *Authorization `json:"authorization,omitempty"`
	Callback      *Callback      `json:"callback,omitempty"`
	Token         *Token         `json:"token,omitempty"`
	Protocol      string         `json:"protocol,omitempty"` // a version without a handshake, which a stored login remembers
	ProofKey      *ProofKey      `json:"dpop_key,omitempty"` // for the coming grant
	Assertion     *Assertion     `json:"assertion,omitempty"`
	Revoked       bool           `json:"revoked,omitempty"` // the token is gone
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
	Anonymous        Identity = "none" // a workload's assertion says who asks
)

// Client is mcpwalk's identity at one issuer.
type Client struct {
	ID          string   `json:"id"`
	Secret      string   `json:"secret,omitempty" secret:"secret"`
	AuthMethod  string   `json:"auth_method"`
	RedirectURI string   `json:"redirect_uri,omitempty"`
	Issuer      string   `json:"issuer"`
	Identity    Identity `json:"identity"`
	Grant       Grant    `json:"grant,omitempty"`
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
	Key       *ProofKey  `json:"dpop_key,omitempty"` // that its grant was proved with
	Rotated   bool       `json:"rotated,omitempty"`  // a refresh gave a new refresh token
	Problems  []string   `json:"problems,omitempty"` // sloppy but readable parts of the reply
}

// Expired reports whether the token's known lifetime is over.
func (t *Token) Expired() bool { return !t.Expires.IsZero() && time.Now().After(t.Expires) }

// AskedFor lists the scopes that the login asked for or, if it named none, those that it got. A nil Token has none.
func (t *Token) AskedFor() []string {
	switch {
	case t == nil:
		return nil
	case len(t.Requested) > 0:
		return t.Requested
	}
	return t.Granted
}
