package oauth

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/url"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// CodeGrant redeems the chain's authorization code. It repeats what the authorization request said.
func CodeGrant(known chain.State) parse.Fields {
	return parse.Pairs(
		"grant_type", "authorization_code",
		"code", known.Callback.Params().Get("code"),
		"code_verifier", known.Authorization.Verifier,
		"redirect_uri", known.Authorization.Param("redirect_uri"),
		"resource", known.Authorization.Param("resource"),
	)
}

// RefreshGrant names the resource again (RFC 8707 §2.2), or the new token may lose its audience.
func RefreshGrant(token *trace.Token) parse.Fields {
	return parse.Pairs("grant_type", "refresh_token", "refresh_token", token.Refresh, "resource", token.Resource)
}

// Authenticated posts a form, as a client, to the endpoint that a server's metadata has under
// the name (RFC 6749 §2.3). Key is for private_key_jwt.
func Authenticated(at trace.Facts, key *jose.SigningKey, purpose trace.Purpose, endpoint string, form parse.Fields) (wire.Request, error) {
	client, authorization := at.Client, ""
	switch {
	case client.AuthMethod == AuthJWT:
		assertion, err := assert(client.ID, at.Server.Text("issuer"), key)
		if err != nil {
			return wire.Request{}, &trace.Halt{Kind: trace.HaltSettings, Detail: err.Error()}
		}
		form = form.With(parse.Pairs("client_id", client.ID,
			"client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer", "client_assertion", assertion)...)
	case client.AuthMethod == AuthBasic && client.Secret != "":
		authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(client.ID)+":"+url.QueryEscape(client.Secret)))
	case client.AuthMethod == AuthPost:
		form = form.With(parse.Pairs("client_id", client.ID, "client_secret", client.Secret)...)
	default:
		form = form.With(parse.Pairs("client_id", client.ID)...)
	}
	return wire.Post(purpose, at.Server.Text(endpoint), wire.Form, form.Encode()).With(parse.Pairs("Authorization", authorization)...), nil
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
