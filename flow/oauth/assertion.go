package oauth

import (
	"encoding/base64"
	"slices"
	"strings"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/trace"
)

// AssertionGrant trades a JWT for a token (RFC 7523 §2.1).
func AssertionGrant(assertion trace.Note, params []trace.Note) []trace.Note {
	return slices.Concat([]trace.Note{{Name: "grant_type", Value: trace.JWTBearerGrant, From: "--grant"}, assertion}, params)
}

// Exchange asks an identity provider for an ID-JAG, which only the audience will redeem (RFC 8693 §2.1).
func (c Caller) Exchange(identity trace.Note, audience string, params []trace.Note) (wire.Request, error) {
	request, err := c.Grant(slices.Concat([]trace.Note{
		{Name: "grant_type", Value: trace.TokenExchangeGrant, From: "--grant"},
		{Name: "requested_token_type", Value: trace.IDJAGType, From: "enterprise-managed authorization"},
		{Name: "audience", Value: audience, From: "the MCP server's issuer"},
		identity,
		{Name: "subject_token_type", Value: identityType(identity.Value), From: "the form of the subject token"},
	}, params))
	return request.For(trace.ForExchange), err
}

// identityType tells a SAML assertion, which is XML in base64url (RFC 8693 §3), from an ID token.
func identityType(identity string) string {
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(identity, "="))
	if err == nil && strings.HasPrefix(string(decoded), "<") {
		return "urn:ietf:params:oauth:token-type:saml2"
	}
	return "urn:ietf:params:oauth:token-type:id_token"
}
