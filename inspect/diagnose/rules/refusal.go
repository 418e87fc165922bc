package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const forwardHeader = "Forward the Authorization header {hints}, and let no inner redirect drop it."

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
		Hints:       vendors.NoCache,
		Fix:         "Turn off caching for the MCP path {hints}, and send Cache-Control: no-store with a 401.",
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
		Basis: trace.Stated, About: topics{diagnose.NoToken},
		Summary: "The server answers a request with a token as if it had none.",
		Fix:     forwardHeader,
		Needs:   needs{missesToken, not(seesToken)}, Explains: ids{"token-ignored"}, Outranks: ids{"token-expired"},
		Cause: "The request had a token, but the server says that none arrived.",
	}, {
		ID: "token-expired", Step: trace.StepToken, Owner: trace.Settings, Source: "RFC 7519 §4.1.4",
		Basis: trace.Stated, About: topics{diagnose.Expiry},
		Summary:  "The token has expired.",
		Fix:      "Get a new one: mcpwalk token URL.",
		Explains: ids{"clock-skew", "token-unsteady"}, Check: tokenExpired,
	}, {
		ID: "scope-as-401", Owner: trace.AuthServer, Source: mcpErrors,
		Basis: trace.Stated, About: topics{diagnose.Scope},
		ConfirmedBy: changeTo("scope"),
		Summary:     "The refused token lacks the scope that the challenge names.",
		Fix:         `Let the client and the user have the scope. On the MCP server, answer a missing scope with 403 and error="insufficient_scope", so that clients step up.`,
		Outranks:    ids{"token-unsteady"}, Check: scopeAs401,
	}, {
		ID: "token-unsteady", Owner: trace.MCPServer, Source: mcpTokens,
		Basis:   trace.Suspected,
		Summary: "The server refuses a token that it accepted a moment ago.",
		Fix:     "Give all instances the same token store and keys. Check that using a token does not spend it, and that every route has the same verifier.",
		Needs:   needs{workedBefore}, Outranks: ids{"token-ignored"},
		Suspects: []trace.Suspect{{
			Cause: "This method or route has another verifier.", Fix: "Give every route the same verifier.",
			Check: "Send the earlier request again with the same token: it still passes.",
		}, {
			Cause: "Using the token spends it, or it was revoked meanwhile.", Fix: "Keep a token valid until it expires.",
			Check: "Send the earlier request again with the same token: it fails too.",
		}, {
			Cause: "Instances do not share their tokens or keys.", Fix: "Give all instances the same token store and keys.",
			Check: "Run one instance, and check again.",
		}},
	}, {
		ID: "token-ignored", Owner: trace.Proxy, Source: "RFC 6750 §3.1",
		Basis:   trace.Suspected,
		Summary: "A good token, a made-up one and none at all get the very same answer.",
		Fix:     "Check that the proxy forwards Authorization. If it does, have the server say what is wrong in error_description.",
		Needs:   needs{tokenIsOwn, tokenUnread}, Outranks: ids{"opaque-token"},
		Check: func(e *evidence) *match {
			return &match{Seen: e.Answer, Suspects: slices.Concat(oddities(e), tokenSuspects(e))}
		},
	}, {
		ID: "token-rejected", Owner: trace.MCPServer, Source: mcpTokens, Fallback: true,
		Basis:   trace.Stated,
		Summary: "The MCP server refuses the token.",
		Fix:     "Read the verifier's log. Compare its issuer, audience, algorithms and required claims with the token, and check that it can reach the keys or the introspection endpoint.",
		Check: func(e *evidence) *match {
			m := &match{Seen: e.Answer, Suspects: slices.Concat(oddities(e), tokenSuspects(e))}
			switch {
			case e.Reason().States(diagnose.Account):
				m.Fix = e.Suspect(diagnose.Account).Fix + " If the user may not have access at all, answer 403: a 401 makes hosts log in again."
			case !tokenIsOwn(e):
				m.Cause, m.Owner = "The MCP server refuses the token that was given.", trace.Settings
				m.Fix = "Check that it is whole and current, or leave it out to log in. mcpwalk check URL --token … compares it with the metadata."
				given := trace.Suspect{Cause: "The token is cut short, revoked or for another server.", Fix: "Get a new one: mcpwalk token URL.", Check: "Run check with --login in place of the token."}
				m.Suspects = slices.Insert(m.Suspects, 0, given)
			case e.Reason().Specific:
			case allRefusedAlike(e):
				m.Cause = "The MCP server gives this login's token, a made-up one and none at all the very same answer."
			default:
				m.Cause = "The MCP server refuses the token that this login has brought, and gives no reason that is specific to it."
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
	if f.Basis != trace.Stated && f.Seen != e.Answer && e.Words != "" {
		f.Cause += " The MCP server says: " + e.Words
	}
}

// tokenIsOwn holds when the token came from this login, and not from the user.
func tokenIsOwn(e *evidence) bool { return e.Token != nil && e.Token.Source != trace.FromUser }

func missesToken(e *evidence) bool { return e.Reason().States(diagnose.NoToken) }

// seesToken holds when the server answers the same request otherwise if it has no token.
func seesToken(e *evidence) bool {
	isSameRequest := func(x *exchange) bool { return x.RPC.Method == e.RPC.Method && x.Response.Status == 401 }
	bare := e.First(trace.ProbeMethod, isSameRequest)
	return bare != nil && diagnose.Words(bare) != e.Words
}

// allRefusedAlike holds when the token, a made-up one and none at all get the same answer.
func allRefusedAlike(e *evidence) bool {
	return e.AnsweredAlike(trace.ProbeMethod) && e.AnsweredAlike(trace.ProbeJunkToken)
}

// tokenUnread holds when the server answers as if no token had come.
func tokenUnread(e *evidence) bool {
	return allRefusedAlike(e) && !e.Says("invalid_token", "invalid token")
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
	if expiry.IsZero() && !tokenIsOwn(e) && e.Reason().Names(diagnose.Expiry) {
		return showReply(e)
	}
	expiredWhenIssued := tokenIsOwn(e) && expiry.Before(cmp.Or(e.Walk.Exchange(e.Token.Exchange), noExchange).At)
	if expiry.IsZero() || !expiry.Before(e.At) || expiredWhenIssued {
		return nil
	}
	return &match{Basis: trace.Observed, Cause: fmt.Sprintf("The token expired %v ago.", e.At.Sub(expiry).Round(time.Second))}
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
	likely := e.Reason().Names(diagnose.Scope) || len(granted) == 0 && !tokenUnread(e)
	if len(missing) == 0 || !likely {
		return nil
	}
	return &match{Cause: "The token lacks " + list(missing) + ", and gets 401 for it.", Seen: "granted " + orNone(list(granted)), Expected: "needed " + list(needed)}
}

// oddities are suspects that come from how this token differs from what verifiers expect by default.
func oddities(e *evidence) (suspects []trace.Suspect) {
	jwt := sentJWT(e)
	if jwt == nil {
		return nil
	}
	claimed := slices.Concat(parse.Strings(jwt.Claim("scope")), parse.Strings(jwt.Claim("scp")))
	for _, scope := range chain.Without(e.Token.AskedFor(), claimed) {
		if short := path.Base(scope); slices.Contains(claimed, short) {
			suspects = append(suspects, trace.Suspect{
				Cause: "The verifier wants the scope " + scope + ", which the token spells " + short + ".", Owner: trace.MCPServer,
				Fix: "Require the short form, and advertise the long one.", Check: "Compare the verifier's required scopes with the token's.",
			})
		}
	}
	if algorithm := gjson.Get(jwt.Header, "alg").Str; algorithm != "RS256" && algorithm != "none" {
		suspects = append(suspects, trace.Suspect{
			Cause: "The verifier does not take " + algorithm + ": many allow only RS256 unless told otherwise.", Owner: trace.MCPServer,
			Fix: "Allow " + algorithm + " in the verifier.", Check: "Look for an algorithm in the verifier's settings.",
		})
	}
	return suspects
}
