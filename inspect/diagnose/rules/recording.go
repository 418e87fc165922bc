package rules

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const useListener = "use mcpwalk record URL --listen ADDR, and give the client the URL that it prints"

// recordingRules cover what a recording lacks. No exchange shows that, so the recording reports them by itself.
func recordingRules() []Rule {
	return family(Rule{Owner: trace.Settings, Source: ownLimits, Needs: needs{reportedByFlow}}, []Rule{{
		ID: "client-silent", Basis: trace.Suspected, Source: mcpAuth + ", Authorization Flow",
		Summary: "The recorded client stops in the middle of a login, after a reply that breaks no rule.",
		Fix:     "Go through the suspects. Save the recording with --save, and the command repeats this client's requests.",
	}, {
		ID: "login-not-seen", Severity: trace.Warning, Basis: trace.Suspected,
		Summary: "The login goes on at another origin, which the listener cannot see, and the client has not come back with a token.",
		Fix:     "Read the authorization server's log, or run the command, which walks those steps.",
		Suspects: []trace.Suspect{{
			Cause: "The authorization server refuses this client's registration, redirect URI or token request.", Owner: trace.AuthServer,
			Fix: "Accept what this host sends.", Check: "Its log has the refusal, or the command fails for this host.",
		}, {
			Cause: "The person has not finished the login.", Owner: trace.Settings, Fix: "Finish it.", Check: "The client then comes back with a token.",
		}},
	}, {
		ID: "client-refused-ca", Basis: trace.Suspected,
		Summary: "The recorded client hangs up on the proxy's certificate, so its requests cannot be read.",
		Fix:     "Its later connections were passed through unread. To see them, " + useListener + ".",
		Suspects: []trace.Suspect{{
			Cause: "The client ignores SSL_CERT_FILE and NODE_EXTRA_CA_CERTS, as VS Code does, and Go programs on macOS and Windows.", Owner: trace.Settings,
			Fix: "Record it with --listen, which needs no certificate.", Check: "Its own message speaks of an unknown issuer or a self-signed certificate.",
		}},
	}, {
		ID: "nothing-recorded", Step: trace.StepConnect,
		Summary: "No request of the chain came through.",
		Fix:     "Check that the client was given this URL, and that it tried to connect. If it skips proxies, " + useListener + ".",
	}, {
		ID: "recording-thinned", Severity: trace.Info,
		Summary: "The recording has counted further successful calls and retries, and not kept them.",
		Fix:     "Nothing. It keeps its memory flat in this way, and still keeps logins and failures.",
	}, {
		ID: "recording-incomplete", Severity: trace.Warning,
		Summary: "The recording was full, or could not keep up, so a finding may rest on a gap. All traffic was forwarded.",
		Fix:     "Start a new recording just before the fault.",
	}})
}

// Silence is the finding for a recorded client that has not taken the step that was due after a reply.
func Silence(w *chain.Walk, due trace.Step, replied *chain.Exchange) trace.Finding {
	replied = cmp.Or(replied, noExchange)
	f := report("client-silent", match{
		Step: due, Exchange: replied, Expected: "its request for the " + string(due) + " step",
		Cause:    fmt.Sprintf("The client sent nothing more after the %d from %s.", replied.Response.Status, parse.Address(replied.URL)),
		Suspects: suspectsOfSilence(w, due, replied),
	})
	f.Command = (&evidence{Walk: w}).Command()
	if refusals := hosts.Refusals(w, replied); w.Host != "" && len(refusals) > 0 && !refusals[0].Unsure {
		f.Cause += fmt.Sprintf(" %s %s is known to refuse that.", refusals[0].Cause, refusals[0].Hosts[0])
		f.Step, f.Owner, f.Fix = refusals[0].Step, ownerOfReply(replied), cmp.Or(refusals[0].Fix, f.Fix)
		f.Basis, f.Suspects, f.Expected = trace.Observed, nil, ""
	}
	return f
}

func ownerOfReply(x *chain.Exchange) trace.Owner { return (&evidence{Step: x.Step}).ServerAsked() }

// suspectsOfSilence lists what some hosts refuse in the reply, what the rules have remarked on in it, and then what is usual at the step.
func suspectsOfSilence(w *chain.Walk, due trace.Step, replied *chain.Exchange) (suspects []trace.Suspect) {
	for _, refusal := range hosts.Refusals(w, replied) {
		suspects = append(suspects, trace.Suspect{
			Cause: refusal.Cause, Owner: ownerOfReply(replied), Fix: cmp.Or(refusal.Fix, "Change the reply."),
			Check: "The client is built like one that this may stop: " + strings.Join(refusal.Hosts, ", ") + ".",
		})
	}
	if a := w.Attempt(replied.Attempt); a != nil {
		for _, f := range a.Findings {
			if f.Severity == trace.Warning {
				suspects = append(suspects, trace.Suspect{Cause: f.Cause, Owner: f.Owner, Fix: f.Fix, Check: "The client goes on once " + f.Rule + " is fixed."})
			}
		}
	}
	inClient := trace.Suspect{
		Cause: "The client refuses something in that reply, waits for the person, or was stopped.", Owner: trace.Settings,
		Fix: "Look for a button or a command that logs in, and read the client's own log.", Check: "The client says so, or goes on when it is asked to log in.",
	}
	inBrowser := trace.Suspect{
		Cause: "The login ended in the browser: on an error page, or at a callback that the client refused or never got.", Owner: trace.AuthServer,
		Fix: "Read the browser's last page and its address.", Check: "A browser opened. The command walks the same pages, and judges the callback.",
	}
	switch {
	case replied.Step == trace.StepServerMetadata && due == trace.StepRegister: // Only a client with a stored id can have got as far as the browser.
		suspects = append(suspects, inClient, inBrowser)
	case replied.Step == trace.StepServerMetadata, replied.Step == trace.StepRegister && due == trace.StepToken:
		suspects = append(suspects, inBrowser, inClient)
	default:
		suspects = append(suspects, inClient)
	}
	return suspects[:min(len(suspects), 3)]
}

// LoginOutOfSight is the finding for a client that has left for an origin that the listener cannot see.
func LoginOutOfSight(w *chain.Walk) trace.Finding {
	f := report("login-not-seen", match{Step: trace.StepToken})
	f.Command = (&evidence{Walk: w}).Command()
	return f
}

// RefusedCA is the finding for a client that has hung up on the proxy's certificate for an address.
func RefusedCA(step trace.Step, address string) trace.Finding {
	return report("client-refused-ca", match{Step: step, Cause: "The client hung up on the proxy's certificate for " + address + ", without sending a request."})
}

// Instead is what came through a recording in place of the chain.
type Instead struct {
	Summary    string          // empty if nothing did
	Alias      string          // another name of the endpoint's host and port, which the client dialled
	AtEndpoint *chain.Exchange // a request to the endpoint that is not MCP
	Failed     *chain.Exchange // a request that could not be forwarded
}

// NoTraffic is the finding for a recording that holds nothing of the chain.
func NoTraffic(instead Instead, listening bool, command []string) trace.Finding {
	m := match{Seen: diagnose.Clip(cmp.Or(instead.Summary, "no connection at all"), 500), Fix: adviceFor(command)}
	switch {
	case instead.Failed != nil:
		m.Cause = fmt.Sprintf("The client's request came, but mcpwalk could not forward it to %s: %s.",
			parse.Origin(instead.Failed.URL), instead.Failed.Response.Failure.Detail)
		m.Fix = "Run mcpwalk check on the URL, which says why. For a private CA, give record --cacert FILE."
	case instead.Alias != "":
		m.Cause = "The client dialled " + instead.Alias + ", which is another origin than the recorded URL's, so it was passed unread."
		m.Fix = "Give mcpwalk record the URL as the client spells it, with " + instead.Alias + "."
	case instead.AtEndpoint != nil:
		m.Cause = fmt.Sprintf("The client reached the endpoint, but its %.20s is no MCP request. It got %d.", instead.AtEndpoint.Method, instead.AtEndpoint.Response.Status)
		m.Fix = "Have it POST a JSON-RPC request with an id, such as initialize."
	case listening:
		m.Fix = "Point the tunnel, the load balancer or the client at the listener's URL, with the same path, and then connect again."
	case m.Fix == "" && instead.Summary == "" && len(command) > 0:
		m.Fix = "Check that the client was given this URL. The recording ends with the command, so if that is a launcher that detaches, " +
			"run the client in the foreground, or record with no command. If it skips proxies, " + useListener + "."
	}
	return report("nothing-recorded", m)
}

// adviceFor says what works for a command that is known to need more than the variables. It is empty for any other.
func adviceFor(command []string) string {
	if len(command) == 0 {
		return ""
	}
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(command[0])), ".exe") {
	case "code", "code-insiders", "code-server", "codium", "cursor":
		return "This command hands over to a window that may be running already, and VS Code uses no proxy for loopback and ignores the CA. So " + useListener + "."
	case "go":
		return "Go programs use no proxy for localhost or a loopback address. Give the server another name, or " + useListener + "."
	case "node", "npx", "mcp-remote":
		return "Check the URL that it was given. An older Node ignores NODE_USE_ENV_PROXY, so use Node 24, or " + useListener + "."
	}
	return ""
}

// Gaps lists the findings for what a recording has left out: routine traffic, and any other.
func Gaps(routine, other int) (gaps []trace.Finding) {
	if routine > 0 {
		gaps = append(gaps, Reported("recording-thinned", fmt.Sprintf("Successful calls, retries and messages that were forwarded and not kept: %d.", routine), 0))
	}
	if other > 0 {
		gaps = append(gaps, report("recording-incomplete", match{Seen: fmt.Sprintf("exchanges and messages not recorded: %d", other)}))
	}
	return gaps
}
