package rules

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const checkCredentials = "Check the id and the secret (its value, not its id, and not expired). If they are right, try the other method with --client-auth."

// grantRules cover a token request that brought no token.
func grantRules() []Rule {
	return family(Rule{Owner: trace.AuthServer, At: grantSteps, Check: showReply}, []Rule{{
		ID: "token-endpoint-protected", Source: "RFC 6749 §3.2",
		Basis: trace.Stated, About: topics{diagnose.CSRF},
		Summary: "The token endpoint itself asks for a Bearer token, or for a browser's CSRF token.",
		Fix:     "Exempt it from the application's login and CSRF middleware.",
		Needs:   needs{haltedOnReply, either(asksForBearer, names(diagnose.CSRF))}, Outranks: ids{"client-type"}, Expected: "a token",
		Check: func(e *evidence) *match {
			if asksForBearer(e) {
				return &match{Basis: trace.Observed, Seen: e.Answer}
			}
			return showReply(e)
		},
	}, {
		ID: "client-type", Source: "RFC 6749 §2.1", Hints: vendors.ClientType, ConfirmedBy: changeTo("token_endpoint_auth_method"),
		Basis: trace.Stated, About: topics{diagnose.ClientSecret},
		Summary: "The server and the client disagree on whether this client has a secret.",
		Fix:     "Register it as a public (native) client without a secret, or as a web client and pass --client-secret {hints}.",
		Needs:   needs{refused, either(missesSecret, says(vendors.PublicClient))}, Explains: ids{"client-auth-method", "client-rejected"},
		Check: showAuthMethod("The token endpoint does not take this client as the type that it acted as (auth method %s)."),
	}, {
		ID: "client-auth-method", Source: "RFC 6749 §2.3.1",
		Basis: trace.Stated, About: topics{diagnose.ClientSecret},
		ConfirmedBy: func(c trace.Change) bool {
			return c.Kind == trace.ChangeAuthMethod || changeTo("token_endpoint_auth_method")(c)
		},
		Summary: "The token endpoint refuses the client's authentication, although registration has just issued it.",
		Fix:     "Accept the method that the registration reply names; better, accept both Basic and a secret in the body, and do not demand client_id in the body beside Basic. Meanwhile register the other with --client-auth.",
		Needs:   needs{clientRefused, sentIssuedSecret, not(names(diagnose.UnknownClient))}, Outranks: ids{"client-rejected"},
		Check: func(e *evidence) *match {
			m := showAuthMethod("The token endpoint refuses %s, the method that the client was registered with.")(e)
			m.Suspects = e.Suspects(diagnose.UnknownClient)
			return m
		},
	}, {
		ID: "client-rejected", Owner: trace.Settings, Source: "RFC 6749 §5.2",
		Basis:   trace.Stated,
		Summary: "The token endpoint does not accept the client or its credentials.",
		Fix:     checkCredentials,
		Needs:   needs{clientRefused}, Outranks: ids{"pkce-rejected"},
		Check: func(e *evidence) *match {
			if presentedAssertion(e) && publicClient(e) && sent(e, "client_id") == "" {
				return &match{
					Basis: trace.Observed, Cause: "The token endpoint wants a client beside the assertion, and the request named none.", Seen: e.Answer,
					Fix: "Add --client-id, and --client-secret or --client-key if that client has one.",
				}
			}
			m := &match{Cause: "The token endpoint does not accept the client (auth method " + authMethod(e) + ").", Seen: e.Answer}
			m.Suspects = e.Suspects(diagnose.ClientSecret, diagnose.UnknownClient)
			if e.Client == nil || e.Client.Identity == trace.PreRegistered {
				m.Fix = checkCredentials
				m.Suspects = slices.Insert(m.Suspects, 0, trace.Suspect{Cause: "The id or the secret is wrong, or has expired.", Fix: checkCredentials, Check: "Make a new secret at the provider, and pass that."})
				return m
			}
			m.Owner = trace.AuthServer
			if !e.Reason().Specific {
				m.Fix = "Accept public clients (auth method none), and keep registrations in storage that all instances share."
			}
			return m
		},
	}, {
		ID: "pkce-rejected", Step: trace.StepToken, Source: "RFC 7636 §4.6", At: steps{trace.StepToken},
		Basis: trace.Stated, About: topics{diagnose.PKCE},
		Summary: "The token endpoint refuses the PKCE verifier.",
		Fix:     "Store the challenge with the code, and compare it with base64url(SHA-256(verifier)), without padding.",
		Needs:   needs{haltedOnReply, refused}, Outranks: ids{"code-rejected", "grant-unsupported"}, Check: pkceRejected,
	}, {
		ID: "grant-unsupported", Source: "RFC 6749 §5.2",
		Basis: trace.Stated, About: topics{diagnose.Grant},
		Summary: "The client may not use this grant.",
		Fix:     "Allow the grant for the client.",
		Needs:   needs{refused, names(diagnose.Grant), not(formUnread)}, Outranks: ids{"code-rejected"},
		Check: func(e *evidence) *match {
			return &match{Cause: "The token endpoint does not take the " + sent(e, "grant_type") + " grant.", Seen: e.Answer, Suspects: e.Suspects(diagnose.Encoding)}
		},
	}, {
		ID: "form-unread", Source: "RFC 6749 §4.1.3",
		Summary: "The token endpoint answers a form with 415, or misses a parameter that was in it.",
		Fix:     "Parse application/x-www-form-urlencoded at the token endpoint: every client sends that.",
		Needs:   needs{refused, formUnread}, Outranks: ids{"client-type"}, Check: describeUnreadForm,
	}, {
		ID: "code-rejected", Step: trace.StepToken, Source: "RFC 6749 §4.1.3", At: steps{trace.StepToken},
		Basis:    trace.Stated,
		Summary:  "The token endpoint refuses the authorization code.",
		Fix:      "A code works once, and for a minute or so: after a pause, retry the step for a new one. If it fails at once, keep codes in storage that all instances share, and check the PKCE and redirect_uri comparisons.",
		Needs:    needs{refused, not(presentedAssertion), either(mentions("invalid_grant"), both(is4xx, names(diagnose.Code)))},
		Fallback: true, Explains: ids{"token-refused"}, Check: suspecting(diagnose.Code, diagnose.PKCE, diagnose.RedirectURI),
	}, {
		ID: "refresh-rejected", Step: trace.StepRefresh, Source: "RFC 6749 §6", At: steps{trace.StepRefresh}, Fallback: true,
		Basis:   trace.Stated,
		Summary: "The refresh token is refused.",
		Fix:     "If it was just issued, check that refresh tokens are stored and allowed for this client. Otherwise it has expired, was revoked, or was used by a second process after rotation: allow a short reuse window.",
		Needs:   needs{is4xx, not(asksForNonce)}, Expected: "a new token",
		Check: func(e *evidence) *match {
			if finished(e) { // A login follows.
				return &match{Severity: trace.Warning, Basis: trace.Observed, Seen: e.Answer}
			}
			return suspecting(diagnose.RefreshToken, diagnose.Grant, diagnose.Resource)(e)
		},
	}, {
		ID: "token-refused", Step: trace.StepToken, Source: "RFC 6749 §5.2", At: steps{trace.StepToken}, Fallback: true,
		Basis:   trace.Stated,
		Summary: "The token endpoint refuses the request.",
		Fix:     readLog,
		Needs:   needs{haltedOnReply, is4xx}, Expected: "a token",
		Check: suspecting(diagnose.Parameter, diagnose.Encoding, diagnose.ClientSecret),
	}, {
		ID: "token-reply-not-json", Source: "RFC 6749 §5.1", Fallback: true,
		Summary: "The token endpoint answers with something that is neither JSON nor a form.",
		Fix:     "Route the token endpoint before any catch-all page, and answer with a JSON object.",
		Needs:   needs{haltedOnReply, is2xx, not(mentions("error"))}, Explains: ids{"token-missing"}, Expected: "a JSON object with access_token",
		Check: func(e *evidence) *match {
			_, err := parse.Object(e.Response.Body)
			if err == nil {
				return nil
			}
			return &match{Cause: fmt.Sprintf("The token endpoint answers %d, but %v.", e.Status, err), Seen: e.Answer}
		},
	}, {
		ID: "token-missing", Source: "RFC 6749 §5.1", Fallback: true,
		Summary: "The token endpoint answers 200 without an access token.",
		Fix:     "Put access_token, spelled so, at the top level of the reply. Send errors with status 400.",
		Needs:   needs{haltedOnReply, is2xx}, Expected: "a JSON object with access_token",
	}})
}

// authMethod says how the token request authenticated.
func authMethod(e *evidence) string {
	form := parse.Form(e.Body)
	switch {
	case e.Headers.Has("Authorization"):
		return "client_secret_basic"
	case form.Has("client_secret"):
		return "client_secret_post"
	case form.Has("client_assertion"):
		return "private_key_jwt"
	}
	return "none"
}

func showAuthMethod(cause string) func(*evidence) *match {
	return func(e *evidence) *match { return &match{Cause: fmt.Sprintf(cause, authMethod(e)), Seen: e.Answer} }
}

func publicClient(e *evidence) bool { return authMethod(e) == "none" }

func sentIssuedSecret(e *evidence) bool { return identifiedAs(e, trace.Registered) && !publicClient(e) }

func missesSecret(e *evidence) bool {
	return publicClient(e) && (e.Reason().Names(diagnose.ClientSecret) || e.Says("client authentication") && !e.Says("client authentication failed"))
}

// formUnread holds when the endpoint refuses the media type, or says that it got no grant_type, which every request has.
func formUnread(e *evidence) bool {
	missesGrantType := e.Says("grant_type", "grant type") && e.Says("missing", "required", "undefined") && !e.Reason().Names(diagnose.ClientSecret)
	return haltedOnReply(e) && (e.Status == 415 || missesGrantType)
}

func describeUnreadForm(e *evidence) *match {
	if e.Status == 415 {
		// It is left a suspicion, so that an experiment shows what the endpoint takes.
		return &match{Basis: trace.Suspected, Cause: "The token endpoint answers a form with 415.", Seen: e.Answer, Suspects: []trace.Suspect{e.Suspect(diagnose.Encoding)}}
	}
	return &match{Basis: trace.Stated, Cause: "The token endpoint misses grant_type, which was in the form, so it has not read the form.", Seen: e.Answer}
}

func asksForBearer(e *evidence) bool {
	isOAuthError := e.Says("invalid_client", "invalid_grant")
	return e.Status == 401 && strings.HasPrefix(e.Response.Headers.Get("WWW-Authenticate"), "Bearer") && !isOAuthError
}

func clientRefused(e *evidence) bool {
	byStatus := haltedOnReply(e) && e.Status == 401 && !e.Says("invalid_grant")
	return byStatus || refused(e) && (vendors.BadClient.In(e.Said) || e.Reason().Names(diagnose.UnknownClient))
}

// pkceRejected tells a faulty server from a client that mixed up its verifiers, which a HAR can show.
func pkceRejected(e *evidence) *match {
	verifier, challenge := sent(e, "code_verifier"), e.Authorization.Param("code_challenge")
	isMasked := strings.HasPrefix(verifier, "[") // No true verifier has a bracket.
	usedS256 := verifier != "" && !isMasked && challenge != "" && e.Authorization.Param("code_challenge_method") == "S256"
	hashed := oauth2.S256ChallengeFromVerifier(verifier)
	switch {
	case usedS256 && hashed != challenge && e.Says("invalid_grant"):
		return &match{
			Basis: trace.Observed, Cause: "The client sent a verifier that does not belong to this login's challenge.", Seen: hashed, Expected: challenge,
			Owner: trace.Settings, Fix: "Keep one verifier for each state, and run one login at a time.",
		}
	case e.Reason().Names(diagnose.PKCE):
		return &match{Cause: "The token endpoint refuses the PKCE verifier, although it matches the challenge.", Seen: e.Answer}
	}
	return nil
}
