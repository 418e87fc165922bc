package rules

import (
	"fmt"
	"slices"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// maxLeeway is the most that common verifiers allow for clocks that differ.
const maxLeeway = 5 * time.Minute

// soakRules read one round of a soak, in which all has worked until now.
func soakRules() []Rule {
	return family(Rule{Step: trace.StepCall, Owner: trace.MCPServer, Source: mcpTokens, At: steps{trace.StepSoak}, Amend: sayWhen}, []Rule{{
		ID:       "expired-token-accepted",
		Summary:  "A token is still accepted after it has expired.",
		Fix:      "Check exp on every request, also within a session, with no more than a minute of leeway. Do not cache a verdict beyond it.",
		Expected: "401", Check: expiredTokenAccepted,
	}, {
		ID: "expired-token-status", Hints: vendors.InvalidToken,
		Summary:  "An expired token does not get 401, so clients do not refresh it.",
		Fix:      `Answer 401 with error="invalid_token" {hints}.`,
		Expected: `401 with error="invalid_token"`,
		Check: eachReply(trace.SoakExpired, func(_ *evidence, x *exchange) *match {
			if x.Response.Status == 401 || LetIn(x) || x.LostSession() {
				return nil
			}
			return replyOf(x, fmt.Sprintf("The token has just expired and gets %d, not 401, so clients do not refresh it.", x.Response.Status))
		}),
	}, {
		ID: "refresh-dies-first", Step: trace.StepRefresh, Owner: trace.AuthServer, Source: "RFC 6749 §1.5",
		Summary:  "The refresh token is dead by the time that the access token has expired, which is when clients use it.",
		Fix:      "Make refresh tokens, and the grant or session behind them, last much longer than access tokens, and keep them in a store that outlasts a restart.",
		Expected: "a new token", Explains: ids{"soak-changed"}, Check: eachReply(trace.ForToken, refreshDiesFirst),
	}, {
		ID: "client-forgotten", Step: trace.StepRefresh, Owner: trace.AuthServer, Source: "RFC 7591 §3.2.1",
		Summary:  "The authorization server no longer accepts a client that it gave tokens to.",
		Fix:      "Keep clients in a lasting store, and let neither them nor their secrets expire while they have a refresh token.",
		Expected: "a new token", Explains: ids{"soak-changed", "refresh-dies-first"},
		Check: eachReply(trace.ForToken, func(_ *evidence, x *exchange) *match {
			if errorCode(x) != "invalid_client" {
				return nil
			}
			return replyOf(x, "")
		}),
	}, {
		ID: "session-forgotten", Step: trace.StepSession, Source: mcpSessions,
		Summary:  "A session that worked is no longer known.",
		Fix:      "Answer 404 for an unknown session id. Lengthen the idle timeout, keep sessions in a store that outlasts a restart, or go stateless.",
		Explains: ids{"soak-changed"}, Check: eachReply(trace.SoakCall, sessionForgotten),
	}, {
		ID: "idle-connection-dropped", Severity: trace.Warning, Owner: trace.Proxy, Source: "RFC 9112 §9.5",
		Summary: "A request on an idle connection gets no answer, and passes on a new one: something drops connections without closing them.",
		Fix:     "Make the server's keep-alive timeout shorter than the idle timeout of the balancer, firewall or NAT before it.",
		Check:   idleConnectionDropped,
	}, {
		ID: "idle-stream-cut", Step: trace.StepSession, Severity: trace.Warning, Owner: trace.Proxy, Source: mcpTransport + ", Listening for Messages",
		Summary: "A quiet event stream is cut off. A call that is silent for as long may be cut too.",
		Fix:     "Send a comment line on each stream every 15 seconds, or lengthen the read timeout of the proxy and the server.",
		Check:   idleStreamCut,
	}, {
		ID: "soak-changed", Basis: trace.Suspected, Source: "RFC 9110 §15",
		Summary: "A request that worked fails later.",
		Fix:     "Find the request in the server's log, and see what happened there just before.",
		Check:   soakChanged,
	}, {
		ID: "long-call-failed", Basis: trace.Suspected, Source: "RFC 9110 §15.6.5",
		Summary: "The call that --soak-tool names does not succeed.",
		Fix:     "Find the call in the logs of the server and of the proxy, and see which of them ended it.",
		Suspects: []trace.Suspect{{
			Cause: "A proxy or the server ends a request that is silent for that long.", Owner: trace.Proxy,
			Fix: "Send progress or a comment line every 15 seconds, or lengthen the read timeout.", Check: "Soak again: it then ends after the same time.",
		}, {
			Cause: "The tool fails, or the arguments or the scopes do not suit it.", Owner: trace.Settings,
			Fix: "Correct --soak-args or --scope.", Check: "mcpwalk call shows the server's answer.",
		}},
		Check: func(e *evidence) *match { return fromNote(e, chain.SoakLongCallFailed) },
	}, {
		ID: "long-call-untried", Step: trace.StepSoak, Severity: trace.Info, Owner: trace.Settings, Source: ownLimits,
		Summary: "The soak made no long call, since nothing says which tool is slow.",
		Fix:     "Name a slow tool with --soak-tool, and its arguments with --soak-args. The server will run it.",
		Check:   func(e *evidence) *match { return fromNote(e, chain.SoakNoLongCall) },
	}, {
		ID: "soak-incomplete", Step: trace.StepSoak, Severity: trace.Info, Owner: trace.Settings, Source: ownLimits,
		Summary: "The soak did not see the token expire and be renewed.",
		Fix:     "Soak with --login for longer than the token lives, or shorten its lifetime on a test server.",
		Check:   func(e *evidence) *match { return fromNote(e, chain.SoakUnseen) },
	}})
}

// LetIn reports whether a request got past the server's check of the token.
func LetIn(x *chain.Exchange) bool { return served(x) || x.Call.FailedWith(parse.CodeInvalidParams) }

// sayWhen leaves the cause alone, so that a finding which comes again in later rounds is told once.
func sayWhen(e *evidence, f *trace.Finding) {
	if moment, ok := noted(e.Attempt.Notes, chain.SoakMoment); ok {
		f.Seen += " (" + moment + ")"
	}
}

// expiredTokenAccepted leaves a token within the leeway to the soak's end, since it may yet be refused.
func expiredTokenAccepted(e *evidence) *match {
	stated, _ := noted(e.Attempt.Notes, chain.SoakExpiry)
	expiry, err := time.Parse(time.RFC3339Nano, stated)
	if err != nil {
		return nil
	}
	latest := noExchange
	for _, x := range e.Walk.Exchanges {
		if x.Purpose == trace.SoakExpired {
			latest = x
		}
	}
	overdue := latest.At.Sub(expiry).Round(time.Second)
	m := &match{Exchange: latest, Seen: fmt.Sprintf("%d, %v after it expired", latest.Response.Status, overdue)}
	isRound := latest.Attempt == e.Attempt.ID
	switch {
	case !LetIn(latest), isRound != (overdue > maxLeeway):
		return nil
	case !isRound:
		m.Severity = trace.Warning
		m.Cause = fmt.Sprintf("A token is still accepted %v after it has expired. Up to %v may be leeway for clocks, so a longer soak would tell.", overdue, maxLeeway)
	}
	return m
}

func refreshDiesFirst(e *evidence, x *exchange) *match {
	if errorCode(x) != "invalid_grant" || !parse.Form(x.Body).Has("refresh_token") || e.Token == nil {
		return nil
	}
	m := replyOf(x, "")
	issued := e.Walk.Exchange(e.Token.Exchange)
	if issued == nil || e.Token.Expires.IsZero() {
		return m
	}
	age, lifetime := x.At.Sub(issued.At).Round(time.Second), e.Token.Expires.Sub(issued.At).Round(time.Second)
	m.Cause = fmt.Sprintf("A refresh worked at first, but is refused %v later, once the access token (%v) has expired, which is when clients refresh.", age, lifetime)
	if outlivedAnExpiry(e) { // Every login may end some time.
		m.Severity = trace.Warning
		m.Cause = fmt.Sprintf("The refresh token is refused after %v without use, so the user must log in again.", age)
	}
	return m
}

// outlivedAnExpiry holds when an earlier round has refreshed.
func outlivedAnExpiry(e *evidence) bool {
	return slices.ContainsFunc(e.Walk.Exchanges, func(x *exchange) bool {
		return x.Step == trace.StepSoak && x.Purpose == trace.ForToken && x.OK()
	})
}

func sessionForgotten(_ *evidence, x *exchange) *match {
	if !x.LostSession() {
		return nil
	}
	if x.Response.Status == 404 {
		m := replyOf(x, "A session that worked gets 404. That is allowed, but clients that do not start a new one fail from then on.")
		m.Severity, m.Fix = trace.Warning, "Lengthen the idle timeout, keep sessions in a store that outlasts a restart, or go stateless."
		return m
	}
	m := replyOf(x, "A session that worked is no longer known, and gets 400. Only a 404 tells a client to start a new one.")
	m.Expected = "404, or the session kept"
	return m
}

func idleConnectionDropped(e *evidence) *match {
	for i, x := range e.Attempt.Exchanges {
		timedOut := x.Response.Timing.Reused && x.Response.Status == 0 && x.Response.Failure != nil && x.Response.Failure.Kind == trace.FailTimeout
		if timedOut && i+1 < len(e.Attempt.Exchanges) && e.Attempt.Exchanges[i+1].Response.Status != 0 {
			return replyOf(x, "")
		}
	}
	return nil
}

func idleStreamCut(e *evidence) *match {
	x := e.Attempt.Last(trace.SoakStream.InTrial())
	if x == nil {
		return nil
	}
	cut := x.Response.IsStream() && x.Response.Failure != nil && x.Response.Failure.Kind == trace.FailCut
	if !cut && x.Response.Status != 504 {
		return nil
	}
	return &match{Exchange: x, Seen: fmt.Sprintf("cut after %v", x.Response.Timing.Total.Round(time.Second)), Expected: "a stream that stays open, or ends in order"}
}

// soakChanged matches a round whose last request has failed in a way that no other rule names.
func soakChanged(e *evidence) *match {
	if len(e.Attempt.Exchanges) == 0 {
		return nil
	}
	x := e.Attempt.Exchanges[len(e.Attempt.Exchanges)-1]
	interrupted := x.Response.Failure != nil && x.Response.Failure.Kind == trace.FailCancelled
	restarted := trace.Suspect{
		Cause: "The server was restarted or replaced, and has lost what it kept in memory.", Owner: trace.MCPServer,
		Fix: "Keep keys, tokens and sessions in a lasting store.", Check: "See in its log whether it started at that time.",
	}
	m := replyOf(x, "A request to "+parse.Address(x.URL)+" that worked before now fails.")
	switch {
	case interrupted, x.Response.Status == 429:
		return nil
	case x.Purpose == trace.ForToken && gaveToken(e, x) == nil:
		m.Step, m.Owner, restarted.Owner = trace.StepRefresh, trace.AuthServer, trace.AuthServer
	case x.Purpose != trace.SoakCall, served(x), x.Call != nil && x.Call.Ending == trace.CallRPCError:
		return nil
	case x.Response.Status == 401 && e.Token != nil && e.Attempt.Last(trace.ForToken) != nil:
		m.Cause = "The token that a refresh has just given is refused."
		m.Suspects = []trace.Suspect{{
			Cause: "The session is tied to the token that opened it, or the verifier does not know a new key.", Owner: trace.MCPServer,
			Fix: "Tie a session to the user, and fetch the keys again for an unknown kid.", Check: "Run check again: a new session and token pass if it is the former.",
		}}
	case x.Response.Status == 401 && e.Token != nil && e.Token.Expires.IsZero():
		return nil // It has expired, as far as anyone can tell.
	case x.Response.Status == 401:
		m.Cause = "A token that worked is refused before it has expired."
		m.Suspects = []trace.Suspect{{
			Cause: "The token lives less long than expires_in says, or the clocks differ.", Owner: trace.AuthServer,
			Fix: "Give its true lifetime in expires_in, and synchronise the clocks.", Check: "Soak again: it is then refused at the same age.",
		}}
	}
	m.Suspects = append(m.Suspects, restarted)
	return m
}
