package flow

import (
	"net/http"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// usesEra reports whether the walk may go by the era that a kept login remembers, in place of asking.
func (l *link) usesEra() bool { return l.overlapsMCP() && l.config.Protocol == "" }

// recallEra spares the walk its first request (2026-07-28, Versioning).
func (l *link) recallEra() {
	switch {
	case l.config.Era == "" || !l.usesEra():
	case l.config.Era == chain.Modern:
		l.record.Append(trace.Event{Facts: &trace.Facts{Protocol: chain.Modern}})
	default:
		l.mcp.ExpectsLegacy = true
	}
}

// rememberEra tells of a version that a handshake has agreed to.
func (l *link) rememberEra() {
	session := l.State().Session
	if l.config.OnEra != nil && l.usesEra() && session != nil && !session.OverSSE && session.Version != l.config.Era {
		l.config.OnEra(session.Version)
	}
}

// contradictsEra reports whether a request in a remembered version was turned away as an earlier era's server would do it.
func contradictsEra(a *attempt, c chain.Conclusion) bool {
	x := c.Exchange
	if !a.State().Session.Presumed() || a.step == trace.StepSession || x == nil || x.Call == nil {
		return false
	}
	return x.Response.Status == http.StatusBadRequest && x.Call.TurnedAway() && c.Remedy == chain.NoRemedy && !beganWork(a)
}
