package chain_test

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// A recorded client chooses its proof, and whatever that says has to fit in a trace.
func FuzzReadProof(f *testing.F) {
	f.Add(`{"alg":"ES256","jwk":{"kty":"EC","crv":"P-256","x":"AA","y":"AA"}}`, `{"htm":"POST","htu":"https://mcp.test/mcp","iat":1}`)
	f.Add(`{"alg":"HS256","jwk":{"kty":"oct","k":"AA"}}`, `{"iat":1e18,"nonce":7}`)
	f.Add(`{"alg":"RS256","jwk":{"kty":"RSA","n":"AA","e":"AQAB"}}`, `{"iat":-1e12}`)
	f.Add(`{"alg":"EdDSA","jwk":{"kty":"OKP","crv":"Ed25519","x":"AA"}}`, `{}`)
	f.Fuzz(func(t *testing.T, header, claims string) {
		encode := base64.RawURLEncoding.EncodeToString
		proof := chain.ReadProof(parse.Pairs("DPoP", encode([]byte(header))+"."+encode([]byte(claims))+".c2ln"))
		_, err := json.Marshal(proof)
		if err != nil {
			t.Error(err)
		}
	})
}
