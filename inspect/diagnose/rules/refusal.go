package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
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
		h := check(e, parse.DecodeJWT(strings.TrimPrefix(e.x.Headers.Get("Authorization"), "Bearer ")))
		if h == nil {
			return nil
		}
		if h.seen != e.answer && e.said != "" {
			h.quote = " The MCP server says: " + e.words()
		}
		return h
	}
}

// onClaims is onRefusedToken for a fault in the token itself, which a refresh may have brought.
func onClaims(check func(e *evidence, jwt *parse.JWT) *hit) func(*evidence) *hit {
	return onRefusedToken(func(e *evidence, jwt *parse.JWT) *hit {
		h := check(e, jwt)
		if h != nil && e.Token != nil && e.Token.Source == trace.FromRefresh {
			h.step = trace.StepRefresh
		}
		return h
	})
}

// alike reports whether a probe got the very answer that the refused token got.
func (e *evidence) alike(purpose trace.Purpose) bool {
	return e.first(purpose, func(x *chain.Exchange) bool {
		return answer(x) == e.answer && x.Response.Headers.Get("WWW-Authenticate") == e.x.Response.Headers.Get("WWW-Authenticate")
	}) != nil
}

// unread reports whether the server answers as if no token had come: as it answers none and a made-up one, and without calling it invalid.
func (e *evidence) unread() bool {
	return e.alike(trace.ProbeMethod) && e.alike(trace.ProbeJunkToken) && !e.says("invalid_token", "invalid token")
}

// namesOtherReason reports whether the server's words are about something else than verifying the token.
func (e *evidence) namesOtherReason() bool {
	return e.says("introspect", "member", "workspace", "tenant", "organi", "user account", "your account", "subscri", "suspend", "disabled", "revoked") && !e.namesAudience()
}

func (e *evidence) namesAudience() bool {
	return e.says("audience") || slices.Contains(strings.FieldsFunc(e.said, func(r rune) bool { return !unicode.IsLetter(r) }), "aud")
}

// workedBefore reports whether the refused token has passed a request that gets 401 without one.
func (e *evidence) workedBefore() bool {
	gated := func(method string) bool {
		return slices.ContainsFunc(e.walk.Exchanges, func(x *chain.Exchange) bool {
			opens := x.RPC.Method == "server/discover" && method == "initialize"
			return (x.RPC.Method == method || opens) && x.Response.Status == http.StatusUnauthorized && !x.Headers.Has("Authorization")
		})
	}
	passed := map[string]bool{}
	for _, x := range e.walk.Exchanges {
		if x.OK() && x.Call != nil && x.Call.Challenge == nil && x.Headers.Get("Authorization") == e.x.Headers.Get("Authorization") {
			passed[x.RPC.Method] = true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(passed)), gated)
}

// resource is the name under which the MCP server knows itself.
func (e *evidence) resource() string {
	if e.Resource != nil {
		return e.Resource.Resource
	}
	return parse.Address(e.walk.Endpoint())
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
	const forwardHeader = "Most likely a proxy drops the Authorization header or serves a cached 401: forward the header."
	const setAudience = "Set aud from the resource parameter (Keycloak: add an audience mapper), spelled exactly as the resource metadata has it."
	return []Rule{{
		ID: "denial-as-401", Step: trace.StepCall, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpErrors,
		Summary: "One call gets 401 with a token that the server accepts elsewhere. Hosts then log in again and again.",
		Fix:     "Send a per-resource denial, or the 401 of an API behind the tool, as a result with isError. For a missing scope, answer 403 with error=\"insufficient_scope\".",
		check: onRefusedToken(func(e *evidence, _ *parse.JWT) *hit {
			accepted := e.first(trace.ProbeToken, func(x *chain.Exchange) bool {
				return served(x) && x.Call.Ending == trace.CallOK && e.first(trace.ProbeJunkToken, func(junk *chain.Exchange) bool {
					return junk.RPC.Method == x.RPC.Method && junk.Response.Status == http.StatusUnauthorized
				}) != nil
			})
			return e.reply("200 with isError, or 403 with insufficient_scope", "").when(accepted != nil && e.ending() == trace.CallUnauthorized)
		}),
	}, {
		ID: "refusal-cached", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 9111 §3", at: mcpSteps,
		Summary: "The refusal comes from a cache, so the server never saw the token.",
		Fix:     "Turn off caching for the MCP path, and send Cache-Control: no-store with a 401.",
		check: onRefusedToken(func(e *evidence, _ *parse.JWT) *hit {
			i := slices.IndexFunc(e.x.Response.Headers, func(h parse.Field) bool {
				return strings.Contains(strings.ToLower(h.Name), "cache") && strings.HasPrefix(strings.ToLower(h.Value), "hit")
			})
			if i < 0 {
				return nil
			}
			return found(e.x, "").saw(e.x.Response.Headers[i].Name+": "+e.x.Response.Headers[i].Value, "")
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
		ID: "clock-skew", Step: token, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 7519 §4.1.4 and §4.1.5", at: mcpSteps,
		Summary: "By the MCP server's clock, a fresh token has already expired or is not yet valid.",
		Fix:     "Synchronise the servers' clocks. Check that exp and nbf are seconds since 1970 in UTC, and allow a minute of leeway.",
		check: onClaims(func(e *evidence, jwt *parse.JWT) *hit {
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
		Fix:     setAudience,
		check: onClaims(func(e *evidence, jwt *parse.JWT) *hit {
			audience, resource := parse.Strings(jwt.Claim("aud")), e.resource()
			h := found(e.x, "The token's audience is %q, but this server is %s.", list(audience), resource).saw(orNone(list(audience)), resource)
			if len(audience) == 0 {
				h.cause = "The token has no audience, but this server is " + resource + "."
			}
			switch {
			case jwt == nil:
				return e.reply("", "").when(e.namesAudience())
			case slices.Contains(audience, resource):
				return e.reply("", "The token's audience is the advertised resource, %s, yet the server expects another.", resource).
					blame(trace.MCPServer).advise("Verify the audience against the resource that the metadata publishes.").when(e.namesAudience())
			case e.tokenGiven():
				h.blame(trace.Settings).advise("Get a token for this server: mcpwalk token URL.")
			case e.Token.Resource != resource:
				h.blame(trace.Settings).advise("The client asked for the resource %s. Ask for %s, exactly.", orNone(e.Token.Resource), resource)
			}
			if e.unread() && !e.tokenGiven() {
				h.fix = cmp.Or(h.fix, setAudience) + " If that audience is meant, check that the proxy forwards Authorization: no token gets the same answer."
			}
			return h.when(!e.says("issuer", "signature") && !e.namesOtherReason() && !e.says("scope") || e.namesAudience())
		}),
	}, {
		ID: "token-issuer", Step: token, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 9068 §4", at: mcpSteps,
		Summary: "The token's iss is not the issuer that the MCP server trusts.",
		Fix:     "Make iss equal to the metadata's issuer (Entra: set requestedAccessTokenVersion to 2; Keycloak: set the public host name).",
		check: onClaims(func(e *evidence, jwt *parse.JWT) *hit {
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
		check:   onClaims(badSignature),
	}, {
		ID: "scope-as-401", Severity: trace.Error, Owner: trace.AuthServer, Source: mcpErrors, at: mcpSteps,
		Summary: "The refused token lacks the scope that the challenge names.",
		Fix:     "Let the client and the user have the scope. On the MCP server, answer a missing scope with 403 and error=\"insufficient_scope\", so that clients step up.",
		check: onRefusedToken(func(e *evidence, jwt *parse.JWT) *hit {
			granted, stated := e.x.Call.Granted, !e.tokenGiven()
			if claim := jwt.Claim("scope"); claim.Exists() {
				granted, stated = parse.Strings(claim), true
			}
			missing := chain.Without(e.x.Call.Needed(), granted)
			return found(e.x, "The token lacks %s, and gets 401 for it.", list(missing)).saw("granted "+orNone(list(granted)), "needed "+list(e.x.Call.Needed())).
				when(stated && len(missing) > 0 && (e.says("scope") || len(granted) == 0 && !e.unread() && !e.namesOtherReason()))
		}),
	}, {
		ID: "token-unsteady", Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTokens, at: mcpSteps,
		Summary: "The server refuses a token that it accepted a moment ago.",
		Fix:     "Give all instances the same token store and keys. Check that using a token does not spend it, and that every route has the same verifier.",
		check: onRefusedToken(func(e *evidence, _ *parse.JWT) *hit {
			return e.reply("", "").when(!e.namesOtherReason() && e.workedBefore())
		}),
	}, {
		ID: "token-ignored", Severity: trace.Error, Owner: trace.Proxy, Source: "RFC 6750 §3.1", at: mcpSteps,
		Summary: "A good token, a made-up one and none at all get the very same answer.",
		Fix:     forwardHeader + " If it does arrive, have the server say what is wrong in error_description.",
		check: onRefusedToken(func(e *evidence, jwt *parse.JWT) *hit {
			h := e.reply("", "")
			if jwt == nil && e.Server.Text("jwks_uri") != "" {
				h.fix = forwardHeader + " The token is opaque, so check too that the server does not expect a JWT."
			}
			flawless := jwt != nil && e.attempt.Last(trace.ProbeKeys) != nil && e.alike(trace.ProbeMethod) && e.alike(trace.ProbeJunkToken)
			return h.when((e.unread() || flawless) && !e.tokenGiven())
		}),
	}, {
		ID: "opaque-token", Step: token, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 9068 §2", at: mcpSteps,
		Summary: "The token is opaque or encrypted, and the MCP server seems to expect a signed JWT.",
		Fix:     "Make the server recognise the resource (Auth0: turn on the resource parameter compatibility profile, or pass --param audience=…), or have the MCP server introspect tokens.",
		check: onClaims(func(e *evidence, jwt *parse.JWT) *hit {
			h := e.reply("", "")
			if !e.tokenGiven() && e.Token.Resource == "" {
				h.blame(trace.Settings).advise("No resource was sent, so the token was issued for none. Send it: leave out --resource none.")
			}
			return h.when(jwt == nil && !e.tokenGiven() && !e.namesOtherReason() && (e.Server.Text("jwks_uri") != "" || e.says("jwt", "jws", "malformed", "segments")))
		}),
	}, {
		ID: "token-rejected", Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTokens, at: mcpSteps,
		Summary: "The MCP server refuses the token, and nothing in the token explains it.",
		Fix:     "Read the verifier's log. Compare its issuer, audience, algorithms and required claims with the token, and check that it can reach the keys or the introspection endpoint.",
		check: onRefusedToken(func(e *evidence, _ *parse.JWT) *hit {
			h := e.reply("", "")
			if e.namesOtherReason() {
				h.cause = "The MCP server refuses the token, for the reason that it gives."
				return h.advise("Start from its words, in its log. If the user may not have access at all, answer 403: a 401 makes hosts log in again.")
			}
			if e.alike(trace.ProbeMethod) {
				h.advise("No token gets the same answer, so first check that the proxy forwards Authorization. Then check that all instances share their tokens, and read the verifier's log.")
			}
			if e.tokenGiven() {
				h.cause = "The MCP server refuses the token that was given."
				h.blame(trace.Settings).advise("Check that it is whole and current, or leave it out to log in. mcpwalk check URL --token … compares it with the metadata.")
			}
			return h
		}),
	}}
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
				return found(published, "The key that signed the token is published under another kid.").saw("kid "+id, "kid "+orNone(key.KeyID)).when(id != "" && len(keys.Key(id)) == 0)
			}
		}
	}
	return found(published, "None of the keys at %s verifies the token's signature.", published.URL).saw(fmt.Sprintf("%s, kid %s", algorithm, orNone(id)), "kid "+orNone(list(ids)))
}
