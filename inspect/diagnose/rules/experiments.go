package rules

import (
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Inquiry is how far experiments could help with a halt.
type Inquiry int

// The kinds of inquiry.
const (
	Settled Inquiry = iota // trying again would show nothing
	Repeat                 // the fault is plain, but it may be that of one instance or one moment
	Vary                   // the cause is open
)

// Inquire says what experiments a halted attempt calls for.
func Inquire(w *chain.Walk, a *chain.Attempt) Inquiry {
	e := diagnose.Gather(w, a)
	gotReply := haltedOnReply(e) || haltedBy(trace.HaltNoCallback)(e) && !AwaitsPerson(w, a)
	cut := e.Response.Failure != nil && e.Response.Failure.Kind == trace.FailCut
	findings := engine().Diagnose(e).Findings
	switch {
	case !gotReply || len(findings) == 0 || e.Purpose == trace.ForCallback && !calledBack(e):
		return Settled
	case e.Response.Failure != nil && !cut, e.Response.Redirect != nil && e.Purpose != trace.ForBrowser:
		return Settled
	case findings[0].Basis == trace.Observed:
		return Repeat
	}
	return Vary
}

// AwaitsPerson reports whether an authorization has got as far as a page that is no error.
func AwaitsPerson(w *chain.Walk, a *chain.Attempt) bool {
	e := diagnose.Gather(w, a)
	return haltedBy(trace.HaltNoCallback)(e) && is2xx(e) && !vendors.ErrorPage.In(e.Said)
}

// experimentRules name what an experiment has shown, where no rule knows more about that change.
func experimentRules() []Rule {
	shared := Rule{Layer: diagnose.LastResort, Basis: trace.Confirmed, Source: "RFC 9110 §15.5", Needs: needs{cured}, Check: describeCure}
	return family(shared, []Rule{{
		ID: "renewal-passes", Owner: trace.AuthServer, Source: "RFC 6749 §6; RFC 7591 §3.2.1",
		Summary:     "One token or client is refused, although it was just issued, and a new one like it is accepted.",
		Fix:         "Find what becomes of it after it is issued: whether it is stored, and what revokes or replaces it.",
		ConfirmedBy: changeOf(trace.ChangeRenewal),
	}, {
		ID: "redirect-uri-spelling", Source: "RFC 8252 §7.3",
		Summary:     "One spelling of the redirect URI is refused, and another is accepted.",
		Fix:         "Accept http://127.0.0.1 and http://localhost, with any port: native clients use both.",
		ConfirmedBy: changeOf(trace.ChangeRedirectURI),
	}, {
		ID: "parameter-refused", Source: "RFC 6749 §3.1; RFC 7591 §2",
		Summary: "A request is refused for one parameter, and passes when that is left out or has another value.",
		Fix:     "Accept the parameter as it was sent, or ignore it: other clients send it too.",
		ConfirmedBy: func(c trace.Change) bool {
			return changeOf(trace.ChangeParameter, trace.ChangeAuthMethod)(c) && c.From != ""
		},
	}, {
		ID: "parameter-required", Source: "RFC 6749 §3.1; RFC 7591 §2",
		Summary:     "A request passes only with a parameter that clients need not send.",
		Fix:         "Do without the parameter, or give it a default.",
		ConfirmedBy: func(c trace.Change) bool { return c.Kind == trace.ChangeParameter && c.From == "" },
	}, {
		ID:          "header-decides",
		Summary:     "A request is refused for a header that is as it should be, or for the lack of one that is optional.",
		Fix:         "Find the filter or the check on that header, and let the request through as it was sent.",
		ConfirmedBy: changeOf(trace.ChangeHeader),
	}, {
		ID: "version-unhandled", Source: "MCP Versioning",
		Summary:     "The handshake fails, and passes when it starts with an earlier protocol version.",
		Fix:         "Answer an unknown method with error -32601, and an unknown version with one that the server does speak.",
		ConfirmedBy: changeOf(trace.ChangeProtocol),
	}, {
		ID: "encoding-refused", Source: "RFC 6749 §4.1.3; RFC 7591 §3.1",
		Summary:     "The endpoint does not parse the body in the encoding that the standard prescribes.",
		Fix:         "Parse forms (application/x-www-form-urlencoded) at the token endpoint, and JSON at the registration endpoint.",
		ConfirmedBy: changeOf(trace.ChangeEncoding),
	}, {
		ID: "stale-cache", Owner: trace.Proxy, Hints: vendors.NoCache, Source: "RFC 9111 §3",
		Summary:     "A cache answers in place of the server: the request passes with a query that no cache has seen.",
		Fix:         "Turn off caching for this path {hints}, purge what is cached, and send Cache-Control: no-store with every refusal.",
		ConfirmedBy: changeOf(trace.ChangeCacheKey),
	}, {
		ID: "pace-limited", Source: "RFC 6585 §4", Hints: vendors.RateLimit,
		Summary:     "A rate limit refuses requests that come as quickly as a login sends them.",
		Fix:         "Allow a burst of at least 20 requests {hints}, and answer 429 with Retry-After beyond it. A hosted client sends all its users' requests from a few addresses.",
		ConfirmedBy: changeOf(trace.ChangePace),
	}})
}

func cured(e *evidence) bool { return e.Cure != nil }

func changeOf(kinds ...trace.ChangeKind) func(trace.Change) bool {
	return func(c trace.Change) bool { return slices.Contains(kinds, c.Kind) }
}

func changeTo(parameter string) func(trace.Change) bool {
	return func(c trace.Change) bool { return c.Kind == trace.ChangeParameter && c.Name == parameter }
}

func describeCure(e *evidence) *match {
	before, after := trace.Sides(e.Cure.Changes)
	m := &match{Cause: fmt.Sprintf("%s fails %s, and passes %s.", e.Address, before, after), Seen: e.Answer}
	switch change := e.Cure.Changes[0]; {
	case change.Kind == trace.ChangeRenewal && refreshed(e):
		m.Step, m.Cause = trace.StepRefresh, "The MCP server refuses the token that a refresh has given, and accepts the token of a new login."
		m.Fix = "Compare how the two grants issue and store a token, and check that rotation revokes only the old one."
	case change.Kind == trace.ChangeRenewal:
	case change.In == trace.ForBrowser && e.Purpose == trace.ForMCP:
		m.Cause = fmt.Sprintf("The MCP server refuses a token that was asked for %s, and accepts one asked for %s.", before, after)
		m.Fix = "Make the metadata and the challenge name the " + change.Name + " that the verifier expects, or make the verifier accept what they name. Clients ask for just what is advertised."
	case change.Kind == trace.ChangeRedirectURI && !parse.Loopback(parse.URL(change.To).Hostname()):
		m.Cause = e.Address + " refuses every loopback redirect URI, and accepts an https one. No client on a user's machine can log in."
	}
	return m
}

func describeUnsteadiness(e *evidence) *match {
	outcomes := []string{"✗"}
	for _, experiment := range e.Attempt.Experiments {
		isRepeat := changeOf(trace.ChangeNothing, trace.ChangePace)(experiment.Changes[0])
		if isRepeat && !experiment.Cure {
			outcomes = append(outcomes, map[bool]string{true: "✓", false: "✗"}[experiment.Passed])
		}
	}
	pattern := strings.Join(outcomes, " ")
	m := &match{Seen: e.Answer, Cause: fmt.Sprintf("The same request to %s fails and passes by turns: %s.", e.Address, pattern)}
	if e.Cure.Changes[0].Name != "" || strings.Contains(pattern, "✓ ✗") {
		return m
	}
	m.Basis, m.Cause = trace.Suspected, fmt.Sprintf("A request to %s failed at first, and then passed unchanged: %s.", e.Address, pattern)
	m.Suspects = []trace.Suspect{{
		Cause: "What was just issued takes a moment to be known or valid everywhere.", Owner: e.ServerAsked(),
		Fix:   "Read clients, codes and tokens from the store that they were written to, and allow a minute of clock leeway.",
		Check: "Run check again: it then fails at this step every time.",
	}, {
		Cause: "One of several instances is out of step, or the server was starting.", Owner: e.ServerAsked(),
		Fix:   "Give all instances the same keys, settings and store.",
		Check: "Find the failed request in each instance's log.",
	}}
	return m
}

// byFailure says more of an unsteady request where its failure shows what the odd instance lacks.
func byFailure(e *evidence, failed *exchange, m *match) *match {
	switch {
	case failed == nil || m.Basis == trace.Suspected:
	case failed.Response.Status == 504:
		m.Cause += " The failures are a gateway's, which has stopped waiting."
		m.Owner, m.Fix = trace.Proxy, "Compare the proxy's time limit, and its unit, with how long the request takes. If that is ample, look for an instance that hangs."
	case failed.Response.Status == 502:
		m.Cause += " The failures are a gateway's, which at those times gets no answer from an instance behind it."
		m.Owner, m.Fix = trace.Proxy, "Find the instance that is down, repair it or take it out of the pool, and have the balancer check its instances' health."
	case failed.LostSession():
		m.Fix = e.Advise("Route by Mcp-Session-Id {hints}, share the sessions between the instances or go stateless.", vendors.StickySessions)
	}
	return m
}
