package trace

import (
	"strings"
	"time"
)

// DPoP names the header of a proof, the scheme of a bound token, and that token's type (RFC 9449).
const DPoP = "DPoP"

// ProofKey is the key pair that signs a login's proofs.
type ProofKey struct {
	Algorithm  string `json:"alg"`
	Thumbprint string `json:"jkt"`                            // of the public key (RFC 7638)
	Private    string `json:"private,omitempty" secret:"key"` // PKCS #8 in base64; empty for another client's key
}

// Proof is what a request's DPoP header says. The header itself is masked in a record.
type Proof struct {
	Algorithm  string    `json:"alg"`
	Thumbprint string    `json:"jkt"`
	Method     string    `json:"htm" mask:"known"`
	URL        string    `json:"htu"`
	IssuedAt   time.Time `json:"iat,omitzero"`
	Nonce      string    `json:"nonce,omitempty"`
	TokenHash  string    `json:"ath,omitempty"`
}

// IsBound reports whether the token goes with a proof, and not as a Bearer token. A nil Token is not bound.
func (t *Token) IsBound() bool { return t != nil && t.Key != nil && strings.EqualFold(t.Type, DPoP) }
