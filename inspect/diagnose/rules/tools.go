package rules

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

const fixHeader = "Use a unique header token, on a string, integer or boolean that is reached through properties alone."

// A public tool list comes before the resource metadata, so it is looked at again then.
var toolsAndResource = steps{trace.StepTools, trace.StepResourceMetadata}

func toolRules() []Rule {
	shared := Rule{Step: trace.StepTools, Severity: trace.Warning, Owner: trace.MCPServer, Source: "MCP Tools, Data Types"}
	return family(shared, []Rule{{
		ID: "tool-list-invalid", Severity: trace.Error, Source: "MCP Tools",
		Harmless: always,
		Summary:  "The result of tools/list has no tools array.",
		Fix:      `Answer {"tools": [...]}, with an empty array if there are none.`,
		Needs:    needs{finished, callSucceeded, not(hasTools)},
		Check: func(e *evidence) *match {
			result := e.Call.Reply.Result
			if gjson.Get(result, "tools").IsArray() {
				return nil
			}
			return &match{Seen: diagnose.Clip(result, 200), Expected: `{"tools": […]}`}
		},
	}, {
		ID: "tool-header-invalid", Source: mcpTransport + ", Custom Headers from Tool Parameters",
		Summary: "A tool has an invalid x-mcp-header, so clients must leave it out of the list.",
		Fix:     fixHeader,
		Check: func(e *evidence) *match {
			var reasons []string
			for _, tool := range cmp.Or(e.Tools, &chain.Tools{}).Rejected {
				reasons = append(reasons, tool.Name+" ("+tool.Invalid.Error()+")")
			}
			return listing("Left out of the list, as clients must: %s.", reasons)
		},
	}, {
		ID: "tool-not-callable", Step: trace.StepCall, Severity: trace.Error, Source: mcpTransport + ", Custom Headers from Tool Parameters",
		Summary: "The tool has an invalid x-mcp-header, so no client may call it.",
		Fix:     fixHeader,
		Needs:   needs{haltedBy(trace.HaltInvalidTool)},
		Check:   func(e *evidence) *match { return &match{Exchange: noExchange, Seen: e.Halt.Detail} },
	}, {
		ID: "tool-schema-invalid", Source: "MCP Tools",
		Summary: "A tool's inputSchema is missing or is not of type object. Some clients then drop the whole list.",
		Fix:     `Give every tool an inputSchema with "type": "object".`,
		Check: func(e *evidence) *match {
			return toolsThat(e, "No inputSchema of type object: %s.", func(tool chain.Tool) bool { return gjson.Get(tool.Schema, "type").Str != "object" })
		},
	}, {
		ID: "tool-name-repeated", Source: "MCP Tools, Tool Names",
		Summary: "Two tools have one name, so a call can reach only one of them.",
		Fix:     "Give each its own name. If the pages overlap, correct the cursor.",
		Check: func(e *evidence) *match {
			count := map[string]int{}
			return toolsThat(e, "Listed more than once: %s.", func(tool chain.Tool) bool {
				count[tool.Name]++
				return count[tool.Name] == 2
			})
		},
	}, {
		ID: "tools-undeclared", Source: "MCP Tools, Capabilities",
		Summary: "The server lists tools, but does not declare the tools capability, so hosts may never ask for them.",
		Fix:     `Add "tools": {} to its capabilities.`,
		Needs: needs{hasTools, sessionOpen, func(e *evidence) bool {
			return !e.Session.Presumed() && !gjson.Get(e.Session.Capabilities, "tools").Exists()
		}},
	}, {
		ID:      "read-only-wants-write",
		Summary: "A tool is marked read-only, yet wants a write scope. Hosts may call it without asking.",
		Fix:     "Correct readOnlyHint if it writes, or else declare a read scope.",
		Check: func(e *evidence) *match {
			return toolsThat(e, "Marked read-only, yet wanting a write scope: %s.", func(tool chain.Tool) bool {
				return tool.ReadOnly && vendors.ContainsAny(strings.ToLower(strings.Join(tool.Scopes, " ")), "write", "delete")
			})
		},
	}, {
		ID: "scope-unadvertised", Severity: trace.Info, Source: "RFC 9728 §2", At: toolsAndResource,
		Summary: "A tool declares a scope that the resource does not advertise.",
		Fix:     "Check its spelling. A scope that is only for step-up need not be in scopes_supported.",
		Needs:   needs{resourceKnown},
		Check: func(e *evidence) *match {
			return toolsThat(e, "Declaring a scope that is not in scopes_supported: %s.", func(tool chain.Tool) bool {
				return len(e.Resource.Scopes) > 0 && len(chain.Without(tool.Scopes, e.Resource.Scopes)) > 0
			})
		},
	}, {
		ID: "no-security-schemes", Severity: trace.Info, Source: "ChatGPT's authentication guide", At: toolsAndResource,
		Summary: "A tool does not declare securitySchemes, so a host cannot know its scopes before it is refused.",
		Fix:     `Add "securitySchemes": [{"type": "oauth2", "scopes": […]}]. It is a convention, not part of MCP.`,
		Needs:   needs{challenged},
		Check: func(e *evidence) *match {
			return toolsThat(e, "No securitySchemes: %s.", func(tool chain.Tool) bool { return len(tool.Schemes) == 0 })
		},
	}, {
		ID: "no-read-only-hint", Severity: trace.Info,
		Summary: "A tool does not state readOnlyHint, so hosts treat it as one that writes.",
		Fix:     "Set annotations.readOnlyHint on every tool.",
		Check: func(e *evidence) *match {
			return toolsThat(e, "No readOnlyHint: %s.", func(tool chain.Tool) bool { return !tool.HasHint })
		},
	}, {
		ID: "write-not-retry-safe", Severity: trace.Info,
		Summary: "A destructive tool takes neither an expected version nor an idempotency key, and hosts and models do repeat calls.",
		Fix:     "Require both, or set idempotentHint if a repeat is harmless.",
		Check: func(e *evidence) *match {
			return toolsThat(e, "Destructive, with no expected version or idempotency key: %s.", func(tool chain.Tool) bool {
				return tool.Destructive && !safeToRepeat(tool)
			})
		},
	}})
}

func hasTools(e *evidence) bool { return e.Tools != nil && len(e.Tools.List) > 0 }

func safeToRepeat(tool chain.Tool) bool {
	takesKey := vendors.ContainsAny(strings.ToLower(tool.Schema), "version", "idempot", "etag", "revision")
	return takesKey || gjson.Get(tool.JSON, "annotations.idempotentHint").Bool()
}

// toolsThat makes one match of all the tools that have a flaw.
func toolsThat(e *evidence, cause string, flawed func(chain.Tool) bool) *match {
	if !hasTools(e) || halted(e) {
		return nil
	}
	var names []string
	for _, tool := range e.Tools.List {
		if flawed(tool) {
			names = append(names, tool.Name)
		}
	}
	m := listing(cause, names)
	if m != nil {
		m.Exchange = e.Walk.Latest(trace.StepTools).Last(trace.ForMCP)
	}
	return m
}
