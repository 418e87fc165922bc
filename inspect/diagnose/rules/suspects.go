package rules

import (
	"slices"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

type topics = []diagnose.Topic

// names holds when the server's words on a halted attempt are about one of the topics, be it only as an alternative.
func names(topics ...diagnose.Topic) fact {
	return func(e *evidence) bool { return halted(e) && e.Reason().Names(topics...) }
}

// blamesOtherThan reports whether the server gives a specific reason that is about none of the topics.
func blamesOtherThan(e *evidence, topics ...diagnose.Topic) bool {
	return e.Reason().Specific && !e.Reason().Names(topics...)
}

// suspecting is the check of a rule that shows the reply, and suspects these topics unless the server says more.
func suspecting(topics ...diagnose.Topic) func(*evidence) *match {
	return func(e *evidence) *match {
		return &match{Seen: e.Answer, Suspects: slices.Concat(otherLayer(e), e.Suspects(topics...))}
	}
}

// otherLayer suspects what stands before the application, if the reply lacks the marks of the origin's good ones.
func otherLayer(e *evidence) []trace.Suspect {
	difference := e.OtherMarks()
	if difference == "" {
		return nil
	}
	return []trace.Suspect{{
		Cause: "Another layer than the application wrote this reply: " + difference + ".", Owner: trace.Proxy,
		Fix:   "Route this path and method to the application, and exempt it from the proxy's own rules.",
		Check: "Look for this request in the application's log. If it is not there, it never arrived.",
	}}
}

// unexplainedFailure is the check of a 5xx.
func unexplainedFailure(e *evidence) *match {
	m := &match{Seen: e.Answer, Suspects: otherLayer(e)}
	if e.Throttled() && proxyAnswered(e) {
		m.Suspects = []trace.Suspect{{
			Cause: "The proxy has no application to send the request to.", Owner: trace.Proxy,
			Fix: "Start the application, and check the proxy's upstream address and health check.", Check: "Read the proxy's error log.",
		}}
		if !e.TriedInVain(changeOf(trace.ChangePace)) {
			m.Suspects = slices.Insert(m.Suspects, 0, rateLimit(e))
		}
		return m
	}
	if e.Status == 503 {
		m.Suspects = append(m.Suspects, e.Suspect(diagnose.Outage))
		if initializing(e) {
			m.Suspects = append(m.Suspects, e.Suspect(diagnose.Session))
		}
		return m
	}
	m.Suspects = append(m.Suspects, trace.Suspect{
		Cause: "The handler throws an exception.", Fix: "Mend what the stack trace shows.", Check: "Find this request in the server's log.",
	})
	if hadToken(e) && e.Purpose == trace.ForMCP {
		m.Suspects = append(m.Suspects, e.Suspect(diagnose.Keys))
	}
	return m
}

func rateLimit(e *evidence) trace.Suspect {
	return trace.Suspect{
		Cause: "A rate limit answers with 503.", Owner: trace.Proxy,
		Fix:   e.Advise("Allow a burst of at least 20 requests {hints}.", vendors.RateLimit),
		Check: "Wait a minute, and send this request alone.",
	}
}

// filters lists what makes a proxy or firewall refuse a request, but for what experiments have ruled out.
func filters(e *evidence) (suspects []trace.Suspect) {
	if !e.TriedInVain(changesAgent) {
		suspects = append(suspects, trace.Suspect{
			Cause: "A bot rule refuses clients that are not browsers.", Owner: trace.Proxy,
			Fix:   e.Advise("Exempt the MCP, well-known and OAuth paths from bot rules {hints}.", vendors.BotRules),
			Check: "Send the request again with a browser's User-Agent.",
		})
	}
	suspects = append(suspects, trace.Suspect{
		Cause: "A rule denies this path or method, or something in the request's content.", Owner: trace.Proxy,
		Fix:   "Let " + e.Method + " " + e.Address + " through to the application.",
		Check: "Find this request in the proxy's log, which names the rule.",
	})
	byAddress := e.Suspect(diagnose.Network)
	byAddress.Owner = trace.Proxy
	return append(suspects, byAddress)
}

func changesAgent(c trace.Change) bool { return c.Name == "User-Agent" }

// tokenSuspects lists why a token with no visible flaw may be refused, by what the server's other replies show.
func tokenSuspects(e *evidence) []trace.Suspect {
	verifier := e.Suspects(diagnose.UnknownToken, diagnose.TokenFormat)
	if sentJWT(e) != nil {
		verifier = e.Suspects(diagnose.Audience, diagnose.Issuer, diagnose.Keys)
	}
	if e.Proof != nil {
		verifier = slices.Insert(verifier, 0, trace.Suspect{
			Cause: "The verifier refuses the DPoP proof, or computes the key's thumbprint in another way than the issuer.", Owner: trace.MCPServer,
			Fix:   "Compute cnf.jkt as RFC 7638 does, and answer a bad proof with invalid_dpop_proof and a reason.",
			Check: "Log the thumbprint and the URL that it expects, beside the token's cnf.jkt and the proof's htu.",
		})
	}
	headerArrives := len(e.Answered(trace.ProbeMethod)) > 0 && !e.AnsweredAlike(trace.ProbeMethod)
	if headerArrives || workedBefore(e) {
		return verifier
	}
	if sentJWT(e) != nil {
		verifier = []trace.Suspect{{
			Cause: "The verifier expects another audience or issuer than the token has.", Owner: trace.MCPServer,
			Fix:   "Set its audience to the metadata's resource, and its issuer to the server metadata's, exactly.",
			Check: "Compare those two settings with the token's aud and iss, byte for byte.",
		}, e.Suspect(diagnose.Keys)}
	}
	dropped := e.Suspect(diagnose.NoToken)
	dropped.Fix = e.Advise(forwardHeader, vendors.PassToken)
	if tokenUnread(e) {
		return slices.Insert(verifier, 0, dropped)
	}
	return append(verifier, dropped)
}

func buffering(e *evidence) trace.Suspect {
	return trace.Suspect{
		Cause: "A proxy buffers or compresses the event stream.", Owner: trace.Proxy,
		Fix:   e.Advise("Turn off response buffering and compression for this path {hints}.", vendors.NoBuffering),
		Check: "Run check on the application's own port.",
	}
}
