package rules

import (
	"cmp"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

const properDenial = "200 with isError, or 403 with insufficient_scope"

// scopeRules cover a 403 on a token that is good in itself.
func scopeRules() []Rule {
	return family(Rule{Source: mcpErrors, At: mcpSteps, Layer: diagnose.Permission}, []Rule{{
		ID: "insufficient-scope", Owner: trace.Settings,
		Summary: "The token lacks a scope, and step-up is turned off.",
		Fix:     "Drop --no-step-up, or ask for the scope at login with --scope.",
		Needs:   needs{haltedBy(trace.HaltNoStepUp)},
		Check: func(e *evidence) *match {
			m := showScopes(e)
			m.Cause = "The call needs " + list(e.Call.Missing()) + ", which the token lacks."
			return m
		},
	}, {
		ID: "step-up-stuck", Owner: trace.AuthServer,
		Summary: "The server still answers insufficient_scope, and another login would change nothing.",
		Fix:     "Let the client and the user have the scope, or stop demanding it.",
		Needs:   needs{either(haltedBy(trace.HaltNoNewScope), haltedBy(trace.HaltLoginLimit), both(haltedOnReply, lacksScope))},
		Check:   stepUpStuck,
	}, {
		ID: "request-forbidden", Owner: trace.MCPServer, Fallback: true,
		Basis:   trace.Stated,
		Summary: "A request that every client needs gets 403 even with a token, and no challenge names a scope.",
		Fix:     `Read the server's log. If the token is bad, send 401; if a scope is missing, send error="insufficient_scope".`,
		Needs:   needs{haltedOnReply, hadToken, status(403)},
		Cause:   "{rpc} gets 403 even with a token, and no challenge names a scope.", Expected: "a result", Check: suspecting(diagnose.Account, diagnose.Scope, diagnose.Header),
	}, {
		ID: "denial-as-http-error", Step: trace.StepCall, Severity: trace.Warning, Owner: trace.MCPServer, At: steps{trace.StepCall},
		Summary: "A call is denied with a 403 that is not about scope. That is allowed, but some hosts take it for a broken login.",
		Fix:     `Send a per-resource denial as a tool result with isError: no new token would change it. If a scope is missing, send error="insufficient_scope" and scope in WWW-Authenticate.`,
		Needs:   needs{reportedByFlow}, Expected: properDenial,
	}, {
		ID: "scope-error-unnamed", Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpAuth + ", Scope Challenge Handling", Hints: vendors.NameScopeError,
		Summary: `The 403 names a scope, but not error="insufficient_scope", so hosts will not step up.`,
		Fix:     `Add error="insufficient_scope" to WWW-Authenticate {hints}.`,
		Needs:   needs{lacksScope, func(e *evidence) bool { return e.Call.Challenge.Param("error") == "" }},
	}, {
		ID: "step-up-no-pointer", Step: trace.StepCall, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpAuth + ", Scope Challenge Handling", At: steps{trace.StepCall},
		Summary: "The insufficient_scope challenge has no resource_metadata.",
		Fix:     "Send it as on the 401, so that a client with no saved discovery can step up.",
		Needs:   needs{lacksScope, func(e *evidence) bool { return e.Call.Challenge.Pointer() == "" }},
	}, {
		ID: "call-not-resent", Step: trace.StepCall, Severity: trace.Warning, Owner: trace.MCPServer, At: steps{trace.StepCall},
		Summary: "The call was refused, but its reply suggests that it ran. It is not known to be read-only, so it was not sent again.",
		Fix:     "Refuse a call before it runs: with 401 or 403, or at least with isError: true. Check whether this one took effect before you repeat it.",
		Needs:   needs{reportedByFlow},
	}})
}

// Denial is the finding for a halted call that the server has answered with a plain 403, which does not break the chain.
// It is nil if the call ended otherwise, or if a rule puts the 403 down to a fault, such as a proxy's or the token's.
func Denial(w *chain.Walk, a *chain.Attempt) *trace.Finding {
	e := diagnose.Gather(w, a)
	blamesToken := strings.Contains(e.Response.Headers.Get("WWW-Authenticate"), "invalid_token")
	if a.Step != trace.StepCall || e.Status != 403 || blamesToken {
		return nil
	}
	if cause := engine().Diagnose(e).Findings[0]; cause.Rule != "request-forbidden" {
		return nil
	}
	return new(report("denial-as-http-error", match{Exchange: e.Exchange, Seen: e.Answer}))
}

func lacksScope(e *evidence) bool { return callEnded(e, trace.CallNeedsScope) }

func showScopes(e *evidence) *match {
	return &match{Seen: "granted " + orNone(strings.Join(e.Call.Granted, " ")), Expected: "needed " + orNone(strings.Join(e.Call.Needed(), " "))}
}

func stepUpStuck(e *evidence) *match {
	m, missing := showScopes(e), e.Call.Missing()
	withheld := chain.Without(e.Token.AskedFor(), e.Call.Granted)
	switch {
	case e.Halt.Kind == trace.HaltLoginLimit:
		m.Cause = "The server asks for more after each of 3 authorizations."
		m.Owner, m.Fix = trace.MCPServer, "Name all the scopes that the call needs in one challenge."
	case len(e.Call.Needed()) == 0 && len(withheld) > 0 && e.Says(withheld...):
		m.Cause = "The server wants " + list(withheld) + ". That was asked for, and the authorization server did not grant it."
	case len(e.Call.Needed()) == 0:
		said := cmp.Or(e.Call.Challenge.Param("error_description"), "insufficient_scope")
		m.Cause = "The challenge has no scope parameter, so a client cannot know what to ask for. It says: " + said
		m.Owner, m.Fix = trace.MCPServer, `Add scope="…" to the challenge. Meanwhile pass --scope.`
	case len(missing) == 0:
		m.Cause = "The server asks for scopes that the token already has."
		m.Owner, m.Fix = trace.MCPServer, "Check which claim the verifier reads (scope or scp; a string or a list). If it is a per-resource denial, send it as isError."
	case haltedOnReply(e):
		m.Cause = "The call needs " + list(missing) + ", and the client did not ask for it."
		m.Owner, m.Fix = trace.Settings, "Authorize again with the old scopes and the new ones. A refresh cannot widen a token."
	default:
		m.Cause = "The call needs " + list(missing) + ". It was asked for, and the authorization server did not grant it."
	}
	return m
}
