package inspect

import (
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

var atAudit = []trace.Step{trace.StepAudit}

func auditRules() []Rule {
	grants := func(_ *evidence, x *trace.Exchange) *hit {
		reply, _ := trace.OAuthReply(x.Response)
		return found(x, "").saw("a token", "400 invalid_grant").when(x.OK() && reply.Get("access_token").Exists())
	}
	return []Rule{{
		ID: "audit-redirect", Step: trace.StepAuthorize, Severity: trace.Error, Owner: trace.AuthServer, Source: "OAuth 2.1 §2.3.1", at: atAudit,
		Summary: "The authorization server redirects to a URI that the client never registered, so anyone can collect codes.",
		Fix:     "Compare redirect_uri exactly with the registered ones (only a loopback port may differ), and show an error page on a mismatch.",
		check: onProbe(trace.AuditRedirect, func(_ *evidence, x *trace.Exchange) *hit {
			r := x.Response.Redirect
			if r == nil || r.Reason != trace.AtCallback {
				return nil
			}
			return found(x, "").saw("a redirect to "+parse.Address(r.To), "an error page")
		}),
	}, {
		ID: "audit-redirect-unclear", Step: trace.StepAuthorize, Severity: trace.Warning, Owner: trace.AuthServer, Source: "OAuth 2.1 §2.3.1", at: atAudit,
		Summary: "A request with an unregistered redirect URI gets a 200 page. Whether it is refused later cannot be seen without logging in.",
		Fix:     "Check redirect_uri before the login page, and answer 400.",
		check:   onProbe(trace.AuditRedirect, func(_ *evidence, x *trace.Exchange) *hit { return found(x, "").saw(answer(x), "400").when(x.OK()) }),
	}, {
		ID: "audit-pkce", Step: trace.StepToken, Severity: trace.Error, Owner: trace.AuthServer, Source: "RFC 7636 §4.6", at: atAudit,
		Summary: "A code was redeemed with the wrong PKCE verifier, so a stolen code is as good as a login.",
		Fix:     "Store the challenge with the code, and refuse a verifier that does not hash to it.",
		check:   onProbe(trace.AuditVerifier, grants),
	}, {
		ID: "audit-code-reuse", Step: trace.StepToken, Severity: trace.Error, Owner: trace.AuthServer, Source: "OAuth 2.1 §4.1.3", at: atAudit,
		Summary: "An authorization code worked a second time.",
		Fix:     "Delete the code when it is redeemed, atomically, and revoke its tokens if it comes again.",
		check:   onProbe(trace.AuditCode, grants),
	}, {
		ID: "audit-rotation", Step: trace.StepRefresh, Severity: trace.Error, Owner: trace.AuthServer, Source: "OAuth 2.1 §4.3.1", at: atAudit,
		Summary: "A refresh token still works after it was rotated and its successor was used.",
		Fix:     "Invalidate a refresh token once its successor has been used, and revoke the grant if it comes again.",
		check:   onProbe(trace.AuditRotation, grants),
	}, {
		ID: "audit-scope", Step: trace.StepCall, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpErrors, at: atAudit,
		Summary: "A tool was not refused although the token lacks the scope that it declares.",
		Fix:     "Check the tool's scopes before anything else, and answer 403 with error=\"insufficient_scope\".",
		check: onProbe(trace.AuditScope, func(_ *evidence, x *trace.Exchange) *hit {
			if !served(x) {
				return nil
			}
			h := found(x, "%s ran although the token lacks the scope that it declares.", x.Call.Name).saw(answer(x), "403 insufficient_scope")
			if x.Call.Ending != trace.CallOK {
				h.cause, h.severity = x.Call.Name+" gave an error, but not a 403 for the scope that the token lacks. Pass valid arguments to be sure.", trace.Warning
			}
			return h
		}),
	}}
}
