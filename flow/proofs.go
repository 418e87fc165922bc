package flow

import (
	"context"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Proofs says when a login binds its token to a key (RFC 9449).
type Proofs string

// The choices of --dpop. The zero value binds a token where the MCP server takes no other.
const (
	AlwaysProve Proofs = "always"
	NeverProve  Proofs = "never"
)

// whyProve is empty if the coming login goes without proofs.
func (l *link) whyProve() string {
	known := l.State()
	switch {
	case l.config.Proofs == NeverProve:
		return ""
	case l.config.ProofKey != nil:
		return "--dpop-key"
	case l.config.Proofs == AlwaysProve:
		return "--dpop always"
	case known.RequiresProof():
		return "the MCP server requires DPoP"
	case known.Token.IsBound(): // A later challenge need not repeat the demand.
		return "the former token was bound"
	}
	return ""
}

// proofKey returns the key for the coming grant, or nil for a Bearer token.
// A walk keeps its key while the algorithm suits, so a code is redeemed with the key that it is bound to.
func (l *link) proofKey(a *attempt) (*trace.ProofKey, error) {
	why, known := l.whyProve(), a.State()
	if why == "" {
		return nil, nil
	}
	key, algorithm := l.config.ProofKey, oauth.ProofAlgorithm(known)
	switch {
	case key != nil:
	case known.ProofKey != nil && known.ProofKey.Algorithm == algorithm:
		key = known.ProofKey
	default:
		var err error
		key, err = oauth.GenerateProofKey(algorithm)
		if err != nil {
			return nil, &trace.Halt{Kind: trace.HaltSettings, Detail: err.Error()}
		}
	}
	a.Learn(trace.Facts{ProofKey: key})
	a.Note("proof", "DPoP, "+key.Algorithm, why)
	return key, nil
}

// previewProof names no key, as the step has yet to make it.
func (l *link) previewProof(name, value string) []trace.Note {
	why := l.whyProve()
	if why == "" {
		return nil
	}
	return []trace.Note{{Name: name, Value: value, From: why}}
}

// givenToken is the user's own, which is bound if its key was given too.
func (t *tokens) givenToken() *trace.Token {
	token := chain.NewToken(t.given, trace.FromUser)
	if t.config.ProofKey != nil {
		token.Type, token.Key = trace.DPoP, t.config.ProofKey
	}
	return token
}

// asBearer presents a bound token as a thief would: without a proof.
func asBearer(request wire.Request, token *trace.Token) wire.Request {
	request.Credential = wire.Bearer(token.Access)
	return request.For(trace.ProbeAsBearer)
}

// tryWithoutProof finds out whether the binding protects anything. The request without a token shows that one is needed.
func (w *Walker) tryWithoutProof(ctx context.Context, a *attempt) {
	known := w.State()
	if !known.Token.IsBound() || known.Session == nil || known.Session.OverSSE {
		return
	}
	bare := w.mcp.Build(known, gatedRequest(known)).For(trace.ProbeMethod)
	bare.Credential = nil
	a.DoAll(ctx, bare, asBearer(w.mcp.Build(known, gatedRequest(known)), known.Token))
}
