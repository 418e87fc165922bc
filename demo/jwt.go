package demo

import (
	"crypto/ecdsa"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// claims is RFC 9068 §2.2, plus the connection.
type claims struct {
	Issuer     string   `json:"iss"`
	Audience   string   `json:"aud"`
	Subject    string   `json:"sub"`
	ClientID   string   `json:"client_id"`
	Scope      string   `json:"scope"`
	Connection string   `json:"connection"`
	IssuedAt   int64    `json:"iat"`
	Expiry     int64    `json:"exp"`
	ID         string   `json:"jti"`
	Key        *binding `json:"cnf,omitempty"`
}

// binding is RFC 9449 §6.1.
type binding struct {
	Thumbprint string `json:"jkt"`
}

type signingKey struct {
	id      string
	private *ecdsa.PrivateKey
}

func newSigningKey() *signingKey { return &signingKey{strings.ToLower(rand.Text()[:8]), newKey()} }

func (k *signingKey) sign(c *claims) (string, error) { return k.signAs("at+jwt", c) }

func (k *signingKey) signAs(typ jose.ContentType, c any) (string, error) {
	key := jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: k.private, KeyID: k.id}}
	signer, err := jose.NewSigner(key, new(jose.SignerOptions).WithType(typ))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(c).Serialize()
}

func (d *deployment) serveKeys(w http.ResponseWriter, _ *http.Request) {
	key := jose.JSONWebKey{Key: d.ledger.key.private.Public(), KeyID: d.ledger.key.id, Algorithm: string(jose.ES256), Use: "sig"}
	sendJSON(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key}})
}

// read gives a nil access unless the token bears this server's signature.
func (l *ledger) read(token string) (c claims, a *access) {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.ES256})
	if err == nil {
		err = parsed.Claims(l.key.private.Public(), &c)
	}
	if err != nil {
		return c, nil
	}
	return c, l.accesses.get(c.ID)
}

// Like most real servers, this one does not say which check a token failed.
var (
	errInvalidToken = errors.New("the access token is not valid")
	errExpiredToken = errors.New("the access token has expired")
)

func (d *deployment) verifyToken(token, origin string) (*access, error) {
	c, a := d.ledger.read(token)
	switch {
	case a == nil || a.grant.revoked.Load() || c.Issuer != d.issuer || d.keeps(audienceCheck) && !d.names(c.Audience, origin):
		return nil, errInvalidToken
	case time.Now().Unix() > c.Expiry: // the last second counts, so a token lasts at least expires_in
		return nil, errExpiredToken
	}
	return a, nil
}
