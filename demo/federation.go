package demo

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// The demo has a company's identity provider and a workload platform beside its authorization server, which trusts both.
const (
	providerPath = "/idp"
	platformPath = "/platform"

	grantAssertion = "urn:ietf:params:oauth:grant-type:jwt-bearer"
	grantExchange  = "urn:ietf:params:oauth:grant-type:token-exchange"
	typeIDToken    = "urn:ietf:params:oauth:token-type:id_token" //nolint:gosec // It is a name, not a credential.
	typeIDJAG      = "urn:ietf:params:oauth:token-type:id-jag"
	headerIDJAG    = "oauth-id-jag+jwt"

	providerClientID = "demo-sso" // what the provider calls the client that is PublicClientID here
	employee         = "employee-7"
	workload         = "system:serviceaccount:demo:reporter"
)

// vouching is the claims of an ID token, an ID-JAG or a workload's JWT.
type vouching struct {
	jwt.Claims
	Resource string `json:"resource,omitempty"`
	ClientID string `json:"client_id,omitempty"`
	Scope    string `json:"scope,omitempty"`
}

func (s *Server) vouch(issuerPath, subject, audience string, lifetime time.Duration) vouching {
	now := time.Now()
	return vouching{Claims: jwt.Claims{
		Issuer: s.authOrigin + issuerPath, Subject: subject, Audience: jwt.Audience{audience},
		ID: rand.Text(), IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(lifetime)),
	}}
}

func (s *Server) signVouching(typ jose.ContentType, v vouching) (string, error) {
	signed, err := s.ledger.trusted.signAs(typ, v)
	s.secrets.add(signed)
	return signed, err
}

// readVouching returns nil unless the JWT is current, has the type, and is for the audience.
func (s *Server) readVouching(text string, typ jose.ContentType, audience string) *vouching {
	parsed, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil || parsed.Headers[0].ExtraHeaders[jose.HeaderType] != string(typ) {
		return nil
	}
	var v vouching
	if parsed.Claims(s.ledger.trusted.private.Public(), &v) != nil || v.ValidateWithLeeway(jwt.Expected{AnyAudience: jwt.Audience{audience}}, 0) != nil {
		return nil
	}
	return &v
}

// IDToken is what a user has after signing in at the company's identity provider.
func (s *Server) IDToken() (string, error) {
	return s.signVouching("JWT", s.vouch(providerPath, employee, providerClientID, 12*time.Hour))
}

// WorkloadToken is what a platform gives a job, for this authorization server.
func (s *Server) WorkloadToken() (string, error) {
	return s.signVouching("JWT", s.vouch(platformPath, workload, s.Issuer, 12*time.Hour))
}

// IDTokenURL answers with an IDToken, in place of a sign-in.
func (s *Server) IDTokenURL() string { return s.authOrigin + providerPath + "/id-token" }

// WorkloadTokenURL answers with a WorkloadToken.
func (s *Server) WorkloadTokenURL() string { return s.authOrigin + platformPath + "/token" }

func (d *deployment) routeFederation(mux *http.ServeMux) {
	mux.HandleFunc("GET "+providerPath+"/.well-known/openid-configuration", d.serveProviderMetadata)
	mux.Handle("POST "+providerPath+tokenPath, oauthEndpoint(d.exchangeIDToken))
	mux.Handle("GET "+providerPath+"/id-token", handingOut(d.IDToken))
	mux.Handle("GET "+platformPath+"/token", handingOut(d.WorkloadToken))
}

func handingOut(token func() (string, error)) http.HandlerFunc {
	return oauthEndpoint(func(w http.ResponseWriter, _ *http.Request) *oauthError {
		signed, err := token()
		if err != nil {
			return refuse("server_error", err.Error())
		}
		send(w, http.StatusOK, "text/plain", signed+"\n")
		return nil
	})
}

func (d *deployment) serveProviderMetadata(w http.ResponseWriter, _ *http.Request) {
	sendJSON(w, http.StatusOK, struct {
		Issuer string   `json:"issuer"`
		Token  string   `json:"token_endpoint"`
		Grants []string `json:"grant_types_supported"`
	}{d.authOrigin + providerPath, d.authOrigin + providerPath + tokenPath, []string{grantExchange}})
}

// exchangeIDToken is the provider's token endpoint. The company's policy lets its people read and write notes, but run nothing.
func (d *deployment) exchangeIDToken(w http.ResponseWriter, r *http.Request) *oauthError {
	inHeader, _, _ := r.BasicAuth() // The client is public, so any secret will do.
	user := d.readVouching(r.PostFormValue("subject_token"), "JWT", cmp.Or(inHeader, r.PostFormValue("client_id")))
	switch {
	case r.PostFormValue("grant_type") != grantExchange:
		return refuse("unsupported_grant_type", "grant_type must be "+grantExchange+".")
	case r.PostFormValue("requested_token_type") != typeIDJAG || r.PostFormValue("subject_token_type") != typeIDToken:
		return refuse("invalid_request", "Only an ID token is exchanged, and only for an ID-JAG.")
	case user == nil || user.Subject != employee:
		return refuse("invalid_grant", "The ID token is not valid for this client.")
	case r.PostFormValue("audience") != d.Issuer:
		return refuse("invalid_target", "No policy connects this client to that audience.")
	case len(without(strings.Fields(r.PostFormValue("scope")), scopeRead, scopeWrite)) > 0:
		return refuse("invalid_scope", "Company policy allows only "+scopeRead+" and "+scopeWrite+".")
	}
	v := d.vouch(providerPath, user.Subject, d.Issuer, 5*time.Minute)
	v.Resource, v.ClientID, v.Scope = r.PostFormValue("resource"), PublicClientID, r.PostFormValue("scope")
	grant, err := d.signVouching(headerIDJAG, v)
	if err != nil {
		return refuse("server_error", err.Error())
	}
	sendJSON(w, http.StatusOK, map[string]string{"access_token": grant, "issued_token_type": typeIDJAG, "token_type": "N_A"})
	return nil
}

// grantToAssertion is RFC 7523 §2.1. An ID-JAG is for one client, and decides the scopes and the resource itself.
func (d *deployment) grantToAssertion(c *client, r *http.Request) (*grant, *oauthError) {
	assertion := r.PostFormValue("assertion")
	v := cmp.Or(d.readVouching(assertion, headerIDJAG, d.Issuer), d.readVouching(assertion, "JWT", d.Issuer))
	switch {
	case v == nil:
		return nil, refuse("invalid_grant", "The assertion is not valid.")
	case v.Subject == workload:
		v.Resource, v.Scope = r.PostFormValue("resource"), r.PostFormValue("scope")
	case v.ClientID != c.ID:
		return nil, refuse("invalid_grant", "The ID-JAG was issued for another client.")
	}
	a := &authorization{client: c, resource: v.Resource, scopes: strings.Fields(v.Scope)}
	refusal := d.checkTarget(a)
	if refusal != nil {
		return nil, refusal
	}
	return &grant{authorization: a, connection: d.notes.connect(v.Subject, workspaces()[0])}, nil
}
