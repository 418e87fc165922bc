package demo

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
)

// tokenReply is RFC 6749 §5.1.
type tokenReply struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token,omitempty"`
	Scope        string `json:"scope"`
}

func (d *deployment) exchange(w http.ResponseWriter, r *http.Request) *oauthError {
	if refusal := d.exchanging.run(r); refusal != nil {
		return refusal
	}
	c, refusal := d.authenticate(r)
	if refusal != nil {
		return refusal
	}
	key, refusal := d.keyOfGrant(w, r)
	if refusal != nil {
		return refusal
	}
	var g *grant
	grantType := r.PostFormValue("grant_type")
	switch grantType {
	case grantCode:
		g, refusal = d.redeemCode(c, r)
	case grantRefresh:
		g, refusal = d.redeemRefreshToken(c, key, r)
	case grantCredentials:
		g, refusal = d.grantToClient(c, r)
	case grantAssertion:
		g, refusal = d.grantToAssertion(c, r)
	default:
		refusal = refuse("unsupported_grant_type", "grant_type must be "+either([]string{grantCode, grantRefresh, grantCredentials, grantAssertion})+".")
	}
	if refusal != nil {
		return refusal
	}
	scopes := g.scopes
	if narrower := strings.Fields(r.PostFormValue("scope")); grantType == grantRefresh && len(narrower) > 0 {
		scopes = narrower
	}
	audience := g.resource
	if !d.keeps(audienceCheck) {
		audience = cmp.Or(r.PostFormValue("resource"), audience)
	}
	reply, err := d.issue(g, scopes, audience, key)
	if err != nil {
		return refuse("server_error", err.Error())
	}
	if grantType == grantCode || grantType == grantRefresh { // The other grants can simply be made again.
		reply.RefreshToken = d.secrets.mint()
		d.ledger.refresh.put(reply.RefreshToken, &voucher{grant: g, key: key})
	}
	d.sendToken(w, reply)
	return nil
}

func (d *deployment) redeemCode(c *client, r *http.Request) (*grant, *oauthError) {
	code := d.ledger.codes.get(r.PostFormValue("code"))
	digest := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	redirectURI := r.PostFormValue("redirect_uri")
	switch {
	case code == nil || code.client != c || time.Since(code.approvedAt) > codeLifetime:
		return nil, refuse("invalid_grant", "The authorization code is unknown or has expired.")
	case redirectURI != "" && redirectURI != code.redirectURI:
		return nil, refuse("invalid_grant", "redirect_uri is not the one in the authorization request.")
	case d.keeps(pkceCheck) && base64.RawURLEncoding.EncodeToString(digest[:]) != code.challenge:
		return nil, badVerifier()
	}
	return d.spend(code, r, singleUseCodes)
}

func badVerifier() *oauthError { return refuse("invalid_grant", "PKCE verification failed") }

func (d *deployment) redeemRefreshToken(c *client, key string, r *http.Request) (*grant, *oauthError) {
	token := d.ledger.refresh.get(r.PostFormValue("refresh_token"))
	switch {
	case token == nil || token.client != c, c.Secret == "" && token.key != "" && token.key != key:
		return nil, badRefreshToken()
	case len(without(strings.Fields(r.PostFormValue("scope")), token.scopes...)) > 0:
		return nil, refuse("invalid_scope", "A refresh cannot add a scope.")
	}
	return d.spend(token, r, singleUseRefresh)
}

func badRefreshToken() *oauthError {
	return refuse("invalid_grant", "Unknown or invalid refresh token.")
}

// spend takes a second use as a sign of theft and ends the grant (OAuth 2.1 §4.1.3, §4.3.1).
func (d *deployment) spend(v *voucher, r *http.Request, singleUse safeguard) (*grant, *oauthError) {
	resource := r.PostFormValue("resource")
	switch {
	case d.keeps(audienceCheck) && resource != "" && strings.TrimSuffix(resource, "/") != strings.TrimSuffix(v.resource, "/"):
		return nil, refuse("invalid_target", "resource is not the one that was authorized.")
	case v.revoked.Load() || !d.notes.isActive(v.connection):
		return nil, refuse("invalid_grant", "The grant has been revoked.")
	}
	if wasSpent := v.spent.Swap(true); wasSpent && d.keeps(singleUse) {
		v.revoked.Store(true)
		return nil, refuse("invalid_grant", "This was already used. The grant has been revoked.")
	}
	return v.grant, nil
}

func (d *deployment) grantToClient(c *client, r *http.Request) (*grant, *oauthError) {
	if !slices.Contains(c.Grants, grantCredentials) {
		return nil, refuse("unauthorized_client", "This client may not use client_credentials.")
	}
	a := &authorization{client: c, resource: r.PostFormValue("resource"), scopes: strings.Fields(r.PostFormValue("scope"))}
	if refusal := d.checkTarget(a); refusal != nil {
		return nil, refusal
	}
	return &grant{authorization: a, connection: d.notes.connect(c.ID, workspaces()[0])}, nil
}

func (d *deployment) openAccess(g *grant, scopes []string, key string) *access {
	a := &access{id: rand.Text(), grant: g, scopes: scopes, key: key, projectsAtIssue: d.notes.projectsOf(g.connection)}
	d.ledger.accesses.put(a.id, a)
	return a
}

func (d *deployment) issue(g *grant, scopes []string, audience, key string) (tokenReply, error) {
	now, lifetime := time.Now().Unix(), int64(math.Ceil(d.opts.TokenLifetime.Seconds()))
	c := &claims{
		Issuer:     d.issuer,
		Audience:   audience,
		Subject:    g.connection.user,
		ClientID:   g.client.ID,
		Scope:      strings.Join(scopes, " "),
		Connection: g.connection.id,
		IssuedAt:   now,
		Expiry:     now + lifetime,
		ID:         d.openAccess(g, scopes, key).id,
	}
	if key != "" {
		c.Key = &binding{key}
	}
	d.claims.apply(c)
	token, err := d.sign(c)
	d.secrets.add(token)
	reply := tokenReply{AccessToken: token, TokenType: "Bearer", ExpiresIn: lifetime, Scope: c.Scope}
	if key != "" {
		reply.TokenType = dpop
	}
	return reply, err
}

// revokeToken is RFC 7009. Either kind of token ends the whole grant, and an unknown one is no error.
func (d *deployment) revokeToken(_ http.ResponseWriter, r *http.Request) *oauthError {
	c, refusal := d.authenticate(r)
	if refusal != nil {
		return refusal
	}
	var g *grant
	token := r.PostFormValue("token")
	if refresh := d.ledger.refresh.get(token); refresh != nil {
		g = refresh.grant
	} else if _, a := d.ledger.read(token); a != nil {
		g = a.grant
	}
	if g != nil && g.client == c {
		g.revoked.Store(true)
	}
	return nil
}
