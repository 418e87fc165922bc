package rules

import (
	"cmp"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
)

const hostProfiles = "the hosts' profiles: mcpwalk hosts"

// hostRules cover what stops some hosts, where mcpwalk's own walk passes.
func hostRules() []Rule {
	return family(Rule{Severity: trace.Warning, Source: hostProfiles}, []Rule{{
		ID:      "host-refused",
		Summary: "The server refuses a request as some hosts send it, and accepts mcpwalk's own.",
		Fix:     "Accept what these hosts send. mcpwalk hosts HOST shows it, and check --as HOST walks with it.",
		Needs:   needs{reportedByFlow},
	}, {
		ID:      "host-rejects-reply",
		Summary: "Some hosts cannot use a reply that mcpwalk can.",
		Fix:     "Change the reply as the finding says. mcpwalk hosts HOST lists what a host refuses.",
		Needs:   needs{reportedByFlow},
	}, {
		ID: "host-stops", Severity: trace.Error,
		Summary: "The host that --as names would stop here.",
		Fix:     "Change the reply as the finding says. mcpwalk hosts HOST lists what a host refuses.",
		Needs:   needs{reportedByFlow},
	}, {
		ID: "no-expires-in", Step: trace.StepToken, Owner: trace.AuthServer, Source: "RFC 6749 §5.1",
		Summary:  "The token expires, but the reply has no expires_in. Hosts that refresh by the clock never will.",
		Fix:      "Send expires_in, in seconds, with every token.",
		Expected: "expires_in",
		Needs: needs{finished, broughtToken, func(e *evidence) bool {
			reply, _ := chain.OAuthReply(e.Response)
			return !reply.Get("expires_in").Exists() && !e.Token.Expires.IsZero()
		}},
	}})
}

// StopsHosts is the warning for visits that one cause has stopped.
func StopsHosts(visits []trace.Visit) trace.Finding {
	stop := visits[0].Stop
	var names, sent []string
	for _, v := range visits {
		names = append(names, hosts.NameOf(v.Host))
		if cure := v.Stop.Cure; cure != nil {
			before, _ := trace.Sides(cure.Changes)
			sent = chain.Union(sent, []string{diagnose.Clip(before, 120)})
		}
	}
	id := "host-rejects-reply"
	if stop.Refused {
		id = "host-refused"
	}
	f := obstacleFinding(id, stop, stop.Cause+" That stops "+strings.Join(names, ", ")+".")
	if sent != nil {
		f.Seen = diagnose.Clip(strings.Join(sent, "; ")+": "+stop.Sees, 1000)
	}
	return f
}

// StopsHost is the error of a walk that is made as one host.
func StopsHost(name string, stop *trace.Obstacle) trace.Finding {
	cause := stop.Cause + " " + name + " stops here."
	if stop.Sees != "" {
		cause += " Its user sees: " + strings.TrimSuffix(stop.Sees, ".") + "."
	}
	f := obstacleFinding("host-stops", stop, cause)
	f.Seen = ""
	return f
}

func obstacleFinding(id string, stop *trace.Obstacle, cause string) trace.Finding {
	owner := trace.MCPServer
	if stop.Step == trace.StepServerMetadata || slices.Contains(oauthSteps, stop.Step) {
		owner = trace.AuthServer
	}
	f := report(id, match{Step: stop.Step, Owner: owner, Cause: cause, Fix: stop.Fix})
	f.Exchange = stop.Exchange
	if stop.Refused {
		f.Seen = cmp.Or(stop.Sees, "no reply")
	}
	if stop.Cure != nil {
		f.Basis, f.Experiments = trace.Confirmed, []trace.Experiment{*stop.Cure}
	}
	return f
}
