package trace

// Step is a stage of the walk.
type Step string

// The steps of the chain, then those that stand beside it.
const (
	StepConnect          Step = "connect"
	StepChallenge        Step = "challenge"
	StepResourceMetadata Step = "resource-metadata"
	StepServerMetadata   Step = "server-metadata"
	StepRegister         Step = "register"
	StepAuthorize        Step = "authorize"
	StepExchange         Step = "exchange" // of an ID token for an ID-JAG, in an enterprise login
	StepToken            Step = "token"
	StepSession          Step = "session"
	StepTools            Step = "tools"
	StepCall             Step = "call" // tools/call, or any other method that the user names
	StepRefresh          Step = "refresh"

	StepProbe      Step = "probe"      // side probes, which never decide the path
	StepHosts      Step = "hosts"      // the requests of the hosts' profiles
	StepAudit      Step = "audit"      // requests that the server ought to refuse
	StepReplicas   Step = "replicas"   // repeats of cheap requests, to find instances that disagree
	StepRefusals   Step = "refusals"   // credentials that the server does not know
	StepSoak       Step = "soak"       // one round of a soak, or its end
	StepAction     Step = "action"     // a scenario's own HTTP request
	StepScenario   Step = "scenario"   // how a scenario's expectations fared
	StepUpkeep     Step = "upkeep"     // what an open screen asks by itself: lists, completions and the log level
	StepRevoke     Step = "revoke"     // RFC 7009
	StepDisconnect Step = "disconnect" // DELETE of a legacy session
)

// ChainSteps lists the steps of the chain in their usual order.
var ChainSteps = []Step{
	StepConnect, StepChallenge, StepResourceMetadata, StepServerMetadata, StepRegister,
	StepAuthorize, StepExchange, StepToken, StepSession, StepTools, StepCall, StepRefresh,
}

// Examines reports whether the step only gathers evidence about a walk, for rules of its own.
func (s Step) Examines() bool {
	return s == StepProbe || s == StepAudit || s == StepHosts || s == StepReplicas || s == StepRefusals || s == StepSoak
}

// Title is the step's name in a sentence or a list.
func (s Step) Title() string {
	title := []byte(s)
	for i, c := range title {
		if c == '-' {
			title[i] = ' '
		} else if i == 0 && 'a' <= c && c <= 'z' {
			title[i] -= 'a' - 'A'
		}
	}
	return string(title)
}

// Outcome is how an attempt at a step ended.
type Outcome string

// Outcomes of an attempt.
const (
	Running Outcome = ""
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
	// Deferred means that the server turned the request down and the plan holds
	// the remedy (a login, a step-up, a refresh, a new session) and then the step again.
	Deferred Outcome = "deferred"
)

// HaltKind says why the flow could not finish a step.
type HaltKind string

// Reasons to halt. HaltReply leaves the explanation to the attempt's exchanges.
const (
	HaltReply          HaltKind = "reply"           // no usable reply came
	HaltCancelled      HaltKind = "cancelled"       // the user gave up or declined
	HaltUnsafeURL      HaltKind = "unsafe-url"      // Detail is a URL that no browser may get
	HaltPrivate        HaltKind = "private-address" // the browser would be sent to one
	HaltNoIdentity     HaltKind = "no-identity"     // no way to get a client id; Detail is the redirect URI
	HaltIssuerChanged  HaltKind = "issuer-changed"  // given credentials belong to the issuer in Detail
	HaltIssuerUnlisted HaltKind = "issuer-unlisted" // the resource does not list --issuer, which is in Detail
	HaltSettings       HaltKind = "settings"        // a local problem, such as a busy callback port
	HaltOwnLoad        HaltKind = "own-load"        // the side requests of a check have used up what the step needs
	HaltNoCallback     HaltKind = "no-callback"     // the wait ran out, or follow ended on a page
	HaltNoStepUp       HaltKind = "no-step-up"      // step-up is turned off
	HaltNoNewScope     HaltKind = "no-new-scope"    // a step-up would ask for nothing new
	HaltLoginLimit     HaltKind = "login-limit"     // too many authorizations for one call
	HaltVersion        HaltKind = "version"         // no protocol version in common
	HaltLimit          HaltKind = "limit"           // a stated limit, named in Detail
	HaltInvalidTool    HaltKind = "invalid-tool"    // the tool had to be left out of the list; Detail says why
	HaltInput          HaltKind = "input"           // the server asked for input that cannot be given
	HaltUnanswerable   HaltKind = "unanswerable"    // it asked with the method in Detail, for which mcpwalk has no answer
	HaltVisit          HaltKind = "visit"           // it asked for a visit to a page, which nobody made
	HaltTaskTimeout    HaltKind = "task-timeout"    // a task did not end within the time in Detail

	HaltAssertionWithheld HaltKind = "assertion-withheld" // a workload's JWT does not name the issuer

	HaltSilent    HaltKind = "silent"     // a recorded client sent nothing more
	HaltRefusedCA HaltKind = "refused-ca" // it did not trust the proxy's certificate for the address in Detail
	HaltNoTraffic HaltKind = "no-traffic" // nothing of the chain was recorded; Detail says what came instead
)

// Halt is the flow's own account of a step that it could not finish. It is an error.
type Halt struct {
	Kind   HaltKind `json:"kind"`
	Detail string   `json:"detail,omitempty"`
}

func (h *Halt) Error() string { return string(h.Kind) + ": " + h.Detail }

// Ending is one of the six ways that a call can end.
type Ending string

// The six endings.
const (
	CallOK           Ending = "ok"
	CallIsError      Ending = "is-error"
	CallNeedsScope   Ending = "insufficient-scope"
	CallUnauthorized Ending = "unauthorized"
	CallRPCError     Ending = "rpc-error"
	CallFailed       Ending = "failed"
)
