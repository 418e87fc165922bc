package rules

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/schema"
	"mcpwalk/inspect/trace"
)

func schemaRules() []Rule {
	return family(Rule{Step: trace.StepCall, Severity: trace.Warning}, []Rule{{
		ID: "arguments-invalid", Owner: trace.Settings, Source: "MCP Tools, Data Types",
		Summary: "The arguments do not fit the tool's inputSchema. They were sent as they are.",
		Fix:     "Correct the arguments, unless you are testing how the server takes them.",
		Needs:   needs{calledTool, isUsersCall},
		Check: func(e *evidence) *match {
			problems := e.Fit(diagnose.InputSchema).Problems
			if len(problems) == 0 {
				return nil
			}
			return &match{Cause: "Sent anyway, though the arguments do not fit the inputSchema of " + e.Call.Name + ": " + schema.Sentence(problems) + "."}
		},
	}, {
		ID: "argument-unlisted", Owner: trace.Settings, Source: "MCP Tools and Prompts, Data Types",
		Summary: "A tool or a prompt was sent an argument that it does not list. Most servers drop one without a word.",
		Fix:     "Check the argument's spelling.",
		Needs:   needs{isUsersCall}, Check: unlistedArgument,
	}, {
		ID: OutputMismatch, Owner: trace.MCPServer, Source: "MCP Tools, Output Schema",
		Summary: "A result lacks structuredContent, or has one that does not fit the tool's outputSchema. A client that validates it throws.",
		Fix:     "Return structuredContent that fits, or correct the outputSchema. Set isError on a failure.",
		Needs:   needs{calledTool},
		Check: func(e *evidence) *match {
			fault := describeOutput(e.Call.Name, e.Fit(diagnose.OutputSchema))
			switch {
			case fault == "":
				return nil
			case e.Attempt.Own: // The details may quote a result that the record does not keep.
				return &match{Cause: "The result of " + e.Call.Name + " has no structuredContent that fits its outputSchema. mcpwalk call shows how."}
			}
			return &match{Cause: fault}
		},
	}, {
		ID: "schema-unchecked", Owner: trace.MCPServer, Source: ownLimits,
		Summary: "mcpwalk could not hold a call to its tool's inputSchema or outputSchema, so a mismatch would go unnoticed.",
		Fix:     "If the schema is not valid, correct it. Keep each $ref within the schema. Or else validate the value by other means.",
		Needs:   needs{calledTool, isUsersCall},
		Check: func(e *evidence) *match {
			for _, name := range []string{diagnose.OutputSchema, diagnose.InputSchema} {
				why := e.Fit(name).Unchecked
				if why != nil {
					return &match{Cause: "The " + name + " of " + e.Call.Name + " was not checked: " + diagnose.Clip(why.Error(), 300) + "."}
				}
			}
			return nil
		},
	}})
}

// OutputMismatch is the id of the rule that holds a result to its tool's outputSchema.
const OutputMismatch = "output-schema-mismatch"

func calledTool(e *evidence) bool { return e.Call != nil && e.Call.Method == "tools/call" }

func isUsersCall(e *evidence) bool { return e.Call != nil && !e.Walk.Foreign && !e.Attempt.Own }

// OutputFault says how a successful result breaks its tool's outputSchema, or returns "".
func OutputFault(tool chain.Tool, call *chain.Call) string {
	return describeOutput(tool.Name, diagnose.FitOf(tool, call, diagnose.OutputSchema))
}

func describeOutput(tool string, fit diagnose.Fit) string {
	switch {
	case fit.Absent:
		return tool + " declares an outputSchema, but its result has no structuredContent."
	case len(fit.Problems) > 0:
		return "The structuredContent of " + tool + " does not fit its outputSchema: " + schema.Sentence(fit.Problems) + "."
	}
	return ""
}

func unlistedArgument(e *evidence) *match {
	var unlisted, listed []string
	switch e.Call.Method {
	case "tools/call":
		tool, _ := e.Tools.Find(e.Call.Name)
		unlisted, listed = schema.Unlisted(tool.Schema, e.Call.Arguments)
	case "prompts/get":
		unlisted, listed = unlistedByPrompt(e)
	}
	if len(unlisted) == 0 {
		return nil
	}
	return &match{Cause: "Sent anyway, though " + e.Call.Name + " does not list " + list(unlisted) + ". It takes " + cmp.Or(list(listed), "no arguments") + "."}
}

func unlistedByPrompt(e *evidence) (unlisted, listed []string) {
	prompts := cmp.Or(e.Listing(chain.Prompts), &chain.Listing{}).Entries
	i := slices.IndexFunc(prompts, func(prompt chain.Entry) bool { return prompt.Key == e.Call.Name })
	if i < 0 {
		return nil, nil
	}
	for _, argument := range prompts[i].Arguments {
		listed = append(listed, argument.Name)
	}
	var given []string
	for name := range gjson.Parse(e.Call.Arguments).ForEach {
		given = append(given, name.Str)
	}
	return chain.Without(given, listed), listed
}
