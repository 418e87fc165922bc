package flow

import (
	"context"
	"slices"

	"mcpwalk/flow/mcp"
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
	if l.usesEra() && session != nil && !session.OverSSE {
		l.keepEra(session.Version)
	}
}

func (l *link) keepEra(version string) {
	if l.config.OnEra != nil && version != l.config.Era {
		l.config.Era = version
		l.config.OnEra(version)
	}
}

// doubtsEra reports whether a request in a remembered version has failed, as it would on a server of an earlier era.
func doubtsEra(a *attempt, c chain.Conclusion) bool {
	x := c.Exchange
	if !a.State().Session.Presumed() || a.step == trace.StepSession || x == nil || x.Call == nil {
		return false
	}
	hasFailed := x.Call.Ending == trace.CallFailed || x.Call.Ending == trace.CallRPCError
	return hasFailed && mcp.MayBeEarlierEra(x) && c.Remedy == chain.NoRemedy && !beganWork(a)
}

// checkEra asks for the server's version after a request has failed, and forgets an era that no longer holds.
// It reports whether the request may go again after a new handshake.
func (l *link) checkEra(ctx context.Context, a *attempt, failed *chain.Exchange) (resend bool) {
	known := a.State()
	asked := l.mcp.Exchange(ctx, a.Leg, l.discoverAt(l.config.Endpoint, trace.ProbeEra, known.Token))
	if slices.Contains(asked.OfferedVersions(), chain.Modern) || !mcp.MayBeEarlierEra(asked) {
		return false
	}
	l.keepEra("")
	// An earlier era's server may ignore the version and run the call, so only a 4xx shows that it has not.
	wasTurnedAway := failed.Response.Status/100 == 4 && failed.Call.Reply.Result == "" && !asked.Outage()
	return wasTurnedAway || changesNothing(failed.RPC.Method, failed.Call.Name, known.Tools)
}
