package access

import (
	"fmt"
	"slices"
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
func (e Expectation) Met(r Result) bool {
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

// Row is one call of a scenario.
type Row struct {
	Name, Login string
	Line        int
	Result
	Expected string
	Missed   bool
	Stale    bool // the call worked before, should no longer, and still does with a token from before the change
}

// Run is a scenario's record. Its texts are masked.
type Run struct {
	Name    string
	Rows    []Row
	Stopped string         // why a step that is not a call ended it early
	Verdict *trace.Finding // the root cause of that, if it was a login or a refresh
	Skipped []string       // the calls that were then not made
}

// OK reports whether every step went as the scenario expects.
func (r Run) OK() bool {
	return r.Stopped == "" && !slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Missed })
}
