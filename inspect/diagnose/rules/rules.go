// Package rules holds the rules, by subject. The flow's decision to stop, the screen, explain
// and the rule reference all come from one definition of each.
package rules

import (
	"fmt"
	"slices"
	"sync"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/trace"
)

// These keep the definitions short.
type (
	Rule     = diagnose.Rule
	evidence = diagnose.Evidence
	match    = diagnose.Match
	exchange = chain.Exchange
	fact     = diagnose.Fact
	needs    = []fact
	ids      = []string
	steps    = []trace.Step
)

var family = diagnose.Family

// All lists every rule, in the order of the reference.
var All = sync.OnceValue(func() []Rule {
	return slices.Concat(
		premiseRules(), transportRules(), redirectRules(), refusedRedirectRules(), gatewayRules(), reachRules(),
		unchallengedRules(), challengeRules(), metadataRules(), pointerRules(), resourceRules(), issuerRules(), serverRules(),
		registerRules(), clientDocumentRules(), endpointRules(), callbackRules(), parameterRules(), authorizeRules(), grantRules(), tokenRules(),
		exchangeRules(), assertionRules(), bindingRules(), proofRules(),
		refusalRules(), claimRules(), scopeRules(), streamRules(), sessionRules(), rpcRules(), toolRules(), ownCallRules(), typeRules(), schemaRules(),
		cachingRules(), askingRules(), taskRules(),
		probeRules(), replicaRules(), deadCredentialRules(), soakRules(),
		auditRules(), scenarioRules(), experimentRules(), lostRules(), hostRules(), clientRules(), recordingRules(), lastResortRules(),
	)
})

var engine = sync.OnceValue(func() *diagnose.Engine { return diagnose.New(All()) })

// Judge applies the rules to an attempt that is about to end.
func Judge(w *chain.Walk, a *chain.Attempt) []trace.Finding {
	return engine().Diagnose(diagnose.Gather(w, a)).Findings
}

// Reported is a finding of a rule that the flow reports by itself, on an exchange if there is one.
func Reported(id, cause string, exchangeID int) trace.Finding {
	f := report(id, match{Cause: cause})
	f.Exchange = exchangeID
	return f
}

func report(id string, m match) trace.Finding {
	rule, _ := Lookup(id)
	return rule.Finding(&evidence{Exchange: noExchange}, m)
}

// Lookup finds a rule by its id.
func Lookup(id string) (Rule, bool) {
	i := slices.IndexFunc(All(), func(r Rule) bool { return r.ID == id })
	if i < 0 {
		return Rule{}, false
	}
	return All()[i], true
}

// CanIgnore says why a rule cannot be ignored, if it cannot.
func CanIgnore(id string) error {
	rule, known := Lookup(id)
	switch {
	case !known:
		return fmt.Errorf("there is no rule %q; mcpwalk explain lists them", id)
	case rule.Safeguard:
		return fmt.Errorf("%s cannot be ignored: it keeps credentials and the browser safe", id)
	}
	return nil
}

// CanIgnoreHalt reports whether a step that halted on the rule can get further, if it runs again with the rule ignored.
func CanIgnoreHalt(id string) bool {
	rule, _ := Lookup(id)
	return rule.GuardsAddresses
}

// AllowPrivate reports whether the rules that the user ignores let a public server name a private address.
func AllowPrivate(ignores func(id string) bool) bool {
	return slices.ContainsFunc(All(), func(rule Rule) bool { return rule.GuardsAddresses && ignores(rule.ID) })
}

// Where the specifications say it.
const (
	mcpAuth      = "MCP Authorization"
	mcpDiscovery = mcpAuth + ", Server Discovery"
	mcpClients   = mcpAuth + ", Client Registration"
	mcpSecurity  = mcpAuth + ", Security Considerations"
	mcpErrors    = mcpAuth + ", Error Handling"
	mcpTokens    = mcpAuth + ", Token Handling"
	mcpTransport = "MCP Streamable HTTP"
	mcpSending   = mcpTransport + ", Sending Messages"
	mcpSessions  = "MCP 2025-11-25 Transports, Session Management"
	mcpResults   = "MCP Base Protocol, Responses"
	claudeDocs   = "Claude's connector documentation"
	ownLimits    = "mcpwalk's limits"
)

var (
	mcpSteps      = steps{trace.StepConnect, trace.StepChallenge, trace.StepSession, trace.StepTools, trace.StepCall}
	metadataSteps = steps{trace.StepResourceMetadata, trace.StepServerMetadata}
	oauthSteps    = steps{trace.StepRegister, trace.StepAuthorize, trace.StepToken, trace.StepRefresh}
	requestSteps  = steps{trace.StepAuthorize, trace.StepToken, trace.StepRefresh}
	grantSteps    = steps{trace.StepToken, trace.StepRefresh}
)
