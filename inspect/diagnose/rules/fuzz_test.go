package rules_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"golang.org/x/net/http/httpguts"

	"mcpwalk/flow"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

// wantCompleteFindings walks, and wants whatever is found to be fit to show.
func wantCompleteFindings(t *testing.T, setups ...setup) {
	t.Helper()
	r := newRig(t, setups)
	r.config.Dial = func(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
		if "http://"+address != r.mock.URL { // The input may name any port.
			return nil, errors.New("that is not the mock")
		}
		return dialer.DialContext(ctx, "tcp", address)
	}
	var cancel func()
	r.ctx, cancel = context.WithTimeout(r.ctx, 2*time.Second) // The input may ask for any wait.
	defer cancel()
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

func FuzzProofRefusal(f *testing.F) {
	f.Add(`error="use_dpop_nonce", algs="ES256 PS256"`, "nonce-1", "Fri, 02 Jan 2026 03:04:05 GMT")
	f.Add(`error="invalid_dpop_proof", error_description="htu mismatch", Bearer realm=a`, "", "")
	f.Fuzz(func(t *testing.T, params, nonce, date string) {
		if httpguts.ValidHeaderFieldValue(params + nonce + date) {
			wantCompleteFindings(t, refusingProof(params, "DPoP-Nonce", nonce, "Date", date))
		}
	})
}

// FuzzAssertion gives the same claims to a workload's JWT, or to an ID token and the ID-JAG that it is exchanged for.
func FuzzAssertion(f *testing.F) {
	const claims = `"aud":["$","sso"],"azp":"sso","sub":"a","client_id":"mine","resource":"$/mcp","scope":"a b","exp":4e9,"nbf":1,`
	f.Add(claims, true)
	f.Add(claims, false)
	f.Fuzz(func(t *testing.T, claims string, isWorkload bool) {
		document := `{` + claims + `"iss":"$/idp"}`
		login := asEmployee(claims, issuingAs(trace.IDJAGType, Unsigned(document)))
		if isWorkload {
			login = asWorkload(document)
		}
		wantCompleteFindings(t, login, on("/token", Send(400, `{"error":"invalid_grant"}`)))
	})
}

func FuzzTask(f *testing.F) {
	f.Add(`"status":"completed","result":`+Done+`,"ttlMs":5,"pollIntervalMs":1,"statusMessage":"a",`, true)
	f.Add(`"status":"failed","error":{"code":1,"message":"b"},"ttl":5,"pollInterval":1,`, false)
	f.Add(`"status":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":`+PageRequest("https://a.test")+`}},`, true)
	f.Fuzz(func(t *testing.T, members string, isModern bool) {
		era, tool := withLegacyTasks, "t"
		if isModern {
			era, tool = withTasks, "write"
		}
		wantCompleteFindings(t, open, era, calling(tool, ""), on("tasks/get", InTurn(Task("cancelled", members), Task("cancelled", ""))))
	})
}
