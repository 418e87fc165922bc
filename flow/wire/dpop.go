package wire

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/url"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// maxNonces is how often one request is sent again for a nonce. The second time allows for one that has just been replaced.
const maxNonces = 2

// DPoP is a token that works only with a fresh proof of its key (RFC 9449 §7.1).
// Without a token it is the proof alone, as the token endpoint takes it.
type DPoP struct {
	Token string
	Key   *trace.ProofKey
}

func (d DPoP) Present(hop Hop) parse.Fields {
	proof, _ := d.Prove(hop) // A key is tried when it is made or loaded.
	if d.Token == "" {
		return parse.Pairs(trace.DPoP, proof)
	}
	return parse.Pairs("Authorization", trace.DPoP+" "+d.Token, trace.DPoP, proof)
}

// proofClaims are those of RFC 9449 §4.2.
type proofClaims struct {
	ID        string `json:"jti"`
	Method    string `json:"htm"`
	URL       string `json:"htu"`
	IssuedAt  int64  `json:"iat"`
	TokenHash string `json:"ath,omitempty"`
	Nonce     string `json:"nonce,omitempty"`
}

// Prove signs a proof that is good for one hop.
func (d DPoP) Prove(hop Hop) (string, error) {
	encoded, err := base64.RawURLEncoding.DecodeString(d.Key.Private)
	if err != nil {
		return "", err
	}
	private, err := x509.ParsePKCS8PrivateKey(encoded)
	if err != nil {
		return "", err
	}
	key := jose.SigningKey{Algorithm: jose.SignatureAlgorithm(d.Key.Algorithm), Key: private}
	signer, err := jose.NewSigner(key, (&jose.SignerOptions{EmbedJWK: true}).WithType("dpop+jwt"))
	if err != nil {
		return "", err
	}
	claims := proofClaims{ID: rand.Text(), Method: hop.Method, URL: targetURI(hop.URL), IssuedAt: time.Now().Unix(), Nonce: hop.Nonce}
	if d.Token != "" {
		sum := sha256.Sum256([]byte(d.Token))
		claims.TokenHash = base64.RawURLEncoding.EncodeToString(sum[:])
	}
	return jwt.Signed(signer).Claims(claims).Serialize()
}

// targetURI is a URL as the server sees it, without the query.
func targetURI(address string) string {
	whole := parse.URL(address)
	return (&url.URL{Scheme: whole.Scheme, Host: whole.Host, Path: cmp.Or(whole.Path, "/"), RawPath: whole.RawPath}).String()
}

// NewProofKey wraps a private key, once that has signed a proof with the algorithm.
func NewProofKey(algorithm string, private crypto.PrivateKey) (*trace.ProofKey, error) {
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	key := &trace.ProofKey{
		Algorithm: algorithm, Thumbprint: chain.Thumbprint(jose.JSONWebKey{Key: private}),
		Private: base64.RawURLEncoding.EncodeToString(encoded),
	}
	_, err = DPoP{Key: key}.Prove(Hop{})
	if err != nil {
		return nil, fmt.Errorf("the key cannot sign with %s: %w", algorithm, err)
	}
	return key, nil
}

// nonceGiver is a server that hands out nonces. The two servers may share an origin, and do not share their nonces (RFC 9449 §9).
type nonceGiver struct {
	origin string
	isMCP  bool
}

func giverOf(r Request) nonceGiver { return nonceGiver{parse.Origin(r.URL), r.MCP} }

// nonceFor is the nonce that the request has been told to use, or else the latest from its server.
func (c *Client) nonceFor(r Request) string {
	latest, _ := c.nonces.Load(giverOf(r))
	nonce, _ := latest.(string)
	return cmp.Or(r.nonce, nonce)
}

// takeNonce remembers the nonce of any reply, and reports whether the request should go again with it.
func (c *Client) takeNonce(r Request, x *chain.Exchange) (resend bool) {
	offered := x.OfferedNonce()
	if offered == "" {
		return false
	}
	c.nonces.Store(giverOf(r), offered)
	return x.Proof != nil && x.Proof.Nonce != offered && x.AsksForNonce() && r.noncesTried < maxNonces
}

// withNonce is the request that a demand for a nonce leads to.
func (r Request) withNonce(nonce string) Request {
	r.nonce = nonce
	r.noncesTried++
	if r.SingleUse != nil {
		return r.WithParams(r.SingleUse())
	}
	return r
}
