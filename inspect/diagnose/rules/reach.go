package rules

import (
	"fmt"
	"net/netip"
	"time"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// reachRules cover a server that mcpwalk reaches, and that a hosted client would not, or not in time.
func reachRules() []Rule {
	return family(Rule{Severity: trace.Warning, Source: claudeDocs}, []Rule{{
		ID: "slow-reply", At: steps{trace.StepResourceMetadata, trace.StepServerMetadata, trace.StepRegister, trace.StepToken, trace.StepRefresh},
		Summary: "An OAuth endpoint answers after some hosts have stopped waiting.",
		Fix:     "Answer within 10 s (30 s for a refresh). Look for cold starts and proxies that hold the reply.",
		Check: func(e *evidence) *match {
			took, patience := e.Response.Timing.Total, 10*time.Second
			if e.Step == trace.StepRefresh {
				patience *= 3
			}
			if !e.OK() || took <= patience {
				return nil
			}
			return &match{Cause: fmt.Sprintf("%s took %v to answer.", e.Address, took.Round(100*time.Millisecond))}
		},
	}, {
		ID: "private-address-only", Step: trace.StepConnect, Owner: trace.MCPServer,
		Summary: "The host has a private address, or no IPv4 address, so hosted clients cannot reach it.",
		Fix:     "Publish public A records only, or use a tunnel. Only this machine's DNS was asked; compare with a public resolver.",
		Check: func(e *evidence) *match {
			if len(e.Attempt.Exchanges) == 0 {
				return nil
			}
			x := e.Attempt.Exchanges[0]
			peer := x.Response.Peer
			local := peer.Proxied || parse.Loopback(parse.URL(x.URL).Hostname())
			if local || len(peer.Resolved) == 0 || publicWithIPv4(peer.Resolved) {
				return nil
			}
			return &match{Exchange: x, Seen: list(peer.Resolved), Expected: "public IPv4 addresses only"}
		},
	}})
}

func publicWithIPv4(addresses []string) bool {
	hasIPv4 := false
	for _, text := range addresses {
		addr, _ := netip.ParseAddr(text) // The resolver wrote it.
		if !parse.Public(addr) {
			return false
		}
		hasIPv4 = hasIPv4 || addr.Unmap().Is4()
	}
	return hasIPv4
}
