package rules

import (
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// tokenRules cover a token as it is issued.
func tokenRules() []Rule {
	return family(Rule{Severity: trace.Warning, Owner: trace.AuthServer, Needs: needs{finished, broughtToken}}, []Rule{{
		ID: "token-type", Severity: trace.Error, Source: "RFC 6749 §7.1", At: grantSteps,
		Summary:  "The token is not of a type that was asked for, and a client must not use a type that it does not know.",
		Fix:      "Issue Bearer tokens to clients that send no DPoP proof.",
		Outranks: ids{"token-malformed"},
		Check: func(e *evidence) *match {
			if e.Token.Type == "" || strings.EqualFold(e.Token.Type, "Bearer") || e.Token.IsBound() {
				return nil
			}
			return &match{Seen: e.Token.Type, Expected: "Bearer"}
		},
	}, {
		ID: "token-malformed", Severity: trace.Error, Source: "RFC 6750 §2.1", At: grantSteps,
		Summary: "The access token has a space or a control character in it, so it cannot go into a header as it is.",
		Fix:     `Put the bare token in access_token, without "Bearer " or a line break.`,
		Needs:   needs{func(e *evidence) bool { return strings.ContainsFunc(e.Token.Access, isBlank) }},
	}, {
		ID: "sloppy-token-reply", Source: "RFC 6749 §5.1", At: grantSteps,
		Summary: "The token reply is readable, but strict clients will refuse it.",
		Fix:     `Answer with JSON: token_type "Bearer", expires_in as a number and scope as one string.`,
		Check: func(e *evidence) *match {
			return listing("Strict clients will refuse the token reply: %s.", slices.Concat(e.Token.Problems, mistyped(e.Response.Body, tokenMembers)))
		},
	}, {
		ID: "scope-narrowed", Step: trace.StepToken, Source: "RFC 6749 §3.3",
		Summary: "The token has fewer scopes than were asked for.",
		Fix:     "If the person did not choose that, let the client and the user have them.",
		Check: func(e *evidence) *match {
			granted, requested := e.Token.Granted, e.Token.Requested
			missing := slices.DeleteFunc(chain.Without(requested, granted), func(scope string) bool {
				short := scope[strings.LastIndex(scope, "/")+1:] // Entra grants api://app/read as "read".
				return slices.Contains([]string{"offline_access", "openid", "profile", "email", ".default"}, short) || slices.Contains(granted, short)
			})
			m := listing("The token lacks %s, which was asked for.", missing)
			if m != nil {
				m.Seen, m.Expected = strings.Join(granted, " "), strings.Join(requested, " ")
			}
			return m
		},
	}, {
		ID: "audience-unbound", Step: trace.StepToken, Severity: trace.Info, Source: mcpSecurity,
		Summary: "The token's audience does not name the resource. That is safe only if the audience stands for this server alone.",
		Fix:     "Set aud from the resource parameter, and have the MCP server check it.",
		Check: func(e *evidence) *match {
			audience := parse.Strings(e.Token.JWT.Claim("aud"))
			if e.Token.JWT == nil || slices.Contains(audience, resourceName(e)) {
				return nil
			}
			return &match{Seen: orNone(list(audience)), Expected: resourceName(e)}
		},
	}, {
		ID: "no-refresh-token", Step: trace.StepToken, Source: mcpAuth + ", Refresh Tokens", Hints: vendors.OfflineAccess,
		Summary: "The token expires and no refresh token came with it, so users must log in again each time.",
		Fix:     "List offline_access in the server metadata and let clients have it {hints}.",
		Check: func(e *evidence) *match {
			if sent(e, "grant_type") != "authorization_code" || e.Token.Refresh != "" || e.Token.Expires.IsZero() {
				return nil
			}
			offered := slices.Contains(e.Server.List("scopes_supported"), "offline_access")
			if offered && !slices.Contains(e.Token.Requested, "offline_access") {
				return &match{Owner: trace.Settings, Fix: "The server lists offline_access, and it was not asked for: add it to --scope."}
			}
			return &match{}
		},
	}, {
		ID: "token-cacheable", Step: trace.StepToken, Source: "RFC 6749 §5.1",
		Summary: "The token reply does not forbid caching, as it must, so a cache on the way may keep the token.",
		Fix:     "Send Cache-Control: no-store.",
		Needs:   needs{is2xx, func(e *evidence) bool { return !headerMentions(e.Exchange, "Cache-Control", "no-store") }},
	}, {
		ID: "refresh-not-rotated", Step: trace.StepRefresh, Source: mcpSecurity,
		Summary: "A public client's refresh token is not rotated, so a stolen one works unnoticed.",
		Fix:     "Issue a new refresh token with each refresh.",
		// One that is bound to a key is of no use to a thief, and need not rotate (OAuth 2.1 §4.3.1).
		Needs: needs{refreshed, publicClient, func(e *evidence) bool { return !e.Token.Rotated && !e.Token.IsBound() }},
	}})
}

func broughtToken(e *evidence) bool { return e.Token != nil && e.Token.Exchange == e.ID }

func refreshed(e *evidence) bool { return e.Token != nil && e.Token.Source == trace.FromRefresh }

func isBlank(r rune) bool { return r <= ' ' }

func headerMentions(x *exchange, name string, phrases ...string) bool {
	return vendors.ContainsAny(strings.ToLower(strings.Join(x.Response.Headers.All(name), ",")), phrases...)
}
