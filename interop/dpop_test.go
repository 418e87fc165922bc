//go:build interop

package interop

import (
	"net/http"
	"testing"
)

// oidc-provider checks the proofs of the grant and of the refresh, and the MCP server checks its own with jose.
func TestDPoPWithOIDCProvider(t *testing.T) {
	t.Parallel()
	for name, nonces := range map[string]bool{"plain": false, "nonces": true} {
		t.Run(name, func(t *testing.T) {
			issuer := nodeLauncher.serve(t, "provider", options{Approves: true, Nonces: nonces})
			endpoint := nodeLauncher.serve(t, "bound", options{Issuer: issuer}) + "/mcp"
			r := mcpwalk(t, nobody, "check", endpoint, "--login", "--authorize", "follow", "--json").want(t, 0, 0).report(t)
			wantText(t, r.passed(t, "token"), "DPoP-bound")
			r.passed(t, "call")
			wantText(t, r.passed(t, "refresh"), "DPoP-bound")
			wantNoAlarm(t, r, "dpop-required")

			askedForNonce := false
			for _, x := range r.Exchanges {
				askedForNonce = askedForNonce || x.Step == "token" && x.Status == http.StatusBadRequest
			}
			if askedForNonce != nonces {
				t.Errorf("the token endpoint asked for a nonce: %t", askedForNonce)
			}
		})
	}
}

// The TypeScript SDK knows only the Bearer scheme, and does not look at a token's cnf.
func TestDPoPOnABearerServerIsNamed(t *testing.T) {
	t.Parallel()
	issuer := nodeLauncher.serve(t, "provider", options{Approves: true})
	endpoint := nodeLauncher.serve(t, "sdk1", options{Issuer: issuer}) + "/mcp"
	r := mcpwalk(t, nobody, "check", endpoint, "--login", "--dpop", "always", "--authorize", "follow", "--json").want(t, 1, 0).report(t)
	wantText(t, r.Verdict.Rule, "dpop-scheme-refused")
}
