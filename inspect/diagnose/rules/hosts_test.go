package rules_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpwalk/demo"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func withHosts(r *rig) { r.config.Hosts = true }

func walkingAs(id string) setup {
	return func(r *rig) { r.config.As, _ = hosts.Lookup(id) }
}

// stopping wants exactly these hosts to fail.
func stopping(want ...string) func(*rig) {
	return func(r *rig) {
		var got []string
		for _, p := range hosts.Predict(r.walk) {
			if p.Outlook() == trace.Fails {
				got = append(got, p.Host)
			}
		}
		if !slices.Equal(got, want) {
			r.t.Errorf("the hosts that fail are %v, want %v", got, want)
		}
	}
}

func confirmedOnce(r *rig) {
	findings := slices.DeleteFunc(r.walk.Findings(), func(f trace.Finding) bool { return f.Rule != "host-refused" || strings.Contains(f.Fix, "cut short") })
	if len(findings) != 1 || findings[0].Basis != trace.Confirmed {
		r.t.Errorf("want one confirmed cause, got %+v", findings)
	}
	causesAreTried(r)
}

// causesAreTried wants a field named only for a host that has passed with it changed.
func causesAreTried(r *rig) {
	for _, a := range r.walk.Attempts {
		for _, v := range a.Visits {
			if v.Stop != nil && v.Stop.Cure == nil && strings.Contains(v.Stop.Cause, "step fails") {
				r.t.Errorf("no trial shows for %s: %s", v.Host, v.Stop.Cause)
			}
		}
	}
}

func registersFew(r *rig) {
	clients := 0
	for _, x := range r.walk.Exchanges {
		if x.Purpose.Plain() == trace.ForRegister && x.OK() {
			clients++
			if !strings.Contains(x.Body, `"client_name":"mcpwalk`) {
				r.t.Errorf("a client has another name: %s", x.Body)
			}
		}
		if hosts.IsCallback(x.URL) {
			r.t.Errorf("%s was contacted", x.URL)
		}
	}
	if clients > 10 {
		r.t.Errorf("%d clients were registered", clients)
	}
}

func postsNothingToTheIssuer(r *rig) {
	for _, x := range r.walk.Exchanges {
		if x.Method == http.MethodPost && x.RPC.Method == "" {
			r.t.Errorf("%s got a POST", x.URL)
		}
	}
}

const serverWithPolicy = `{"issuer":"$","authorization_endpoint":"$/authorize?p=signin","token_endpoint":"$/token",` +
	`"registration_endpoint":"$/register","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`

func movingServerMetadata(r *rig) {
	r.mock.On("/metadata.json", r.mock.Route(ServerPath, nil))
	r.mock.On(ServerPath, Send(302, "", "Location", "/metadata.json"))
}

func opensStream(r *http.Request) bool {
	return r.Method == http.MethodGet && r.Header.Get("Authorization") != ""
}

func hostCases() []row {
	declaringOutput := on("tools/list", OneTool(`"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true},`+
		`"outputSchema":{"type":"object","properties":{"next":{"type":"string"}}}`))
	returning := func(structured string) setup {
		return on("tools/call", Answer(`{"content":[],"structuredContent":`+structured+`}`))
	}
	validating := []string{"gemini-cli", "inspector", "typescript-sdk-1", "typescript-sdk-2", "python-sdk"}
	refusal := Send(400, `{"error":"invalid_client_metadata"}`)
	loopbackButNotNative := posting(func(r *http.Request) bool { return holding(`"http://`)(r) && lacking(`"native"`)(r) })
	tokenCreated := on("/token", Send(201, `{"access_token":"`+Token+`","token_type":"Bearer"}`, "Cache-Control", "no-store"))
	return []row{
		when("every host on the healthy demo", onDemo(demo.Options{Quirk: "early-401"}), withHosts).and(stopping()).and(registersFew),
		when("every host on a public handshake", onDemo(demo.Options{}), withHosts).and(stopping("opencode")),
		when("every host without a login", onDemo(demo.Options{}), withHosts, withoutLogin).and(postsNothingToTheIssuer),
		when("every host on the healthy mock", withHosts).and(stopping()),
		when("only public clients register", withHosts, refuseIf("/register", posting(lacking(`"none"`)), refusal)).
			warns("host-refused").saying("token_endpoint_auth_method=none").and(stopping("claude", "python-sdk", "go-sdk")).and(confirmedOnce).and(registersFew),
		when("loopback needs a native client", withHosts, refuseIf("/register", loopbackButNotNative, refusal)).
			warns("host-refused").saying("application_type=native").and(confirmedOnce).and(registersFew).
			and(stopping("claude-code", "gemini-cli", "opencode", "typescript-sdk-1", "python-sdk")),
		when("localhost is refused", withHosts, refuseIf("/register", holding("//localhost"), refusal)).
			warns("host-refused").saying("redirect URIs").and(stopping("claude-code", "gemini-cli", "mcp-remote")).and(registersFew),
		when("an unknown authorization parameter", withHosts, refuseIf("/authorize", holding("ui_locales"), refusal)).
			warns("host-refused").saying("ui_locales").and(stopping("chatgpt")).and(confirmedOnce),
		when("no User-Agent is refused", withHosts, func(r *rig) { r.config.UserAgent = "mcpwalk" },
			refuseIf("/token", posting(func(r *http.Request) bool { return r.UserAgent() == "" }), Send(403, ""))).
			warns("host-refused").saying("User-Agent").and(stopping("python-sdk")).and(confirmedOnce),
		when("state is encoded twice", withHosts, on("/authorize", func(w http.ResponseWriter, r *http.Request) {
			query := url.Values{"code": {"c"}, "state": {url.QueryEscape(r.FormValue("state"))}}
			http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+query.Encode(), http.StatusFound)
		})).warns("host-rejects-reply").saying("twice").and(stopping("chatgpt", "vscode")),
		when("the way leads to another host's callback", withHosts, refuseIf("/authorize", holding("vscode.dev"), func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "https://insiders.vscode.dev/redirect?error=invalid_request", http.StatusFound)
		})).warns("host-refused").and(registersFew),
		when("the token reply is 201", withHosts, tokenCreated).warns("host-rejects-reply").saying("201", "Python SDK").and(stopping("python-sdk")),
		when("null in the registration reply", withHosts, on("/register", Send(201, `{"client_id":"c","redirect_uris":[],"client_uri":"","contacts":null}`))).
			warns("sloppy-registration-reply").and(stopping("opencode", "mcp-remote", "inspector", "typescript-sdk-1", "typescript-sdk-2", "python-sdk")),
		when("only client_id in the registration reply", withHosts, on("/register", Send(201, `{"client_id":"c"}`))).
			warns("host-rejects-reply").saying("redirect_uris is missing").
			and(stopping("codex", "opencode", "mcp-remote", "inspector", "typescript-sdk-1", "typescript-sdk-2", "python-sdk")),
		when("a result fits its outputSchema", withHosts, declaringOutput, returning(`{"next":"a"}`)).and(stopping()),
		when("a result breaks its outputSchema", withHosts, declaringOutput, returning(`{"next":null}`)).
			warns("output-schema-mismatch").and(stopping(validating...)),
		when("only the walk gets a result that breaks its outputSchema", declaringOutput, returning(`{"next":null}`)).
			warns("output-schema-mismatch").and(stopping(validating...)),
		when("only the hosts get a result that breaks its outputSchema", withHosts, declaringOutput, returning(`{"next":"a"}`),
			refuseIf("tools/call", func(r *http.Request) bool { return r.UserAgent() == "node" }, Answer(`{"content":[],"structuredContent":{"next":null}}`))).
			warns("host-rejects-reply").and(stopping("gemini-cli", "inspector", "typescript-sdk-1", "typescript-sdk-2")),
		when("an inputSchema without a type", withHosts, on("tools/list", OneTool(`"inputSchema":{}`))).warns("tool-schema-invalid", "host-rejects-reply").
			and(stopping("gemini-cli", "opencode", "inspector", "typescript-sdk-1", "typescript-sdk-2")),
		when("the GET for a stream gets 404", withHosts, withSessions, refuseIf("/mcp", opensStream, Send(404, ""))).
			warns("host-rejects-reply").saying("405").and(stopping("inspector")),
		when("the server metadata redirects on loopback", withHosts, movingServerMetadata).
			warns("host-rejects-reply").saying("redirects").and(stopping("go-sdk")),
		when("the authorization endpoint has a query", withHosts, on(ServerPath, Send(200, serverWithPolicy))).
			warns("host-rejects-reply").saying("response_type").and(stopping("python-sdk")),
		when("a walk as the Python SDK", walkingAs("python-sdk"), tokenCreated).fails("token host-stops").saying("Python SDK stops here").and(stopping("python-sdk")),
		when("a walk as a host that takes a 201", walkingAs("vscode"), tokenCreated).and(registersFew),
		when("a JWT without expires_in", anyJWT, issuingClaims(`{"aud":"$/mcp","exp":4102444800}`)).warns("no-expires-in", "no-refresh-token"),
	}
}
