package rules_test

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"mcpwalk/flow"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

var promisingIss = publishing(`"authorization_response_iss_parameter_supported":true,`)

func authorizeCases() []row {
	refusing := func(words string) setup { return on("/authorize", page(400, words)) }
	const denial = "error=access_denied&error_description=Call+this+number"
	const refused = "authorize authorization-refused"
	return []row{
		when("an old tab calls back first", inBrowser(oldTabThenLogin)).warns("stray-callback").saying("/callback"),
		when("the code is in the fragment", callingBack("#code=c")).fails("authorize callback-in-fragment"),
		demoFault("state-wrong").fails("authorize state-mismatch"),
		when("the browser comes back with another state", inBrowser(func(_ context.Context, url string) error { return cmp.Or(openOldTab(url), context.DeadlineExceeded) })).
			fails("authorize state-mismatch"),
		demoFault("iss-wrong").fails("authorize iss-mismatch").saying("https://auth.invalid"),
		demoFault("iss-missing").fails("authorize iss-missing"),
		when("an error without the promised iss", promisingIss, callingBack(denial)).fails("authorize iss-missing").saying("not believed").and(neverSays("number")),
		when("an error and a code without it", promisingIss, callingBack("error=odd&code=mock-code-81d2")).fails("authorize iss-missing").and(posts("/token", 0)),
		when("an error from another issuer", promisingIss, callingBack(denial+"&iss=https://other.invalid")).fails("authorize iss-mismatch").and(neverSays("number")),
		when("an error from the right issuer", promisingIss, callingBack(denial+"&iss=$")).fails("authorize access-denied").saying("Call this number"),
		when("iss is sent but not promised", callingBack("code=mock-code-81d2&iss=$")).warns("iss-unadvertised"),
		demoFault("consent-307").fails("authorize callback-post"),
		demoFault("csp-form-action").fails("authorize csp-blocks-callback").saying("form-action 'self'"),

		when("the provider behind the server refuses", on("/authorize", redirect(302, "$/upstream?client_id=up&redirect_uri=$/back")), on("/upstream", Send(400, "invalid_redirect_uri"))).
			fails("authorize upstream-login-refused").saying("the client up", "$/back"),
		demoFault("resource-unknown").fails("authorize resource-rejected").on(trace.AuthServer),
		demoFault("no-scope").fails("authorize scope-required").on(trace.MCPServer),
		when("a bare denial when no scope was asked for", listing("$"), callingBack("error=access_denied")).fails("authorize scope-required"),
		demoFault("extra-scope").fails("authorize scope-rejected").on(trace.AuthServer).saying("notes:admin"),
		when("a misspelt scope", withScopes("raed"), callingBack("error=invalid_scope")).fails("authorize scope-rejected").on(trace.Settings).saying("Nothing advertises raed"),
		when("the port is named", withClientID("mine"), refusing("The redirect URI has the wrong port.")).fails("authorize loopback-port"),
		when("registration dropped the port", on("/register", Send(201, `{"client_id":"c","redirect_uris":["http://127.0.0.1/callback"]}`)), on("/authorize", Send(400, ""))).
			fails("authorize loopback-port"),
		demoFault("wrong-callback").fails("authorize redirect-uri-mismatch").on(trace.AuthServer),
		when("the user's client has another callback", withClientID("mine"), refusing("Invalid parameter: redirect_uri")).fails("authorize redirect-uri-mismatch").on(trace.Settings),
		demoFault("no-connection").fails("authorize no-connection"),
		when("the client's document is refused", publishing(`"client_id_metadata_document_supported":true,`), refusing("invalid_client"),
			func(r *rig) { r.config.ClientMetadataURL = "https://app.invalid/client.json" }).fails("authorize client-document-rejected"),
		demoFault("stale-client").fails("authorize client-unknown").on(trace.AuthServer),
		when("a misspelt client id", withClientID("mien"), refusing("Client not found")).fails("authorize client-unknown").on(trace.Settings).saying("mien"),
		demoFault("consent-denied").fails("authorize access-denied"),

		when("no authorization route", on("/authorize", http.NotFound)).fails("authorize endpoint-dead"),
		when("an odd error in the callback", callingBack("error=temporarily_unavailable")).fails(refused).saying("temporarily_unavailable"),
		when("a callback without a code", callingBack("ok=1")).fails(refused),
		when("a refusal without a reason", refusing("No.")).fails(refused).saying("does not redirect back"),
		when("a later page is missing", on("/authorize", redirect(302, "$/consent"))).fails(refused).saying("fails at $/consent"),
		when("a proxy drops the query", refusing("client_id is required")).fails("authorize sent-yet-missed").on(trace.Proxy),
		when("a login page", on("/authorize", page(200, "<h1>Welcome</h1>"))).fails("authorize needs-person").on(trace.Settings),
		when("the browser never comes back", on("/authorize", page(200, "<h1>Welcome</h1>")), inBrowser(neverReturns)).fails("authorize no-callback"),
		when("the browser is stuck on an error page", refusing("Client not found"), inBrowser(neverReturns)).fails("authorize client-unknown"),
	}
}

func callingBack(params string) setup { return on("/authorize", CallBack(params)) }

// inBrowser hands the authorization URL to a stand-in for the person, whose error ends the wait.
func inBrowser(person func(ctx context.Context, url string) error) setup {
	return func(r *rig) {
		r.config.Mode, r.config.OpenBrowser = flow.Browser, func(string) error { return nil }
		r.config.Ask = func(ctx context.Context, question trace.Question) (string, error) {
			return "", person(ctx, question.URL)
		}
	}
}

func neverReturns(context.Context, string) error { return context.DeadlineExceeded }

func oldTabThenLogin(ctx context.Context, url string) error {
	if err := errors.Join(openOldTab(url), openTab(url)); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

// openOldTab brings the answer to another login to this one's callback.
func openOldTab(url string) error {
	return openTab(parse.Query(url).Get("redirect_uri") + "?code=old-code&state=old-state")
}

func openTab(url string) error {
	reply, err := http.Get(url)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}
