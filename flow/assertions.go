package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// GivenJWT is a credential that the user gives, as it is or in a file.
type GivenJWT struct{ Value, File string }

// read takes the file as it is now, because platforms replace such a file before its token expires.
func (g GivenJWT) read(grant trace.Grant, flag string) (value, from string, err error) {
	from = flag
	if g.File != "" {
		from = flag + "-file " + g.File
	}
	if g == (GivenJWT{}) {
		detail := fmt.Sprintf("The kept login needs a new token. Give --grant %s again, with %s-file or %[2]s.", grant, flag)
		return "", from, &trace.Halt{Kind: trace.HaltSettings, Detail: detail}
	}
	value, err = g.Token()
	if err != nil {
		return "", from, &trace.Halt{Kind: trace.HaltSettings, Detail: fmt.Sprintf("%s: %v.", from, err)}
	}
	return value, from, nil
}

// Token is the credential without a byte-order mark or spaces around it. An error never quotes it.
func (g GivenJWT) Token() (token string, err error) {
	token = g.Value
	if g.File != "" {
		token, err = readCredential(g.File)
	}
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	switch {
	case err != nil:
		return "", err
	case token == "":
		return "", errors.New("it is empty")
	case strings.HasPrefix(token, "{"):
		return "", errors.New("it holds JSON; pick the token out of that, as with jq -r")
	case strings.HasPrefix(token, "-----BEGIN"):
		return "", errors.New("it holds a PEM key or certificate, and not a token")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }):
		return "", errors.New("it must hold one token on one line, with no quotes and no word such as Bearer")
	}
	return token, nil
}

// peek is read for a preview, which must not drain a pipe. The step itself reports what is wrong.
func (g GivenJWT) peek(name, flag string) trace.Note {
	if g.File != "" {
		return trace.Note{Name: "file", Value: g.File, From: "read for the " + name + " when the step runs"}
	}
	return trace.Note{Name: name, Value: g.Value, From: flag}
}

func readCredential(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // The user has named it.
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // It is only read.
	return parse.ReadText(file, wire.MaxDocument)
}

// IdentityProvider is where an enterprise login gets its grant. What is empty is taken from the ID token.
type IdentityProvider struct {
	IDToken                GivenJWT
	Issuer                 string
	ClientID, ClientSecret string
}

// assertions gets the JWT that a workload's or an enterprise's login presents in place of a code.
type assertions struct {
	*link
	scopes *scopes
}

func (s assertions) previewAssertion() trace.Note {
	if s.config.Grant == trace.Workload {
		return s.config.Assertion.peek("assertion", "--assertion")
	}
	return trace.Note{Name: "assertion", Value: cmp.Or(s.State().Assertion, &trace.Assertion{}).Value, From: "the exchange step"}
}

// assertion returns the parameter for the coming grant.
func (s assertions) assertion(a *attempt) (trace.Note, error) {
	if s.config.Grant == trace.Enterprise {
		return s.previewAssertion(), nil
	}
	value, from, err := s.config.Assertion.read(trace.Workload, "--assertion")
	if err != nil {
		return trace.Note{}, err
	}
	assertion := trace.NewAssertion(value)
	a.Learn(trace.Facts{Assertion: assertion})
	isVouchedFor := s.config.Issuer != "" && !s.config.IssuerIsKept
	if !isVouchedFor && !isAddressedTo(assertion, a.State()) {
		return trace.Note{}, &trace.Halt{Kind: trace.HaltAssertionWithheld}
	}
	return trace.Note{Name: "assertion", Value: value, From: from}, nil
}

// isAddressedTo reports whether an assertion names the issuer. Any other could replay it there, and an MCP server can name any issuer.
func isAddressedTo(assertion *trace.Assertion, known chain.State) bool {
	return slices.ContainsFunc(parse.Strings(assertion.JWT.Claim("aud")), func(audience string) bool {
		return parse.SameIssuer(audience, known.Issuer.URL) || audience == known.Server.Text("token_endpoint")
	})
}

func hasExpired(assertion *trace.Assertion) bool {
	expiry := assertion.JWT.Time("exp")
	return !expiry.IsZero() && expiry.Before(time.Now())
}

const providerOrigin = "--idp, or the ID token's iss"

func (s assertions) previewExchange(task) []trace.Note {
	provider := s.config.IdentityProvider
	issuer := provider.completedBy(parse.DecodeJWT(strings.TrimSpace(provider.IDToken.Value))).Issuer
	return slices.Concat([]trace.Note{
		{Name: chain.ProviderNote, Value: cmp.Or(issuer, "not yet known"), From: providerOrigin},
		provider.IDToken.peek("subject_token", "--id-token"),
		{Name: "audience", Value: s.State().Issuer.URL, From: "the MCP server's issuer"},
	}, s.scopes.grantParams())
}

// exchange shows the ID token to its own provider only. The MCP server has no say in where that is.
func (s assertions) exchange(ctx context.Context, a *attempt) chain.Conclusion {
	identity, from, err := s.config.IdentityProvider.IDToken.read(trace.Enterprise, "--id-token")
	if err != nil {
		return haltedBy(err)
	}
	provider := s.config.IdentityProvider.completedBy(parse.DecodeJWT(identity))
	if parse.URL(provider.Issuer).Host == "" {
		return chain.Halted(trace.HaltSettings, "The ID token is not a JWT that names its issuer by a URL. If it is the right token, give the identity provider's with --idp.")
	}
	a.Note(chain.ProviderNote, provider.Issuer, providerOrigin)
	edited := a.TakeParams() // They are for the exchange, and would otherwise go into the URL of the metadata.
	locations, _ := parse.ServerLocations(provider.Issuer)
	oauth.Find(ctx, a.Leg, trace.ForProvider, locations)
	metadata := a.ProviderMetadata()
	if !parse.SameIssuer(metadata.Text("issuer"), provider.Issuer) || metadata.Text("token_endpoint") == "" {
		return a.Conclude()
	}
	client := &trace.Client{ID: provider.ClientID, Secret: provider.ClientSecret, AuthMethod: oauth.AuthNone}
	if client.Secret != "" {
		client.AuthMethod = oauth.PreferredAuth(metadata, oauth.AuthBasic, oauth.AuthPost)
	}
	subject := trace.Note{Name: "subject_token", Value: identity, From: from}
	// The audience is the issuer that discovery has asked, so no metadata can claim a grant that another server would redeem.
	request, err := oauth.Caller{Server: metadata, Client: client}.Exchange(subject, a.State().Issuer.URL, s.scopes.recordParams(a))
	if err != nil {
		return haltedBy(err)
	}
	a.Do(ctx, request.WithParams(edited))
	return a.Conclude()
}

// completedBy fills the gaps from an ID token, which is issued to one client (OpenID Connect Core §2).
func (p IdentityProvider) completedBy(idToken *parse.JWT) IdentityProvider {
	p.Issuer = cmp.Or(p.Issuer, idToken.Claim("iss").Str)
	p.ClientID = cmp.Or(p.ClientID, idToken.Claim("azp").Str, idToken.Claim("aud").Str, idToken.Claim("aud").Get("0").Str)
	return p
}
