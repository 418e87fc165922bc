package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	bearer401     = "401 with WWW-Authenticate: Bearer"
	bearerPointer = `Bearer resource_metadata="…"`
)

// unchallengedRules cover a server that wants a login, and asks in a way that no client acts on.
func unchallengedRules() []Rule {
	shared := Rule{Step: trace.StepChallenge, Owner: trace.MCPServer, Source: mcpErrors, At: mcpSteps, Layer: diagnose.Admission, Expected: bearer401}
	return family(shared, []Rule{{
		ID:      "challenge-not-401",
		Basis:   trace.Stated,
		Summary: "A request without a token is refused with another status than 401, so no client starts a login.",
		Fix:     `Answer 401 with WWW-Authenticate: Bearer resource_metadata="…". If the block is by address or by API key, check the proxy, or pass the key with -H.`,
		Needs:   needs{haltedOnReply, not(hadToken), wantsLogin}, Explains: ids{"login-as-tool-error"},
		Cause: "A request without a token gets {status}, and clients start a login only on 401.", Check: describeNon401,
	}, {
		ID:       "login-as-tool-error",
		Explains: ids{"own-call-failed"},
		Summary:  "A missing or dead token is reported inside a 200 reply, so no client starts a login.",
		Fix:      `Check the token in the HTTP layer and answer 401 with WWW-Authenticate. For ChatGPT, also put the challenge in _meta["mcp/www_authenticate"].`,
		Cause:    "The server asks for a login inside a {status} reply, where no client acts on it.", Check: loginAsToolError,
	}})
}

func challengeRules() []Rule {
	shared := Rule{Step: trace.StepChallenge, Severity: trace.Warning, Owner: trace.MCPServer, Needs: needs{finished, challenged}}
	return family(shared, []Rule{{
		ID: "cleartext-endpoint", Severity: trace.Error, Source: "RFC 6750 §5.3", Safeguard: true,
		Summary: "The endpoint wants a token over plain http, where anyone on the way can read it.",
		Fix:     "Serve it over https. For a server of your own, forward its port to localhost.",
		Check: func(e *evidence) *match {
			x := challenger(e)
			if parse.Secure(x.URL) {
				return nil
			}
			address := parse.Address(x.URL)
			return &match{Exchange: x, Seen: address, Expected: strings.Replace(address, "http:", "https:", 1)}
		},
	}, {
		ID: "challenge-in-result", Source: mcpErrors,
		Summary: "The challenge comes only in _meta of a 200 reply. ChatGPT acts on that; Claude needs a 401.",
		Fix:     "Answer 401 with the WWW-Authenticate header, and keep the _meta copy in the body.",
		Check: func(e *evidence) *match {
			if e.Challenge.Status/100 != 2 {
				return nil
			}
			return &match{Exchange: challenger(e)}
		},
	}, {
		ID: "challenge-malformed", Source: "RFC 9110 §11.6.1",
		Summary: "WWW-Authenticate is not well formed, and strict clients will miss its parameters.",
		Fix:     `Write Bearer name="value", name="value", with commas and double quotes.`,
		Check: func(e *evidence) *match {
			m := listing("WWW-Authenticate is not well formed: %s.", e.Challenge.Problems)
			if m != nil {
				m.Exchange, m.Seen = challenger(e), strings.Join(e.Challenge.Headers, ", ")
			}
			return m
		},
	}, {
		ID: "no-pointer", Source: "RFC 9728 §5.1",
		Summary: "The challenge does not say where the resource metadata is, so clients must try the default URLs, and some do not.",
		Fix:     `Send WWW-Authenticate: Bearer resource_metadata="<absolute URL>".`,
		Needs:   needs{not(hasPointer)},
		Check: func(e *evidence) *match {
			return orRenamed(e, &match{Exchange: challenger(e), Seen: orNone(strings.Join(e.Challenge.Headers, ", ")), Expected: bearerPointer})
		},
	}, {
		ID: "late-challenge", Severity: trace.Info, Source: mcpAuth,
		Summary: "The handshake and the tool list are public; only a call gets the 401.",
		Fix:     "That is allowed. Challenge the handshake too if tool descriptions are private, or if a host shows the server as connected and never offers a login.",
		Check: func(e *evidence) *match {
			if e.Challenge.Method != "tools/call" {
				return nil
			}
			return &match{Exchange: challenger(e)}
		},
	}})
}

func challenged(e *evidence) bool { return e.Challenge != nil }

func hasPointer(e *evidence) bool { return e.Challenge.Pointer() != "" }

// challenger is the exchange that brought the challenge.
func challenger(e *evidence) *exchange {
	return cmp.Or(e.Walk.Exchange(e.Challenge.Exchange), noExchange)
}

func wantsLogin(e *evidence) bool {
	asks := e.Response.Headers.Has("WWW-Authenticate") || vendors.WantsLogin.In(e.Said)
	return e.Status == 403 || e.Status >= 400 && asks
}

func describeNon401(e *evidence) *match {
	m := showReply(e)
	switch {
	case e.Response.Headers.Has("WWW-Authenticate"):
		m.Basis = trace.Observed
	case vendors.WantsLogin.In(e.Said):
		m.Basis = trace.Stated
	default:
		wantsToken := trace.Suspect{
			Cause: "The server wants a token, and asks for it with the wrong status.", Fix: "Answer 401 with a Bearer challenge.",
			Check: "Run check with --token and a token that is known to be good.",
		}
		m.Suspects = slices.Concat(otherLayer(e), []trace.Suspect{wantsToken}, filters(e))
	}
	return m
}

// orRenamed blames a gateway that is known to rename the challenge.
func orRenamed(e *evidence, m *match) *match {
	if challenged(e) && vendors.RenamedChallenge.Any(challenger(e).Response.Headers.Has) {
		m.Owner, m.Hints = trace.Proxy, vendors.KeepChallenge
		m.Fix = "The gateway renamed the header {hints}. Set it in a gateway response, or restore it at the CDN."
	}
	return m
}

func loginAsToolError(e *evidence) *match {
	if bare := failedWithoutToken(e); bare != nil && worksWithToken(e, bare) {
		const cause = "%s works with a token. Without one it fails inside a %d reply, where no client starts a login."
		return replyOf(bare, fmt.Sprintf(cause, bare.Call.Name, bare.Response.Status))
	}
	said := strings.ToLower(e.Answer)
	if !answersWithError(e.Exchange) || !vendors.WantsLogin.In(said) || e.Step == trace.StepConnect {
		return nil
	}
	neverLoggedIn := e.Walk.Foreign && e.Token == nil // Another client's call stands for mcpwalk's search for the 401.
	if e.Step != trace.StepCall || haltedOnReply(e) || neverLoggedIn {
		return showReply(e)
	}
	ordinaryDenial := hadToken(e) && !vendors.ContainsAny(said, "expired", "invalid token", "invalid_token")
	if ordinaryDenial {
		return nil
	}
	return &match{Severity: trace.Warning, Seen: e.Answer} // The tool may mean a login of its own, elsewhere.
}

func answersWithError(x *exchange) bool {
	return x.Call != nil && (x.Call.Ending == trace.CallIsError || x.Call.Ending == trace.CallRPCError)
}

// failedWithoutToken is a call that got an error, but no challenge, in the search for the 401.
func failedWithoutToken(e *evidence) *exchange {
	search := e.Walk.Latest(trace.StepChallenge)
	if search == nil || challenged(e) {
		return nil
	}
	if i := slices.IndexFunc(search.Exchanges, answersWithError); i >= 0 {
		return search.Exchanges[i]
	}
	return nil
}

func worksWithToken(e *evidence, bare *exchange) bool {
	works := hadToken(e) && callSucceeded(e) && e.RPC.Method == "tools/call"
	return works && e.Call.Name == bare.Call.Name && e.Call.Arguments == bare.Call.Arguments
}
