package teach

import (
	"cmp"
	"fmt"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

func (s scene) session() lesson {
	l := lesson{
		title:  "Session: agree on a version",
		source: "MCP Versioning, Protocol Version Negotiation; MCP Streamable HTTP, Backward Compatibility",
		asked: say("The client asks which protocol version the server speaks and what it offers, with its token if it has one.",
			rows(chain.Modern, "server/discover", "earlier", "initialize")...),
		why: say("Both sides must speak one version. From " + chain.Modern + " on, every request stands alone. Earlier versions " +
			"open with a handshake, and the server may hand out a session id. That id is not a login: the token is still sent each time."),
		next: say("It asks for the list of tools."),
		wrong: say("This is often the first use of the token, so a wrong audience shows here as a 401 right after a good login. " +
			"A 421 or 403 means that the server does not know its own public host name. A proxy holds back the event stream, " +
			"and the client hangs. Later, a 404 means that the session has expired: the client must initialize again."),
	}
	if session := s.got.Session; session != nil && s.madeHere(session.Exchange) {
		l.learned = say("The two agree on a version.", rows("version", session.Version, "server", session.Server, "state", session.Kind())...)
		l.extra = []Section{capabilities(session)}
	}
	return l
}

func (s scene) tools() lesson {
	l := lesson{
		title:  "Tools: what can be called?",
		source: "MCP Tools, Listing Tools",
		asked:  say("The client sends tools/list, and repeats it for as long as the reply has a nextCursor."),
		why: say("A host shows this list to its model: each tool's name, purpose and arguments. A tool may also declare the scopes " +
			"it needs (securitySchemes, a ChatGPT convention) and that it only reads (readOnlyHint). " +
			"These are claims, not locks: the server must still check every call."),
		next: say("It waits for a tool to be chosen. By itself, mcpwalk calls only tools that are marked read-only."),
		wrong: say("The list is public, so the server looks connected although no login has happened. A tool declares a scope " +
			"that the server never advertises. A cursor repeats, and the list never ends."),
	}
	if tools := s.got.Tools; tools != nil && (!s.ran || s.attempt.Outcome == trace.Passed) {
		l.learned = say(fmt.Sprintf("Tools on offer: %d. Beside each is how its declared scopes compare with the client's token.", len(tools.List)),
			firstRows(tools.List, func(t chain.Tool) (string, string) { return t.Name, string(t.CoveredBy(s.got.Token)) })...)
	}
	return l
}

type ending struct {
	trace.Ending
	name, remedy, meaning, next string
}

func endings() []ending {
	return []ending{
		{trace.CallOK, "ok", "the result is ready",
			"The server accepted the call and sent a result.", "A host hands the result to its model."},
		{trace.CallIsError, "isError", "logging in will not help",
			"The call got through, and the tool itself said no or failed.", "A host hands the error text to its model. It offers no login."},
		{trace.CallNeedsScope, "403 scope", "step up: ask for more",
			"The token is good, but it lacks a scope that this call needs.",
			"It logs in again for the old scopes plus the new ones, then repeats the call."},
		{trace.CallUnauthorized, "401", "refresh, or log in",
			"The server got no token, or one that it does not accept.", "It refreshes the token or logs in, then repeats the call."},
		{trace.CallRPCError, "JSON-RPC error", "fix the request",
			"The server could not take the request as it is: an unknown tool, say.", "It reports the error. The same request would fail again."},
		{trace.CallFailed, "other failure", "check server and proxy",
			"No MCP answer came.", "It reports the failure and does not resend, because the tool may have run."},
	}
}

func (s scene) call() lesson {
	c := s.attempt.Call
	l := lesson{
		title:  "Call: who may do what?",
		source: "MCP Tools, Error Handling; MCP Authorization, Scope Challenge Handling; RFC 6750 §3.1",
		asked:  say("The client sends the tool's name and arguments, with its token if it has one."),
		why: say("This is what the whole chain was for. The server now asks two questions. May this app do this kind of thing? " +
			"The token's scopes answer that. May this person touch this item? The server's own data answers that."),
		next: say("That depends on how the call ends."),
		wrong: say("A denial for one item is sent as 401 or 403, so the person logs in again and again for nothing. A missing login " +
			"or scope is sent as isError, so no login is offered. A client answers a 403 with a refresh, which never adds a scope."),
	}
	var pairs []string
	for _, e := range endings() {
		mark := "  "
		if c != nil && c.Ending == e.Ending {
			l.asked.Figure = rows("method", c.Method, "name", c.Name, "arguments", c.Arguments)
			l.learned = say(e.meaning, callRows(c)...)
			if s.ran {
				mark, l.next = "> ", say(e.next)
			}
		}
		pairs = append(pairs, mark+e.name, e.remedy)
	}
	l.extra = []Section{
		{"The six endings", "The client judges by the HTTP status first, then by a challenge in _meta, then by isError.", rows(pairs...)},
		{"403 against isError", "Both say no, to different questions. A 403 with insufficient_scope says that the app was not granted " +
			"enough. The person can grant more, so a new login helps. isError comes with HTTP 200 and says that the token was fine, " +
			"but the tool refused or failed: the note belongs to someone else, say. No login can change that.",
			[]string{
				"          403              isError",
				"about     the token        this item",
				"said by   the HTTP layer   the tool",
				"read by   the client       the model",
				"remedy    step up          get access",
			}},
	}
	l.extra = append(s.besidesTheCall(), l.extra...)
	return l
}

func callRows(c *chain.Call) []string {
	pairs := []string{"HTTP status", statusText(c.Status)}
	if c.Ending == trace.CallNeedsScope {
		return rows(append(pairs, "needed", words(c.Needed()), "granted", words(c.Granted), "missing", words(c.Missing()))...)
	}
	if c.Ending != trace.CallOK {
		pairs = append(pairs, "reason", clip(c.Detail(), maxValue))
	}
	return rows(pairs...)
}

// answers lists the attempt's requests with their statuses, after a text on how to read them.
func (s scene) answers(reading string) Section {
	if !s.ran {
		return say(reading)
	}
	done := slices.DeleteFunc(slices.Clone(s.attempt.Exchanges), func(x *chain.Exchange) bool { return !x.Done })
	if len(done) == 0 {
		return Section{}
	}
	return say(reading, firstRows(done, func(x *chain.Exchange) (string, string) {
		if x.Purpose.Aside() {
			return string(x.Purpose), statusText(x.Response.Status)
		}
		return requestLabel(x), statusText(x.Response.Status)
	})...)
}

func (s scene) probe() lesson {
	return lesson{
		title:  "Probe: what would other clients meet?",
		source: "MCP Authorization, Error Handling; MCP Streamable HTTP, Security & Endpoint",
		asked: say("mcpwalk sends a few harmless extra requests: to each place where metadata might be, with no token and with a " +
			"made-up one, with and without a trailing slash, as a web page would, and under the hosts' User-Agent names."),
		why:     say("A walk takes one path, and other clients take others. The probes show those paths too. They never decide where the walk goes."),
		learned: s.answers("A refusal is often the right answer here: a made-up token must get a 401."),
		next:    say("The answers become findings, and feed the prediction for each host."),
		wrong: say("A made-up token gets a 500, or is accepted. A filter lets you in but blocks a host's User-Agent. CORS headers " +
			"are missing, which stops only clients that run in a web page. A block by source address cannot be seen from here."),
	}
}

func (s scene) audit() lesson {
	return lesson{
		title:  "Audit: does the server refuse what it should?",
		source: "MCP Authorization, Security Considerations; RFC 7636 §4.6; RFC 6749 §4.1.2",
		asked: say("On request, and for your own server only, mcpwalk breaks the rules on purpose: a wrong verifier, a code used twice, " +
			"an unregistered redirect URI, a replaced refresh token, a call without its scope."),
		why:     say("A login that works shows only that good requests pass. A server that checks nothing would pass too."),
		learned: s.answers("Every request but the set-up should be refused."),
		next:    say("Each request that was accepted becomes a finding."),
		wrong: say("The server asks for PKCE but never checks the verifier, or takes a code twice. A strict server may also cancel " +
			"the whole login when it sees a code or refresh token used again. That is correct."),
	}
}

func (s scene) action() lesson {
	return lesson{
		title:   "Action: change something between calls",
		source:  "RFC 9110",
		asked:   say("A scenario sends an HTTP request of its own, such as one that takes away a person's access."),
		why:     say("It is no part of MCP. It changes the world, so that the next call shows whether the server notices."),
		learned: s.answers("The status says whether the change was made."),
		next:    say("The scenario goes on to its next step."),
		wrong:   say("The request is refused, and the later calls test nothing. Or the change takes a while to reach the MCP server."),
	}
}

func (s scene) disconnect() lesson {
	return lesson{
		title:  "Disconnect: end the session",
		source: "MCP 2025-11-25 Transports, Session Management",
		asked: say("The client sends DELETE with its session id. Only servers before "+chain.Modern+" have sessions.",
			rows("DELETE", s.endpoint, "Mcp-Session-Id", cmp.Or(s.Session.ID, "(from initialize)"))...),
		why:     say("The server keeps memory for each session until it is told to stop, or the session times out."),
		learned: s.answers("A 2xx means that the session is gone. A 405 is allowed too: that server ends its sessions itself."),
		next:    say("Nothing. The token is still good: ending a session is not logging out."),
		wrong:   say("Clients that never say goodbye fill the server's session limit, and new ones then get 503."),
	}
}
