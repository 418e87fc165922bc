package demo

import (
	"crypto/x509"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

func faults() []twist {
	return slices.Concat(connectFaults(), redirectFaults(), challengeFaults(), metadataFaults(),
		registrationFaults(), authorizationFaults(), tokenFaults(), proofFaults(), callFaults(), hiddenFaults())
}

func singlePageApp() http.HandlerFunc {
	return replyHTML(http.StatusOK, "Demo Notes", `<noscript>This site needs JavaScript.</noscript><div id="root"></div>`)
}

func connectFaults() []twist {
	return []twist{
		def("tls-untrusted", "The certificate comes from a CA that the client does not know.", nil).at(layout{https: true, unknownCA: true}),
		def("tls-expired", "The certificate expired three days ago.", func(d *deployment) {
			d.leaf.add(func(c *x509.Certificate) { c.NotAfter = time.Now().AddDate(0, 0, -3) })
		}).at(layout{https: true}),
		def("tls-wrong-name", "The certificate is for another host.", func(d *deployment) {
			d.leaf.add(func(c *x509.Certificate) { c.DNSNames, c.IPAddresses = []string{"notes.invalid"}, nil })
		}).at(layout{https: true}),
		def("bad-gateway", "A proxy answers 502, because the server behind it is down.", intercepting(atEndpoint,
			replyHTML(http.StatusBadGateway, "502 Bad Gateway", "<h1>502 Bad Gateway</h1><hr>nginx", "Server", "nginx"))),
		def("bot-block", "A CDN answers every MCP request with a 403 browser challenge.", intercepting(atEndpoint,
			replyHTML(http.StatusForbidden, "Just a moment...", "<p>Enable JavaScript and cookies to continue</p>",
				"Server", "cloudflare", "Cf-Mitigated", "challenge", "Cf-Ray", "8c1f2a7be9d04a11-FRA"))),
		def("html-endpoint", "The MCP URL is a web page.", intercepting(atEndpoint, singlePageApp())),
		def("wrong-path", "The URL lacks /mcp: the login works, then the endpoint is 404.", func(d *deployment) {
			d.protectAll = true
			d.divert(func(v *visit) bool { return loggedIn(v) && v.URL.Path == "/" }, with(http.NotFound))
		}).at(layout{bareURL: true}),
	}
}

func redirectTo(status int, location string) http.HandlerFunc {
	return http.RedirectHandler(location, status).ServeHTTP
}

// moveEndpoint sends the MCP URL, and only that spelling of it, elsewhere with a 307.
func (d *deployment) moveEndpoint(location string) {
	d.intercept(func(r *http.Request) bool { return d.originOf(r)+r.URL.Path == d.URL }, redirectTo(http.StatusTemporaryRedirect, location))
}

func redirectFaults() []twist {
	return []twist{
		def("redirect-host", "The endpoint redirects to another host name.", func(d *deployment) {
			other := d.aliases[slices.IndexFunc(d.aliases, func(origin string) bool { return origin != d.origin })]
			d.moveEndpoint(other + mcpPath)
		}),
		def("redirect-subdomain", "The endpoint redirects to a subdomain.", func(d *deployment) {
			d.moveEndpoint(strings.Replace(d.URL, "://", "://mcp.", 1))
		}).at(layout{named: true}),
		def("redirect-port", "The endpoint redirects to another port.", func(d *deployment) {
			moved := http.NewServeMux()
			d.routeResource(moved)
			d.intercept(func(r *http.Request) bool { return atEndpoint(r) || under(resourceDocPath)(r) }, moved.ServeHTTP)
			d.moveEndpoint(d.secondOrigin + mcpPath)
		}),
		def("redirect-downgrade", "Behind a TLS proxy, the app adds a slash and redirects to http.", func(d *deployment) {
			d.moveEndpoint(strings.Replace(d.URL, "https:", "http:", 1) + "/")
		}).at(layout{https: true}),
		def("redirect-userinfo", "The endpoint redirects to a URL with a user name in it.", func(d *deployment) {
			d.moveEndpoint(strings.Replace(d.URL, "://", "://gateway@", 1) + "/")
		}),
		def("redirect-post-to-get", "The endpoint adds a slash with a 302, which turns POST into GET.",
			intercepting(at(mcpPath), redirectTo(http.StatusFound, mcpPath+"/"))).in(Modern, Sessions, March),
		def("redirect-loop", "The proxy removes the slash that the app adds.", func(d *deployment) {
			d.moveEndpoint(mcpPath + "/")
			d.intercept(at(mcpPath+"/"), redirectTo(http.StatusTemporaryRedirect, mcpPath))
		}),
		def("login-redirect", "A sign-in gate answers 302 to its own page, not 401.", func(d *deployment) {
			d.divert(loggedOut,
				with(redirectTo(http.StatusFound, d.secondOrigin+"/login?redirect_url="+url.QueryEscape(d.URL))))
			d.intercept(at("/login"), replyHTML(http.StatusOK, "Sign in", "<h1>Sign in</h1><p>Use your company account to continue.</p>"))
		}),
	}
}

func loggedIn(v *visit) bool { return v.access != nil }

func loggedOut(v *visit) bool { return v.access == nil }

func anonymous(v *visit) bool { return v.access == nil && v.tokenErr == nil }

func anonymousCall(v *visit) bool { return anonymous(v) && v.rpc.Method == methodCall }

// hideOAuth leaves no trace of a login on the MCP origin.
func (d *deployment) hideOAuth(refusal http.HandlerFunc) {
	d.resourceDocPaths = nil
	d.divert(loggedOut, with(refusal))
}

func challengeFaults() []twist {
	return []twist{
		def("no-metadata", "A bare 401, and no metadata anywhere.", func(d *deployment) {
			d.hideOAuth(replyJSON(http.StatusUnauthorized, `{"message":"Unauthorized"}`))
		}).sinceJune(),
		def("error-in-200", "A call without a token gets 200 and a tool error that asks for a login.", diverting(anonymousCall, func(v *visit) {
			v.failCall(http.StatusOK, "Authentication required. Please sign in to Demo Notes and try again.", nil)
		})).in(Modern, Sessions, March),
		def("challenge-403", "A request without a token gets 403 and no challenge.",
			diverting(anonymous, with(replyJSON(http.StatusForbidden, `{"detail":"Not authenticated"}`)))),
		def("challenge-basic", "The only challenge is Basic, and there is no metadata.", func(d *deployment) {
			d.hideOAuth(replyText(http.StatusUnauthorized, "Unauthorized", "WWW-Authenticate", `Basic realm="Restricted"`))
		}).sinceJune(),
		def("dead-pointer", "The challenge points at a metadata URL that is not routed.", func(d *deployment) {
			d.pointerPath, d.resourceDocPaths = resourceDocPath+"/prod"+mcpPath, []string{"/prod" + resourceDocPath + mcpPath}
		}).sinceJune(),
	}
}

func resourceDocIs(answer http.HandlerFunc) func(*deployment) {
	return intercepting(under(resourceDocPath), answer)
}

func resourceIs(resource func(origin string) string) func(*deployment) {
	return func(d *deployment) { d.resource = resource }
}

func editingServerDoc(edit func(*serverMetadata)) func(*deployment) {
	return func(d *deployment) { d.serverDoc.add(edit) }
}

func metadataFaults() []twist {
	return []twist{
		def("html-catchall", "A single-page app answers for every well-known URL.", intercepting(under("/.well-known/"), singlePageApp())),
		def("metadata-503", "The resource metadata answers 503.",
			resourceDocIs(replyText(http.StatusServiceUnavailable, "no healthy upstream", "Server", "envoy"))).sinceJune(),
		def("metadata-429", "The resource metadata is rate limited.",
			resourceDocIs(replyJSON(http.StatusTooManyRequests, `{"message":"Too Many Requests"}`, "Retry-After", "60"))).sinceJune(),
		def("metadata-bad-json", "The resource metadata has a trailing comma.", func(d *deployment) {
			resourceDocIs(replyJSON(http.StatusOK, `{"resource":"`+d.URL+`","authorization_servers":["`+d.Issuer+`"],}`))(d)
		}).sinceJune(),
		def("metadata-behind-login", "The resource metadata itself needs a token.",
			resourceDocIs(replyJSON(http.StatusUnauthorized, `{"message":"Unauthorized"}`, "WWW-Authenticate", `Bearer realm="notes"`))).sinceJune(),
		def("internal-urls", "The resource is named by its address behind the proxy.",
			resourceIs(func(string) string { return "http://app.internal.invalid:8080/mcp" })).sinceJune(),
		def("resource-other-path", "The metadata describes another path on the same host.",
			resourceIs(func(origin string) string { return origin + "/api/v2/mcp" })).sinceJune(),
		def("no-authorization-servers", "The resource metadata names no authorization server.", func(d *deployment) {
			d.resourceDoc.add(func(doc *resourceMetadata) { doc.Servers = nil })
		}).sinceJune(),
		def("issuer-slash", "The declared issuer has a trailing slash that the listed one lacks.", func(d *deployment) {
			d.issuer += "/"
		}).sinceJune(),
		def("issuer-other", "A tenant's metadata declares the issuer of the whole service.", func(d *deployment) {
			d.issuer = d.authOrigin
		}).at(layout{issuerPath: "/tenant1"}).sinceJune(),
		def("legacy-issuer", "A 2025-03-26 server relays metadata that declares another issuer.", func(d *deployment) {
			d.issuer = "https://auth.invalid"
		}).in(March),
		def("asm-misplaced", "The server metadata is appended to the issuer's path, where no client looks.", func(d *deployment) {
			d.serverDocPath = "/api/auth" + serverDocPath
		}).at(layout{issuerPath: "/api/auth"}).sinceJune(),
		def("pkce-unlisted", "The server metadata lists no PKCE method.",
			editingServerDoc(func(doc *serverMetadata) { doc.PKCEMethods = nil })),
		def("pkce-plain-only", "The server metadata lists only the plain PKCE method.",
			editingServerDoc(func(doc *serverMetadata) { doc.PKCEMethods = []string{"plain"} })),
		def("no-token-endpoint", "The server metadata has no token endpoint.",
			editingServerDoc(func(doc *serverMetadata) { doc.Token = "" })),
		def("insecure-endpoint", "The token endpoint is plain http on another host.",
			editingServerDoc(func(doc *serverMetadata) { doc.Token = "http://auth.invalid/token" })),
	}
}
