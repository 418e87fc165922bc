package config

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"mcpwalk/flow"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Under describes a walk to the server. What the person gave outranks the entry, which outranks the environment.
func (s Server) Under(given flow.Config) (c flow.Config, err error) {
	c = given
	c.Endpoint, err = Endpoint(s.URL)
	if err != nil {
		return c, err
	}
	c.Secrets = s.Secrets
	c.RedirectURI = cmp.Or(c.RedirectURI, s.RedirectURI)
	c.ClientID = cmp.Or(strings.TrimSpace(c.ClientID), s.ClientID)
	if s.ClientID == "" || s.ClientID == c.ClientID { // The entry's secret is not for another client.
		c.ClientSecret = cmp.Or(c.ClientSecret, s.ClientSecret)
	}
	if c.ClientID != "" {
		c.ClientSecret = strings.TrimSpace(cmp.Or(c.ClientSecret, os.Getenv("MCPWALK_CLIENT_SECRET")))
	}
	c = withAssertions(c)
	if c.Scopes == nil && len(s.Scopes) > 0 {
		c.Scopes = &s.Scopes
	}
	headers, inHeader := splitBearer(s.Headers.With(c.Headers...))
	c.Headers, c.Token = headers, Token(cmp.Or(c.Token, inHeader, os.Getenv("MCPWALK_TOKEN")))
	if strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return c, errors.New("the token has a space, a line break or a character that no token has: copy it again")
	}
	return c, nil
}

// withAssertions takes from the environment what the grant needs and no flag has given.
func withAssertions(c flow.Config) flow.Config {
	provider := &c.IdentityProvider
	switch c.Grant {
	case trace.Workload:
		c.Assertion = cmp.Or(c.Assertion, flow.GivenJWT{Value: os.Getenv("MCPWALK_ASSERTION")})
	case trace.Enterprise:
		provider.IDToken = cmp.Or(provider.IDToken, flow.GivenJWT{Value: os.Getenv("MCPWALK_ID_TOKEN")})
		provider.ClientSecret = strings.TrimSpace(cmp.Or(provider.ClientSecret, os.Getenv("MCPWALK_IDP_CLIENT_SECRET")))
	}
	return c
}

// Confine leaves a walk only the entry's own credentials, unless it goes to the origin that the others were given for.
func (s Server) Confine(c flow.Config, givenFor string) flow.Config {
	if parse.Origin(c.Endpoint) != parse.Origin(givenFor) {
		c.Headers, c.Token = splitBearer(s.Headers)
		c.ClientID, c.ClientSecret, c.ClientKey = s.ClientID, s.ClientSecret, nil
		if c.Grant.PresentsAssertion() {
			c.Grant, c.Assertion, c.IdentityProvider = "", flow.GivenJWT{}, flow.IdentityProvider{}
		}
		c.Flags = slices.DeleteFunc(slices.Clone(c.Flags), givesCredential)
	}
	return c
}

func givesCredential(flag string) bool {
	name, _, _ := strings.Cut(flag, "=")
	presentsAssertion := flag == "--grant="+string(trace.Workload) || flag == "--grant="+string(trace.Enterprise)
	others := []string{"-H", "--client-id", "--client-key", "--assertion-file", "--id-token-file", "--idp", "--idp-client-id"}
	return IsSecret(name) || presentsAssertion || slices.Contains(others, name)
}

// IsSecret reports whether a flag's value is a credential, which no record and no kept server may hold.
func IsSecret(flag string) bool {
	return slices.Contains([]string{"--token", "--client-secret", "--assertion", "--id-token", "--idp-client-secret"}, flag)
}

// Token reads an access token as people paste it, perhaps in quotes or after "Bearer".
func Token(typed string) string {
	token, _ := cutBearer(strings.Trim(typed, wrapping))
	return token
}

// splitBearer takes a Bearer token out of headers, so that it is diagnosed like one from --token.
func splitBearer(headers parse.Fields) (others parse.Fields, token string) {
	if token, ok := cutBearer(headers.Get("Authorization")); ok {
		return headers.With(parse.Field{Name: "Authorization"}), token
	}
	return headers, ""
}

func cutBearer(value string) (token string, ok bool) {
	if scheme, token, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token), true
	}
	return value, false
}
