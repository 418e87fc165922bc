package rules

import (
	"cmp"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/schema"
	"mcpwalk/inspect/trace"
)

func schemaRules() []Rule {
	shared := Rule{Step: trace.StepCall, Severity: trace.Warning, Needs: needs{calledTool}}
	return family(shared, []Rule{{
		ID: "arguments-invalid", Owner: trace.Settings, Source: "MCP Tools, Data Types",
		Summary: "The arguments do not fit the tool's inputSchema. They were sent as they are.",
		Fix:     "Correct the arguments, unless you are testing how the server takes them.",
		Needs:   needs{func(e *evidence) bool { return !e.Walk.Foreign && !e.Attempt.Own }},
		Check: func(e *evidence) *match {
			tool, _ := e.Tools.Find(e.Call.Name)
			problems, _ := schema.Check(tool.Schema, cmp.Or(e.Call.Arguments, "{}")) // What cannot be checked is not known to be wrong.
			if len(problems) == 0 {
				return nil
			}
			return &match{Cause: "Sent anyway, though the arguments do not fit the inputSchema of " + tool.Name + ": " + schema.Sentence(problems) + "."}
		},
	}, {
		ID: OutputMismatch, Owner: trace.MCPServer, Source: "MCP Tools, Output Schema",
		Summary: "A result lacks structuredContent, or has one that does not fit the tool's outputSchema. A client that validates it throws.",
		Fix:     "Return structuredContent that fits, or correct the outputSchema. Set isError on a failure.",
		Check: func(e *evidence) *match {
			tool, _ := e.Tools.Find(e.Call.Name)
			switch fault := OutputFault(tool, e.Call); {
			case fault == "":
				return nil
			case e.Attempt.Own: // The details may quote a result that the record does not keep.
				return &match{Cause: "The result of " + tool.Name + " has no structuredContent that fits its outputSchema. mcpwalk call shows how."}
			default:
				return &match{Cause: fault}
			}
		},
	}})
}

// OutputMismatch is the id of the rule that holds a result to its tool's outputSchema.
const OutputMismatch = "output-schema-mismatch"

func calledTool(e *evidence) bool { return e.Call != nil && e.Call.Method == "tools/call" }

// OutputFault says how a successful result breaks its tool's outputSchema, or returns "".
func OutputFault(tool chain.Tool, call *chain.Call) string {
	declared := gjson.Get(tool.JSON, "outputSchema")
	if !declared.IsObject() || call.Ending != trace.CallOK || !call.HasContent() {
		return ""
	}
	structured := gjson.Get(call.Reply.Result, "structuredContent")
	if !structured.Exists() {
		return tool.Name + " declares an outputSchema, but its result has no structuredContent."
	}
	problems, _ := schema.Check(declared.Raw, structured.Raw) // What cannot be checked is not known to be wrong.
	if len(problems) == 0 {
		return ""
	}
	return "The structuredContent of " + tool.Name + " does not fit its outputSchema: " + schema.Sentence(problems) + "."
}
