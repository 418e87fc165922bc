package rules_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func proving(r *rig)    { r.config.Proofs = flow.AlwaysProve }
func notProving(r *rig) { r.config.Proofs = flow.NeverProve }

var issuingBound = Send(200, `{"access_token":"`+Token+`","token_type":"DPoP"}`, "Cache-Control", "no-store")

// binding gets the walk a bound token, which the endpoint answers so.
func binding(answer http.HandlerFunc) setup {
	return func(r *rig) {
		proving(r)
		r.mock.On("/token", issuingBound).On("/mcp", ByToken(answer, Challenge))
	}
}

func refusingProof(params string, headers ...string) setup {
	return binding(Send(401, "", append(headers, "WWW-Authenticate", "DPoP "+params)...))
}

func stoppingEveryHost(r *rig) {
	predictions := hosts.Predict(r.walk)
	if len(predictions) == 0 {
		r.t.Error("nothing is foretold")
	}
	for _, p := range predictions {
		if p.Outlook() != trace.Fails {
			r.t.Errorf("%s is not foretold to fail: %+v", p.Host, p)
		}
	}
}

// provingAs makes a recorded client send this proof from now on.
func provingAs(c *client, url, nonce string) {
	c.Headers = []string{"DPoP", Unsigned(fmt.Sprintf(`{"htm":"POST","htu":%q,"nonce":%q}`, url, nonce))}
}

// redeemingWith records a client that redeems its code once with each nonce, and then goes on.
func redeemingWith(path string, nonces ...string) setup {
	return listeningTo(func(c *client) {
		registered(c)
		code := c.Authorize(Verifier)
		for _, nonce := range nonces {
			provingAs(c, c.Origin+path, nonce)
			c.Redeem(code, Verifier)
		}
		if c.Token != "" {
			provingAs(c, c.Origin+"/mcp", "")
			c.Do(http.MethodPost, c.Origin+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":`+c.Hello()+`}`,
				"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Authorization", "DPoP "+c.Token)
		}
	})
}

// servingBoundToken takes the token in the DPoP scheme, whatever its proof.
func servingBoundToken(r *rig) {
	r.mock.On("/mcp", func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "DPoP "+Token {
			Challenge(w, request)
			return
		}
		r.mock.ServeOpenly(w, request)
	})
}

func bindingOnlyTheFirst(w http.ResponseWriter, r *http.Request) {
	kind := "DPoP"
	if r.FormValue("grant_type") == "refresh_token" {
		kind = "Bearer"
	}
	Send(200, `{"access_token":"`+Token+`","token_type":"`+kind+`","refresh_token":"always-the-same"}`, "Cache-Control", "no-store")(w, r)
}

// wantingNonceBy has the endpoint refuse a proof that has no nonce in this way.
func wantingNonceBy(refusal http.HandlerFunc) setup {
	return func(r *rig) {
		serve := r.mock.Route("/mcp", nil)
		r.mock.On("/mcp", func(w http.ResponseWriter, request *http.Request) {
			proof := parse.DecodeJWT(request.Header.Get("DPoP"))
			if proof != nil && !proof.Claim("nonce").Exists() {
				refusal(w, request)
				return
			}
			serve(w, request)
		})
	}
}

func proofCases() []row {
	const invalid = `error="invalid_dpop_proof"`
	wantsNonce := Send(400, `{"error":"use_dpop_nonce"}`, "DPoP-Nonce", "nonce-1")
	required := demo.Options{Quirk: "dpop-required"}
	inAnHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	rows := []row{
		demoQuirk("dpop-required", tryingRefusals).warns("dpop-required"),
		when("DPoP is required, without a login", onDemo(required), withoutLogin, withHosts).warns("dpop-required").and(stoppingEveryHost),
		when("DPoP is required, and hosts are tried", onDemo(required), withHosts).warns("dpop-required").and(stoppingEveryHost),
		when("DPoP is required, and audited", onDemo(required), auditing).warns("dpop-required"),
		when("DPoP is optional", onDemo(demo.Options{}), proving, withHosts).and(stopping("opencode")),
		when("DPoP is required, and turned off", onDemo(required), notProving).fails("tools dpop-proof-missing"),
		when("DPoP is required of a host", onDemo(required), walkingAs("claude-code")).fails("tools dpop-proof-missing").on(trace.MCPServer),
		when("only the token endpoint wants a proof", on("/token", Send(400, `{"error":"invalid_dpop_proof"}`))).
			fails("token dpop-proof-missing").saying("--dpop always"),

		when("a bound refresh token need not rotate", proving, servingBoundToken,
			on("/token", Send(200, `{"access_token":"`+Token+`","token_type":"DPoP","refresh_token":"always-the-same"}`, "Cache-Control", "no-store"))),

		demoQuirk("dpop-lax", tryingRefusals).warns("dpop-bearer-accepted", "dpop-required"),
		when("an issuer without DPoP", proving).warns("dpop-token-unbound").saying("ignores the proof"),
		demoFault("dpop-unbound").fails("token dpop-binding-refused").on(trace.AuthServer),
		when("a verifier without DPoP", proving, on("/token", issuingBound)).fails("session dpop-scheme-refused"),

		demoFault("dpop-algorithm").fails("token dpop-algorithm").saying("although it lists"),
		when("the algorithm is not listed", refusingProof(invalid+`, algs="PS256"`)).fails("session dpop-algorithm").saying("PS256"),
		demoFault("dpop-inner-url").fails("tools dpop-url").on(trace.Proxy),
		demoFault("dpop-clock").fails("tools dpop-clock").saying("ahead"),
		demoFault("dpop-endless-nonce").fails("tools dpop-nonce-loop"),
		when("the token endpoint refuses its own nonce", proving, on("/token", wantsNonce)).fails("token dpop-nonce-loop"),
		when("a nonce is not given", refusingProof(`error="use_dpop_nonce"`)).fails("session dpop-nonce-missing").alsoInItsHAR(),
		when("a proof is refused without a reason", refusingProof(invalid)).fails("session dpop-proof-rejected").saying("inner URL"),
		when("a proof is refused by a fast clock", refusingProof(invalid, "Date", inAnHour)).fails("session dpop-proof-rejected").saying("ahead"),
		when("a gateway drops the proof", refusingProof(invalid+`, error_description="DPoP header is missing"`)).
			fails("session dpop-header-lost").on(trace.Proxy).saying("pass the DPoP header on"),
		when("a proof is missing or bad", refusingProof(invalid+`, error_description="invalid or missing DPoP proof"`)).fails("session dpop-proof-rejected"),
		when("a proof lacks a claim", refusingProof(invalid+`, error_description="DPoP proof missing ath"`)).fails("session dpop-proof-rejected"),
		when("a proof is verified twice", refusingProof(invalid+`, error_description="proof has already been used"`)).
			fails("session dpop-proof-rejected").saying("second verifier"),
		when("a proof is too old for a clock that is right", refusingProof(invalid+`, error_description="proof is too old"`)).
			fails("session dpop-clock").saying("milliseconds"),
		when("a bound token is refused without a reason", proving, on("/token", issuingBound), on("/mcp", Challenge)).fails("session token-rejected").saying("thumbprint"),
		when("a refresh loses the binding", proving, servingBoundToken, on("/token", bindingOnlyTheFirst),
			on(ResourcePath, Send(200, `{"resource":"$/mcp","authorization_servers":["$"],"dpop_bound_access_tokens_required":true}`))).
			fails("refresh dpop-binding-refused").saying("of a refresh"),
		when("no host's token passes, and server/discover is not blamed", withHosts, proving, servingBoundToken, on("/token", bindingOnlyTheFirst),
			on(ResourcePath, Send(200, `{"resource":"$/mcp","authorization_servers":["$"],"dpop_bound_access_tokens_required":true}`))).
			fails("refresh dpop-binding-refused").and(func(r *rig) {
			for _, p := range hosts.Predict(r.walk) {
				if strings.Contains(p.Why, "good token") {
					r.t.Errorf("%s: %s", p.Host, p.Why)
				}
			}
			for _, f := range r.walk.Findings() {
				if strings.Contains(f.Cause, "good token") {
					r.t.Error(f.Cause)
				}
			}
		}),
		when("the MCP server asks for a nonce with 400", proving, on("/token", issuingBound), servingBoundToken, wantingNonceBy(wantsNonce)).warns("dpop-nonce-status"),
		when("a refusal lists all that could be wrong", refusingProof(invalid+`, error_description="bad htu, iat or alg"`)).fails("session dpop-proof-rejected"),
	}
	return slices.Concat(rows, []row{
		when("a recorded client takes the nonce", servingBoundToken, on("/token", InTurn(wantsNonce, issuingBound)), redeemingWith("/token", "", "nonce-1")),
		when("a recorded client ignores the nonce", on("/token", wantsNonce), redeemingWith("/token", "")).fails("token dpop-nonce-ignored"),
		when("a recorded client signs another URL", on("/token", Send(400, `{"error":"invalid_dpop_proof"}`)), redeemingWith("/mcp", "")).
			fails("token dpop-url").on(trace.Settings),
	})
}
