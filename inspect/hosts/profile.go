// Package hosts knows what each MCP host sends and what it accepts. A Profile is that knowledge, as data with its sources.
// A Visitor plays a profile against a server: through a Sender, or on the replies that a walk has recorded.
package hosts

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"mcpwalk/inspect/parse"
)

// Basis says where a profile comes from.
type Basis string

// Bases of a profile.
const (
	Measured   Basis = "measured"   // from runs of the client and from its source
	Documented Basis = "documented" // from its vendor's pages and public reports
	Recorded   Basis = "recorded"   // from the user's own recording
)

// Profile is one host.
type Profile struct {
	ID, Name, Version string
	Basis             Basis
	Sources           []string // the main one first
	Cloud             bool     // it dials from its vendor's network

	Handshake Handshake
	Search    Search
	Login     Login

	Shapes          Shapes
	Refuses, Unsure []Oddity // it puts up with any other
}

// Handshake is how a host talks to the MCP endpoint.
type Handshake struct {
	// Scout is a GET or a HEAD with which the host looks for a login before it speaks MCP. Without one, it waits for a 401.
	Scout        string
	Agent        string
	Accept       string
	Discovers    bool // it tries server/discover before initialize
	Protocol     string
	ClientName   string
	Capabilities string
	OmitsVersion bool // it sends no MCP-Protocol-Version header
	AwaitsStream bool // it opens the GET stream before it goes on
}

// Search is how a host finds the two metadata documents.
type Search struct {
	Headers parse.Fields

	Match           Match
	OnlyPointer     bool // when the challenge has a pointer, no other place is tried
	FirstDocument   bool // resource metadata that it cannot read ends the search for it
	SkipsMismatch   bool // metadata for another resource counts as none
	HoldsToPointer  bool // but not where the challenge points
	IgnoresSlash    bool // a trailing slash on the resource makes no mismatch
	SkipsUnreadable bool // server metadata that it cannot read counts as none
	Widely          bool // it also tries the appended form of the resource's URL, and the root form of the issuer's
	UnderEndpoint   bool // without resource metadata, the endpoint's own URL is tried as the issuer before its origin
	Guess           Guess
}

// Match is how the metadata's resource must compare with the endpoint.
type Match string

// Ways to match a resource.
const (
	Prefix     Match = "the URL or a prefix of it"
	Exact      Match = "exactly the URL"
	ByLocation Match = "exactly the URL, or the origin in the root document"
)

// Guess is where a host assumes /register, /authorize and /token when it finds no server metadata.
type Guess string

// Places for guessed endpoints.
const (
	NoGuess        Guess = ""
	IssuerOrigin   Guess = "the issuer's origin"
	UnderIssuer    Guess = "the issuer's URL"
	EndpointOrigin Guess = "the endpoint's origin"
	LegacyOrigin   Guess = "the endpoint's origin, if there is no resource metadata"
)

// Login is what a host sends to the authorization server.
type Login struct {
	Proves bool // it binds its tokens with DPoP

	Agent        string       // empty if it sends none
	Members      parse.Fields // of its registration, but for its name, redirect URIs and scope
	RedirectURIs []string
	RedirectURI  string   // the one that it authorizes with, if that is not the first
	Documents    []string // it has a client metadata document, and uses it with any of these authentication methods

	AdaptsMethod bool // it registers with a secret if the server does not list none
	AdaptsGrants bool // it registers only the grants that the server lists

	Scopes         []ScopeSource // the first that names any
	RegisterScopes []ScopeSource
	Offline        bool   // it adds offline_access if the server lists it
	Consent        bool   // it sends prompt=consent with offline_access
	State          string // a sample, of its length and alphabet
	IgnoresState   bool   // it does not compare the state that comes back
	Params         parse.Fields

	AlwaysResource bool // it sends resource without resource metadata too
	SlashesOrigin  bool // it adds a slash to a resource that is a bare origin
	Secret         SecretUse
	TokenAccept    string
}

// ScopeSource is a place that a host takes its scopes from.
type ScopeSource string

// Sources of scopes.
const (
	OfChallenge ScopeSource = "the challenge"
	OfResource  ScopeSource = "the resource metadata"
	OfServer    ScopeSource = "the server metadata"
	OfOpenID    ScopeSource = "openid email profile"
)

// SecretUse is how a host presents a client secret.
type SecretUse string

// Ways to present a secret.
const (
	InBody         SecretUse = "in the body"
	BasicIfListed  SecretUse = "by Basic, unless only the body is listed"
	Negotiated     SecretUse = "as registered if that is listed, else by Basic before the body"
	OnlyRegistered SecretUse = "as registered, and not at all if the reply names no method"
	BasicByDefault SecretUse = "as registered, and by Basic if the reply names no method"
)

// All lists the profiles, always in the same order.
var All = sync.OnceValue(func() []*Profile {
	return []*Profile{
		claude(), claudeCode(), chatGPT(), vsCode(), cursor(), codex(), geminiCLI(), opencode(),
		mcpRemote(), inspector(), typeScript1(), typeScript2(), pythonSDK(), goSDK(),
	}
})

// IDs lists the ids of the profiles.
func IDs() (ids []string) {
	for _, p := range All() {
		ids = append(ids, p.ID)
	}
	return ids
}

// Lookup finds a profile by its id.
func Lookup(id string) (*Profile, error) {
	i := slices.Index(IDs(), id)
	if i < 0 {
		return nil, fmt.Errorf("there is no host %q; the hosts are %s", id, strings.Join(IDs(), ", "))
	}
	return All()[i], nil
}

// Agent is the User-Agent that a host sends with its MCP requests.
type Agent struct{ Host, UserAgent string }

// Agents lists the User-Agents that bot filters are known to single out, for the side probes.
func Agents() (agents []Agent) {
	for _, p := range []*Profile{claude(), claudeCode()} {
		agents = append(agents, Agent{p.ID, p.Handshake.Agent})
	}
	return agents
}

// IsCallback reports whether a URL is any host's redirect URI, which must never be contacted.
func IsCallback(url string) bool {
	return slices.ContainsFunc(All(), func(p *Profile) bool {
		return slices.ContainsFunc(p.Login.RedirectURIs, func(uri string) bool { return parse.SamePlace(url, uri) })
	})
}

// NameOf is the name of the host with an id, or else the id.
func NameOf(id string) string {
	if p, err := Lookup(id); err == nil {
		return p.Name
	}
	return id
}
