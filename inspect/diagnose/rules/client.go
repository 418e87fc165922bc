package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// clientRules cover the faults of a client that mcpwalk has recorded.
func clientRules() []Rule {
	return family(Rule{Owner: trace.Settings, Layer: diagnose.Premise, Needs: needs{wasRecorded}}, []Rule{{
		ID: "client-wrong-url", Source: mcpDiscovery, At: slices.Concat(mcpSteps, metadataSteps, grantSteps, steps{trace.StepRegister}),
		Summary: "The recorded client asks at another URL than it was given.",
		Fix:     "Correct the URL in the client's settings, and clear what it has stored about this server. If the client made the URL up, update it, or serve that URL too.",
		Needs:   needs{haltedOnReply, either(is4xx, func(e *evidence) bool { return diagnose.IsPage(e.Exchange) })}, Check: askedElsewhere,
	}, {
		ID: "client-no-session", Source: mcpSessions, At: mcpSteps,
		Summary: "The recorded client skips initialize, or leaves out the session id that it was given.",
		Fix:     "Send initialize first, and then the Mcp-Session-Id of its reply with every request.",
		Needs:   needs{haltedOnReply, (*evidence).DisownsSession}, Check: sentNoSession,
	}, {
		ID: "client-changed-resource", Source: "RFC 8707 §2.2", At: slices.Concat(requestSteps, mcpSteps),
		Summary: "The recorded client sends another resource than the metadata names, or than it authorized.",
		Fix:     "Send the metadata's resource, spelled the same, in the authorization, the token request and every refresh. Until the client does, have the servers accept its spelling too.",
		Check:   changedResource,
	}, {
		ID: "client-mixed-verifiers", Step: trace.StepToken, Source: "RFC 7636 §4.5",
		Summary: "The recorded client redeems one login's code with another login's PKCE verifier.",
		Fix:     "Keep one verifier for each state. Meanwhile close the client's other windows, and start one login.",
		Needs:   needs{haltedOnReply, refused}, Check: mixedVerifiers,
	}, {
		ID: "verifier-unchecked", Step: trace.StepToken, Source: "RFC 7636 §4.6", Basis: trace.Suspected,
		Summary: "The token endpoint refuses the PKCE verifier, and the recording lacks the challenge to compare it with.",
		Fix:     "Run the command. If mcpwalk's own login passes, the fault is the client's.",
		Needs:   needs{haltedOnReply, refused, mentions("pkce", "verifier", "code_challenge", "code challenge"), lacksAuthorization}, Check: showReply,
		Suspects: []trace.Suspect{{
			Cause: "The client ran two logins at once, and mixed up their verifiers.", Owner: trace.Settings,
			Fix: "Close its other windows, and start one login.", Check: "mcpwalk's own login passes, and the client opened two browser tabs.",
		}, {
			Cause: "The server compares the verifier wrongly, or has lost the challenge.", Owner: trace.AuthServer,
			Fix: "Store the challenge with the code, and compare it with base64url(SHA-256(verifier)).", Check: "mcpwalk's own login fails in the same way.",
		}},
	}, {
		ID: "client-refresh-race", Step: trace.StepRefresh, Source: "RFC 9700 §4.14.2",
		Summary:  "The recorded client presents one refresh token twice, and the server takes each only once.",
		Fix:      "Let one process refresh, under a lock, and have the others read its result. The server can help by allowing a reuse window of some seconds.",
		Explains: ids{"refresh-rejected", "code-rejected"}, At: append(steps{trace.StepRefresh}, mcpSteps...),
		Check: func(e *evidence) *match { return cmp.Or(revokedByRace(e), racedRefresh(e)) },
	}, {
		ID: "client-no-step-up", Source: mcpAuth + ", Scope Challenge Handling", At: mcpSteps,
		Summary: "The recorded client does not authorize again when it is told of a missing scope.",
		Fix:     "Authorize again with the old scopes and the new ones: a refresh cannot widen a token. For a client that will not, name every scope in the first challenge.",
		Needs:   needs{haltedBy(trace.HaltNoStepUp)}, Check: didNotStepUp,
	}, {
		ID: "client-token-not-sent", Source: mcpTokens, At: mcpSteps,
		Summary: "The recorded client has got a token, and sends its request without it.",
		Fix:     "Restart the client, and check that it can store the token. Clients also drop it after a redirect to another origin.",
		Needs:   needs{haltedOnReply, status(401), not(hadToken), func(e *evidence) bool { return e.Token != nil }},
		Check:   showReply, Expected: "Authorization: Bearer, with the token",
	}})
}

func wasRecorded(e *evidence) bool { return e.Walk.Recorded }

func lacksAuthorization(e *evidence) bool { return e.Authorization == nil }

func askedElsewhere(e *evidence) *match {
	right := rightPlaces(e)
	isRight := func(x *exchange) bool {
		return slices.ContainsFunc(right, func(url string) bool { return parse.Address(url) == parse.Address(x.URL) })
	}
	if len(right) == 0 || right[0] == "" || slices.ContainsFunc(e.Attempt.Exchanges, isRight) {
		return nil
	}
	return &match{
		Cause: fmt.Sprintf("The client asked at %s and got %d. It never asked at %s.", e.Address, e.Status, parse.Address(right[0])),
		Seen:  e.Address, Expected: right[0],
	}
}

// rightPlaces lists where the attempt's request belongs, by what the client had been told.
func rightPlaces(e *evidence) (urls []string) {
	var standard []parse.Location
	switch e.Step {
	case trace.StepResourceMetadata:
		if e.Pointer != "" {
			return []string{e.Pointer}
		}
	case trace.StepServerMetadata:
		if e.Issuer != nil && !e.Issuer.Legacy {
			standard, _ = parse.ServerLocations(e.Issuer.URL)
		}
	case trace.StepRegister:
		return []string{e.Server.Text("registration_endpoint")}
	case trace.StepToken, trace.StepRefresh:
		return []string{e.Server.Text("token_endpoint")}
	case trace.StepConnect:
		return []string{e.Walk.URL}
	}
	for _, location := range standard {
		urls = append(urls, location.URL)
	}
	return urls
}

func changedResource(e *evidence) *match {
	named := cmp.Or(e.Resource, &chain.Resource{}).Resource
	if slices.Contains(mcpSteps, e.Step) {
		return boundToOwnResource(e, named)
	}
	asked, before, where := sent(e, "resource"), named, "the metadata names"
	if authorized := e.Authorization.Param("resource"); e.Step != trace.StepAuthorize && authorized != "" && authorized != asked {
		before, where = authorized, "it authorized"
	}
	if asked == "" || before == "" || asked == before {
		return nil
	}
	m := &match{Cause: fmt.Sprintf("The client sent the resource %s, but %s %s.", asked, where, before), Seen: asked, Expected: before}
	if !refused(e) || !e.Says("invalid_target", "resource", "audience") {
		m.Severity = trace.Warning // Nothing shows that it did harm here.
	}
	return m
}

// boundToOwnResource explains the refusal of a token whose audience is just what the client asked for.
func boundToOwnResource(e *evidence, named string) *match {
	if !haltedOnReply(e) || e.Status != 401 || !hadToken(e) || e.Token == nil || named == "" {
		return nil
	}
	audiences := parse.Strings(e.Token.JWT.Claim("aud"))
	if !slices.Contains(audiences, e.Token.Resource) || slices.Contains(audiences, named) {
		return nil
	}
	return &match{
		Step: trace.StepToken, Seen: e.Token.Resource, Expected: named,
		Cause: fmt.Sprintf("The client asked for a token for %s, but the metadata names %s.", e.Token.Resource, named),
	}
}

func mixedVerifiers(e *evidence) *match {
	code, hashed := sent(e, "code"), oauth2.S256ChallengeFromVerifier(sent(e, "code_verifier"))
	var ofCode, ofVerifier *chain.Attempt
	for _, a := range e.Walk.Attempts {
		if a.Step != trace.StepAuthorize {
			continue
		}
		if a.State.Callback.Params().Get("code") == code {
			ofCode = a
		}
		if a.State.Authorization.Param("code_challenge") == hashed {
			ofVerifier = a
		}
	}
	if ofCode == nil || ofVerifier == nil || ofCode.State.Authorization.Param("code_challenge") == hashed {
		return nil
	}
	return &match{Seen: "the verifier for " + hashed, Expected: "the verifier for " + ofCode.State.Authorization.Param("code_challenge")}
}

// racedRefresh looks for a second use of the refresh token, of which one was refused and the other rotated it.
func racedRefresh(e *evidence) *match {
	if e.Step != trace.StepRefresh {
		return nil
	}
	presented := sent(e, "refresh_token")
	for _, other := range slices.Backward(e.Walk.Exchanges) {
		if other.ID == e.ID || other.Purpose != trace.ForToken || parse.Form(other.Body).Get("refresh_token") != presented {
			continue
		}
		won, lost := other, e.Exchange
		if e.OK() {
			won, lost = lost, won
		}
		reply, _ := chain.OAuthReply(won.Response)
		if next := reply.Get("refresh_token").Str; next == "" || next == presented || lost.Response.Status/100 != 4 {
			continue
		}
		m := replyOf(lost, fmt.Sprintf("The client presented one refresh token twice, %v apart. One request rotated it, and the other was refused.", won.At.Sub(lost.At).Abs().Round(1e6)))
		if finished(e) {
			m.Severity = trace.Warning
		}
		return m
	}
	return nil
}

// revokedByRace takes a refusal that follows a race for its result: a server that sees a reuse revokes the grant.
// It repeats the race's cause, so that the two are reported as one.
func revokedByRace(e *evidence) *match {
	isRefused := tokenRefused(e) || e.Step == trace.StepRefresh && haltedOnReply(e) && e.Says("invalid_grant")
	if !isRefused {
		return nil
	}
	for _, a := range slices.Backward(e.Walk.Attempts) {
		if i := slices.IndexFunc(a.Findings, func(f trace.Finding) bool { return f.Rule == "client-refresh-race" }); i >= 0 {
			return &match{Cause: a.Findings[i].Cause, Seen: e.Answer}
		}
		hasLiveGrant := a.Outcome == trace.Passed && (slices.Contains(grantSteps, a.Step) || slices.ContainsFunc(a.Exchanges, served))
		if hasLiveGrant {
			return nil
		}
	}
	return nil
}

func didNotStepUp(e *evidence) *match {
	m, missing := showScopes(e), strings.Join(e.Call.Missing(), " ")
	m.Cause = "The call needs " + missing + ", and the client did not authorize again."
	earlier := e.Walk.Attempts[:max(0, slices.Index(e.Walk.Attempts, e.Attempt))]
	refusal := slices.IndexFunc(earlier, func(a *chain.Attempt) bool { return a.Call != nil && a.Call.Ending == trace.CallNeedsScope })
	if refusal < 0 {
		return m
	}
	for _, a := range earlier[refusal:] {
		switch a.Step {
		case trace.StepRefresh:
			m.Cause = "The call needs " + missing + ", and the client refreshed its token where it should have authorized again."
		case trace.StepToken:
			return &match{
				Cause: "The call needs " + missing + ", which the token lacks even after a new login.", Seen: m.Seen, Expected: m.Expected,
				Fix: "See whether the address that the client opens asks for the scope. If it does, let the client and the user have it.", Basis: trace.Suspected,
			}
		}
	}
	return m
}
