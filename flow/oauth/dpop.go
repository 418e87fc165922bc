package oauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"slices"
	"strings"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// proofAlgorithms are those that mcpwalk signs proofs with, the most usual first.
var proofAlgorithms = strings.Fields("ES256 EdDSA ES384 ES512 PS256 RS256 PS384 RS384 PS512 RS512")

// ProofAlgorithm chooses one that both servers take. If there is none, their refusal will say more than a guess could.
func ProofAlgorithm(known chain.State) string {
	candidates := proofAlgorithms
	for _, listed := range [][]string{known.IssuerAlgorithms(), known.ResourceAlgorithms()} {
		common := slices.DeleteFunc(slices.Clone(candidates), func(algorithm string) bool { return !slices.Contains(listed, algorithm) })
		if len(common) > 0 {
			candidates = common
		}
	}
	return candidates[0]
}

// CodeBinding lists the parameters that bind an authorization code to a key (RFC 9449 §10). A nil key has none.
func CodeBinding(key *trace.ProofKey) parse.Fields {
	if key == nil {
		return nil
	}
	return parse.Pairs("dpop_jkt", key.Thumbprint)
}

// GenerateProofKey makes a key for an algorithm that ProofAlgorithm has chosen.
func GenerateProofKey(algorithm string) (*trace.ProofKey, error) {
	var private crypto.PrivateKey
	var err error
	switch algorithm {
	case "ES256":
		private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "ES384":
		private, err = ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	case "ES512":
		private, err = ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	case "EdDSA":
		_, private, err = ed25519.GenerateKey(rand.Reader)
	default:
		private, err = rsa.GenerateKey(rand.Reader, 2048)
	}
	if err != nil {
		return nil, err
	}
	return wire.NewProofKey(algorithm, private)
}
