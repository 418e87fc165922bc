package hosts

import "mcpwalk/inspect/trace"

// withProofDemand names the demand for DPoP as what stops a host that has only Bearer tokens, unless something does so earlier.
func (v *Visitor) withProofDemand(stop *trace.Obstacle) *trace.Obstacle {
	seen := v.Seen
	isTurnedAway := stop != nil && (v.tokenRefused || stop.Refused && position(stop.Step) >= position(trace.StepToken))
	stopsEarlier := stop != nil && !isTurnedAway
	bearerWorks := seen.tokenPassed && !seen.Token.IsBound() || stop == nil && v.Passed(trace.StepToken) && v.Passed(trace.StepCall)
	demanded := seen.RequiresProof() || seen.found(proofRequired) || seen.found("dpop-proof-missing")
	if !demanded || v.Login.Proves || stopsEarlier || bearerWorks {
		return stop
	}
	o := obstacle(trace.StepCall, nil, "The server requires DPoP, and this host has only Bearer tokens.", "Accept Bearer tokens beside bound ones.")
	o.Rule = proofRequired
	if stop != nil {
		o.Step, o.Exchange, o.Sees = stop.Step, stop.Exchange, stop.Sees
		return o
	}
	o.Unsure = seen.found("dpop-bearer-accepted") // Then the demand may be only words.
	return o
}

const proofRequired = "dpop-required"
