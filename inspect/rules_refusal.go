package inspect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const leeway = 30 * time.Second // of clocks that disagree

// onRefusedToken matches when the MCP server turned down a token that ought to work.
func onRefusedToken(check func(e *evidence, jwt *parse.JWT) *hit) func(*evidence) *hit {
	return func(e *evidence) *hit {
		refused := e.ending() == trace.CallUnauthorized || e.status == http.StatusForbidden && e.says("token", "audience", "jwt", "issuer")
		if !e.failed || !refused || !e.hadToken() {
			return nil
		}
		return check(e, parse.DecodeJWT(strings.TrimPrefix(e.x.Headers.Get("Authorization"), "Bearer ")))
	}
}

// resource is the name under which the MCP server knows itself.
func (e *evidence) resource() string {
	if e.Resource != nil {
		return e.Resource.Resource
	}
	return address(e.walk.Endpoint())
}

func (e *evidence) tokenGiven() bool { return e.Token == nil || e.Token.Source == trace.FromUser }

// serverTime is the MCP server's clock when it refused, or else ours.
func (e *evidence) serverTime() time.Time {
	if date, err := http.ParseTime(e.x.Response.Headers.Get("Date")); err == nil {
		return date
	}
	return e.x.At
}

// refusalRules reason about a refused token: from the server's words, its claims, the clocks, the keys and other replies.
func refusalRules() []Rule {
	const token = trace.StepToken
	return []Rule{{
		ID: "denial-as-401", Step: trace.StepCall, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpErrors,
		Summary: "One call gets 401 with a token that the server accepts elsewhere. Hosts then log in again and again.",
		Fix:     "Send a per-resource denial, or the 401 of an API behind the tool, as a result with isError. For a missing scope, answer 403 with error=\"insufficient_scope\".",
		check: onRefusedToken(func(e *evidence, _ *parse.JWT) *hit {
			accepted := e.first(trace.ProbeToken, func(x *trace.Exchange) bool {
				return served(x) && x.Call.Ending == trace.CallOK && e.first(trace.ProbeJunkToken, func(junk *trace.Exchange) bool {
					return junk.RPC.Method == x.RPC.Method && junk.Response.Status == http.StatusUnauthorized
				}) != nil
			})
			return e.reply("200 with isError, or 403 with insufficient_scope", "").when(accepted != nil && e.ending() == trace.CallUnauthorized)
		}),
	}, {
		ID: "authorization-header-lost", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 6750 §2.1", at: mcpSteps,
		Summary: "The server answers a request with a token as if it had none.",
		Fix:     "Forward the Authorization header (Apache: CGIPassAuth On; CloudFront: add it to the origin request policy), and let no inner redirect drop it.",
		check: onRefusedToken(func(e *evidence, _ *parse.JWT) *hit {
			missing := e.says("missing authorization", "no authorization", "no bearer", "missing bearer", "missing token", "no token", "header is missing", "header missing", "header is required")
			return e.reply("", "The request had a token, but the server says that none arrived.").when(missing)
		}),
	}, {
		ID: "token-expired", Step: token, Severity: trace.Error, Owner: trace.Settings, Source: "RFC 7519 §4.1.4", at: mcpSteps,
		Summary: "The token has expired.",
		Fix:     "Get a new one: mcpwalk token URL.",
		check: onRefusedToken(func(e *evidence, jwt *parse.JWT) *hit {
			expiry := jwt.Time("exp")
			if expiry.IsZero() {
				return e.reply("", "").when(e.tokenGiven() && e.says("expired"))
			}
			fresh := !e.tokenGiven() && e.walk.Exchange(e.Token.Exchange) != nil && expiry.Before(e.walk.Exchange(e.Token.Exchange).At)
			return found(e.x, "The token expired %v ago.", e.x.At.Sub(expiry).Round(time.Second)).when(expiry.Before(e.x.At) && !fresh)
		}),
	}, {
		ID: "clock-skew", Step: token, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 7519 §4.1.4", at: mcpSteps,
		Summary: "By the MCP server's clock, a fresh token has already expired or is not yet valid.",
		Fix:     "Synchronise the servers' clocks. Check that exp and nbf are seconds since 1970 in UTC, and allow a minute of leeway.",
		check: onRefusedToken(func(e *evidence, jwt *parse.JWT) *hit {
			now, expiry, from := e.serverTime(), jwt.Time("exp"), cmp.Or(jwt.Time("nbf"), jwt.Time("iat"))
			var h *hit
			switch {
			case !expiry.IsZero() && expiry.Before(now):
				h = found(e.x, "By the MCP server's clock the new token expired %v ago.", now.Sub(expiry).Round(time.Second)).saw("exp "+expiry.Format(time.RFC3339), "after "+now.Format(time.RFC3339))
			case from.After(now.Add(leeway)) || from.After(now) && e.says("not yet", "nbf", "future", "not active"):
				h = found(e.x, "By the MCP server's clock the new token is valid only in %v.", from.Sub(now).Round(time.Second)).saw("from "+from.Format(time.RFC3339), "before "+now.Format(time.RFC3339))
			default:
				return nil
			}
			if now.Sub(e.x.At).Abs() > leeway {
				h.blame(trace.MCPServer)
			}
			return h
		}),
	}, {
		ID: "wrong-audience", Step: token, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 8707 §2", at: mcpSteps,
		Summary: "The token's audience is not this MCP server.",
		Fix:     "Set aud from the resource parameter (Keycloak: add an audience mapper), spelled exactly as the resource metadata has it.",
		check: onRefusedToken(func(e *evidence, jwt *parse.JWT) *hit {
			audience, resource := parse.Strings(jwt.Claim("aud")), e.resource()
			h := found(e.x, "The token's audience is %s, but this server is %s.", orNone(list(audience)), resource).saw(orNone(list(audience)), resource)
			switch {
			case jwt == nil:
				return e.reply("", "").when(e.says("audience"))
			case slices.Contains(audience, resource):
				return e.reply("", "The token's audience is the advertised resource, %s, yet the server expects another.", resource).
					blame(trace.MCPServer).advise("Verify the audience against the resource that the metadata publishes.").when(e.says("audience", `"aud"`))
			case e.tokenGiven():
				h.blame(trace.Settings).advise("Get a token for this server: mcpwalk token URL.")
			case e.Token.Resource != resource:
				h.blame(trace.Settings).advise("The client asked for the resource %s. Ask for %s, exactly.", orNone(e.Token.Resource), resource)
			}
			return h.when(!e.says("issuer", "signature") || e.says("audience"))
		}),
	}, {
		ID: "token-issuer", Step: token, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 9068 §4", at: mcpSteps,
		Summary: "The token's iss is not the issuer that the MCP server trusts.",
		Fix:     "Make iss equal to the metadata's issuer (Entra: set requestedAccessTokenVersion to 2; Keycloak: set the public host name).",
		check: onRefusedToken(func(e *evidence, jwt *parse.JWT) *hit {
			claimed, issuer := jwt.Claim("iss").Str, e.Server.Text("issuer")
			if jwt != nil && issuer != "" && claimed != issuer {
				return found(e.x, "The token says that it is from %s, but the metadata's issuer is %s.", orNone(claimed), issuer).saw(orNone(claimed), issuer)
			}
			return e.reply("", "The MCP server does not trust the issuer that it advertises.").blame(trace.MCPServer).
				advise("Configure the verifier with the issuer exactly as the server metadata spells it.").when(e.says("issuer", `"iss"`))
		}),
	}, {
		ID: "token-signature", Step: token, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 9068 §4", at: mcpSteps,
		Summary: "The token's signature does not match the published keys.",
		Fix:     "Publish the signing key at jwks_uri, under the token's kid, before it is used. All instances must share their keys.",
		check:   onRefusedToken(badSignature),
	}, {
		ID: "token-ignored", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 6750 §3.1", at: mcpSteps,
		Summary: "A good token, a made-up one and none at all get the very same answer.",
		Fix:     "Most likely a proxy drops the Authorization header or serves a cached 401: forward the header. If it does arrive, have the server say what is wrong in error_description.",
		check: onRefusedToken(func(e *evidence, _ *parse.JWT) *hit {
			same := func(x *trace.Exchange) bool {
				return answer(x) == e.answer && x.Response.Headers.Get("WWW-Authenticate") == e.x.Response.Headers.Get("WWW-Authenticate")
			}
			alike := e.first(trace.ProbeMethod, same) != nil && e.first(trace.ProbeJunkToken, same) != nil
			return e.reply("", "").when(alike && !e.tokenGiven() && (e.Token.JWT != nil || e.Server.Text("jwks_uri") == "") && !e.says("invalid_token", "invalid token"))
		}),
	}, {
		ID: "opaque-token", Step: token, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 9068 §2", at: mcpSteps,
		Summary: "The token is opaque or encrypted, and the MCP server seems to expect a signed JWT.",
		Fix:     "Make the server recognise the resource (Auth0: turn on the resource parameter compatibility profile, or pass --param audience=…), or have the MCP server introspect tokens.",
		check: onRefusedToken(func(e *evidence, jwt *parse.JWT) *hit {
			h := e.reply("", "")
			if !e.tokenGiven() && e.Token.Resource == "" {
				h.blame(trace.Settings).advise("No resource was sent, so the token was issued for none. Send it: leave out --resource none.")
			}
			return h.when(jwt == nil && !e.tokenGiven() && (e.Server.Text("jwks_uri") != "" || e.says("jwt", "jws", "malformed", "segments")))
		}),
	}, {
		ID: "token-rejected", Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTokens, at: mcpSteps,
		Summary: "The MCP server refuses the token, and nothing in the token explains it.",
		Fix:     "Read the verifier's log. Compare its issuer, audience, algorithms and required claims with the token, and check that it can reach the keys or the introspection endpoint.",
		check: onRefusedToken(func(e *evidence, _ *parse.JWT) *hit {
			h := e.reply("", "")
			if e.tokenGiven() {
				h.cause = "The MCP server refuses the token that was given."
				h.blame(trace.Settings).advise("Check that it is whole and current, or leave it out to log in. mcpwalk check URL --token … compares it with the metadata.")
			}
			return h
		}),
	}, {
		ID: "insufficient-scope", Severity: trace.Error, Owner: trace.Settings, Source: mcpErrors, at: mcpSteps,
		Summary: "The token lacks a scope, and step-up is turned off.",
		Fix:     "Drop --no-step-up, or ask for the scope at login with --scope.",
		check: func(e *evidence) *hit {
			if e.halt.Kind != trace.HaltNoStepUp {
				return nil
			}
			return e.scopeGap("The call needs %s, which the token lacks.", list(e.x.Call.Missing()))
		},
	}, {
		ID: "step-up-stuck", Severity: trace.Error, Owner: trace.AuthServer, Source: mcpErrors, at: mcpSteps,
		Summary: "The server still answers insufficient_scope, and another login would change nothing.",
		Fix:     "Let the client and the user have the scope, or stop demanding it.",
		check:   stepUpStuck,
	}, {
		ID: "denial-as-http-error", Severity: trace.Error, Owner: trace.MCPServer, Source: mcpErrors, at: mcpSteps,
		Summary: "A request with a good token gets a 403 that is not about scope. Hosts take that for a broken login.",
		Fix:     "Send a per-resource denial as a tool result with isError: no new token would change it. If a scope is missing, send error=\"insufficient_scope\" and scope in WWW-Authenticate.",
		check: func(e *evidence) *hit {
			return e.reply("200 with isError, or 403 with insufficient_scope", "").when(e.failed && e.hadToken() && e.status == http.StatusForbidden)
		},
	}}
}

func (e *evidence) scopeGap(format string, args ...any) *hit {
	return found(e.x, format, args...).saw("granted "+orNone(strings.Join(e.x.Call.Granted, " ")), "needed "+orNone(strings.Join(e.x.Call.Needed(), " ")))
}

func stepUpStuck(e *evidence) *hit {
	if e.halt.Kind != trace.HaltNoNewScope && e.halt.Kind != trace.HaltLoginLimit && (!e.failed || e.ending() != trace.CallNeedsScope) {
		return nil
	}
	switch call := e.x.Call; {
	case e.halt.Kind == trace.HaltLoginLimit:
		return e.scopeGap("The server asks for more after each of 3 authorizations.").blame(trace.MCPServer).advise("Name all the scopes that the call needs in one challenge.")
	case len(call.Needed()) == 0:
		return e.scopeGap("The server says insufficient_scope, but not which scope.").blame(trace.MCPServer).advise("Add scope=\"…\" to the challenge. Meanwhile pass --scope.")
	case len(call.Missing()) == 0:
		return e.scopeGap("The server asks for scopes that the token already has.").blame(trace.MCPServer).
			advise("Check which claim the verifier reads (scope or scp; a string or a list). If it is a per-resource denial, send it as isError.")
	case e.failed:
		return e.scopeGap("The call needs %s, and the client did not ask for it.", list(call.Missing())).blame(trace.Settings).advise("Authorize again with the old scopes and the new ones. A refresh cannot widen a token.")
	default:
		return e.scopeGap("The call needs %s. It was asked for, and the authorization server did not grant it.", list(call.Missing()))
	}
}

func badSignature(e *evidence, jwt *parse.JWT) *hit {
	published := e.attempt.Last(trace.ProbeKeys)
	if jwt == nil || published == nil {
		return nil
	}
	var keys jose.JSONWebKeySet
	if !published.OK() || json.Unmarshal([]byte(published.Response.Body), &keys) != nil {
		return found(published, "The keys at %s cannot be read, so the MCP server probably cannot verify the token either.", published.URL).
			saw(answer(published), "a JSON Web Key Set").advise("Serve the signing keys at jwks_uri, without authentication.").when(published.Response.Status != 0)
	}
	algorithm, id := gjson.Get(jwt.Header, "alg").Str, gjson.Get(jwt.Header, "kid").Str
	signed, err := jose.ParseSignedCompact(strings.TrimPrefix(e.x.Headers.Get("Authorization"), "Bearer "), []jose.SignatureAlgorithm{jose.SignatureAlgorithm(algorithm)})
	var ids []string
	for _, key := range keys.Keys {
		if ids = append(ids, key.KeyID); err == nil {
			if _, wrong := signed.Verify(key); wrong == nil {
				return nil
			}
		}
	}
	return found(published, "None of the keys at %s verifies the token's signature.", published.URL).saw(fmt.Sprintf("%s, kid %s", algorithm, orNone(id)), "kid "+orNone(list(ids)))
}
