package rules

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// scopeRules cover a 403 on a token that is good in itself.
func scopeRules() []Rule {
	return []Rule{{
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
		ID: forbidden, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpErrors, at: mcpSteps,
		Summary: "A request that every client needs gets 403 even with a token, and no challenge names a scope.",
		Fix:     "Read the server's log. Likely causes: a guard on the Host or Origin header, a firewall rule, a user without access, a bad token (send 401 then), or a missing scope (send error=\"insufficient_scope\" then).",
		check: func(e *evidence) *hit {
			h := e.reply("a result", "%s gets 403 even with a token, and no challenge names a scope.", e.x.RPC.Method)
			return h.when(e.failed && e.hadToken() && e.status == http.StatusForbidden)
		},
	}, {
		ID: "denial-as-http-error", Step: trace.StepCall, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpErrors,
		Summary: "A call is denied with a 403 that is not about scope. That is allowed, but some hosts take it for a broken login.",
		Fix:     "Send a per-resource denial as a tool result with isError: no new token would change it. If a scope is missing, send error=\"insufficient_scope\" and scope in WWW-Authenticate.",
		check:   never, // Denial reports it, before the attempt ends
	}}
}

const forbidden = "request-forbidden"

// Denial is the finding for a call that the server has answered with a plain 403, which does not break the chain.
// It is nil if the call ended otherwise, or if a rule puts the 403 down to a fault, such as a proxy's or the token's.
func Denial(w *chain.Walk, a *chain.Attempt) *trace.Finding {
	e := gather(w, a)
	blamesToken := strings.Contains(e.x.Response.Headers.Get("WWW-Authenticate"), "invalid_token")
	if a.Step != trace.StepCall || e.status != http.StatusForbidden || blamesToken {
		return nil
	}
	halted := *a
	halted.Halt = &trace.Halt{Kind: trace.HaltReply}
	if !slices.ContainsFunc(Judge(w, &halted), func(f trace.Finding) bool { return f.Rule == forbidden }) {
		return nil
	}
	rule, _ := Lookup("denial-as-http-error")
	return new(rule.finding(e.reply("200 with isError, or 403 with insufficient_scope", ""), a.Step))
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
		return e.scopeGap("The challenge has no scope parameter, so a client cannot know what to ask for. It says: %s", cmp.Or(call.Challenge.Param("error_description"), "insufficient_scope")).blame(trace.MCPServer).advise("Add scope=\"…\" to the challenge. Meanwhile pass --scope.")
	case len(call.Missing()) == 0:
		return e.scopeGap("The server asks for scopes that the token already has.").blame(trace.MCPServer).
			advise("Check which claim the verifier reads (scope or scp; a string or a list). If it is a per-resource denial, send it as isError.")
	case e.failed:
		return e.scopeGap("The call needs %s, and the client did not ask for it.", list(call.Missing())).blame(trace.Settings).advise("Authorize again with the old scopes and the new ones. A refresh cannot widen a token.")
	default:
		return e.scopeGap("The call needs %s. It was asked for, and the authorization server did not grant it.", list(call.Missing()))
	}
}
