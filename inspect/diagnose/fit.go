package diagnose

import (
	"cmp"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/schema"
	"mcpwalk/inspect/trace"
)

// The schemas that a tool may declare.
const (
	InputSchema  = "inputSchema"
	OutputSchema = "outputSchema"
)

// Fit is how a call keeps to one of its tool's schemas. It is zero if the tool has no such schema.
type Fit struct {
	Absent    bool // the result has no structuredContent
	Problems  []schema.Problem
	Unchecked error // why nothing is known
}

// Fit holds the tool call to a schema. Several rules ask, and a large result is validated only once.
func (e *Evidence) Fit(name string) Fit {
	fit, known := e.fits[name]
	if !known {
		tool, _ := e.Tools.Find(e.Call.Name)
		fit = FitOf(tool, e.Call, name)
		if e.fits == nil {
			e.fits = map[string]Fit{}
		}
		e.fits[name] = fit
	}
	return fit
}

// FitOf holds a call's arguments to InputSchema, or its successful result to OutputSchema.
func FitOf(tool chain.Tool, call *chain.Call, name string) (fit Fit) {
	declared := gjson.Get(tool.JSON, name)
	if !declared.IsObject() {
		return fit
	}
	value := cmp.Or(call.Arguments, "{}")
	if name == OutputSchema {
		if call.Ending != trace.CallOK || !call.HasContent() {
			return fit
		}
		value = gjson.Get(call.Reply.Result, "structuredContent").Raw
	}
	if value == "" {
		return Fit{Absent: true}
	}
	fit.Problems, fit.Unchecked = schema.Check(declared.Raw, value)
	return fit
}
