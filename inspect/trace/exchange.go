package trace

import (
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/parse"
)

// Purpose says what a request is for. The reducer and the rules read replies by it.
type Purpose string

// Requests of the chain.
const (
	ForMCP        Purpose = "mcp"               // a JSON-RPC POST
	ForStream     Purpose = "stream"            // a GET for an event stream
	ForResource   Purpose = "resource-metadata" // RFC 9728
	ForServer     Purpose = "server-metadata"   // RFC 8414 or OpenID discovery
	ForRegister   Purpose = "register"          // RFC 7591
	ForBrowser    Purpose = "browser"           // a hop of the authorization, made by mcpwalk or seen in a HAR
	ForCallback   Purpose = "callback"          // the browser's request to mcpwalk's listener
	ForToken      Purpose = "token"             // any grant
	ForProvider   Purpose = "provider-metadata" // an enterprise's identity provider's
	ForExchange   Purpose = "token-exchange"    // RFC 8693, at that provider
	ForRevoke     Purpose = "revoke"
	ForUnregister Purpose = "unregister" // RFC 7592
	ForEnd        Purpose = "end-session"
	ForAction     Purpose = "action"
)

// Requests that only gather evidence: as side probes, or within an attempt that has failed.
const (
	ProbeResource  Purpose = "probe-resource-location" // GET, where resource metadata might be
	ProbeServer    Purpose = "probe-server-location"   // GET, where server metadata might be
	ProbeMethod    Purpose = "probe-no-token"          // an MCP request without a token
	ProbeJunkToken Purpose = "probe-junk-token"        // the challenged request with a made-up token
	ProbeToken     Purpose = "probe-same-token"        // another request with the token that was refused
	ProbeEra       Purpose = "probe-era"               // server/discover, after a request in a remembered version has failed
	ProbeAsBearer  Purpose = "probe-without-proof"     // a bound token, presented as a Bearer token
	ProbeSlash     Purpose = "probe-slash"             // the first request, with the other spelling of the path
	ProbePath      Purpose = "probe-path"              // the failed request, at a usual MCP path
	ProbeCORS      Purpose = "probe-cors"              // a preflight or a request with a loopback Origin
	ProbeOrigin    Purpose = "probe-foreign-origin"    // the first request with a foreign Origin
	ProbeAgent     Purpose = "probe-user-agent"        // the first request with a host's User-Agent
	ProbeAuthorize Purpose = "probe-authorize"         // the authorization URL, after the browser did not come back
	ProbeKeys      Purpose = "probe-keys"              // jwks_uri

	ProbeClientDocument Purpose = "probe-client-document" // the document behind --client-metadata-url
)

// Requests that show what time and replicas do to a login.
const (
	SampleChallenge Purpose = "probe-sample-challenge"
	SampleResource  Purpose = "probe-sample-resource"
	SampleServer    Purpose = "probe-sample-server"
	SampleKeys      Purpose = "probe-sample-keys"
	SampleClient    Purpose = "probe-sample-client" // the first hop of an authorization
	SampleTools     Purpose = "probe-sample-tools"
	SampleCall      Purpose = "probe-sample-call"
	ProbeLimit      Purpose = "probe-rate-limit" // a sampled document, once a step has been throttled

	ProbeDeadSession  Purpose = "probe-unknown-session"
	ProbeDeadClient   Purpose = "probe-unknown-client"
	ProbeDeadRefresh  Purpose = "probe-unknown-refresh-token"
	ProbeSpentRefresh Purpose = "probe-spent-refresh-token"

	SoakCall    Purpose = "probe-soak"
	SoakExpired Purpose = "probe-expired-token"
	SoakStream  Purpose = "probe-held-stream"
)

// Requests of an audit. The server ought to refuse all but AuditSetup and AuditOtherResource.
const (
	AuditSetup         Purpose = "audit-setup"
	AuditVerifier      Purpose = "audit-wrong-verifier"
	AuditCode          Purpose = "audit-reused-code"
	AuditRedirect      Purpose = "audit-unregistered-redirect"
	AuditRotation      Purpose = "audit-rotated-refresh-token"
	AuditOtherResource Purpose = "audit-other-resource"
	AuditAudience      Purpose = "audit-other-audience"
	AuditScope         Purpose = "audit-missing-scope"
)

// Aside reports whether the request is a probe, a trial or part of an audit.
func (p Purpose) Aside() bool {
	return strings.HasPrefix(string(p), "probe-") || strings.HasPrefix(string(p), "audit-") || p != p.Plain()
}

// Request is one HTTP request. Every redirect hop is a request of its own.
type Request struct {
	ID      int          `json:"id"`
	Purpose Purpose      `json:"purpose"`
	Method  string       `json:"method" mask:"never"`
	URL     string       `json:"url"`
	Headers parse.Fields `json:"headers,omitempty"`
	Body    string       `json:"body,omitempty" mask:"apart"`
	Proof   *Proof       `json:"dpop,omitempty"`
}

// Response is what came of a Request. With a Failure, it holds whatever had arrived.
type Response struct {
	ID         int          `json:"id"`
	Sent       parse.Fields `json:"sent,omitempty"` // the request's headers as written; they replace Request.Headers
	Proto      string       `json:"proto,omitempty"`
	Status     int          `json:"status,omitempty"`
	Reason     string       `json:"reason,omitempty"`
	Headers    parse.Fields `json:"headers,omitempty"`
	Normalised bool         `json:"normalised,omitempty"` // order and case of Headers are not the wire's
	Body       string       `json:"body,omitempty" mask:"apart"`
	Binary     []byte       `json:"binary,omitempty"` // the body's bytes, if they are not UTF-8
	Timing     Timing       `json:"timing"`
	Peer       Peer         `json:"peer,omitzero"`
	Redirect   *Redirect    `json:"redirect,omitempty"`
	Resent     bool         `json:"resent,omitempty"` // it asked for a nonce, and the next exchange has that
	Failure    *Failure     `json:"failure,omitempty"`
}

// Timing splits an exchange's time. A reused connection has no DNS, Connect or TLS.
type Timing struct {
	DNS     time.Duration `json:"dns,omitempty"`
	Connect time.Duration `json:"connect,omitempty"`
	TLS     time.Duration `json:"tls,omitempty"`
	Wait    time.Duration `json:"wait,omitempty"`
	Receive time.Duration `json:"receive,omitempty"`
	Total   time.Duration `json:"total"`
	Reused  bool          `json:"reused,omitempty"`
}

// Phase is one part of an exchange's time.
type Phase struct {
	Name string
	Took time.Duration
}

// Phases lists the parts in the order in which they happen.
func (t Timing) Phases() []Phase {
	return []Phase{{"dns", t.DNS}, {"connect", t.Connect}, {"tls", t.TLS}, {"wait", t.Wait}, {"receive", t.Receive}}
}

// Peer is the other end of the connection.
type Peer struct {
	Address  string   `json:"address,omitempty"`
	Resolved []string `json:"resolved,omitempty"` // every address that DNS gave
	Proxied  bool     `json:"proxied,omitempty"`
	TLS      string   `json:"tls,omitempty"` // the version
	// Of the certificate, also of one that was refused.
	Names      []string  `json:"names,omitempty"`
	SignedBy   string    `json:"signed_by,omitempty"`
	SelfSigned bool      `json:"self_signed,omitempty"`
	ChainSent  int       `json:"chain_sent,omitempty"`
	NotAfter   time.Time `json:"not_after,omitzero"`
}

// Redirect is the decision on a Location.
type Redirect struct {
	To       string         `json:"to"` // absolute
	Followed bool           `json:"followed,omitempty"`
	Reason   RedirectReason `json:"reason"`
	// Foreign says that the request was another client's. The decision is then only what mcpwalk would have done.
	Foreign bool `json:"foreign,omitempty"`
}

// RedirectReason is worded to be shown as it is.
type RedirectReason string

// Why a redirect was followed or refused.
const (
	SameOrigin RedirectReason = "same origin"
	Upgrade    RedirectReason = "http to https on one host"
	Navigation RedirectReason = "browser navigation"

	AtCallback   RedirectReason = "the redirect URI" // the end of navigation, not a refusal
	OtherHost    RedirectReason = "another host"
	Subdomain    RedirectReason = "a subdomain"
	OtherPort    RedirectReason = "another port"
	Downgrade    RedirectReason = "https to http"
	Userinfo     RedirectReason = "userinfo in Location"
	DropsPost    RedirectReason = "would turn POST into GET"
	TooManyHops  RedirectReason = "too many hops"
	BadLocation  RedirectReason = "no usable Location"
	InsecureJump RedirectReason = "neither https nor loopback"
)

// Failure is an exchange that did not complete.
type Failure struct {
	Kind   FailureKind `json:"kind"`
	Detail string      `json:"detail"`
}

// FailureKind classifies a Failure.
type FailureKind string

// Kinds of failure.
const (
	FailDNS          FailureKind = "dns"
	FailRefused      FailureKind = "refused"
	FailUnreachable  FailureKind = "unreachable" // includes a time-out before the connection stood
	FailProxy        FailureKind = "proxy"
	FailUntrusted    FailureKind = "tls-untrusted"
	FailExpired      FailureKind = "tls-expired"
	FailWrongName    FailureKind = "tls-wrong-name"
	FailNotTLS       FailureKind = "not-tls"
	FailClientCert   FailureKind = "tls-client-certificate"
	FailTLS          FailureKind = "tls"
	FailTimeout      FailureKind = "timeout"
	FailCut          FailureKind = "cut"
	FailMalformed    FailureKind = "malformed" // not HTTP, or an undecodable body
	FailTooLarge     FailureKind = "too-large"
	FailCancelled    FailureKind = "cancelled"
	FailInsecure     FailureKind = "insecure-url"    // not sent: neither https nor loopback
	FailPrivate      FailureKind = "private-address" // not sent: a public server named a private address
	FailInvalidInput FailureKind = "invalid-request" // not sent: the URL or a header is not valid
)

// MediaType is the Content-Type without parameters, in lower case.
func (r Response) MediaType() string {
	mediaType, _, _ := strings.Cut(r.Headers.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// IsStream reports whether the body is server-sent events.
func (r Response) IsStream() bool { return r.MediaType() == "text/event-stream" }

// IsRedirect reports whether the status sends the client elsewhere.
func (r Response) IsRedirect() bool { return slices.Contains([]int{301, 302, 303, 307, 308}, r.Status) }
