package rules

import (
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// onChallenge matches once the challenge step has a challenge to present.
func onChallenge(check func(e *evidence, c *chain.Challenge, x *chain.Exchange) *hit) func(*evidence) *hit {
	return func(e *evidence) *hit {
		if e.Challenge == nil || e.halt.Kind != "" {
			return nil
		}
		return check(e, e.Challenge, e.walk.Exchange(e.Challenge.Exchange))
	}
}

func challengeRules() []Rule {
	return []Rule{{
		ID: "cleartext-endpoint", Step: trace.StepChallenge, Severity: trace.Error, Owner: trace.MCPServer, Source: "RFC 6750 §5.3", Firm: true,
		Summary: "The endpoint wants a token over plain http, where anyone on the way can read it.",
		Fix:     "Serve it over https. For a server of your own, forward its port to localhost.",
		check: onChallenge(func(_ *evidence, _ *chain.Challenge, x *chain.Exchange) *hit {
			return found(x, "").saw(parse.Address(x.URL), strings.Replace(parse.Address(x.URL), "http:", "https:", 1)).when(!parse.Secure(x.URL))
		}),
	}, {
		ID: "challenge-not-401", Step: trace.StepChallenge, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpErrors, at: mcpSteps,
		Summary: "A request without a token is refused with another status than 401, so no client starts a login.",
		Fix:     "Answer 401 with WWW-Authenticate: Bearer resource_metadata=\"…\" (FastAPI's HTTPBearer may send 403). If the block is by address or by API key, check the proxy, or pass the key with -H.",
		check: func(e *evidence) *hit {
			refused := e.status == http.StatusForbidden || e.status >= 400 && (e.x.Response.Headers.Has("WWW-Authenticate") || wantsLogin(e.said))
			return e.reply("401 with WWW-Authenticate: Bearer", "A request without a token gets %d, and clients start a login only on 401.", e.status).when(e.failed && !e.hadToken() && refused)
		},
	}, {
		ID: "login-as-tool-error", Step: trace.StepChallenge, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpErrors, at: mcpSteps,
		Summary: "A missing or dead token is reported inside a 200 reply, so no client starts a login.",
		Fix:     "Check the token in the HTTP layer and answer 401 with WWW-Authenticate. For ChatGPT, also put the challenge in _meta[\"mcp/www_authenticate\"].",
		check:   loginAsToolError,
	}, {
		ID: "challenge-in-result", Step: trace.StepChallenge, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpErrors,
		Summary: "The challenge comes only in _meta of a 200 reply. ChatGPT acts on that; Claude needs a 401.",
		Fix:     "Answer 401 with the WWW-Authenticate header, and keep the _meta copy in the body.",
		check: onChallenge(func(_ *evidence, c *chain.Challenge, x *chain.Exchange) *hit {
			return found(x, "").when(c.Status/100 == 2)
		}),
	}, {
		ID: "call-not-resent", Step: trace.StepCall, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpErrors,
		Summary: "The call was refused, but its reply suggests that it ran. It is not known to be read-only, so it was not sent again.",
		Fix:     "Refuse a call before it runs: with 401 or 403, or at least with isError: true. Check whether this one took effect before you repeat it.",
		check:   never, // only the flow knows that it held a remedy back
	}, {
		ID: "challenge-malformed", Step: trace.StepChallenge, Severity: trace.Warning, Owner: trace.MCPServer, Source: "RFC 9110 §11.6.1",
		Summary: "WWW-Authenticate is not well formed, and strict clients will miss its parameters.",
		Fix:     "Write Bearer name=\"value\", name=\"value\", with commas and double quotes.",
		check: onChallenge(func(_ *evidence, c *chain.Challenge, x *chain.Exchange) *hit {
			return found(x, "WWW-Authenticate is not well formed: %s.", list(c.Problems)).saw(strings.Join(c.Headers, ", "), "").when(len(c.Problems) > 0)
		}),
	}, {
		ID: "no-pointer", Step: trace.StepChallenge, Severity: trace.Warning, Owner: trace.MCPServer, Source: "RFC 9728 §5.1",
		Summary: "The challenge does not say where the resource metadata is, so clients must try the default URLs, and some do not.",
		Fix:     "Send WWW-Authenticate: Bearer resource_metadata=\"<absolute URL>\".",
		check: onChallenge(func(_ *evidence, c *chain.Challenge, x *chain.Exchange) *hit {
			h := found(x, "").saw(orNone(strings.Join(c.Headers, ", ")), `Bearer resource_metadata="…"`)
			return orRenamed(h, x).when(c.Pointer() == "")
		}),
	}, {
		ID: "late-challenge", Step: trace.StepChallenge, Severity: trace.Info, Owner: trace.MCPServer, Source: mcpAuth,
		Summary: "The handshake and the tool list are public; only a call gets the 401.",
		Fix:     "That is allowed. Challenge the handshake too if tool descriptions are private, or if a host shows the server as connected and never offers a login.",
		check: onChallenge(func(_ *evidence, c *chain.Challenge, x *chain.Exchange) *hit {
			return found(x, "").when(c.Method == "tools/call")
		}),
	}}
}

// orRenamed blames a gateway that is known to rename the challenge.
func orRenamed(h *hit, refusal *chain.Exchange) *hit {
	if refusal != nil && refusal.Response.Headers.Has("X-Amzn-Remapped-Www-Authenticate") {
		h.blame(trace.Proxy).advise("The AWS gateway renamed the header to x-amzn-Remapped-WWW-Authenticate. Set it in a gateway response, or restore it at the CDN.")
	}
	return h
}

func loginAsToolError(e *evidence) *hit {
	const expected = "401 with WWW-Authenticate: Bearer"
	if bare := e.failedBare(); bare != nil && e.hadToken() && e.ending() == trace.CallOK && e.x.RPC.Method == "tools/call" && e.x.Call.Name == bare.Call.Name {
		return found(bare, "%s works with a token. Without one it fails inside a %d reply, where no client starts a login.", bare.Call.Name, bare.Response.Status).
			saw(answer(bare), expected).when(e.x.Call.Arguments == bare.Call.Arguments)
	}
	said := strings.ToLower(e.answer)
	if !answersWithError(e.x) || !wantsLogin(said) || e.attempt.Step == trace.StepConnect {
		return nil
	}
	h := e.reply(expected, "The server asks for a login inside a %d reply, where no client acts on it.", e.status)
	if e.attempt.Step != trace.StepCall || e.failed {
		return h
	}
	h.severity = trace.Warning                                                                     // the tool may mean a login of its own, elsewhere
	return h.when(!e.hadToken() || containsAny(said, "expired", "invalid token", "invalid_token")) // else it is an ordinary denial
}

func answersWithError(x *chain.Exchange) bool {
	return x.Call != nil && (x.Call.Ending == trace.CallIsError || x.Call.Ending == trace.CallRPCError)
}

// failedBare is a call that got an error, but no challenge, in the search for the 401.
func (e *evidence) failedBare() *chain.Exchange {
	if search := e.walk.Latest(trace.StepChallenge); search != nil && e.Challenge == nil {
		if i := slices.IndexFunc(search.Exchanges, answersWithError); i >= 0 {
			return search.Exchanges[i]
		}
	}
	return nil
}

func wantsLogin(said string) bool {
	return containsAny(said, "authentication required", "authorization required", "not authenticated", "unauthenticated", "unauthorized",
		"sign in", "log in ", "login required", "not logged in", "missing token", "invalid token", "invalid_token", "token expired",
		"token has expired", "access token", "bearer token", "authorization header", "please authenticate", "requires authentication")
}

// guessRules come first: when a guess has failed too, the verdict is what made it necessary.
func guessRules() []Rule {
	return []Rule{{
		ID: "no-resource-metadata", Step: trace.StepResourceMetadata, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpDiscovery,
		at:      append([]trace.Step{trace.StepResourceMetadata}, oauthSteps[:3]...),
		Summary: "The server wants a token, but nothing says where to get one.",
		Fix:     "Serve protected resource metadata and name it in WWW-Authenticate: Bearer resource_metadata=\"…\". If the server takes an API key, pass it with --token or -H.",
		check: func(e *evidence) *hit {
			standard, _ := parse.ResourceLocations(e.walk.Endpoint())
			h := found(e.x, "The server wants a token, but its 401 has no pointer and every metadata URL is 404.").saw("404", "a JSON document at "+standard[0].URL)
			if e.Challenge != nil {
				orRenamed(h, e.walk.Exchange(e.Challenge.Exchange))
			}
			if e.attempt.Step == trace.StepResourceMetadata {
				return h.when(e.failed && e.status == http.StatusNotFound && e.Challenge.Pointer() == "" && e.elsewhere() == nil && !e.foreignScheme())
			}
			h.cause += " The guess at 2025-03-26's default endpoints failed too."
			noEndpoint := slices.Contains([]int{401, 403, 404, 405}, e.status) && !e.says("invalid_") || e.failed && isPage(e.x)
			return h.when(e.halt.Kind != "" && e.Server != nil && e.Server.Guessed && noEndpoint)
		},
	}, {
		ID: "challenge-not-bearer", Step: trace.StepChallenge, Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 6750 §3",
		at:      []trace.Step{trace.StepResourceMetadata},
		Summary: "The 401 asks for another scheme than Bearer, and there is no OAuth metadata.",
		Fix:     "Take the password gate off the MCP path and answer with a Bearer challenge. To pass the gate as it is, give its header with -H.",
		check: func(e *evidence) *hit {
			if !e.failed || !e.foreignScheme() {
				return nil
			}
			return found(e.walk.Exchange(e.Challenge.Exchange), "The server asks for %s authentication, not for an OAuth token.", e.Challenge.Parsed[0].Scheme).
				saw(strings.Join(e.Challenge.Headers, ", "), `Bearer resource_metadata="…"`)
		},
	}}
}

func (e *evidence) foreignScheme() bool {
	_, isBearer := e.Challenge.Bearer()
	return e.Challenge != nil && len(e.Challenge.Parsed) > 0 && !isBearer
}
