package oauth

import (
	"context"
	"time"

	"github.com/go-jose/go-jose/v4"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/trace"
)

// documentPatience is short, since a login does not depend on this machine reaching the document.
const documentPatience = 3 * time.Second

// FetchClientDocument asks for a client metadata document as an authorization server would: without following a redirect.
func FetchClientDocument(ctx context.Context, leg *wire.Leg, url string) {
	ctx, cancel := context.WithTimeout(ctx, documentPatience)
	defer cancel()
	request := wire.Get(trace.ProbeClientDocument, url)
	request.FirstHopOnly = true
	leg.Do(ctx, request)
}

// ClientDocument is what to publish at a client's id (OAuth Client ID Metadata Document).
type ClientDocument struct {
	ID            string              `json:"client_id"`
	Name          string              `json:"client_name"`
	Type          string              `json:"application_type"`
	RedirectURIs  []string            `json:"redirect_uris"`
	GrantTypes    []string            `json:"grant_types"`
	ResponseTypes []string            `json:"response_types"`
	AuthMethod    string              `json:"token_endpoint_auth_method"`
	Keys          *jose.JSONWebKeySet `json:"jwks,omitempty"`
}

// NewClientDocument describes mcpwalk. With a key, which may be nil, it has the public half and serves for client credentials too.
func NewClientDocument(url, redirectURI string, key *jose.SigningKey) ClientDocument {
	doc := ClientDocument{
		ID: url, Name: "mcpwalk", Type: "native", RedirectURIs: []string{redirectURI},
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, AuthMethod: AuthNone,
	}
	if key == nil {
		return doc
	}
	private := key.Key.(jose.JSONWebKey)
	public := private.Public()
	public.Algorithm, public.Use = string(key.Algorithm), "sig"
	doc.AuthMethod, doc.Keys = AuthJWT, &jose.JSONWebKeySet{Keys: []jose.JSONWebKey{public}}
	doc.GrantTypes = append(doc.GrantTypes, "client_credentials")
	return doc
}
