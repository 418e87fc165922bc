package trace

import (
	"strings"
)

// ChangeKind is the part of a request, or of its circumstances, that an experiment varies.
type ChangeKind string

// Kinds of change.
const (
	ChangeNothing     ChangeKind = "repeat"       // the same request on a new connection
	ChangeRenewal     ChangeKind = "renewal"      // a new client or a new login, with nothing else changed
	ChangePace        ChangeKind = "pace"         // To is the pause before each request
	ChangeHeader      ChangeKind = "header"       // an empty To removes it
	ChangeParameter   ChangeKind = "parameter"    // of the form, the JSON body or the query; an empty To removes it
	ChangeEncoding    ChangeKind = "encoding"     // To is the body's media type
	ChangeCacheKey    ChangeKind = "cache-key"    // To is added to the URL's query
	ChangeURL         ChangeKind = "url"          // To is asked in place of the URL
	ChangeRedirectURI ChangeKind = "redirect-uri" // at registration, and from there on
	ChangeAuthMethod  ChangeKind = "auth-method"  // how the client's secret is sent
	ChangeProtocol    ChangeKind = "protocol"     // the MCP version
)

// Change is one difference from the walk as it was.
type Change struct {
	Kind ChangeKind `json:"kind"`
	In   Purpose    `json:"in,omitempty"` // the requests that it applies to
	Name string     `json:"name,omitempty"`
	From string     `json:"from,omitempty"`
	To   string     `json:"to,omitempty"`
}

// Before words what the control had, as in "with scope=read".
func (c Change) Before() string { return c.side(c.From, "as it was") }

// After words what the trial had, as in "without scope".
func (c Change) After() string { return c.side(c.To, "when sent again") }

func (c Change) side(value, unchanged string) string {
	switch {
	case c.Kind == ChangeNothing:
		return unchanged
	case c.Kind == ChangePace && value == "":
		return "at full speed"
	case c.Kind == ChangePace:
		return "with " + value + " between requests"
	case c.Kind == ChangeURL:
		return "at " + value
	case value == "":
		return "without " + c.Name
	case c.Kind == ChangeHeader:
		return "with " + c.Name + ": " + value
	case c.Kind == ChangeParameter:
		return "with " + c.Name + "=" + value
	}
	return "with " + value
}

// Experiment is a failed step, tried again with something changed.
type Experiment struct {
	Change  string   `json:"change"` // in words
	Control int      `json:"control"`
	Trial   int      `json:"trial"` // zero if it was not run, because it needs a person's consent
	Passed  bool     `json:"passed"`
	Cure    bool     `json:"cure,omitempty"` // it was checked again, and is what makes the difference
	Changes []Change `json:"changes"`
	Flags   []string `json:"flags,omitempty"` // that make the same change
}

// Sides words what the control had and what the trial had.
func Sides(changes []Change) (before, after string) {
	var befores, afters []string
	for _, change := range changes {
		befores = append(befores, change.Before())
		afters = append(afters, change.After())
	}
	return strings.Join(befores, " and "), strings.Join(afters, " and ")
}

// WentOn says that check has gone past the error of an attempt, which stands whatever follows.
type WentOn struct{}

const trialPrefix = "trial-"

// InTrial is the purpose of the same request within an experiment.
func (p Purpose) InTrial() Purpose { return trialPrefix + p.Plain() }

// IsTrial reports whether a request is part of an experiment.
func (p Purpose) IsTrial() bool { return p != p.Plain() }

// Plain is the purpose that a trial's request stands for. Any other is returned as it is.
func (p Purpose) Plain() Purpose {
	return Purpose(strings.TrimPrefix(string(p), trialPrefix))
}
