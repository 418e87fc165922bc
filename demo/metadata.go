package demo

import "net/http"

const (
	scopeRead    = "notes:read"
	scopeWrite   = "notes:write"
	scopeRun     = "notes:run"
	scopeOffline = "offline_access"

	grantCode        = "authorization_code"
	grantRefresh     = "refresh_token"
	grantCredentials = "client_credentials"

	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

func noteScopes() []string  { return []string{scopeRead, scopeWrite, scopeRun} }
func authMethods() []string { return []string{authNone, authBasic, authPost} }

// resourceMetadata is RFC 9728 §2.
type resourceMetadata struct {
	Resource      string   `json:"resource"`
	Name          string   `json:"resource_name"`
	Servers       []string `json:"authorization_servers,omitempty"`
	Scopes        []string `json:"scopes_supported,omitempty"`
	BearerMethods []string `json:"bearer_methods_supported"`
	RequiresProof bool     `json:"dpop_bound_access_tokens_required,omitempty"`
}

func (d *deployment) serveResourceMetadata(w http.ResponseWriter, r *http.Request) {
	doc := &resourceMetadata{
		Resource:      d.resource(d.originOf(r)),
		Name:          "Demo Notes",
		Servers:       []string{d.Issuer},
		Scopes:        noteScopes(),
		BearerMethods: []string{"header"},
		RequiresProof: d.requireProof,
	}
	d.resourceDoc.apply(doc)
	sendJSON(w, http.StatusOK, doc)
}

// serverMetadata is RFC 8414 §2.
type serverMetadata struct {
	Issuer            string   `json:"issuer"`
	Authorization     string   `json:"authorization_endpoint"`
	Token             string   `json:"token_endpoint,omitempty"`
	Registration      string   `json:"registration_endpoint,omitempty"`
	Revocation        string   `json:"revocation_endpoint"`
	Keys              string   `json:"jwks_uri,omitempty"`
	Scopes            []string `json:"scopes_supported,omitempty"`
	ResponseTypes     []string `json:"response_types_supported"`
	Grants            []string `json:"grant_types_supported"`
	AuthMethods       []string `json:"token_endpoint_auth_methods_supported"`
	RevocationMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	PKCEMethods       []string `json:"code_challenge_methods_supported,omitempty"`
	ProofAlgorithms   []string `json:"dpop_signing_alg_values_supported"`
	SendsIss          bool     `json:"authorization_response_iss_parameter_supported"`
	ClientDocuments   bool     `json:"client_id_metadata_document_supported,omitempty"`
}

func (d *deployment) serveServerMetadata(w http.ResponseWriter, _ *http.Request) {
	doc := &serverMetadata{
		Issuer:            d.issuer,
		Authorization:     d.authOrigin + authorizePath,
		Token:             d.authOrigin + tokenPath,
		Registration:      d.authOrigin + registerPath,
		Revocation:        d.authOrigin + revokePath,
		Keys:              d.authOrigin + keysPath,
		Scopes:            append(noteScopes(), scopeOffline),
		ResponseTypes:     []string{"code"},
		Grants:            []string{grantCode, grantRefresh, grantCredentials, grantAssertion},
		AuthMethods:       authMethods(),
		RevocationMethods: authMethods(),
		PKCEMethods:       []string{"S256"},
		ProofAlgorithms:   []string{"ES256"},
		SendsIss:          true,
	}
	d.serverDoc.apply(doc)
	sendJSON(w, http.StatusOK, doc)
}
