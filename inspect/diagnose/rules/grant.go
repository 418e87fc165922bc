package rules

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// onToken matches on a token that this attempt brought.
func onToken(check func(e *evidence, t *trace.Token) *hit) func(*evidence) *hit {
	return func(e *evidence) *hit {
		if e.Token == nil || e.Token.Exchange != e.x.ID || e.halt.Kind != "" {
			return nil
		}
		return check(e, e.Token)
	}
}

// authUsed says how the token request authenticated.
func (e *evidence) authUsed() string {
	switch form := parse.Form(e.x.Body); {
	case e.x.Headers.Has("Authorization"):
		return "client_secret_basic"
	case form.Has("client_secret"):
		return "client_secret_post"
	case form.Has("client_assertion"):
		return "private_key_jwt"
	}
	return "none"
}

func grantRules() []Rule {
	const rfc = "RFC 6749 §5."
	return []Rule{{
		ID: "token-endpoint-protected", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6749 §3.2", at: grantSteps,
		Summary: "The token endpoint itself asks for a Bearer token, or for a browser's CSRF token.",
		Fix:     "Exempt it from the application's login and CSRF middleware.",
		check: func(e *evidence) *hit {
			wantsBearer := e.status == http.StatusUnauthorized && strings.HasPrefix(e.x.Response.Headers.Get("WWW-Authenticate"), "Bearer") && !e.says("invalid_client", "invalid_grant")
			return e.reply("a token", "").when(e.failed && (wantsBearer || e.says("csrf")))
		},
	}, {
		ID: "client-type", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6749 §2.1", at: grantSteps,
		Summary: "The server and the client disagree on whether this client has a secret.",
		Fix:     "Register it as a public (native) client without a secret, or as a web client and pass --client-secret. At Entra the redirect URI's platform decides.",
		check: func(e *evidence) *hit {
			wantsSecret := e.authUsed() == "none" && e.refuses("secret", "client_assertion", "client authentication")
			return e.reply("", "The token endpoint does not take this client as the type that it acted as (auth method %s).", e.authUsed()).
				when(wantsSecret || e.refuses("aadsts700025", "aadsts9002327", "client is public"))
		},
	}, {
		ID: "client-auth-method", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6749 §2.3.1", at: grantSteps,
		Summary: "The token endpoint refuses the client's authentication, although registration has just issued it.",
		Fix:     "Accept the method that the registration reply names; better, accept both Basic and a secret in the body, and do not demand client_id in the body beside Basic. Meanwhile register the other with --client-auth.",
		check: func(e *evidence) *hit {
			fresh := e.Client != nil && e.Client.Identity == trace.Registered && e.authUsed() != "none"
			return e.reply("", "The token endpoint refuses %s, the method that the client was registered with.", e.authUsed()).when(fresh && e.clientRefused())
		},
	}, {
		ID: "client-rejected", Severity: trace.Error, Owner: trace.Settings, Source: rfc + "2", at: grantSteps,
		Summary: "The token endpoint does not accept the client or its credentials.",
		Fix:     "Check the id and the secret (its value, not its id, and not expired). If they are right, try the other method with --client-auth.",
		check: func(e *evidence) *hit {
			h := e.reply("", "The token endpoint does not accept the client (auth method %s).", e.authUsed())
			if e.Client != nil && e.Client.Identity != trace.PreRegistered {
				h.blame(trace.AuthServer).advise("Accept public clients (auth method none), and keep registrations in storage that all instances share.")
			}
			return h.when(e.clientRefused())
		},
	}, {
		ID: "pkce-rejected", Step: trace.StepToken, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 7636 §4.6",
		Summary: "The token endpoint refuses the PKCE verifier.",
		Fix:     "Store the challenge with the code, and compare it with base64url(SHA-256(verifier)), without padding.",
		check:   pkceRejected,
	}, {
		ID: "grant-unsupported", Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + "2", at: grantSteps,
		Summary: "The client may not use this grant, or the endpoint did not read the form.",
		Fix:     "Allow the grant for the client. Make sure that the endpoint parses application/x-www-form-urlencoded, not only JSON.",
		check: func(e *evidence) *hit {
			unread := e.failed && (e.status == http.StatusUnsupportedMediaType || e.status == http.StatusUnprocessableEntity)
			return e.reply("", "The token endpoint does not take the %s grant.", e.sent("grant_type")).when(unread || e.refuses("unsupported_grant_type", "unauthorized_client", "grant_type"))
		},
	}, {
		ID: "code-rejected", Step: trace.StepToken, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6749 §4.1.3",
		Summary: "The token endpoint refuses the authorization code.",
		Fix:     "A code works once, and for a minute or so: after a pause, retry the step for a new one. If it fails at once, keep codes in storage that all instances share, and check the PKCE and redirect_uri comparisons.",
		check:   func(e *evidence) *hit { return e.reply("", "").when(e.refuses("invalid_grant")) },
	}, {
		ID: "refresh-rejected", Step: trace.StepRefresh, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6749 §6",
		Summary: "The refresh token is refused.",
		Fix:     "If it was just issued, check that refresh tokens are stored and allowed for this client. Otherwise it has expired, was revoked, or was used by a second process after rotation: allow a short reuse window.",
		check: func(e *evidence) *hit {
			h := e.reply("a new token", "")
			if e.halt.Kind == "" { // a login follows
				h.severity = trace.Warning
			}
			return h.when(e.status/100 == 4)
		},
	}, {
		ID: "token-refused", Step: trace.StepToken, Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + "2",
		Summary: "The token endpoint refuses the request.",
		Fix:     "Read its words above. Likely causes: a parameter that it requires or does not know, or a body parser that expects JSON.",
		check:   func(e *evidence) *hit { return e.reply("a token", "").when(e.failed && e.status/100 == 4) },
	}, {
		ID: "token-reply-not-json", Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + "1", at: grantSteps,
		Summary: "The token endpoint answers with something that is neither JSON nor a form.",
		Fix:     "Route the token endpoint before any catch-all page, and answer with a JSON object.",
		check: func(e *evidence) *hit {
			_, err := parse.Object(e.x.Response.Body)
			return e.reply("a JSON object with access_token", "The token endpoint answers %d, but %v.", e.status, err).when(e.failed && e.x.OK() && err != nil && !e.says("error"))
		},
	}, {
		ID: "token-missing", Severity: trace.Error, Owner: trace.AuthServer, Source: rfc + "1", at: grantSteps,
		Summary: "The token endpoint answers 200 without an access token.",
		Fix:     "Put access_token, spelled so, at the top level of the reply. Send errors with status 400.",
		check: func(e *evidence) *hit {
			return e.reply("a JSON object with access_token", "").when(e.failed && e.x.OK())
		},
	}, {
		ID: "token-type", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6749 §7.1", at: grantSteps,
		Summary: "The token is not a Bearer token, and a client must not use a type that it does not know.",
		Fix:     "Issue Bearer tokens to clients that send no DPoP proof.",
		check: onToken(func(e *evidence, t *trace.Token) *hit {
			return found(e.x, "").saw(t.Type, "Bearer").when(t.Type != "" && !strings.EqualFold(t.Type, "Bearer"))
		}),
	}, {
		ID: "token-malformed", Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 6750 §2.1", at: grantSteps,
		Summary: "The access token has a space or a control character in it, so it cannot go into a header as it is.",
		Fix:     "Put the bare token in access_token, without \"Bearer \" or a line break.",
		check: onToken(func(e *evidence, t *trace.Token) *hit {
			return found(e.x, "").when(strings.ContainsFunc(t.Access, func(r rune) bool { return r <= ' ' }))
		}),
	}, {
		ID: "sloppy-token-reply", Severity: trace.Warning, Owner: trace.AuthServer, Source: rfc + "1", at: grantSteps,
		Summary: "The token reply is readable, but strict clients will refuse it.",
		Fix:     "Answer with JSON: token_type \"Bearer\", expires_in as a number and scope as one string.",
		check: onToken(func(e *evidence, t *trace.Token) *hit {
			return found(e.x, "Strict clients will refuse the token reply: %s.", list(t.Problems)).when(len(t.Problems) > 0)
		}),
	}, {
		ID: "scope-narrowed", Step: trace.StepToken, Severity: trace.Warning, Owner: trace.AuthServer, Source: "RFC 6749 §3.3",
		Summary: "The token has fewer scopes than were asked for.",
		Fix:     "If the person did not choose that, let the client and the user have them.",
		check: onToken(func(e *evidence, t *trace.Token) *hit {
			missing := slices.DeleteFunc(chain.Without(t.Requested, t.Granted), func(scope string) bool {
				short := scope[strings.LastIndex(scope, "/")+1:] // Entra grants api://app/read as "read"
				return slices.Contains([]string{"offline_access", "openid", "profile", "email", ".default"}, short) || slices.Contains(t.Granted, short)
			})
			return found(e.x, "The token lacks %s, which was asked for.", list(missing)).saw(strings.Join(t.Granted, " "), strings.Join(t.Requested, " ")).when(len(missing) > 0)
		}),
	}, {
		ID: "audience-unbound", Step: trace.StepToken, Severity: trace.Info, Owner: trace.AuthServer, Source: mcpSecurity,
		Summary: "The token's audience does not name the resource. That is safe only if the audience stands for this server alone.",
		Fix:     "Set aud from the resource parameter, and have the MCP server check it.",
		check: onToken(func(e *evidence, t *trace.Token) *hit {
			audience := parse.Strings(t.JWT.Claim("aud"))
			return found(e.x, "").saw(orNone(list(audience)), e.resource()).when(t.JWT != nil && !slices.Contains(audience, e.resource()))
		}),
	}, {
		ID: "no-refresh-token", Step: trace.StepToken, Severity: trace.Warning, Owner: trace.AuthServer, Source: mcpAuth + ", Refresh Tokens",
		Summary: "The token expires and no refresh token came with it, so users must log in again each time.",
		Fix:     "List offline_access in the server metadata and let clients have it (Google: --param access_type=offline).",
		check: onToken(func(e *evidence, t *trace.Token) *hit {
			h := found(e.x, "")
			if slices.Contains(e.Server.List("scopes_supported"), "offline_access") && !slices.Contains(t.Requested, "offline_access") {
				h.blame(trace.Settings).advise("The server lists offline_access, and it was not asked for: add it to --scope.")
			}
			return h.when(e.sent("grant_type") == "authorization_code" && t.Refresh == "" && !t.Expires.IsZero())
		}),
	}, {
		ID: "token-cacheable", Step: trace.StepToken, Severity: trace.Warning, Owner: trace.AuthServer, Source: rfc + "1",
		Summary: "The token reply does not forbid caching, as it must, so a cache on the way may keep the token.",
		Fix:     "Send Cache-Control: no-store.",
		check: onToken(func(e *evidence, _ *trace.Token) *hit {
			directives := strings.Join(e.x.Response.Headers.All("Cache-Control"), ",")
			return found(e.x, "").when(e.x.OK() && !strings.Contains(strings.ToLower(directives), "no-store"))
		}),
	}, {
		ID: "refresh-not-rotated", Step: trace.StepRefresh, Severity: trace.Warning, Owner: trace.AuthServer, Source: mcpSecurity,
		Summary: "A public client's refresh token is not rotated, so a stolen one works unnoticed.",
		Fix:     "Issue a new refresh token with each refresh.",
		check: onToken(func(e *evidence, t *trace.Token) *hit {
			return found(e.x, "").when(t.Source == trace.FromRefresh && !t.Rotated && e.authUsed() == "none")
		}),
	}}
}

func (e *evidence) clientRefused() bool {
	return e.refuses("invalid_client", "incorrect_client") || e.failed && e.status == http.StatusUnauthorized && !e.says("invalid_grant")
}

// pkceRejected tells a faulty server from a client that mixed up its verifiers, which a HAR can show.
func pkceRejected(e *evidence) *hit {
	sent, challenge := e.sent("code_verifier"), e.Authorization.Param("code_challenge")
	if !e.failed || e.status >= 500 {
		return nil
	}
	if sent != "" && challenge != "" && e.Authorization.Param("code_challenge_method") == "S256" && oauth2.S256ChallengeFromVerifier(sent) != challenge && e.says("invalid_grant") {
		return found(e.x, "The client sent a verifier that does not belong to this login's challenge.").saw(oauth2.S256ChallengeFromVerifier(sent), challenge).
			blame(trace.Settings).advise("Keep one verifier for each state, and run one login at a time.")
	}
	return e.reply("", "The token endpoint refuses the PKCE verifier, although it matches the challenge.").when(e.says("pkce", "verifier", "code_challenge", "code challenge"))
}
