package trace

// Severity says what a finding means for the walk.
type Severity string

// Severities. An error in a step of the chain stops it.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "note"
)

// Owner is whose fault a finding is.
type Owner string

// Owners, worded to follow "Fix, on the".
const (
	MCPServer        Owner = "MCP server"
	AuthServer       Owner = "authorization server"
	IdentityProvider Owner = "identity provider"
	Proxy            Owner = "proxy"
	Settings         Owner = "client settings"
)

// Finding is a rule's judgement of some evidence.
type Finding struct {
	Step     Step     `json:"step"`
	Rule     string   `json:"rule" mask:"never"`
	Severity Severity `json:"severity"`
	Cause    string   `json:"cause"`
	Seen     string   `json:"seen,omitempty"`
	Expected string   `json:"expected,omitempty"`
	Owner    Owner    `json:"owner"`
	Fix      string   `json:"fix"`
	TryURL   string   `json:"try_url,omitempty"` // where the endpoint seems to be instead
	Source   string   `json:"source" mask:"never"`
	Exchange int      `json:"exchange,omitempty"` // the evidence
	Ignored  bool     `json:"ignored,omitempty"`

	Basis       Basis        `json:"basis,omitempty"`                // empty in the traces of the first release
	Suspects    []Suspect    `json:"suspects,omitempty"`             // of a suspected finding: at most three, the likeliest first
	Experiments []Experiment `json:"experiments,omitempty"`          // the one that confirms it, or else those that did not get past it
	Command     string       `json:"command,omitempty" mask:"known"` // gets past a confirmed fault, or would test a suspected one

	Harmless bool `json:"-"` // an error past which check can go on, at no risk to a credential
}

// Basis is how a finding's cause is known.
type Basis string

// Bases of a finding.
const (
	Observed  Basis = "observed"  // the fault itself is on the wire
	Confirmed Basis = "confirmed" // the request failed, and passed with one thing changed
	Stated    Basis = "stated"    // the server gave the reason, which is quoted
	Suspected Basis = "suspected" // none of those, so the cause says only what was seen
)

// Suspect is a possible cause.
type Suspect struct {
	Cause string `json:"cause"`
	Owner Owner  `json:"owner"`
	Fix   string `json:"fix"`
	Check string `json:"check"` // how to tell it from the others
}

// Is reports whether two findings say the same thing.
func (f Finding) Is(other Finding) bool { return f.Rule == other.Rule && f.Cause == other.Cause }

// Stops reports whether the finding is an error that the user has not waved through.
func (f Finding) Stops() bool { return f.Severity == Error && !f.Ignored }
