package rules_test

import (
	"crypto/tls"
	"net/http"
	"strings"

	"mcpwalk/flow/proxy"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
	"mcpwalk/ui/report"
)

type client = mock.Client

// listeningTo records a client through --listen, in place of a walk.
func listeningTo(act func(*client)) setup {
	return func(r *rig) {
		r.run = func() {
			p, err := proxy.Listen("127.0.0.1:0", r.config.Config, &r.log)
			if err != nil {
				r.t.Fatal(err)
			}
			r.play(p, &http.Transport{}, parse.Origin(p.URL), act)
		}
	}
}

// proxying records a client through the forward proxy. The client does not trust its CA.
func proxying(act func(*client)) setup {
	return func(r *rig) {
		r.run = func() {
			p, err := proxy.Forward(r.config.Config, "", &r.log)
			if err != nil {
				r.t.Fatal(err)
			}
			r.play(p, &http.Transport{Proxy: http.ProxyURL(parse.URL(p.URL))}, r.mock.URL, act)
		}
	}
}

func (r *rig) play(p *proxy.Proxy, transport *http.Transport, origin string, act func(*client)) {
	act(&client{T: r.t, HTTP: &http.Client{Transport: transport}, Origin: origin, Name: "tester"})
	transport.CloseIdleConnections()
	p.Close(observe.Ending{})
	r.walk = chain.ReduceEach(r.log.Events())[0]
}

func registered(c *client) {
	c.Discover()
	c.Register()
}

func clientCases() []row {
	const otherVerifier = mock.Verifier + "-other"
	refreshable := mock.Granting(`"refresh_token":"refresh-first-7731"`)
	badGrant := mock.Send(400, `{"error":"invalid_grant"}`)
	asForm := mock.Send(200, "access_token="+mock.Token+"&token_type=Bearer", "Content-Type", "application/x-www-form-urlencoded")
	wantsSession := on("tools/list", mock.Send(400, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"No session ID"}}`))
	redeems := func(c *client) { registered(c); c.Redeem("unseen-code-5512", mock.Verifier) }
	logsInAndCalls := func(c *client) { c.LogIn(); c.Call() }
	return []row{
		when("a recorded login", on("/token", refreshable), listeningTo(logsInAndCalls)),
		when("a recorded client asks at another path", listeningTo(func(c *client) { c.Send("/sse", "initialize", c.Hello()) })).
			fails("connect client-wrong-url").on(trace.Settings).saying("/sse and got 404", "/mcp"),
		when("a recorded client posts a form", on("/mcp", mock.Send(415, "")), listeningTo(listingTools("Content-Type", "application/x-www-form-urlencoded"))).
			fails("tools client-bad-headers").on(trace.Settings).saying("x-www-form-urlencoded", "Content-Type: application/json"),
		when("a recorded client accepts no stream", on("/mcp", mock.Send(406, "")), listeningTo(listingTools("Accept", "*/*"))).
			fails("tools client-bad-headers").saying("Accept: */*"),
		when("a recorded client's good headers are refused", on("/mcp", mock.Send(415, "")), listeningTo(listingTools())).fails("tools mcp-headers-lost"),
		when("a recorded client skips initialize", open, withSessions, wantsSession, listeningTo(listingTools())).
			fails("tools client-no-session").saying("initialize first"),
		when("a recorded client drops its session id", open, withSessions, wantsSession, listeningTo(func(c *client) { c.Initialize(); listingTools()(c) })).
			fails("tools client-no-session").saying("was given a session id"),
		when("a recorded client lists the tools and no more", open, listeningTo(listingTools())).and(headlineSays("called no tool")),
		when("a recorded client is redirected to another port", on("/mcp", mock.Send(307, "", "Location", "http://127.0.0.1:9/mcp")), listeningTo(listingTools())).
			fails("tools redirect-other-port").saying("SDK clients would refuse it"),
		when("a recorded client stops after a challenge that points elsewhere",
			on("/mcp", mock.Send(401, "", "WWW-Authenticate", `Bearer resource_metadata="https://mcp.test`+mock.ResourcePath+`"`)),
			listeningTo(func(c *client) { c.Initialize() })).warns("login-not-seen").and(noHostIsTold("no resource metadata")),
		when("a recorded client stops after a late challenge that points elsewhere", open,
			on("tools/call", mock.Send(401, "", "WWW-Authenticate", `Bearer resource_metadata="https://mcp.test`+mock.ResourcePath+`"`)),
			listeningTo(func(c *client) { c.Initialize(); c.Call() })).warns("login-not-seen").and(headlineSays("not seen to come back")),
		when("a recorded client stops after the challenge", proxying(func(c *client) { c.Initialize() })).
			fails("resource-metadata client-silent").and(noHostIsTold("mcpwalk's own settings")),
		when("a race for a refresh revokes the grant", on("tools/call", mock.Send(401, "", "WWW-Authenticate", `Bearer error="invalid_token"`)),
			on("/token", mock.InTurn(refreshable, mock.Granting(`"refresh_token":"refresh-second-8842"`), badGrant, badGrant)), listeningTo(func(c *client) {
				c.LogIn()
				c.Refresh("refresh-first-7731")
				c.Refresh("refresh-first-7731")
				c.Call()
				c.Refresh("refresh-second-8842")
				c.Call()
			})).fails("refresh client-refresh-race").withErrors("client-refresh-race"),
		when("only a GET of the endpoint is recorded", on("/mcp", mock.Send(405, "")), proxying(func(c *client) { c.Do("GET", c.Origin+"/mcp", "") })).
			fails("connect nothing-recorded").saying("its GET is no MCP request"),
		when("a client spells loopback otherwise", proxying(func(c *client) {
			c.Origin = strings.Replace(c.Origin, "127.0.0.1", "localhost", 1)
			c.Initialize()
		})).fails("connect nothing-recorded").saying("dialled localhost:"),
		when("a client's GET meets an untrusted server", overTLS(&tls.Config{}), func(r *rig) { r.config.TLS = nil },
			listeningTo(func(c *client) { c.Do("GET", c.Origin+"/mcp", "") })).fails("connect nothing-recorded").saying("certificate", "--cacert"),
		when("a recorded client passes over the pointer", listeningTo(func(c *client) {
			c.Initialize()
			c.Do("GET", c.Origin+"/.well-known/oauth-protected-resource", "")
		})).fails("resource-metadata client-wrong-url").saying("never asked at", mock.ResourcePath),
		when("a recorded client guesses the token endpoint", listeningTo(func(c *client) {
			registered(c)
			c.Do("POST", c.Origin+"/oauth/token", "grant_type=authorization_code&code="+c.Authorize(mock.Verifier))
		})).fails("token client-wrong-url").saying("/oauth/token and got 404"),
		when("a recorded client changes the resource", on("/token", mock.Send(400, `{"error":"invalid_target"}`)), listeningTo(func(c *client) {
			registered(c)
			c.Redeem(c.Authorize(mock.Verifier), mock.Verifier, "resource", c.Origin+"/")
		})).fails("token client-changed-resource").saying("but it authorized", "/mcp"),
		when("a recorded client changes the resource, and gets by", on("/token", refreshable), listeningTo(func(c *client) {
			registered(c)
			c.Redeem(c.Authorize(mock.Verifier), mock.Verifier, "resource", c.Origin+"/")
			c.Initialize()
		})).warns("client-changed-resource"),
		when("a recorded client mixes up two verifiers",
			on("/authorize", mock.InTurn(mock.CallBack("code=first-code-1188"), mock.CallBack("code=second-code-2299"))), on("/token", badGrant),
			listeningTo(func(c *client) {
				registered(c)
				code := c.Authorize(mock.Verifier)
				c.Authorize(otherVerifier)
				c.Redeem(code, otherVerifier)
			})).fails("token client-mixed-verifiers").on(trace.Settings),
		when("a verifier is refused, and the browser was not seen", on("/token", mock.Send(400, `{"error":"invalid_grant","error_description":"PKCE failed"}`)),
			proxying(func(c *client) {
				registered(c)
				c.Redeem("unseen-code-5512", mock.Verifier)
			})).fails("token verifier-unchecked").and(offersCommand),
		when("a recorded client races for a refresh",
			on("/token", mock.InTurn(refreshable, mock.Granting(`"refresh_token":"refresh-second-8842"`), badGrant)), listeningTo(func(c *client) {
				c.LogIn()
				c.Refresh("refresh-first-7731")
				c.Refresh("refresh-first-7731")
			})).fails("refresh client-refresh-race").without("refresh-rejected").saying("twice"),
		when("a recorded client refreshes where it should step up", on("/token", refreshable), on("tools/call", mock.NeedsWrite), listeningTo(func(c *client) {
			logsInAndCalls(c)
			c.Refresh("refresh-first-7731")
			c.Call()
		})).fails("call client-no-step-up").saying("refreshed its token"),
		when("a recorded client does not step up", on("tools/call", mock.NeedsWrite), listeningTo(logsInAndCalls)).
			fails("call client-no-step-up").saying("did not authorize again"),
		when("a recorded client keeps its token to itself", listeningTo(func(c *client) {
			registered(c)
			c.Redeem(c.Authorize(mock.Verifier), mock.Verifier)
			c.Token = ""
			c.Initialize()
		})).fails("session client-token-not-sent"),
		when("a recorded client's redirect URI is refused", on("/register", mock.Send(400, `{"error":"invalid_redirect_uri"}`)), proxying(registered)).
			fails("register redirect-uri-rejected"),
		when("a recorded client's grant types are refused",
			on("/register", mock.Send(400, `{"error":"invalid_client_metadata","error_description":"unsupported grant_types"}`)), proxying(registered)).
			fails("register registration-rejected").saying("grant_types"),
		when("a recorded client's document is refused",
			on(mock.ServerPath, mock.ServerMetadata(`"client_id_metadata_document_supported":true,"token_endpoint_auth_methods_supported":["none"],`)),
			on("/authorize", mock.Send(400, `{"error":"invalid_client","error_description":"cannot fetch the client metadata"}`)), listeningTo(func(c *client) {
				c.Discover()
				c.ID = "https://host.test/client.json"
				c.Authorize(mock.Verifier)
			})).fails("authorize client-document-rejected").saying("cannot fetch"),
		when("a recorded client goes silent", proxying((*client).Discover)).
			fails("register client-silent").saying("after the 200 from $" + mock.ServerPath).and(offersCommand).and(func(r *rig) {
			if first := r.walk.Verdict().Suspects[0]; strings.Contains(first.Cause, "browser") {
				r.t.Errorf("the first suspect is %+v", first)
			}
		}),
		when("a recorded host goes silent after a reply that it is known to refuse", on("/token", asForm), proxying(func(c *client) {
			c.Name = "codex-mcp-client"
			redeems(c)
		})).fails("token client-silent").on(trace.AuthServer).saying("after the 200", "is a form", "Codex is known to refuse"),
		when("a recorded client goes silent after a reply that some hosts refuse", on("/token", asForm), proxying(redeems)).
			fails("session client-silent").and(offersCommand).and(func(r *rig) {
			if first := r.walk.Verdict().Suspects[0]; !strings.Contains(first.Cause, "is a form") || !strings.Contains(first.Check, "TypeScript SDK 1") {
				r.t.Errorf("the first suspect is %+v", first)
			}
		}),
		when("a recorded client leaves for another origin",
			on(mock.ResourcePath, mock.Send(200, `{"resource":"$/mcp","authorization_servers":["https://auth.test"]}`)), listeningTo(func(c *client) {
				c.Initialize()
				c.Do("GET", c.Origin+mock.ResourcePath, "")
			})).warns("login-not-seen"),
		when("a recorded client refuses the CA", overTLS(&tls.Config{}), proxying(func(c *client) {
			if _, err := c.HTTP.Get(c.Origin + "/mcp"); err == nil {
				c.T.Error("the client took the certificate")
			}
		})).fails("connect client-refused-ca").saying("--listen"),
		when("nothing is recorded", proxying(func(c *client) { c.Do("GET", c.Origin+"/health", "") })).
			fails("connect nothing-recorded").saying("GET $/health", "--listen"),
		when("a recording of many calls", on("/token", refreshable), listeningTo(func(c *client) {
			c.LogIn()
			for range 300 {
				c.Call()
			}
		})).remarks("recording-thinned"),
		when("a recording of many large failures", on("tools/call", mock.Send(500, strings.Repeat("no ", 200_000))), listeningTo(func(c *client) {
			c.LogIn()
			for range 12 {
				c.Call()
			}
		})).fails("call server-error").warns("recording-incomplete"),
	}
}

// listingTools sends tools/list alone, with some headers changed.
func listingTools(headers ...string) func(*client) {
	good := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}
	return func(c *client) {
		c.Do("POST", c.Origin+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, append(good, headers...)...)
	}
}

func headlineSays(phrase string) func(*rig) {
	return func(r *rig) {
		if _, headline := report.Headline(r.walk); !strings.Contains(headline, phrase) {
			r.t.Errorf("the headline is %q", headline)
		}
	}
}

func noHostIsTold(phrase string) func(*rig) {
	return func(r *rig) {
		for _, p := range hosts.Predict(r.walk) {
			if strings.Contains(p.Why, phrase) {
				r.t.Errorf("%s: %s", p.Name, p.Why)
			}
		}
	}
}

func offersCommand(r *rig) {
	verdict := r.walk.Verdict()
	if verdict == nil || verdict.Basis != trace.Suspected || len(verdict.Suspects) == 0 || !strings.HasPrefix(verdict.Command, "mcpwalk check ") {
		r.t.Errorf("want suspects and a command, got %+v", verdict)
	}
}
