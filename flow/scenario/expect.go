package scenario

import (
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// expectation is how a scenario says that a call should end.
type expectation struct {
	Outcome  trace.Ending
	Status   int          // 0 for any
	Contains string       // in the detail
	Equals   *string      // the whole detail
	JSON     parse.Fields // paths into the answer, each with its value as JSON
	Unlisted bool         // the tool need not be in any login's list
}

func (e expectation) filled(f *filler) expectation {
	e.Contains = f.text(e.Contains)
	if e.Equals != nil {
		e.Equals = new(f.text(*e.Equals))
	}
	e.JSON = slices.Clone(e.JSON)
	for i := range e.JSON {
		e.JSON[i].Value = f.json(e.JSON[i].Value)
	}
	return e
}

// isMetBy judges the ending and the detail. The paths are for pathFaults.
func (e expectation) isMetBy(r trace.Result) bool {
	return r.Outcome == e.Outcome && (e.Status == 0 || e.Status == r.Status) && strings.Contains(r.Detail, e.Contains) &&
		(e.Equals == nil || strings.TrimSpace(*e.Equals) == strings.TrimSpace(r.Detail))
}

func (e expectation) pathFaults(answer string, show func(json string) string) (faults []string) {
	for _, expected := range e.JSON {
		if found := valueAt(answer, expected.Name); !found.Exists() {
			faults = append(faults, fmt.Sprintf("The answer has nothing at %s.", expected.Name))
		} else if !sameJSON(found, gjson.Parse(expected.Value)) {
			faults = append(faults, fmt.Sprintf("%s is %s, not %s.", expected.Name, show(found.Raw), show(expected.Value)))
		}
	}
	return faults
}

func (e expectation) String() string {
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

// answerOf is what paths lead into: the result, or else the JSON-RPC error.
func answerOf(call *chain.Call) string {
	failure := call.Reply.Error
	if failure == nil {
		return call.Reply.Result
	}
	members := fmt.Sprintf(`"code":%d,"message":%s`, failure.Code, wire.Encode(failure.Message))
	if failure.Data != "" {
		members += `,"data":` + failure.Data
	}
	return "{" + members + "}"
}

var index = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(\d+)\]`) })

// valueAt follows a gjson path, which may also be written as JSONPath's $.a[0].b.
func valueAt(answer, path string) gjson.Result {
	return gjson.Get(answer, index().ReplaceAllString(strings.TrimPrefix(path, "$."), ".$1"))
}

// sameJSON disregards the order of members and the spelling of numbers, but rounds no large integer.
func sameJSON(a, b gjson.Result) bool {
	switch {
	case a.Type != b.Type || a.IsArray() != b.IsArray():
		return false
	case a.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), sameJSON)
	case a.IsObject():
		return maps.EqualFunc(a.Map(), b.Map(), sameJSON)
	case a.Type == gjson.Number:
		const bits = 512
		x, _, xErr := big.ParseFloat(a.Raw, 10, bits, big.ToNearestEven)
		y, _, yErr := big.ParseFloat(b.Raw, 10, bits, big.ToNearestEven)
		return xErr == nil && yErr == nil && x.Cmp(y) == 0
	}
	return a.Str == b.Str
}
