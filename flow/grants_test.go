package flow_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"mcpwalk/flow"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

func TestACodeIsBoundToTheKeyThatRedeemsIt(t *testing.T) {
	for _, proofs := range []flow.Proofs{flow.AlwaysProve, flow.NeverProve} {
		server := mock.New(t)
		r := onMock(t, server, flow.Config{Goal: flow.Login, Proofs: proofs})
		r.must(r.Run(t.Context()))
		var want string
		if proofs == flow.AlwaysProve {
			want = chain.ReadProof(parse.Pairs(trace.DPoP, server.Seen("/token")[0].Header.Get(trace.DPoP))).Thumbprint
		}
		got := server.Seen("/authorize")[0].URL.Query().Get("dpop_jkt")
		if got != want {
			t.Errorf("with %s, dpop_jkt is %q, want %q", proofs, got, want)
		}
	}
}

func issuingAs(tokenType, token string) http.HandlerFunc {
	return mock.Send(200, fmt.Sprintf(`{"access_token":%q,"issued_token_type":%q}`, token, tokenType))
}

var issuingIDJAG = issuingAs(trace.IDJAGType, "mock-id-jag-0123456789")

// asEmployee is an enterprise login, at an identity provider that answers the exchange so.
func asEmployee(t *testing.T, server *mock.Server, exchange http.HandlerFunc) *rig {
	server.On("/idp/.well-known/openid-configuration", mock.Send(200, `{"issuer":"$/idp","token_endpoint":"$/idp/token"}`)).On("/idp/token", exchange)
	config := flow.Config{Goal: flow.Whole, Grant: trace.Enterprise, ClientID: "mine", Disposable: true}
	config.IdentityProvider.IDToken.Value = mock.Unsigned(`{"iss":"` + server.URL + `/idp","aud":"sso"}`)
	r := onMock(t, server, config)
	r.must(r.Run(t.Context()))
	return r
}

func TestAnEditOfTheExchangeChangesItsForm(t *testing.T) {
	const other = "another-id-token-0123456789"
	server := mock.New(t)
	r := asEmployee(t, server, issuingIDJAG)
	r.must(r.Retry(t.Context(), trace.StepExchange, trace.Edit{Params: parse.Pairs("subject_token", other)}))
	for _, request := range server.Seen() {
		if strings.Contains(request.URL.RawQuery, other) {
			t.Errorf("the ID token is in the URL %s", request.URL)
		}
	}
	sent := server.Seen("/idp/token")[1].Values().Get("subject_token")
	if sent != other {
		t.Errorf("the exchange had %s", sent)
	}
}

// issuingOnce gives a token that does not say when it expires, and refuses any further grant.
func issuingOnce() http.HandlerFunc {
	return mock.InTurn(mock.Send(200, `{"access_token":"`+mock.Token+`","token_type":"Bearer"}`), mock.Send(400, `{"error":"invalid_grant"}`))
}

// soaksPastExpiry wants a soak to end without a second grant, and with no blame on a server.
func (r *rig) soaksPastExpiry(server *mock.Server) {
	r.t.Helper()
	server.On("/mcp", mock.Challenge)
	r.must(r.Soak(r.t.Context(), time.Second, nil, func(flow.SoakProgress) {}))
	wantRequests(r.t, server, "/token", 1)
	r.wantFinding("soak-incomplete")
}

func TestASoakPresentsOnlyANewIDJAG(t *testing.T) {
	for name, second := range map[string]http.HandlerFunc{
		"an expired ID token": mock.Send(400, `{"error":"invalid_grant"}`),
		"another token":       issuingAs("urn:ietf:params:oauth:token-type:access_token", "for-the-provider-0123456789"),
	} {
		t.Run(name, func(t *testing.T) {
			server := mock.New(t).On("/token", issuingOnce())
			asEmployee(t, server, mock.InTurn(issuingIDJAG, second)).soaksPastExpiry(server)
			wantRequests(t, server, "/idp/token", 2)
		})
	}
}

func TestASoakBlamesNobodyForAWorkloadsExpiredJWT(t *testing.T) {
	server := mock.New(t).On("/token", issuingOnce())
	config := flow.Config{Goal: flow.Whole, Grant: trace.Workload, Disposable: true}
	config.Assertion.Value = mock.Unsigned(`{"aud":"` + server.URL + `","exp":1000}`)
	r := onMock(t, server, config)
	r.must(r.Run(t.Context()))
	r.soaksPastExpiry(server)
}
