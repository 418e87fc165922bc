package access

import (
	"fmt"
	"strings"

	"mcpwalk/inspect/trace"
)

// Expectation is how a scenario says that a call should end.
type Expectation struct {
	Outcome  trace.Ending
	Status   int     // 0 for any
	Contains string  // in the detail
	Equals   *string // the whole detail
}

// Met reports whether a result is the expected one.
func (e Expectation) Met(r trace.Result) bool {
	return r.Outcome == e.Outcome && (e.Status == 0 || e.Status == r.Status) && strings.Contains(r.Detail, e.Contains) &&
		(e.Equals == nil || strings.TrimSpace(*e.Equals) == strings.TrimSpace(r.Detail))
}

func (e Expectation) String() string {
	words := string(e.Outcome)
	if e.Status != 0 {
		words = fmt.Sprint(e.Status, " ", words)
	}
	if e.Contains != "" {
		words += " containing " + e.Contains
	}
	if e.Equals != nil {
		words += " equal to " + *e.Equals
	}
	return words
}
