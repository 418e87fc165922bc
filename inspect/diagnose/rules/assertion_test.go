package rules_test

import (
	"encoding/base64"
	"net/http"
	"strings"

	"mcpwalk/demo"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

const providerPath = "/idp/.well-known/openid-configuration"

// jwtOf is a JWT with these claims, in which a $ stands for the mock's origin.
func (r *rig) jwtOf(claims string) string {
	return Unsigned(strings.ReplaceAll(claims, "$", r.mock.URL))
}

func asWorkload(claims string) setup {
	return func(r *rig) { r.config.Grant, r.config.Assertion.Value = trace.Workload, r.jwtOf(claims) }
}

func pinningIssuer(r *rig) { r.config.Issuer = r.mock.URL }

// asEmployee gives the walk an ID token with these further claims, from a provider that answers the exchange so.
func asEmployee(claims string, exchange http.HandlerFunc) setup {
	return func(r *rig) {
		r.config.Grant, r.config.ClientID = trace.Enterprise, "mine"
		r.config.IdentityProvider.IDToken.Value = r.jwtOf(`{` + claims + `"iss":"$/idp","aud":"sso"}`)
		r.mock.On(providerPath, Send(200, `{"issuer":"$/idp","token_endpoint":"$/idp/token"}`)).On("/idp/token", exchange)
	}
}

func issuingAs(tokenType, token string) http.HandlerFunc {
	return Send(200, `{"access_token":"`+token+`","issued_token_type":"`+tokenType+`","token_type":"N_A"}`)
}

// withBareIDJAG has the provider issue only the claims that are required.
func withBareIDJAG(r *rig) {
	_, rest, _ := strings.Cut(r.jwtOf(`{"iss":"$/idp","sub":"u1","aud":"$","client_id":"mine","jti":"j1","exp":4000000000,"iat":1}`), ".")
	header := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","typ":"` + trace.IDJAGHeader + `"}`))
	asEmployee("", issuingAs(trace.IDJAGType, header+"."+rest))(r)
}

// withDemoGrant walks the demo with the JWT that the demo itself hands out for the grant.
func withDemoGrant(grant trace.Grant, quirk string) setup {
	return func(r *rig) {
		server, err := demo.Start(demo.Options{Quirk: quirk})
		if err != nil {
			r.t.Fatal(err)
		}
		r.t.Cleanup(func() { _ = server.Close() })
		r.config.Endpoint, r.config.Grant = server.URL, grant
		if grant == trace.Workload {
			r.config.Assertion.Value, err = server.WorkloadToken()
		} else {
			r.config.ClientID = demo.PublicClientID
			r.config.IdentityProvider.IDToken.Value, err = server.IDToken()
		}
		if err != nil {
			r.t.Fatal(err)
		}
	}
}

// leavingHostsOpen wants no host blamed for a grant that hosts do not use.
func leavingHostsOpen(r *rig) {
	for _, p := range hosts.Predict(r.walk) {
		if strings.Contains(p.Why, "same fault") {
			r.t.Errorf("%s: %s", p.Host, p.Why)
		}
	}
}

func assertionCases() []row {
	invalidGrant := Send(400, `{"error":"invalid_grant"}`)
	refused, sendsNoGrant := on("/token", invalidGrant), posts("/token", 0)
	sloppy := issuingAs(trace.IDJAGType, Unsigned(`{"client_id":"sso"}`))
	return []row{
		when("a workload logs in", withDemoGrant(trace.Workload, "")),
		when("a workload logs in with DPoP", withDemoGrant(trace.Workload, "dpop-required")).warns("dpop-required"),
		when("a workload's JWT is for another issuer", asWorkload(`{"aud":"https://other.test"}`)).
			fails("token assertion-withheld").saying("https://other.test", "$").and(sendsNoGrant),
		when("the user vouches for the issuer", asWorkload(`{"aud":"api://exchange"}`), pinningIssuer),
		when("a workload's JWT has expired", asWorkload(`{"aud":"$","exp":1000}`), refused).fails("token assertion-expired"),
		when("a workload's JWT is refused", asWorkload(`{"aud":"$","iss":"https://platform.test"}`), refused).
			fails("token assertion-rejected").saying("does not trust").alsoInItsHAR(),
		when("the issuer has no such grant", asWorkload(`{"aud":"$"}`), on("/token", Send(400, `{"error":"unsupported_grant_type"}`))).
			fails("token grant-unsupported").and(leavingHostsOpen),
		when("a workload names no client", asWorkload(`{"aud":"$"}`), on("/token", Send(401, `{"error":"invalid_client"}`))).
			fails("token client-rejected").on(trace.Settings).saying("Add --client-id"),
		when("a workload's token is no JWT", asWorkload(""), func(r *rig) { r.config.Assertion.Value = "null" }).fails("token assertion-withheld").saying("not a JWT"),

		when("an employee logs in", withDemoGrant(trace.Enterprise, "")),
		when("an employee logs in with DPoP", withDemoGrant(trace.Enterprise, "dpop-required")).warns("dpop-required"),
		when("company policy forbids a scope", withDemoGrant(trace.Enterprise, ""), withScopes("notes:run")).
			fails("exchange exchange-refused").on(trace.IdentityProvider).saying("Company policy").alsoInItsHAR(),
		when("the provider does not know the server", asEmployee("", Send(400, `{"error":"invalid_target"}`))).fails("exchange exchange-refused").saying("the issuer $"),
		when("the provider gives no reason", asEmployee("", invalidGrant)).fails("exchange exchange-refused").saying("No policy").and(leavingHostsOpen),
		when("the provider has no metadata", asEmployee("", sloppy), on(providerPath, http.NotFound)).fails("exchange idp-metadata").and(posts("/idp/token", 0)),
		when("the provider's metadata is another's", asEmployee("", sloppy), on(providerPath, Send(200, `{"issuer":"$/other","token_endpoint":"$/idp/token"}`))).
			fails("exchange idp-metadata").saying("$/other").and(posts("/idp/token", 0)),
		when("the ID token has expired", asEmployee(`"exp":1000,`, invalidGrant)).fails("exchange id-token-expired"),
		when("the ID token is another client's", asEmployee(`"azp":"other",`, invalidGrant)).fails("exchange id-token-audience"),
		when("the provider does not know the client", asEmployee("", Send(401, `{"error":"invalid_client"}`))).
			fails("exchange exchange-refused").on(trace.Settings).saying("--idp-client-secret"),
		when("the provider issues an access token", asEmployee("", issuingAs("urn:ietf:params:oauth:token-type:access_token", "provider-access-7712"))).
			fails("exchange id-jag-missing").and(sendsNoGrant),
		when("the ID-JAG names no resource, which is optional", withBareIDJAG),
		when("the ID-JAG names the wrong client", asEmployee("", sloppy)).warns("id-jag-claims").saying("client_id is sso and not mine"),
		when("such an ID-JAG is refused", asEmployee("", sloppy), refused).fails("token assertion-rejected").saying("client_id is sso"),
	}
}
