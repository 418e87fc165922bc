// Package flow walks the chain: it decides which step comes next, and what to
// do about a 401, a missing scope or a lost session. It prints nothing. All that
// it does goes into the event log, and the rules tell it when to stop.
package flow

import (
	"context"
	"time"

	"github.com/go-jose/go-jose/v4"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Goal says how far a walk goes of its own accord.
type Goal int

// Goals. All but OnDemand look for the 401 themselves.
const (
	OnDemand  Goal = iota // log in only when a request is refused
	Discovery             // up to the server metadata: nothing is registered or opened
	Login                 // up to the token
	Whole                 // up to the tool list, with the token
)

// Mode is how the authorization URL gets visited.
type Mode string

// Modes of authorization.
const (
	Browser Mode = "browser"
	Follow  Mode = "follow"
	Paste   Mode = "paste"
)

// Config is everything that the user can choose.
type Config struct {
	wire.Config
	Version  string // mcpwalk's own
	Protocol string
	Goal     Goal
	Name     string // of this login, where a run has several
	Probes   bool   // run the side probes beside the walk, and experiments on a failure
	// Experiments runs those without the side probes.
	Experiments bool
	Replicas    bool // a check also repeats cheap requests, to find instances that disagree
	// Disposable says that nobody will use the login after this run, so its client may be deleted and its tokens spent.
	Disposable bool
	Hosts      bool           // Check also runs the profile of every host
	As         *hosts.Profile // the walk is made as this host
	Recorded   *hosts.Profile // with Hosts, Check runs this one alone, and what stops it is an error
	Flags      []string       // for the record
	// Overlap lets requests that do not depend on each other be out at once. The screen sends one at a time.
	Overlap  bool
	NoStepUp bool
	Ignore   []string // rule ids
	Secrets  []string // further values to mask, such as a key in the endpoint's path

	TaskTimeout *time.Duration // nil for the default; zero leaves a task running, with its handle as the result

	Mode              Mode
	Grant             trace.Grant
	ClientID          string
	ClientSecret      string
	ClientKey         *jose.SigningKey
	ClientAuth        string
	ClientMetadataURL string
	Issuer            string
	IssuerIsKept      bool // Issuer is a kept login's, so the user has not vouched for it
	RedirectURI       string
	Scopes            *[]string // nil leaves the choice to the server
	Resource          *string   // nil takes the metadata's; empty omits it
	Params            parse.Fields

	Assertion        GivenJWT         // of a workload
	IdentityProvider IdentityProvider // of an enterprise
	Proofs           Proofs
	ProofKey         *trace.ProofKey // the user's own, in place of a new one

	Token  string       // given by the user
	Stored *trace.Facts // a kept login
	// IsKeptClient reports whether a kept login may depend on a client, which is then not deleted.
	IsKeptClient func(id string) bool
	// Era is the protocol version that the server has lately spoken with that login, if any is known. OnEra hears of another,
	// or of none when that one no longer holds.
	Era   string
	OnEra func(version string)
	// OnToken hears of each new token, with what is needed to refresh it.
	OnToken func(trace.Facts)
	// Hold keeps other processes from changing the kept login until release, which comes after OnToken.
	// It returns the login's token as it is now, or nil if the login has been forgotten or replaced by another.
	Hold func(context.Context) (latest *trace.Token, release func())

	// Ask puts a question to the person, and gives up when the context ends.
	Ask func(context.Context, trace.Question) (string, error)
	// ReplacesSessions has a request open a new session if the server has refused the old one, with whatever status.
	ReplacesSessions bool
	// Attended says that Ask can answer a server's form.
	Attended    bool
	OpenBrowser func(url string) error
}

// declareSecrets has what the user gave masked from the first event on.
func (c Config) declareSecrets(secrets *redact.Secrets) {
	secrets.AddURL(c.Endpoint)
	secrets.AddCredential("token", c.Token)
	secrets.AddCredential("secret", c.ClientSecret)
	secrets.AddCredential("secret", c.IdentityProvider.ClientSecret)
	secrets.AddCredential("token", c.IdentityProvider.IDToken.Value)
	secrets.AddCredential("assertion", c.Assertion.Value)
	for _, secret := range c.Secrets {
		secrets.AddSecret(secret)
	}
	for _, header := range c.Headers {
		secrets.AddHeader(header.Name, header.Value)
	}
}
