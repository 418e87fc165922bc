package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	enterpriseAuth = "MCP Enterprise-Managed Authorization"
	idJAGFix       = "Issue the ID-JAG with typ " + trace.IDJAGHeader + ", the audience and resource that were asked for, and the client's id at that audience."
)

// exchangeRules cover the trade of an ID token for an ID-JAG.
func exchangeRules() []Rule {
	return family(Rule{Step: trace.StepExchange, Owner: trace.IdentityProvider, Source: enterpriseAuth + " §4"}, []Rule{{
		ID: "idp-metadata", Source: "OpenID Connect Discovery §4", Safeguard: true,
		Summary: "The identity provider has no metadata that names it and its token endpoint, so the ID token was not sent.",
		Fix:     "Publish /.well-known/openid-configuration with issuer and token_endpoint, or give the right issuer with --idp.",
		Needs:   needs{haltedOnReply, not(is5xx), not(askedForExchange)}, Check: describeProviderMetadata,
	}, {
		ID: "id-token-expired", Owner: trace.Settings, Source: "OpenID Connect Core §2", Layer: diagnose.Admission,
		Summary: "The ID token has expired.",
		Fix:     "Sign in at the identity provider again, and give the new ID token.",
		Needs:   needs{exchangeRefused}, Outranks: ids{"id-token-audience"},
		Check: func(e *evidence) *match { return expired(e, idToken(e)) },
	}, {
		ID: "id-token-audience", Owner: trace.Settings, Layer: diagnose.Admission,
		Summary: "The ID token was issued to another client than the one that asks for the exchange.",
		Fix:     "Give the id of the client that the user signed in to with --idp-client-id.",
		Needs:   needs{exchangeRefused},
		Check: func(e *evidence) *match {
			audience, client := parse.Strings(idToken(e).Claim("aud")), parse.Form(e.Body).Get("client_id")
			if len(audience) == 0 || client == "" || slices.Contains(audience, client) {
				return nil
			}
			return &match{Seen: list(audience), Expected: client}
		},
	}, {
		ID: "exchange-refused", Basis: trace.Stated, Fallback: true,
		Summary: "The identity provider refuses to give an ID-JAG.",
		Fix:     "Start from its words and its log. An administrator must let this client, for this user, reach that MCP server with those scopes.",
		Needs:   needs{haltedOnReply, not(is5xx), askedForExchange}, Expected: "an ID-JAG", Check: describeRefusedExchange,
	}, {
		ID: "id-jag-missing", Source: enterpriseAuth + " §4.2", Safeguard: true,
		Summary: "The identity provider has issued something other than an ID-JAG, which must not go to another server.",
		Fix:     "Honour requested_token_type, and say so in issued_token_type.",
		Needs:   needs{finished, broughtAssertion}, Explains: ids{"id-jag-claims"},
		Check: func(e *evidence) *match {
			if e.IssuesIDJAG() {
				return nil
			}
			reply, _ := chain.OAuthReply(e.Response)
			return &match{Seen: orNone(reply.Get("issued_token_type").Str), Expected: trace.IDJAGType}
		},
	}, {
		ID: "id-jag-claims", Severity: trace.Warning, Source: enterpriseAuth + " §4.3",
		Summary: "The ID-JAG lacks a claim or has a wrong one, so a strict authorization server will refuse it.",
		Fix:     idJAGFix,
		Needs:   needs{finished, broughtAssertion},
		Check:   func(e *evidence) *match { return listing("In the ID-JAG, %s.", idJAGFlaws(e)) },
	}})
}

// assertionRules cover a JWT bearer grant that brought no token.
func assertionRules() []Rule {
	return family(Rule{Step: trace.StepToken, Owner: trace.Settings, Source: "RFC 7523 §3"}, []Rule{{
		ID: "assertion-withheld", Safeguard: true, Layer: diagnose.Premise,
		Summary: "The workload's JWT does not name this issuer as its audience, so it was not sent: the issuer could replay it elsewhere.",
		Fix:     "Have the platform issue it for this issuer. If the issuer is the right one and expects another audience, say so with --issuer.",
		Needs:   needs{haltedBy(trace.HaltAssertionWithheld)},
		Check: func(e *evidence) *match {
			if e.Assertion.JWT == nil {
				return &match{
					Cause: "The assertion is not a JWT, so its audience is unknown, and it was not sent.",
					Fix:   "Give the JWT as the platform issues it: three parts, joined by dots. To send this one all the same, name its issuer with --issuer.",
				}
			}
			return &match{Seen: orNone(list(parse.Strings(e.Assertion.JWT.Claim("aud")))), Expected: e.Issuer.URL}
		},
	}, {
		ID: "assertion-expired", Layer: diagnose.Admission,
		Summary: "The assertion has expired.",
		Fix:     "Give the file that the platform keeps fresh with --assertion-file, and not a copy of it.",
		Needs:   needs{assertionRefused},
		Check: func(e *evidence) *match {
			m := expired(e, e.Assertion.JWT)
			if m != nil && e.Assertion.Exchange != 0 {
				m.Fix = "An ID-JAG must be redeemed within minutes: run the exchange again. If it was new, correct the identity provider's clock."
			}
			return m
		},
	}, {
		ID: "assertion-rejected", Owner: trace.AuthServer, Basis: trace.Stated, Fallback: true,
		Summary: "The token endpoint refuses the assertion.",
		Fix:     "Have it trust the assertion's issuer and keys, expect its audience, and map its subject to a user or a client.",
		Needs:   needs{assertionRefused}, Explains: ids{"token-refused"}, Expected: "a token",
		Check: func(e *evidence) *match { return &match{Seen: e.Answer, Suspects: assertionSuspects(e)} },
	}})
}

func askedForExchange(e *evidence) bool { return e.Purpose == trace.ForExchange }

// exchangeRefused leaves out a refusal that is plainly not about the ID token.
func exchangeRefused(e *evidence) bool {
	return haltedOnReply(e) && is4xx(e) && askedForExchange(e) && e.Says("invalid_grant", "invalid_request")
}

func broughtAssertion(e *evidence) bool { return e.Assertion != nil && e.Assertion.Exchange == e.ID }

func presentedAssertion(e *evidence) bool { return sent(e, "grant_type") == trace.JWTBearerGrant }

func assertionRefused(e *evidence) bool {
	return haltedOnReply(e) && is4xx(e) && presentedAssertion(e) && e.Assertion != nil && e.Says("invalid_grant", "assertion") && !e.Says("invalid_client")
}

func idToken(e *evidence) *parse.JWT { return parse.DecodeJWT(parse.Form(e.Body).Get("subject_token")) }

// expired returns nil for a JWT that was still good when the request was sent.
func expired(e *evidence, jwt *parse.JWT) *match {
	expiry := jwt.Time("exp")
	if expiry.IsZero() || expiry.After(e.At) {
		return nil
	}
	return &match{Seen: "exp " + expiry.Format(time.RFC3339), Expected: "after " + e.At.UTC().Format(time.RFC3339)}
}

func describeProviderMetadata(e *evidence) *match {
	issuer, _ := noted(e.Attempt.Notes, chain.ProviderNote)
	metadata := chain.ReadServer(e.Exchange)
	switch {
	case metadata == nil:
		return &match{Cause: "The identity provider " + issuer + " publishes no metadata, so the ID token was not sent.", Seen: e.Answer}
	case !parse.SameIssuer(metadata.Text("issuer"), issuer):
		return &match{Cause: "The identity provider's metadata names another issuer, so the ID token was not sent.", Seen: orNone(metadata.Text("issuer")), Expected: issuer}
	}
	return &match{Cause: "The identity provider's metadata has no token_endpoint."}
}

func describeRefusedExchange(e *evidence) *match {
	m := showReply(e)
	switch {
	case e.OK():
		m.Basis, m.Cause, m.Fix = trace.Observed, "The identity provider answers the exchange without an ID-JAG.", "Put it in access_token, as RFC 8693 has it."
	case e.Says("invalid_client"):
		m.Basis, m.Owner, m.Cause = trace.Stated, trace.Settings, "The identity provider does not accept the client or its secret."
		m.Fix = "Check --idp-client-id and --idp-client-secret. They are the client's at the identity provider, not those of --client-id."
	case e.Says("unsupported_grant_type", "unauthorized_client"):
		m.Basis, m.Cause, m.Fix = trace.Stated, "The identity provider does not let this client exchange tokens.", "Allow the token exchange grant, for ID-JAGs, for this client."
	case e.Says("invalid_scope"):
		m.Basis, m.Cause = trace.Stated, "The identity provider does not allow these scopes: "+parse.Form(e.Body).Get("scope")+"."
		m.Fix = "Allow them in the policy for this client and server, or ask for fewer with --scope."
	case e.Says("invalid_target"):
		m.Basis, m.Cause = trace.Stated, "The identity provider gives no ID-JAG for this audience or resource."
		m.Fix = "Connect the client to the issuer " + parse.Form(e.Body).Get("audience") + " and to this MCP server, spelled exactly so."
	default:
		m.Suspects = []trace.Suspect{{
			Cause: "No policy lets this client reach that server for this user.", Fix: "Connect the client to the server, with those scopes, and assign the user.",
			Check: "Look for the audience " + parse.Form(e.Body).Get("audience") + " in the provider's policies.",
		}, {
			Cause: "The ID token is revoked, or from another provider.", Owner: trace.Settings, Fix: "Give a new ID token.",
			Check: "Sign in again, and compare the new token's iss with --idp.",
		}}
	}
	return m
}

// idJAGFlaws compares an ID-JAG with what was asked for. One that cannot be read has none.
func idJAGFlaws(e *evidence) (flaws []string) {
	jwt, asked := e.Assertion.JWT, e.Walk.Exchange(e.Assertion.Exchange)
	if jwt == nil || asked == nil {
		return nil
	}
	var missing []string
	form := parse.Form(asked.Body)
	wanted := parse.Pairs("aud", form.Get("audience"), "resource", form.Get("resource"), "client_id", cmp.Or(e.Client, &trace.Client{}).ID)
	for name := range strings.FieldsSeq("iss sub aud resource client_id jti exp iat") {
		claim := jwt.Claim(name)
		switch {
		case !claim.Exists() && name == "resource": // It is optional.
		case !claim.Exists():
			missing = append(missing, name)
		case wanted.Get(name) != "" && !slices.Contains(parse.Strings(claim), wanted.Get(name)):
			flaws = append(flaws, fmt.Sprintf("%s is %s and not %s", name, claim, wanted.Get(name)))
		}
	}
	if e.Assertion.HeaderType() != trace.IDJAGHeader {
		flaws = append(flaws, "typ is not "+trace.IDJAGHeader)
	}
	if len(missing) > 0 {
		flaws = append(flaws, "there is no "+strings.Join(missing, " or "))
	}
	return flaws
}

func assertionSuspects(e *evidence) (suspects []trace.Suspect) {
	jwt := e.Assertion.JWT
	audience := parse.Strings(jwt.Claim("aud"))
	flaws := idJAGFlaws(e)
	switch {
	case len(flaws) > 0:
		suspects = append(suspects, trace.Suspect{
			Cause: "In the ID-JAG, " + list(flaws) + ".", Owner: trace.IdentityProvider, Fix: idJAGFix, Check: "Correct that, and run check again.",
		})
	case jwt != nil && !slices.Contains(audience, e.Server.Text("issuer")) && !slices.Contains(audience, e.URL):
		suspects = append(suspects, trace.Suspect{
			Cause: "Its audience, " + orNone(list(audience)) + ", is not the one that the server expects.", Owner: trace.Settings,
			Fix: "Have the platform issue it for that audience.", Check: "Try one for " + e.Server.Text("issuer") + ".",
		})
	}
	return append(suspects, trace.Suspect{
		Cause: "The server does not trust its issuer, or cannot fetch that issuer's keys.", Fix: "Add the issuer, and let the server reach its jwks_uri.",
		Check: "Look for " + cmp.Or(jwt.Claim("iss").Str, "its iss") + " among the server's trusted issuers.",
	}, trace.Suspect{
		Cause: "Its subject is mapped to no user or client.", Fix: "Add a mapping for exactly that sub.",
		Check: "Compare the assertion's sub with the server's mappings.",
	})
}
