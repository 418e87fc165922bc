package trace

import (
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// Grant is the way in which a login gets its token.
type Grant string

// Grants, by their names on the command line. The zero value is the authorization code, from a person at a browser.
const (
	ClientCredentials Grant = "client-credentials"
	Workload          Grant = "workload"   // a platform's JWT is the grant (RFC 7523 §2.1)
	Enterprise        Grant = "enterprise" // an identity provider turns an ID token into the grant
)

// NeedsBrowser reports whether a person has to approve the login.
func (g Grant) NeedsBrowser() bool { return g == "" }

// PresentsAssertion reports whether the token request is a JWT bearer grant.
func (g Grant) PresentsAssertion() bool { return g == Workload || g == Enterprise }

// The names that the grants with an assertion have on the wire.
const (
	JWTBearerGrant     = "urn:ietf:params:oauth:grant-type:jwt-bearer"
	TokenExchangeGrant = "urn:ietf:params:oauth:grant-type:token-exchange" //nolint:gosec // It is a name, not a credential.
	IDJAGType          = "urn:ietf:params:oauth:token-type:id-jag"
)

// IDJAGHeader is the typ in an ID-JAG's header.
const IDJAGHeader = "oauth-id-jag+jwt"

// Assertion is the JWT that stands in for a code: a workload's own, or an identity assertion grant (ID-JAG).
type Assertion struct {
	Exchange int        `json:"exchange,omitempty"` // in which the identity provider issued it
	Value    string     `json:"value" secret:"assertion"`
	JWT      *parse.JWT `json:"jwt,omitempty"`
}

// NewAssertion wraps an assertion with its claims, if they can be read.
func NewAssertion(value string) *Assertion {
	return &Assertion{Value: value, JWT: parse.DecodeJWT(value)}
}

// HeaderType is the typ of the JWT's header. It is empty if the assertion cannot be read.
func (a *Assertion) HeaderType() string {
	if a.JWT == nil {
		return ""
	}
	return gjson.Get(a.JWT.Header, "typ").Str
}
