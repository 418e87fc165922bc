package chain

import (
	"crypto"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// The errors of RFC 9449 §12.2.
const (
	NonceWanted  = "use_dpop_nonce"
	InvalidProof = "invalid_dpop_proof"
)

// ReadProof reads the DPoP header of a request. It returns nil unless that is a JWT.
func ReadProof(headers parse.Fields) *trace.Proof {
	jwt := parse.DecodeJWT(headers.Get(trace.DPoP))
	if jwt == nil {
		return nil
	}
	proof := &trace.Proof{
		Algorithm: gjson.Get(jwt.Header, "alg").Str, Method: jwt.Claim("htm").Str, URL: jwt.Claim("htu").Str,
		IssuedAt: jwt.Time("iat"), Nonce: jwt.Claim("nonce").Str, TokenHash: jwt.Claim("ath").Str,
	}
	var key jose.JSONWebKey
	if key.UnmarshalJSON([]byte(gjson.Get(jwt.Header, "jwk").Raw)) == nil {
		proof.Thumbprint = Thumbprint(key)
	}
	return proof
}

// Thumbprint is the name by which a token's cnf.jkt knows a key (RFC 7638). A symmetric key has none.
func Thumbprint(key jose.JSONWebKey) string {
	sum, err := key.Thumbprint(crypto.SHA256)
	if err != nil {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(sum)
}

// KeyOf is the key that has signed a proof: one that is known in full, or else what the proof shows of it.
func (s State) KeyOf(proof *trace.Proof) *trace.ProofKey {
	switch {
	case proof == nil:
		return nil
	case s.ProofKey != nil && s.ProofKey.Thumbprint == proof.Thumbprint:
		return s.ProofKey
	case s.Token != nil && s.Token.Key != nil && s.Token.Key.Thumbprint == proof.Thumbprint:
		return s.Token.Key
	}
	return &trace.ProofKey{Algorithm: proof.Algorithm, Thumbprint: proof.Thumbprint}
}

// RequiresProof reports whether the MCP server has said that it takes no Bearer token.
func (s State) RequiresProof() bool {
	_, offersBearer := s.Challenge.Bearer()
	_, offersDPoP := s.Challenge.DPoP()
	// A server may answer a token in that token's scheme alone, so the answer to a bound one does not show what is on offer.
	onlyDPoP := offersDPoP && !offersBearer && !s.Challenge.Bound
	return onlyDPoP || s.Resource.Field("dpop_bound_access_tokens_required").Type == gjson.True
}

const algorithmsField = "dpop_signing_alg_values_supported"

// IssuerAlgorithms lists those that the authorization server takes for proofs, if it says.
func (s State) IssuerAlgorithms() []string { return s.Server.List(algorithmsField) }

// ResourceAlgorithms lists those that the MCP server takes for proofs, if it says.
func (s State) ResourceAlgorithms() []string {
	challenge, _ := s.Challenge.DPoP()
	return Union(strings.Fields(challenge.Params.Get("algs")), parse.Strings(s.Resource.Field(algorithmsField)))
}

// ProofError is NonceWanted or InvalidProof if the reply refuses the request with that error, and else empty.
func (x *Exchange) ProofError() string {
	if x.Response.Status != http.StatusBadRequest && x.Response.Status != http.StatusUnauthorized {
		return ""
	}
	reply, _ := OAuthReply(x.Response)
	hasSucceeded := reply.Get("result").Exists() && reply.Get("result.isError").Type != gjson.True
	if hasSucceeded || x.Response.IsStream() { // The call may have run, so it must not simply go again.
		return ""
	}
	for _, code := range []string{ReadChallenge(x).Param("error"), reply.Get("error").Str} {
		if slices.Contains([]string{NonceWanted, InvalidProof}, code) {
			return code
		}
	}
	return ""
}

// AsksForNonce reports whether the server wants the request again, with a nonce in its proof (RFC 9449 §8 and §9).
func (x *Exchange) AsksForNonce() bool { return x.ProofError() == NonceWanted }

// OfferedNonce is what the reply wants in the next proof, if anything.
func (x *Exchange) OfferedNonce() string { return x.Response.Headers.Get("DPoP-Nonce") }

// readProofRefusal concludes a request whose proof was turned down, which no new token would help.
func readProofRefusal(x *Exchange) Conclusion {
	if x.AsksForNonce() && x.OfferedNonce() != "" {
		return withRemedy(UseNonce, "the proof needs the server's nonce")
	}
	return Halted(trace.HaltReply, "")
}
