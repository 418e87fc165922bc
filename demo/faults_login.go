package demo

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const scopeAdmin = "notes:admin" // never granted

func (d *deployment) registerAllAs(method string) {
	d.registering.add(func(c *client) *oauthError { c.AuthMethod = method; return nil })
}

func registrationFaults() []twist {
	return []twist{
		def("no-registration", "Only pre-registered clients can log in.", func(d *deployment) {
			d.serverDoc.add(func(doc *serverMetadata) { doc.Registration = "" })
			d.intercept(at(registerPath), http.NotFound)
		}),
		def("closed-dcr", "Registration is advertised, but answers 403 to unapproved clients.",
			intercepting(at(registerPath), replyText(http.StatusForbidden, "Forbidden"))),
		def("dcr-redirect", "Registration refuses loopback redirect URIs.", func(d *deployment) {
			d.registering.refuseIf(func(c *client) bool { return slices.ContainsFunc(c.RedirectURIs, notHTTPS) },
				refuse("invalid_redirect_uri", "Every redirect URI must use https."))
		}),
		def("dcr-grants", "Registration demands one exact set of grant types.", func(d *deployment) {
			demanded := []string{grantCode, grantRefresh, "urn:ietf:params:oauth:grant-type:device_code"}
			d.registering.refuseIf(func(c *client) bool { return !slices.Equal(slices.Sorted(slices.Values(c.Grants)), demanded) },
				refuse("invalid_client_metadata", "grant_types must be "+demanded[0]+", "+demanded[1]+" and "+demanded[2]))
		}),
	}
}

func notHTTPS(uri string) bool {
	u, err := url.Parse(uri)
	return err != nil || u.Scheme != "https"
}

func fromDynamicClient(a *authorization) bool { return a.client.IssuedAt != 0 }

func editingCallback(edit func(url.Values)) func(*deployment) {
	return func(d *deployment) { d.callback.add(edit) }
}

func authorizationFaults() []twist {
	return []twist{
		def("stale-client", "The server forgets a registration at once.", func(d *deployment) {
			d.authorizing.refuseIf(fromDynamicClient, unknownClient())
		}),
		def("wrong-callback", "The client's callback is not the one on file.", func(d *deployment) {
			d.authorizing.refuseAll(refuseOnPage("invalid_request",
				"AADSTS50011: The redirect URI in the request does not match the redirect URIs configured for the application."))
		}),
		def("resource-unknown", "The authorization server does not know the resource.", func(d *deployment) {
			d.authorizing.refuseIf(func(a *authorization) bool { return a.resource != "" },
				refuse("invalid_target", "AADSTS9010010: The resource parameter does not match the requested scopes."))
		}),
		def("no-scope", "A scope is required, and nothing says which.", func(d *deployment) {
			d.challengeScope = ""
			d.resourceDoc.add(func(doc *resourceMetadata) { doc.Scopes = nil })
			d.serverDoc.add(func(doc *serverMetadata) { doc.Scopes = nil })
			d.authorizing.refuseIf(func(a *authorization) bool { return !a.asksForScope() },
				refuseOnPage("invalid_request", "AADSTS900144: The request body must contain the following parameter: 'scope'."))
		}),
		def("extra-scope", "The server advertises a scope that it then refuses.", func(d *deployment) {
			d.challengeScope += " " + scopeAdmin
			d.resourceDoc.add(func(doc *resourceMetadata) { doc.Scopes = append(doc.Scopes, scopeAdmin) })
		}),
		def("no-connection", "A newly registered client has no way to sign users in.", func(d *deployment) {
			d.authorizing.refuseIf(fromDynamicClient,
				refuse("invalid_request", "no connections enabled for the client"))
		}),
		def("consent-denied", "The request is denied.", func(d *deployment) { d.authorizing.refuseAll(denied()) }),
		def("consent-307", "The consent form is answered with 307, so the browser posts to the callback.", func(d *deployment) {
			d.approveAtOnce, d.consentStatus = false, http.StatusTemporaryRedirect
		}),
		def("csp-form-action", "The consent page's security policy blocks the redirect to the callback.", func(d *deployment) {
			d.approveAtOnce, d.consentStatus = false, http.StatusFound
			d.consentPolicy += "; form-action 'self'"
		}),
		def("iss-missing", "The callback lacks the iss that the metadata promises.", editingCallback(func(p url.Values) { p.Del("iss") })),
		def("iss-wrong", "The callback names another issuer.", editingCallback(func(p url.Values) { p.Set("iss", "https://auth.invalid") })),
		def("state-wrong", "The callback carries another state.", editingCallback(func(p url.Values) { p.Set("state", rand.Text()) })),
	}
}

func asksFor(grantType string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.PostFormValue("grant_type") == grantType }
}

func usesBasic(r *http.Request) bool { _, _, ok := r.BasicAuth(); return ok }

func editingClaims(edit func(*claims)) func(*deployment) {
	return func(d *deployment) { d.claims.add(edit) }
}

func tokenFaults() []twist {
	return []twist{
		def("basic-vs-post", "The client is registered for Basic, but only a secret in the body works.", func(d *deployment) {
			d.registerAllAs(authBasic)
			d.exchanging.refuseIf(usesBasic, badClient())
		}),
		def("client-type", "A public client is asked for a secret.", func(d *deployment) {
			d.exchanging.refuseIf(func(r *http.Request) bool { return !usesBasic(r) && r.PostFormValue("client_secret") == "" },
				refuse("invalid_client", "AADSTS7000218: The request body must contain the following parameter: 'client_assertion' or 'client_secret'."))
		}),
		def("pkce-broken", "The right PKCE verifier is refused.", func(d *deployment) {
			d.exchanging.refuseIf(asksFor(grantCode), badVerifier())
		}),
		def("token-html", "The token endpoint answers with a web page.", intercepting(at(tokenPath), singlePageApp())),
		def("token-missing", "The token endpoint answers 200 without an access token.",
			intercepting(at(tokenPath), replyJSON(http.StatusOK, `{"token_type":"Bearer","expires_in":3600}`, "Cache-Control", "no-store"))),
		def("wrong-audience", "The token's audience ignores the resource parameter.", editingClaims(func(c *claims) { c.Audience = "account" })),
		def("opaque-token", "The token is opaque, but the MCP server expects a JWT.", func(d *deployment) {
			d.sign = func(*claims) (string, error) { return rand.Text(), nil }
		}),
		def("token-issuer", "The token names another issuer than the metadata does.",
			editingClaims(func(c *claims) { c.Issuer = "https://sts.invalid/tenant1/" })),
		def("clock-skew", "The authorization server's clock is slow, so tokens arrive expired.", func(d *deployment) {
			behind := d.opts.TokenLifetime + time.Hour
			d.claims.add(func(c *claims) {
				c.IssuedAt -= int64(behind.Seconds())
				c.Expiry -= int64(behind.Seconds())
			})
			d.tamper(at(tokenPath), func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Date", time.Now().Add(-behind).UTC().Format(http.TimeFormat))
			})
		}),
		def("token-key", "The token is signed with a key that is not published.", func(d *deployment) { d.sign = newSigningKey().sign }),
	}
}
