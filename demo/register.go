package demo

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// The clients that need no registration.
const (
	PublicClientID       = "demo-public"
	ConfidentialClientID = "demo-confidential"
	ConfidentialSecret   = "demo-secret"
)

// client is both the request and the reply of RFC 7591 §3.
type client struct {
	ID              string   `json:"client_id"`
	IssuedAt        int64    `json:"client_id_issued_at"`
	Secret          string   `json:"client_secret,omitempty"`
	SecretExpiresAt *int64   `json:"client_secret_expires_at,omitempty"`
	Name            string   `json:"client_name,omitempty"`
	ApplicationType string   `json:"application_type,omitempty"`
	RedirectURIs    []string `json:"redirect_uris"`
	Grants          []string `json:"grant_types"`
	ResponseTypes   []string `json:"response_types"`
	AuthMethod      string   `json:"token_endpoint_auth_method"`
}

func preRegistered() []*client {
	callbacks := []string{"http://127.0.0.1/callback", "http://localhost/callback", "http://[::1]/callback"}
	return []*client{
		{ID: PublicClientID, Name: "Demo public client", RedirectURIs: callbacks, AuthMethod: authNone},
		{ID: ConfidentialClientID, Name: "Demo confidential client", RedirectURIs: callbacks, AuthMethod: authBasic,
			Secret: ConfidentialSecret, Grants: []string{grantCredentials}},
	}
}

func (d *deployment) register(w http.ResponseWriter, r *http.Request) *oauthError {
	c := &client{AuthMethod: authBasic}
	if err := json.NewDecoder(r.Body).Decode(c); err != nil {
		return refuse("invalid_client_metadata", "The body must be a JSON object of client metadata.")
	}
	if refusal := cmp.Or(c.validate(), d.registering.run(c)); refusal != nil {
		return refusal
	}
	c.ID, c.IssuedAt = "client-"+strings.ToLower(rand.Text()[:12]), time.Now().Unix()
	c.Grants, c.ResponseTypes = []string{grantCode, grantRefresh}, []string{"code"}
	c.Secret, c.SecretExpiresAt = "", nil
	if c.AuthMethod != authNone {
		c.Secret, c.SecretExpiresAt = d.secrets.mint(), new(int64)
	}
	d.ledger.clients.put(c.ID, c)
	sendJSON(w, http.StatusCreated, c)
	return nil
}

func (c *client) validate() *oauthError {
	if !slices.Contains(authMethods(), c.AuthMethod) {
		return refuse("invalid_client_metadata", "token_endpoint_auth_method must be "+either(authMethods())+".")
	}
	if len(c.RedirectURIs) == 0 || slices.ContainsFunc(c.RedirectURIs, unsafeRedirect) {
		return refuse("invalid_redirect_uri", "Give at least one redirect URI: https, loopback http or an app's scheme, with no fragment.")
	}
	return nil
}

func unsafeRedirect(uri string) bool {
	u, err := url.Parse(uri)
	return err != nil || u.Host == "" && u.Path == "" || u.Fragment != "" ||
		slices.Contains([]string{"", "javascript", "data", "file"}, u.Scheme) ||
		u.Scheme == "http" && !isLoopbackHost(u.Host)
}

// withoutLoopbackPort lets a native app pick its port at run time (RFC 8252 §7.3).
func withoutLoopbackPort(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "http" || !isLoopbackHost(u.Host) {
		return uri
	}
	u.Host = strings.TrimSuffix(u.Host, ":"+u.Port())
	return u.String()
}

func (d *deployment) mayRedirect(c *client, uri string) bool {
	if !d.keeps(redirectCheck) {
		return !unsafeRedirect(uri)
	}
	return slices.ContainsFunc(c.RedirectURIs, func(registered string) bool {
		return registered == uri || !d.exactPort && withoutLoopbackPort(registered) == withoutLoopbackPort(uri)
	})
}

// authenticate takes a secret in either the header or the body (RFC 6749 §2.3.1).
func (d *deployment) authenticate(r *http.Request) (*client, *oauthError) {
	id, secret := r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		id, _ = url.QueryUnescape(user) // a bad escape matches no client
		secret, _ = url.QueryUnescape(password)
	}
	if id == "" && r.PostFormValue("grant_type") == grantAssertion {
		return &client{ID: "demo-workload"}, nil // An assertion needs no client (RFC 7523 §3.1).
	}
	c := d.ledger.clients.get(id)
	if c == nil || subtle.ConstantTimeCompare([]byte(secret), []byte(c.Secret)) != 1 {
		return nil, badClient()
	}
	return c, nil
}

func badClient() *oauthError { return refuse("invalid_client", "Client authentication failed.") }
