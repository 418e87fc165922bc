package chain

import (
	"slices"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// readAssertion reads the reply to a token exchange (RFC 8693 §2.2.1), which calls whatever it issues access_token.
func readAssertion(x *Exchange) *trace.Assertion {
	reply, _ := OAuthReply(x.Response)
	issued := reply.Get("access_token").Str
	if !x.OK() || issued == "" {
		return nil
	}
	assertion := trace.NewAssertion(issued)
	assertion.Exchange = x.ID
	return assertion
}

// IssuesIDJAG reports whether the reply to a token exchange holds an ID-JAG. No other token may go on to another server.
func (x *Exchange) IssuesIDJAG() bool {
	assertion := readAssertion(x)
	if assertion == nil {
		return false
	}
	reply, _ := OAuthReply(x.Response)
	issued := reply.Get("issued_token_type").Str
	return issued == trace.IDJAGType || issued == "" && assertion.HeaderType() == trace.IDJAGHeader
}

func concludeExchange(a *Attempt) Conclusion {
	x := a.Last(trace.ForExchange)
	if x == nil || readAssertion(x) == nil {
		return Halted(trace.HaltReply, "")
	}
	return Passed("ID-JAG for " + parse.Form(x.Body).Get("audience"))
}

// Steps lists the steps of the chain that this kind of login could have. Only an enterprise login has an exchange.
func (w *Walk) Steps() []trace.Step {
	if w.Grant == trace.Enterprise {
		return trace.ChainSteps
	}
	return slices.DeleteFunc(slices.Clone(trace.ChainSteps), func(step trace.Step) bool { return step == trace.StepExchange })
}

// ProviderNote names the note of an exchange step that has the identity provider's issuer.
const ProviderNote = "identity provider"

// ProviderMetadata is the identity provider's document that the attempt has found, or nil.
func (s Span) ProviderMetadata() (metadata *trace.Server) {
	s.Read(func(w *Walk) {
		x := w.Attempt(s.ID).Last(trace.ForProvider)
		if x != nil {
			metadata = ReadServer(x)
		}
	})
	return metadata
}

// describeAssertion ends the summary of a JWT bearer grant.
func describeAssertion(x *Exchange, assertion *trace.Assertion) string {
	switch {
	case assertion == nil || !parse.Form(x.Body).Has("assertion"):
		return ""
	case assertion.Exchange != 0:
		return "; for the ID-JAG"
	}
	return "; for the workload's JWT"
}
