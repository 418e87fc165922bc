package demo

import (
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	dpop        = "DPoP" // the header, the scheme and the token type
	nonceHeader = "DPoP-Nonce"
	proofWindow = 5 * time.Minute
)

// A proofPolicy is how one of the two servers checks proofs (RFC 9449 §4.3).
type proofPolicy struct {
	algorithm jose.SignatureAlgorithm
	nonce     func() string // nil if it wants none
	now       func() time.Time
	origin    func(*http.Request) string // by which it knows itself
}

func (s *Server) healthyProofPolicy() proofPolicy {
	return proofPolicy{algorithm: jose.ES256, now: time.Now, origin: s.originOf}
}

func badProof(description string) *oauthError { return refuse("invalid_dpop_proof", description) }

// checkProof returns the thumbprint of the key that has signed a request. The token is empty at the token endpoint.
func (d *deployment) checkProof(policy proofPolicy, w http.ResponseWriter, r *http.Request, token string) (string, *oauthError) {
	if len(r.Header.Values(dpop)) != 1 {
		return "", badProof("The request needs one DPoP header.")
	}
	signed, err := jose.ParseSignedCompact(r.Header.Get(dpop), []jose.SignatureAlgorithm{policy.algorithm})
	if err != nil {
		return "", badProof("The proof is malformed, or its alg is not supported.")
	}
	header := signed.Signatures[0].Protected
	if header.JSONWebKey == nil || header.ExtraHeaders[jose.HeaderType] != "dpop+jwt" {
		return "", badProof("The proof needs a jwk, and the typ dpop+jwt.")
	}
	var proof struct {
		ID        string  `json:"jti"`
		Method    string  `json:"htm"`
		URL       string  `json:"htu"`
		IssuedAt  float64 `json:"iat"`
		TokenHash string  `json:"ath"`
		Nonce     string  `json:"nonce"`
	}
	payload, err := signed.Verify(header.JSONWebKey)
	if err != nil || json.Unmarshal(payload, &proof) != nil {
		return "", badProof("The proof's signature is not valid.")
	}
	tokenHash := sha256.Sum256([]byte(token))
	switch {
	case proof.Method != r.Method:
		return "", badProof("htm does not match the request.")
	case proof.URL != policy.origin(r)+r.URL.Path:
		return "", badProof("htu does not match the request.")
	case policy.now().Sub(time.Unix(int64(proof.IssuedAt), 0)).Abs() > proofWindow:
		return "", badProof("iat is outside the acceptable window.")
	case token != "" && proof.TokenHash != base64.RawURLEncoding.EncodeToString(tokenHash[:]):
		return "", badProof("ath does not match the access token.")
	case proof.ID == "" || !d.ledger.proofs.putNew(proof.ID, true):
		return "", badProof("jti is missing, or has been used before.")
	}
	if policy.nonce != nil {
		current := policy.nonce()
		w.Header().Set(nonceHeader, current)
		if proof.Nonce != current {
			return "", refuse("use_dpop_nonce", "Put the nonce of this reply in the proof.")
		}
	}
	thumbprint, err := header.JSONWebKey.Thumbprint(crypto.SHA256)
	if err != nil {
		return "", badProof("The proof's jwk has no thumbprint.")
	}
	return base64.RawURLEncoding.EncodeToString(thumbprint), nil
}

// keyOfGrant is the thumbprint that a token request asks to be bound to, or empty for a Bearer token.
func (d *deployment) keyOfGrant(w http.ResponseWriter, r *http.Request) (string, *oauthError) {
	if r.Header.Get(dpop) == "" || !d.keeps(tokenBinding) {
		return "", nil
	}
	return d.checkProof(d.issuerProofs, w, r, "")
}

// admit checks a request's token, and that it comes in the way that it was issued for (RFC 9449 §7).
func (d *deployment) admit(v *visit, token string) (*access, error) {
	a, err := d.verify(token, d.originOf(v.Request))
	switch {
	case err != nil:
		return nil, err
	case presentsBoundToken(v.Request):
		key, refusal := d.checkProof(d.resourceProofs, v.w, v.Request, token)
		if refusal != nil {
			return nil, refusal
		}
		if key != a.key {
			return nil, refuse("invalid_token", "the access token is not bound to the key of the proof")
		}
	case a.key != "" && d.keeps(proofCheck), a.key == "" && d.requireProof:
		return nil, refuse("invalid_token", "the access token must be bound, and come with a DPoP proof")
	}
	return a, nil
}

func presentsBoundToken(r *http.Request) bool {
	scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, dpop)
}

// requiringProofs has the MCP server take only bound tokens, and then changes more.
func requiringProofs(more func(*deployment)) func(*deployment) {
	return func(d *deployment) {
		d.requireProof = true
		more(d)
	}
}

func steadyNonce() func() string {
	nonce := rand.Text()
	return func() string { return nonce }
}

func proofQuirks() []twist {
	return []twist{
		def("dpop-required", "Only DPoP-bound tokens are taken, and both servers want a nonce.", requiringProofs(func(d *deployment) {
			d.issuerProofs.nonce, d.resourceProofs.nonce = steadyNonce(), steadyNonce()
		})),
		def("dpop-lax", "DPoP is required, but a bound token also works without its proof.", requiringProofs(dropping(proofCheck))),
	}
}

func proofFaults() []twist {
	return []twist{
		def("dpop-unbound", "DPoP is required, but the token endpoint ignores proofs.", requiringProofs(dropping(tokenBinding))),
		def("dpop-algorithm", "The token endpoint lists ES256 for proofs, but takes only RS256.", requiringProofs(func(d *deployment) {
			d.issuerProofs.algorithm = jose.RS256
		})),
		def("dpop-inner-url", "Behind a proxy, the MCP server expects its inner URL in a proof.", requiringProofs(func(d *deployment) {
			d.resourceProofs.origin = func(*http.Request) string { return "http://notes.internal:8080" }
		})),
		def("dpop-clock", "The MCP server's clock is fast, so every proof seems old.", requiringProofs(func(d *deployment) {
			d.resourceProofs.now = func() time.Time { return time.Now().Add(2 * proofWindow) }
			d.tamper(atEndpoint, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Date", d.resourceProofs.now().UTC().Format(http.TimeFormat))
			})
		})),
		def("dpop-endless-nonce", "The MCP server forgets each nonce that it gives.", requiringProofs(func(d *deployment) {
			d.resourceProofs.nonce = rand.Text
		})),
	}
}
