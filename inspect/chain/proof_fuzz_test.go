package chain_test

import (
	"encoding/base64"
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// FuzzProof wants any client's proof to give a whole SHA-256 thumbprint, or none.
func FuzzProof(f *testing.F) {
	const claims, zeros = `{"htm":"POST","htu":"https://a.example/mcp","iat":1.5e9,"nonce":"n","ath":"h"}`, "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	f.Add(`{"alg":"RS256","jwk":{"kty":"RSA","n":"wwE","e":"AQAB"}}`, claims)
	f.Add(`{"alg":"EdDSA","jwk":{"kty":"OKP","crv":"Ed25519","x":"`+zeros+`"}}`, claims)
	f.Add(`{"alg":"ES256","jwk":{"kty":"EC","crv":"P-256","x":"`+zeros+`","y":"`+zeros+`","x5c":[]}}`, claims)
	f.Add(`{"alg":"HS256","jwk":{"kty":"oct","k":"AA"}}`, claims)
	f.Fuzz(func(t *testing.T, header, claims string) {
		encode := base64.RawURLEncoding.EncodeToString
		proof := chain.ReadProof(parse.Pairs(trace.DPoP, encode([]byte(header))+"."+encode([]byte(claims))+".c2ln"))
		if proof != nil && proof.Thumbprint != "" && len(proof.Thumbprint) != len(zeros) {
			t.Errorf("%s has the thumbprint %q", header, proof.Thumbprint)
		}
	})
}
