package rules

import (
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// onServer matches on metadata that the server really published.
func onServer(check func(e *evidence, s *trace.Server) *hit) func(*evidence) *hit {
	return func(e *evidence) *hit {
		if e.Server == nil || e.Server.Guessed || e.Issuer == nil {
			return nil
		}
		return check(e, e.Server)
	}
}

// byMachine reports whether the server offers client credentials and no browser login at all.
func byMachine(s *trace.Server) bool {
	grants := s.List("grant_types_supported")
	return slices.Contains(grants, "client_credentials") && !slices.Contains(grants, "authorization_code")
}

func serverRules() []Rule {
	const step = trace.StepServerMetadata
	return []Rule{{
		ID: "issuer-unlisted", Step: step, Severity: trace.Error, Owner: trace.Settings, Source: mcpDiscovery, Firm: true,
		Summary: "The resource does not list the issuer given with --issuer.",
		Fix:     "Correct --issuer. If the server has moved to another issuer, get credentials from that one.",
		check: func(e *evidence) *hit {
			h := found(nil, "").saw("", e.halt.Detail)
			if e.Resource != nil {
				h.seen = list(e.Resource.Servers)
			}
			return h.when(e.halt.Kind == trace.HaltIssuerUnlisted)
		},
	}, {
		ID: "server-metadata-misplaced", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 8414 §3.1",
		Summary: "The server metadata is at a URL where clients do not look for this issuer.",
		Fix:     "Serve it with the well-known part between the host and the issuer's path.",
		check: func(e *evidence) *hit {
			x := e.elsewhere()
			if !e.failed || x == nil || e.Issuer == nil {
				return nil
			}
			standard, _ := parse.ServerLocations(e.Issuer.URL)
			h := found(x, "The metadata of %s is not where clients look for it.", e.Issuer.URL).saw(x.URL, standard[0].URL)
			if declared := chain.ReadServer(x).Text("issuer"); declared != e.Issuer.URL {
				h.blame(trace.MCPServer).advise("The document at %s declares the issuer %s. List that in authorization_servers.", x.URL, declared)
			}
			return h
		},
	}, {
		ID: "no-server-metadata", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: mcpDiscovery,
		Summary: "The authorization server publishes no metadata.",
		Fix:     "Serve RFC 8414 or OpenID metadata. Check that authorization_servers holds the issuer itself, not an endpoint or a well-known URL.",
		check: func(e *evidence) *hit {
			if !e.failed || e.Issuer == nil || e.status/100 != 4 {
				return nil
			}
			return e.reply("a JSON document at "+e.x.URL, "%s has no metadata at any of the well-known URLs.", e.Issuer.URL)
		},
	}, {
		ID: "issuer-mismatch", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: "RFC 8414 §3.3",
		Summary: "The issuer in the metadata is not, byte for byte, the one that the resource named.",
		Fix:     "Copy the declared issuer into authorization_servers exactly. If the document is relayed from another server, list that server or rewrite issuer.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			declared, listed := s.Text("issuer"), e.Issuer.URL
			h := found(e.x, "The issuer in the metadata is not the one that the resource named.").saw(orNone(declared), listed)
			switch {
			case declared == "":
				h = found(e.x, "The server metadata has no issuer.").saw(h.seen, listed).blame(trace.AuthServer).advise("Add \"issuer\": %q.", listed)
			case e.Issuer.Legacy:
				h.cause = "The issuer in the metadata is not the origin that it was fetched from."
				h.advise("Declare %s as the issuer, or serve resource metadata that lists %s in authorization_servers.", listed, declared)
			case strings.TrimSuffix(declared, "/") == strings.TrimSuffix(listed, "/"):
				h.cause = "The issuer in the metadata is not the one that the resource named: a trailing slash."
				h.advise("Copy the declared issuer into authorization_servers exactly.")
				if strings.HasSuffix(listed, "/") {
					h.fix += " If you did, a URL type adds the slash (pydantic's AnyHttpUrl): write it as a plain string."
				}
			case strings.Contains(declared, "{tenantid}"):
				h.advise("Entra's common and organizations endpoints declare a placeholder. List your own tenant's issuer in authorization_servers.")
			}
			return h.when(declared != listed)
		}),
	}, {
		ID: "endpoint-missing", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 8414 §2",
		Summary: "The server metadata lacks the authorization or the token endpoint.",
		Fix:     "Add it as an absolute https URL.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			if s.Text("token_endpoint") == "" {
				return found(e.x, "The server metadata has no token_endpoint.")
			}
			return found(e.x, "The server metadata has no authorization_endpoint.").when(s.Text("authorization_endpoint") == "" && !e.walk.Machine)
		}),
	}, {
		ID: "code-flow-unsupported", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: "OAuth 2.1 §4.1",
		Summary: "The server does not offer the authorization code flow.",
		Fix:     "Enable and list the authorization_code grant and the code response type. For a machine login, pass --grant client-credentials.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			for _, need := range parse.Pairs("grant_types_supported", "authorization_code", "response_types_supported", "code") {
				if listed := s.List(need.Name); len(listed) > 0 && !slices.Contains(listed, need.Value) && !e.walk.Machine {
					return found(e.x, "%s lacks %s, so no browser login is possible.", need.Name, need.Value).saw(list(listed), need.Value)
				}
			}
			return nil
		}),
	}, {
		ID: "pkce-unlisted", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: mcpSecurity,
		Summary: "The metadata has no code_challenge_methods_supported, and clients must then refuse to go on.",
		Fix:     "Serve metadata that lists [\"S256\"]. Cognito and Entra do S256 without listing it: go on with --ignore pkce-unlisted.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			h := found(e.x, "").saw("(none)", `"code_challenge_methods_supported": ["S256"]`)
			return h.when(len(s.List("code_challenge_methods_supported")) == 0 && !e.walk.Machine)
		}),
	}, {
		ID: "pkce-unsupported", Step: step, Severity: trace.Error, Owner: trace.AuthServer, Source: mcpSecurity,
		Summary: "The server does not offer PKCE with S256.",
		Fix:     "Support S256, and list it in code_challenge_methods_supported.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			methods := s.List("code_challenge_methods_supported")
			return found(e.x, "").saw(list(methods), "S256").when(len(methods) > 0 && !slices.Contains(methods, "S256") && !e.walk.Machine)
		}),
	}, {
		ID: "guessed-endpoints", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: "MCP 2025-03-26 Authorization, Fallbacks",
		Summary: "There is no metadata at all. The walk guesses /register, /authorize and /token, as 2025-03-26 allowed.",
		Fix:     "Serve resource and server metadata.",
		check:   func(e *evidence) *hit { return found(e.x, "").when(e.Server != nil && e.Server.Guessed) },
	}, {
		ID: "endpoint-downgraded", Step: step, Severity: trace.Warning, Owner: trace.AuthServer, Source: mcpSecurity,
		Summary: "The issuer is https, but an endpoint is http on loopback: usually the address behind a proxy, which no other machine can use.",
		Fix:     publishHTTPS,
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			endpoint := s.Text("token_endpoint")
			return found(e.x, "").saw(endpoint, "an https URL").when(parse.URL(e.Issuer.URL).Scheme == "https" && parse.URL(endpoint).Scheme == "http" && parse.Secure(endpoint))
		}),
	}, {
		ID: "oidc-fields", Step: step, Severity: trace.Warning, Owner: trace.AuthServer, Source: "OpenID Connect Discovery §3",
		Summary: "The document at openid-configuration lacks fields that OpenID requires, and some SDKs validate by the file name.",
		Fix:     "Serve it at oauth-authorization-server too, or add the fields.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			missing := slices.DeleteFunc([]string{"jwks_uri", "subject_types_supported", "id_token_signing_alg_values_supported"}, func(name string) bool { return s.Field(name).Exists() })
			return found(e.x, "").saw("no "+list(missing), "").when(strings.Contains(s.URL, "openid-configuration") && len(missing) > 0)
		}),
	}, {
		ID: "response-types-missing", Step: step, Severity: trace.Warning, Owner: trace.AuthServer, Source: "RFC 8414 §2",
		Summary: "The metadata lacks response_types_supported, which strict clients require.",
		Fix:     "Add \"response_types_supported\": [\"code\"].",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			return found(e.x, "").when(!s.Field("response_types_supported").Exists() && !byMachine(s))
		}),
	}, {
		ID: "manual-client-only", Step: step, Severity: trace.Warning, Owner: trace.AuthServer, Source: mcpClients,
		Summary: "The server offers neither client metadata documents nor dynamic registration, so every user must enter a client id.",
		Fix:     "Register a client for each host and hand out its id, or support client metadata documents.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			return found(e.x, "").when(s.Text("registration_endpoint") == "" && !s.Field("client_id_metadata_document_supported").Bool() && !e.walk.Machine)
		}),
	}, {
		ID: "cimd-without-none", Step: step, Severity: trace.Warning, Owner: trace.AuthServer, Source: "Claude's connector documentation",
		Summary: "Client metadata documents are offered, but the auth method none is not listed, so Claude will not use them.",
		Fix:     "List and honour none in token_endpoint_auth_methods_supported.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			methods := s.List("token_endpoint_auth_methods_supported")
			return found(e.x, "").saw(orNone(list(methods)), "none").when(s.Field("client_id_metadata_document_supported").Bool() && !slices.Contains(methods, "none"))
		}),
	}, {
		ID: "iss-unsupported", Step: step, Severity: trace.Info, Owner: trace.AuthServer, Source: mcpAuth + ", Authorization Response Validation",
		Summary: "The server does not promise iss in its callbacks, which protects clients from mix-up attacks.",
		Fix:     "Send iss, and set authorization_response_iss_parameter_supported to true.",
		check: onServer(func(e *evidence, s *trace.Server) *hit {
			return found(e.x, "").when(!s.Field("authorization_response_iss_parameter_supported").Bool() && !e.walk.Machine)
		}),
	}}
}
