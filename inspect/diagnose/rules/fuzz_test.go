package rules_test

import (
	"testing"

	"mcpwalk/flow"
	. "mcpwalk/internal/mock"
)

// wantCompleteFindings walks, and wants whatever is found to be fit to show.
func wantCompleteFindings(t *testing.T, setups ...setup) {
	t.Helper()
	r := newRig(t, setups)
	r.run()
	for _, finding := range r.walk.Findings() {
		checkComplete(t, finding)
	}
}

func FuzzClientDocument(f *testing.F) {
	f.Add("{" + soundDocument)
	f.Add(`{"jwks":{"keys":[{"kty":"EC","d":"x"}]},"token_endpoint_auth_method":"private_key_jwt","grant_types":[1],"redirect_uris":["http://[::1]:1/a"]}`)
	f.Fuzz(func(t *testing.T, document string) {
		wantCompleteFindings(t, withDocument(Send(200, document)), checking(flow.Discovery, nil))
	})
}
