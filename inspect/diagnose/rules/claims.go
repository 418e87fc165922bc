package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const setAudience = "Set aud from the resource parameter {hints}, spelled exactly as the resource metadata has it."

// claimRules look for the fault in a refused token itself: in its claims, the clocks and the keys.
func claimRules() []Rule {
	shared := Rule{Step: trace.StepToken, Owner: trace.AuthServer, At: mcpSteps, Layer: diagnose.Admission, Needs: needs{tokenRefused}, Amend: traceToGrant}
	return family(shared, []Rule{{
		ID: "clock-skew", Source: "RFC 7519 §4.1.4 and §4.1.5",
		Summary:  "By the MCP server's clock, a fresh token has already expired or is not yet valid.",
		Fix:      "Synchronise the servers' clocks. Check that exp and nbf are seconds since 1970 in UTC, and allow a minute of leeway.",
		Outranks: ids{"wrong-audience"}, Check: clockSkew,
	}, {
		ID: "wrong-audience", Source: "RFC 8707 §2", Hints: vendors.SetAudience,
		Basis: trace.Stated, About: topics{diagnose.Audience, diagnose.Claim},
		ConfirmedBy: func(c trace.Change) bool { return changesAudience(c) || c.Kind == trace.ChangeRenewal },
		Summary:     "The token's audience is not this MCP server.",
		Fix:         setAudience,
		Outranks:    ids{"token-issuer"}, Check: wrongAudience,
	}, {
		ID: "token-issuer", Source: "RFC 9068 §4", Hints: vendors.SetIssuer,
		Basis: trace.Stated, About: topics{diagnose.Issuer},
		Summary:  "The token's iss is not the issuer that the MCP server trusts.",
		Fix:      "Make iss equal to the metadata's issuer {hints}.",
		Outranks: ids{"token-signature"},
		Check:    tokenIssuer,
	}, {
		ID: "token-signature", Source: "RFC 9068 §4",
		Summary: "The token's signature does not match the published keys.",
		Fix:     "Publish the signing key at jwks_uri, under the token's kid, before it is used. All instances must share their keys.",
		Needs:   needs{mayBeAboutKeys}, Outranks: ids{"scope-as-401"}, Check: badSignature,
	}, {
		ID: "token-claim", Source: "RFC 9068 §2.2", Hints: vendors.AddClaim,
		Basis: trace.Stated, About: topics{diagnose.Claim},
		Summary: "The MCP server wants a claim that the token lacks, or another value in it.",
		Fix:     "Put that claim into access tokens {hints}, or stop demanding it.",
		Needs:   needs{names(diagnose.Claim)}, Outranks: ids{"wrong-audience"}, Check: tokenClaim,
	}, {
		ID: "opaque-token", Source: "RFC 9068 §2", Hints: vendors.IssueJWT,
		Basis: trace.Stated, About: topics{diagnose.TokenFormat},
		ConfirmedBy: changesAudience,
		Summary:     "The token is opaque or encrypted, and the MCP server expects a signed JWT.",
		Fix:         "Make the server recognise the resource {hints}, or have the MCP server introspect tokens.",
		Needs:       needs{tokenIsOwn, either(publishesKeys, names(diagnose.TokenFormat))},
		Check: func(e *evidence) *match {
			if sentJWT(e) != nil {
				return nil
			}
			m := showReply(e)
			if !e.Reason().States(diagnose.TokenFormat) {
				m.Basis, m.Suspects = trace.Suspected, e.Suspects(diagnose.TokenFormat)
				m.Cause = "The MCP server refuses the token, which is opaque or encrypted although its issuer publishes signing keys."
			}
			if e.Token.Resource == "" {
				m.Owner, m.Fix = trace.Settings, "No resource was sent, so the token was issued for none. Send it: leave out --resource none."
			}
			return m
		},
	}})
}

// traceToGrant puts the fault at the refresh step if that brought the token.
func traceToGrant(e *evidence, f *trace.Finding) {
	quoteServer(e, f)
	if refreshed(e) {
		f.Step = trace.StepRefresh
	}
}

// sentJWT is nil if the token is opaque.
func sentJWT(e *evidence) *parse.JWT { return parse.DecodeJWT(e.PresentedToken()) }

func publishesKeys(e *evidence) bool { return e.Server.Text("jwks_uri") != "" }

func clockSkew(e *evidence) *match {
	const leeway = 30 * time.Second
	now, err := http.ParseTime(e.Response.Headers.Get("Date"))
	if err != nil {
		now = e.At
	}
	jwt := sentJWT(e)
	expiry, from := jwt.Time("exp"), cmp.Or(jwt.Time("nbf"), jwt.Time("iat"))
	m := &match{}
	switch {
	case !expiry.IsZero() && expiry.Before(now):
		m.Cause = fmt.Sprintf("By the MCP server's clock the new token expired %v ago.", now.Sub(expiry).Round(time.Second))
		m.Seen, m.Expected = "exp "+expiry.Format(time.RFC3339), "after "+now.Format(time.RFC3339)
	case from.After(now.Add(leeway)), from.After(now) && (e.Reason().Names(diagnose.Clock) || e.Says("not active")):
		m.Cause = fmt.Sprintf("By the MCP server's clock the new token is valid only in %v.", from.Sub(now).Round(time.Second))
		m.Seen, m.Expected = "from "+from.Format(time.RFC3339), "before "+now.Format(time.RFC3339)
	default:
		return nil
	}
	if now.Sub(e.At).Abs() > leeway {
		m.Owner = trace.MCPServer
	}
	return m
}

func wrongAudience(e *evidence) *match {
	jwt, resource := sentJWT(e), resourceName(e)
	audience := parse.Strings(jwt.Claim("aud"))
	differs := jwt != nil && !slices.Contains(audience, resource)
	named := e.Reason().Names(diagnose.Audience)
	switch {
	case !differs && !named:
		return nil
	case jwt == nil:
		return showReply(e)
	case !differs:
		return &match{
			Cause: "The token's audience is the advertised resource, " + resource + ", yet the server expects another.", Seen: e.Answer,
			Owner: trace.MCPServer, Fix: "Verify the audience against the resource that the metadata publishes.",
		}
	}
	m := &match{Seen: orNone(list(audience)), Expected: resource, Fix: setAudience, Hints: vendors.SetAudience}
	m.Cause = fmt.Sprintf("The token's audience is %q, but this server is %s.", list(audience), resource)
	if len(audience) == 0 {
		m.Cause = "The token has no audience, but this server is " + resource + "."
	}
	if !tokenIsOwn(e) {
		m.Owner, m.Fix = trace.Settings, "Get a token for this server: mcpwalk token URL."
	} else if e.Token.Resource != resource {
		m.Owner, m.Hints = trace.Settings, nil
		m.Fix = "The client asked for the resource " + orNone(e.Token.Resource) + ". Ask for " + resource + ", exactly."
	}
	// The token bears out the server's words, even if it has the same ones for a made-up token.
	if named && len(e.Reason().Topics) == 1 {
		m.Basis = trace.Stated
		return m
	}
	// A verifier may be set to just this audience, as is usual with Entra.
	m.Basis, m.Suspects = trace.Suspected, []trace.Suspect{{
		Cause: "The verifier wants " + resource + " as the audience.", Owner: m.Owner,
		Fix: e.Advise(m.Fix, m.Hints), Check: e.Suspect(diagnose.Audience).Check,
	}}
	if tokenUnread(e) {
		m.Suspects = append(m.Suspects, e.Suspect(diagnose.NoToken))
	}
	return m
}

func tokenIssuer(e *evidence) *match {
	jwt, named := sentJWT(e), e.Reason().Names(diagnose.Issuer)
	claimed, issuer := jwt.Claim("iss").Str, e.Server.Text("issuer")
	differs := jwt != nil && issuer != "" && claimed != issuer
	switch {
	case differs && (named || claimed != "" && !e.Reason().Specific):
		cause := "The token says that it is from " + orNone(claimed) + ", but the metadata's issuer is " + issuer + "."
		return &match{Basis: trace.Observed, Cause: cause, Seen: orNone(claimed), Expected: issuer}
	case named:
		return &match{
			Cause: "The MCP server does not trust the issuer that it advertises.", Seen: e.Answer,
			Owner: trace.MCPServer, Fix: e.Suspect(diagnose.Issuer).Fix,
		}
	}
	return nil
}

// claimName finds the name in "missing sub claim", "claim 'email' is required" and the like.
var claimName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(sub|azp|jti|tid|oid|client_id|email|email_verified|roles|groups|subject)\b|["']([\w:/.-]+)\\?["'] claim|claims?:? \\?["']([\w:/.-]+)|claim: (\w+)|(\w+_\w+) claim`)
})

// tokenClaim holds the claim that the server names against the token. It never shows the value, which may be personal.
func tokenClaim(e *evidence) *match {
	jwt, found := sentJWT(e), claimName().FindStringSubmatch(e.Said)
	if jwt == nil || found == nil {
		return nil
	}
	name := cmp.Or(found[1:]...)
	if name == "subject" {
		name = "sub"
	}
	m := showReply(e)
	if jwt.Claim(gjson.Escape(name)).Exists() {
		m.Cause, m.Owner = "The MCP server objects to the token's "+name+" claim, which is there.", trace.MCPServer
		m.Fix = "Compare the claim's value and JSON type with what the verifier demands, and change one of them."
		return m
	}
	m.Cause, m.Expected = "The token has no "+name+" claim, and the MCP server wants one.", "a token with "+name
	if len(e.Reason().Topics) == 1 {
		m.Basis = trace.Stated
	}
	return m
}

func mayBeAboutKeys(e *evidence) bool {
	return !blamesOtherThan(e, diagnose.Keys, diagnose.Algorithm, diagnose.TokenFormat, diagnose.Outage)
}

func badSignature(e *evidence) *match {
	jwt, published := sentJWT(e), e.Attempt.Last(trace.ProbeKeys)
	if jwt == nil || published == nil || published.Response.Status == 0 {
		return nil
	}
	var keys jose.JSONWebKeySet
	if !published.OK() || json.Unmarshal([]byte(published.Response.Body), &keys) != nil {
		m := replyOf(published, "The keys at "+published.URL+" cannot be read, and a verifier needs them.")
		m.Expected, m.Fix = "a JSON Web Key Set", "Serve the signing keys at jwks_uri, without authentication."
		return m
	}
	algorithm, kid := gjson.Get(jwt.Header, "alg").Str, gjson.Get(jwt.Header, "kid").Str
	var kids []string
	for _, key := range keys.Keys {
		kids = append(kids, key.KeyID)
		if !verifies(key, e.PresentedToken(), algorithm) {
			continue
		}
		if kid == "" || len(keys.Key(kid)) > 0 {
			return nil
		}
		return &match{Exchange: published, Cause: "The key that signed the token is published under another kid.", Seen: "kid " + kid, Expected: "kid " + orNone(key.KeyID)}
	}
	return &match{
		Exchange: published, Cause: "None of the keys at " + published.URL + " verifies the token's signature.",
		Seen: algorithm + ", kid " + orNone(kid), Expected: "kid " + orNone(list(kids)),
	}
}

func verifies(key jose.JSONWebKey, token, algorithm string) bool {
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.SignatureAlgorithm(algorithm)})
	if err == nil {
		_, err = signed.Verify(key)
	}
	return err == nil
}

func changesAudience(c trace.Change) bool { return changeTo("resource")(c) || changeTo("audience")(c) }
