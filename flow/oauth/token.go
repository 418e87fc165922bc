package oauth

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// CodeGrant redeems an authorization code. It repeats what the authorization request said.
func CodeGrant(known chain.State) []trace.Note {
	const repeated = "as in the authorization request"
	return []trace.Note{
		{Name: "grant_type", Value: "authorization_code", From: "OAuth"},
		{Name: "code", Value: known.Callback.Params().Get("code"), From: "the callback"},
		{Name: "code_verifier", Value: known.Authorization.Verifier, From: "kept since the authorize step"},
		{Name: "redirect_uri", Value: known.Authorization.Param("redirect_uri"), From: repeated},
		{Name: "resource", Value: known.Authorization.Param("resource"), From: repeated},
	}
}

// RefreshGrant names the resource again (RFC 8707 §2.2), or the new token may lose its audience.
func RefreshGrant(token *trace.Token) []trace.Note {
	return []trace.Note{
		{Name: "grant_type", Value: "refresh_token", From: "OAuth"},
		{Name: "refresh_token", Value: token.Refresh, From: "the last token reply"},
		{Name: "resource", Value: token.Resource, From: "as for the last token"},
	}
}

// MachineGrant asks for a token of the client's own (RFC 6749 §4.4).
func MachineGrant(params []trace.Note) []trace.Note {
	return slices.Insert(params, 0, trace.Note{Name: "grant_type", Value: "client_credentials", From: "--grant"})
}

// Caller is a client at one authorization server.
type Caller struct {
	Server *trace.Server
	Client *trace.Client
	Key    *jose.SigningKey // for private_key_jwt
	// ProofKey, if set, is the key that a grant asks to have its token bound to (RFC 9449 §5).
	ProofKey *trace.ProofKey
}

// Grant is a request to the token endpoint. It leaves out a parameter that has no value.
func (c Caller) Grant(params []trace.Note) (wire.Request, error) {
	request, err := c.post(trace.ForToken, "token_endpoint", parse.Fields{}.With(wire.Fields(params)...))
	if c.ProofKey != nil {
		request.Credential = wire.DPoP{Key: c.ProofKey}
	}
	request.Origins = parse.Pairs(request.Method, FromMetadata)
	for _, param := range params {
		request.Origins = append(request.Origins, parse.Field{Name: param.Name, Value: param.From})
	}
	return request, err
}

// Revocation is the request of RFC 7009 §2.1.
func (c Caller) Revocation(kind, token string) (wire.Request, error) {
	return c.post(trace.ForRevoke, "revocation_endpoint", parse.Pairs("token", token, "token_type_hint", kind))
}

// post sends a form, as the client (RFC 6749 §2.3), to the endpoint that the metadata has under the name.
func (c Caller) post(purpose trace.Purpose, endpoint string, form parse.Fields) (wire.Request, error) {
	client, authorization := c.Client, ""
	var singleUse func() parse.Fields
	switch {
	case client.AuthMethod == AuthJWT:
		assertion, err := assert(client.ID, c.Server.Text("issuer"), c.Key)
		if err != nil {
			return wire.Request{}, &trace.Halt{Kind: trace.HaltSettings, Detail: err.Error()}
		}
		form = form.With(parse.Pairs("client_id", client.ID,
			"client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer", "client_assertion", assertion)...)
		singleUse = func() parse.Fields {
			another, _ := assert(client.ID, c.Server.Text("issuer"), c.Key) // The key has just signed one.
			return parse.Pairs("client_assertion", another)
		}
	case client.AuthMethod == AuthBasic && client.Secret != "":
		authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(client.ID)+":"+url.QueryEscape(client.Secret)))
	case client.AuthMethod == AuthPost:
		form = form.With(parse.Pairs("client_id", client.ID, "client_secret", client.Secret)...)
	default:
		form = form.With(parse.Pairs("client_id", client.ID)...)
	}
	request := wire.Post(purpose, c.Server.Text(endpoint), wire.Form, form.Encode())
	request.SingleUse = singleUse
	return request.With(parse.Pairs("Authorization", authorization)...), nil
}

// assert signs a client assertion (RFC 7523 §2.2) for one issuer.
func assert(clientID, issuer string, key *jose.SigningKey) (string, error) {
	if key == nil {
		return "", fmt.Errorf("%s needs --client-key", AuthJWT)
	}
	signer, err := jose.NewSigner(*key, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", fmt.Errorf("the client key cannot sign: %w", err)
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: clientID, Subject: clientID, Audience: jwt.Audience{issuer}, ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).Serialize()
}
