package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// issuerRules cover server metadata that was not found.
func issuerRules() []Rule {
	return family(Rule{Step: trace.StepServerMetadata, Owner: trace.AuthServer, Source: mcpDiscovery}, []Rule{{
		ID: "issuer-unlisted", Owner: trace.Settings, Safeguard: true,
		Summary: "The resource does not list the issuer given with --issuer.",
		Fix:     "Correct --issuer. If the server has moved to another issuer, get credentials from that one.",
		Needs:   needs{haltedBy(trace.HaltIssuerUnlisted)}, Outranks: ids{"issuer-mismatch"},
		Check: func(e *evidence) *match {
			return &match{Exchange: noExchange, Seen: list(cmp.Or(e.Resource, &chain.Resource{}).Servers), Expected: e.Halt.Detail}
		},
	}, {
		ID: "server-metadata-misplaced", Source: "RFC 8414 §3.1",
		Summary: "The server metadata is at a URL where clients do not look for this issuer.",
		Fix:     "Serve it with the well-known part between the host and the issuer's path.",
		Needs:   needs{haltedOnReply, issuerKnown}, Explains: ids{"no-server-metadata"},
		Check: func(e *evidence) *match {
			x := misplaced(e)
			if x == nil {
				return nil
			}
			standard, _ := parse.ServerLocations(e.Issuer.URL)
			m := &match{Exchange: x, Cause: "The metadata of " + e.Issuer.URL + " is not where clients look for it.", Seen: x.URL, Expected: standard[0].URL}
			if declared := chain.ReadServer(x).Text("issuer"); declared != e.Issuer.URL {
				m.Owner = trace.MCPServer
				m.Fix = "The document at " + x.URL + " declares the issuer " + declared + ". List that in authorization_servers."
			}
			return m
		},
	}, {
		ID:      "no-server-metadata",
		Summary: "The authorization server publishes no metadata.",
		Fix:     "Serve RFC 8414 or OpenID metadata. Check that authorization_servers holds the issuer itself, not an endpoint or a well-known URL.",
		Needs:   needs{haltedOnReply, issuerKnown, is4xx}, Outranks: ids{"issuer-mismatch"},
		Check: func(e *evidence) *match {
			return &match{Cause: e.Issuer.URL + " has no metadata at any of the well-known URLs.", Seen: e.Answer, Expected: "a JSON document at " + e.URL}
		},
	}, {
		ID: "guessed-endpoints", Severity: trace.Warning, Owner: trace.MCPServer, Source: "MCP 2025-03-26 Authorization, Fallbacks",
		Summary: "There is no metadata at all. The walk guesses /register, /authorize and /token, as 2025-03-26 allowed.",
		Fix:     "Serve resource and server metadata.",
		Needs:   needs{guessed},
	}})
}

func serverRules() []Rule {
	shared := Rule{Step: trace.StepServerMetadata, Owner: trace.AuthServer, Source: "RFC 8414 §2", Needs: needs{issuerKnown, serverPublished}}
	return family(shared, []Rule{{
		ID: "issuer-mismatch", Owner: trace.MCPServer, Source: "RFC 8414 §3.3",
		Harmless: func(e *evidence) bool { return respelled(e.Server.Text("issuer"), e.Issuer.URL) },
		Summary:  "The issuer in the metadata is not, byte for byte, the one that the resource named.",
		Fix:      "Copy the declared issuer into authorization_servers exactly. If the document is relayed from another server, list that server or rewrite issuer.",
		Outranks: ids{"endpoint-missing"}, Check: issuerMismatch,
	}, {
		ID:       "endpoint-missing",
		Summary:  "The server metadata lacks the authorization or the token endpoint.",
		Fix:      "Add it as an absolute https URL.",
		Outranks: ids{"code-flow-unsupported"},
		Check: func(e *evidence) *match {
			switch {
			case e.Server.Text("token_endpoint") == "":
				return &match{Cause: "The server metadata has no token_endpoint."}
			case e.Server.Text("authorization_endpoint") == "" && usesBrowser(e):
				return &match{Cause: "The server metadata has no authorization_endpoint."}
			}
			return nil
		},
	}, {
		ID: "code-flow-unsupported", Source: "OAuth 2.1 §4.1",
		Harmless: always,
		Summary:  "The server does not offer the authorization code flow.",
		Fix:      "Enable and list the authorization_code grant and the code response type. For a machine login, pass --grant client-credentials.",
		Needs:    needs{usesBrowser}, Outranks: ids{"pkce-unlisted"},
		Check: func(e *evidence) *match {
			for _, need := range parse.Pairs("grant_types_supported", "authorization_code", "response_types_supported", "code") {
				if listed := e.Server.List(need.Name); len(listed) > 0 && !slices.Contains(listed, need.Value) {
					return &match{Cause: need.Name + " lacks " + need.Value + ", so no browser login is possible.", Seen: list(listed), Expected: need.Value}
				}
			}
			return nil
		},
	}, {
		ID: "pkce-unlisted", Source: mcpSecurity, Hints: vendors.UnlistedPKCE,
		Harmless: always,
		Summary:  "The metadata has no code_challenge_methods_supported, and clients must then refuse to go on.",
		Fix:      `Serve metadata that lists ["S256"]. If the server does S256 without listing it {hints}, go on with --ignore pkce-unlisted.`,
		Needs:    needs{usesBrowser}, Explains: ids{"pkce-unsupported"},
		Check: func(e *evidence) *match {
			if len(e.Server.List("code_challenge_methods_supported")) > 0 {
				return nil
			}
			return &match{Seen: "(none)", Expected: `"code_challenge_methods_supported": ["S256"]`}
		},
	}, {
		ID: "pkce-unsupported", Source: mcpSecurity,
		Summary: "The server does not offer PKCE with S256.",
		Fix:     "Support S256, and list it in code_challenge_methods_supported.",
		Needs:   needs{usesBrowser}, Check: mustList("code_challenge_methods_supported", "S256"),
	}, {
		ID: "endpoint-downgraded", Severity: trace.Warning, Source: mcpSecurity,
		Summary: "The issuer is https, but an endpoint is http on loopback: usually the address behind a proxy, which no other machine can use.",
		Fix:     publishHTTPS,
		Check: func(e *evidence) *match {
			endpoint := e.Server.Text("token_endpoint")
			onLoopback := parse.URL(endpoint).Scheme == "http" && parse.Secure(endpoint)
			if !onLoopback || parse.URL(e.Issuer.URL).Scheme != "https" {
				return nil
			}
			return &match{Seen: endpoint, Expected: "an https URL"}
		},
	}, {
		ID: "oidc-fields", Severity: trace.Warning, Source: "OpenID Connect Discovery §3",
		Summary: "The document at openid-configuration lacks fields that OpenID requires, and some SDKs validate by the file name.",
		Fix:     "Serve it at oauth-authorization-server too, or add the fields.",
		Check: func(e *evidence) *match {
			required := []string{"jwks_uri", "subject_types_supported", "id_token_signing_alg_values_supported"}
			missing := slices.DeleteFunc(required, func(name string) bool { return e.Server.Field(name).Exists() })
			if len(missing) == 0 || !strings.Contains(e.Server.URL, "openid-configuration") {
				return nil
			}
			return &match{Seen: "no " + list(missing)}
		},
	}, {
		ID: "response-types-missing", Severity: trace.Warning,
		Summary: "The metadata lacks response_types_supported, which strict clients require.",
		Fix:     `Add "response_types_supported": ["code"].`,
		Needs:   needs{not(forMachinesOnly), func(e *evidence) bool { return !e.Server.Field("response_types_supported").Exists() }},
	}, {
		ID: "manual-client-only", Severity: trace.Warning, Source: mcpClients,
		Summary: "The server offers neither client metadata documents nor dynamic registration, so every user must enter a client id.",
		Fix:     "Register a client for each host and hand out its id, or support client metadata documents.",
		Needs:   needs{usesBrowser, not(takesClientDocuments), func(e *evidence) bool { return e.Server.Text("registration_endpoint") == "" }},
	}, {
		ID: "cimd-without-none", Severity: trace.Warning, Source: claudeDocs,
		Summary: "Client metadata documents are offered, but the auth method none is not listed, so Claude will not use them.",
		Fix:     "List and honour none in token_endpoint_auth_methods_supported.",
		Needs:   needs{takesClientDocuments}, Check: mustList("token_endpoint_auth_methods_supported", "none"),
	}, {
		ID: "iss-unsupported", Severity: trace.Info, Source: mcpAuth + ", Authorization Response Validation",
		Summary: "The server does not promise iss in its callbacks, which protects clients from mix-up attacks.",
		Fix:     "Send iss, and set authorization_response_iss_parameter_supported to true.",
		Needs:   needs{usesBrowser, not(promisesIss)},
	}})
}

func issuerKnown(e *evidence) bool { return e.Issuer != nil }

// serverPublished holds when the server metadata is the server's own, and no guess.
func serverPublished(e *evidence) bool { return e.Server != nil && !e.Server.Guessed }

// usesBrowser gives another client the benefit of the doubt where the server has only machine logins.
func usesBrowser(e *evidence) bool {
	grants := e.Server.List("grant_types_supported")
	onlyForMachines := len(grants) > 0 && len(chain.Without(grants, []string{"client_credentials", trace.JWTBearerGrant})) == 0
	return !e.Walk.Machine && (!e.Walk.Foreign || !onlyForMachines)
}

func takesClientDocuments(e *evidence) bool {
	return e.Server.Field("client_id_metadata_document_supported").Bool()
}

func promisesIss(e *evidence) bool {
	return e.Server.Field("authorization_response_iss_parameter_supported").Bool()
}

func forMachinesOnly(e *evidence) bool {
	grants := e.Server.List("grant_types_supported")
	return slices.Contains(grants, "client_credentials") && !slices.Contains(grants, "authorization_code")
}

// mustList matches when a list in the server metadata lacks the value.
func mustList(field, value string) func(*evidence) *match {
	return func(e *evidence) *match {
		listed := e.Server.List(field)
		if slices.Contains(listed, value) {
			return nil
		}
		return &match{Seen: orNone(list(listed)), Expected: value}
	}
}

func issuerMismatch(e *evidence) *match {
	const differs = "The issuer in the metadata is not the one that the resource named"
	declared, listed := e.Server.Text("issuer"), e.Issuer.URL
	m := &match{Cause: differs + ".", Seen: orNone(declared), Expected: listed}
	switch {
	case declared == listed:
		return nil
	case declared == "":
		m.Cause = "The server metadata has no issuer."
		m.Owner, m.Fix = trace.AuthServer, fmt.Sprintf(`Add "issuer": %q.`, listed)
	case e.Issuer.Legacy:
		m.Cause = "The issuer in the metadata is not the origin that it was fetched from."
		m.Fix = "Declare " + listed + " as the issuer, or serve resource metadata that lists " + declared + " in authorization_servers."
	case strings.TrimSuffix(declared, "/") == strings.TrimSuffix(listed, "/"):
		m.Cause = differs + ": a trailing slash."
		m.Fix = "Copy the declared issuer into authorization_servers exactly."
		if strings.HasSuffix(listed, "/") {
			m.Fix += " If you did, a URL type adds the slash {hints}."
			m.Hints = vendors.URLType
		}
	case vendors.IssuerTemplate.In(declared):
		m.Fix = "The declared issuer is a placeholder. List your own tenant's issuer in authorization_servers {hints}."
		m.Hints = vendors.OwnTenant
	}
	return m
}
