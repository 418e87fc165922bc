package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const forwardHeader = "Most likely a proxy drops the Authorization header or serves a cached 401: forward the header."

// refusalRules reason about a refused token from the server's words and from its other replies.
func refusalRules() []Rule {
	shared := Rule{At: mcpSteps, Layer: diagnose.Admission, Needs: needs{tokenRefused}, Check: showReply, Amend: quoteServer}
	return family(shared, []Rule{{
		ID: "denial-as-401", Step: trace.StepCall, Owner: trace.MCPServer, Source: mcpErrors, At: steps{trace.StepCall},
		Summary: "One call gets 401 with a token that the server accepts elsewhere. Hosts then log in again and again.",
		Fix:     `Send a per-resource denial, or the 401 of an API behind the tool, as a result with isError. For a missing scope, answer 403 with error="insufficient_scope".`,
		Needs:   needs{acceptedElsewhere}, Explains: ids{"token-unsteady"}, Outranks: ids{"refusal-cached"}, Expected: properDenial,
	}, {
		ID: "refusal-cached", Owner: trace.Proxy, Source: "RFC 9111 §3",
		ConfirmedBy: changeOf(trace.ChangeCacheKey),
		Summary:     "The refusal comes from a cache, so the server never saw the token.",
		Fix:         "Turn off caching for the MCP path, and send Cache-Control: no-store with a 401.",
		Explains:    ids{"authorization-header-lost", "token-ignored"},
		Check: func(e *evidence) *match {
			for _, header := range e.Response.Headers {
				if strings.Contains(strings.ToLower(header.Name), "cache") && strings.HasPrefix(strings.ToLower(header.Value), "hit") {
					return &match{Seen: header.Name + ": " + header.Value}
				}
			}
			return nil
		},
	}, {
		ID: "authorization-header-lost", Owner: trace.Proxy, Source: "RFC 6750 §2.1", Hints: vendors.PassToken,
		Basis:   trace.Stated,
		Summary: "The server answers a request with a token as if it had none.",
		Fix:     "Forward the Authorization header {hints}, and let no inner redirect drop it.",
		Needs:   needs{says(vendors.NoToken)}, Explains: ids{"token-ignored"}, Outranks: ids{"token-expired"},
		Cause: "The request had a token, but the server says that none arrived.",
	}, {
		ID: "token-expired", Step: trace.StepToken, Owner: trace.Settings, Source: "RFC 7519 §4.1.4",
		Summary:  "The token has expired.",
		Fix:      "Get a new one: mcpwalk token URL.",
		Explains: ids{"clock-skew", "token-unsteady"}, Check: tokenExpired,
	}, {
		ID: "scope-as-401", Owner: trace.AuthServer, Source: mcpErrors,
		Basis:       trace.Stated,
		ConfirmedBy: changeTo("scope"),
		Summary:     "The refused token lacks the scope that the challenge names.",
		Fix:         `Let the client and the user have the scope. On the MCP server, answer a missing scope with 403 and error="insufficient_scope", so that clients step up.`,
		Outranks:    ids{"token-unsteady"}, Check: scopeAs401,
	}, {
		ID: "token-unsteady", Owner: trace.MCPServer, Source: mcpTokens,
		Basis:   trace.Stated,
		Summary: "The server refuses a token that it accepted a moment ago.",
		Fix:     "Give all instances the same token store and keys. Check that using a token does not spend it, and that every route has the same verifier.",
		Needs:   needs{not(blamesAccount), workedBefore}, Outranks: ids{"token-ignored"},
	}, {
		ID: "token-ignored", Owner: trace.Proxy, Source: "RFC 6750 §3.1",
		Basis:   trace.Stated,
		Summary: "A good token, a made-up one and none at all get the very same answer.",
		Fix:     forwardHeader + " If it does arrive, have the server say what is wrong in error_description.",
		Needs:   needs{tokenIsOwn, either(tokenUnread, flawlessYetRefused)}, Outranks: ids{"opaque-token"},
		Check: func(e *evidence) *match {
			m := showReply(e)
			if sentJWT(e) == nil && publishesKeys(e) {
				m.Fix = forwardHeader + " The token is opaque, so check too that the server does not expect a JWT."
			}
			return m
		},
	}, {
		ID: "token-rejected", Owner: trace.MCPServer, Source: mcpTokens, Fallback: true,
		Basis:   trace.Stated,
		Summary: "The MCP server refuses the token, and nothing in the token explains it.",
		Fix:     "Read the verifier's log. Compare its issuer, audience, algorithms and required claims with the token, and check that it can reach the keys or the introspection endpoint.",
		Check: func(e *evidence) *match {
			m := showReply(e)
			switch {
			case blamesAccount(e):
				m.Cause = "The MCP server refuses the token, for the reason that it gives."
				m.Fix = "Start from its words, in its log. If the user may not have access at all, answer 403: a 401 makes hosts log in again."
			case !tokenIsOwn(e):
				m.Cause, m.Owner = "The MCP server refuses the token that was given.", trace.Settings
				m.Fix = "Check that it is whole and current, or leave it out to log in. mcpwalk check URL --token … compares it with the metadata."
			case answeredAlike(e, trace.ProbeMethod):
				m.Fix = "No token gets the same answer, so first check that the proxy forwards Authorization. Then check that all instances share their tokens, and read the verifier's log."
			}
			return m
		},
	}})
}

// tokenRefused holds when the MCP server turned down a token that ought to work.
func tokenRefused(e *evidence) bool {
	blamesToken := e.Status == 403 && e.Says("token", "audience", "jwt", "issuer")
	return haltedOnReply(e) && hadToken(e) && (callEnded(e, trace.CallUnauthorized) || blamesToken)
}

func quoteServer(e *evidence, f *trace.Finding) {
	if f.Seen != e.Answer && e.Words != "" {
		f.Cause += " The MCP server says: " + e.Words
	}
}

// tokenIsOwn holds when the token came from this login, and not from the user.
func tokenIsOwn(e *evidence) bool { return e.Token != nil && e.Token.Source != trace.FromUser }

func blamesAudience(e *evidence) bool {
	words := strings.FieldsFunc(e.Said, func(r rune) bool { return !unicode.IsLetter(r) })
	return e.Says("audience") || slices.Contains(words, "aud")
}

// blamesAccount holds when the server's words are about something else than verifying the token.
func blamesAccount(e *evidence) bool { return vendors.BadAccount.In(e.Said) && !blamesAudience(e) }

// answeredAlike reports whether a probe got the very answer that the refused token got.
func answeredAlike(e *evidence, probe trace.Purpose) bool {
	return slices.ContainsFunc(e.Answered(probe), func(x *exchange) bool {
		return diagnose.Answer(x) == e.Answer && x.Response.Headers.Get("WWW-Authenticate") == e.Response.Headers.Get("WWW-Authenticate")
	})
}

// allRefusedAlike holds when the token, a made-up one and none at all get the same answer.
func allRefusedAlike(e *evidence) bool {
	return answeredAlike(e, trace.ProbeMethod) && answeredAlike(e, trace.ProbeJunkToken)
}

// tokenUnread holds when the server answers as if no token had come.
func tokenUnread(e *evidence) bool {
	return allRefusedAlike(e) && !e.Says("invalid_token", "invalid token")
}

func flawlessYetRefused(e *evidence) bool {
	return sentJWT(e) != nil && e.Attempt.Last(trace.ProbeKeys) != nil && allRefusedAlike(e)
}

// acceptedElsewhere holds when the token that got 401 passes a request that a made-up token does not.
func acceptedElsewhere(e *evidence) bool {
	return callEnded(e, trace.CallUnauthorized) && slices.ContainsFunc(e.Answered(trace.ProbeToken), func(x *exchange) bool {
		refusedJunk := func(junk *exchange) bool { return junk.RPC.Method == x.RPC.Method && junk.Response.Status == 401 }
		return served(x) && x.Call.Ending == trace.CallOK && e.First(trace.ProbeJunkToken, refusedJunk) != nil
	})
}

// workedBefore holds when the refused token has passed a request that gets 401 without one.
func workedBefore(e *evidence) bool {
	return e.Proven != "" && e.Proven == e.PresentedToken()
}

func tokenExpired(e *evidence) *match {
	expiry := sentJWT(e).Time("exp")
	if expiry.IsZero() && !tokenIsOwn(e) && e.Says("expired") {
		return showReply(e)
	}
	expiredWhenIssued := tokenIsOwn(e) && expiry.Before(cmp.Or(e.Walk.Exchange(e.Token.Exchange), noExchange).At)
	if expiry.IsZero() || !expiry.Before(e.At) || expiredWhenIssued {
		return nil
	}
	return &match{Cause: fmt.Sprintf("The token expired %v ago.", e.At.Sub(expiry).Round(time.Second))}
}

func scopeAs401(e *evidence) *match {
	if e.Call == nil {
		return nil
	}
	granted, needed := e.Call.Granted, e.Call.Needed()
	if claim := sentJWT(e).Claim("scope"); claim.Exists() {
		granted = parse.Strings(claim)
	} else if !tokenIsOwn(e) {
		return nil
	}
	missing := chain.Without(needed, granted)
	likely := e.Says("scope") || len(granted) == 0 && !tokenUnread(e) && !blamesAccount(e)
	if len(missing) == 0 || !likely {
		return nil
	}
	return &match{Cause: "The token lacks " + list(missing) + ", and gets 401 for it.", Seen: "granted " + orNone(list(granted)), Expected: "needed " + list(needed)}
}
