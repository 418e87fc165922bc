package rules

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// onTools makes one finding of all the tools that match.
func onTools(cause string, matches func(e *evidence, tool chain.Tool) bool) func(*evidence) *hit {
	return func(e *evidence) *hit {
		if e.Tools == nil || e.halt.Kind != "" {
			return nil
		}
		var names []string
		for _, tool := range e.Tools.List {
			if matches(e, tool) {
				names = append(names, tool.Name)
			}
		}
		return found(e.walk.Latest(trace.StepTools).Last(trace.ForMCP), cause, list(names)).when(len(names) > 0)
	}
}

func toolRules() []Rule {
	const step, convention = trace.StepTools, "ChatGPT's authentication guide"
	const scopeChallenge = mcpAuth + ", Scope Challenge Handling"
	const fixHeader = "Use a unique header token, on a string, integer or boolean that is reached through properties alone."
	// A public list comes before the resource metadata, so it is looked at again then.
	withResource := []trace.Step{step, trace.StepResourceMetadata}
	return []Rule{{
		ID: "tool-list-invalid", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTools,
		Summary: "The result of tools/list has no tools array.",
		Fix:     "Answer {\"tools\": [...]}, with an empty array if there are none.",
		check: func(e *evidence) *hit {
			if e.ending() != trace.CallOK || e.halt.Kind != "" || e.Tools != nil && len(e.Tools.List) > 0 {
				return nil
			}
			result := e.x.Call.Reply.Result
			return found(e.x, "").saw(clip(result, 200), `{"tools": […]}`).when(!gjson.Get(result, "tools").IsArray())
		},
	}, {
		ID: "tool-header-invalid", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTransport + ", Custom Headers from Tool Parameters",
		Summary: "A tool has an invalid x-mcp-header, so clients must leave it out of the list.",
		Fix:     fixHeader,
		check: func(e *evidence) *hit {
			if e.Tools == nil || len(e.Tools.Rejected) == 0 {
				return nil
			}
			var reasons []string
			for _, tool := range e.Tools.Rejected {
				reasons = append(reasons, tool.Name+" ("+tool.Invalid.Error()+")")
			}
			return found(e.x, "Left out of the list, as clients must: %s.", list(reasons))
		},
	}, {
		ID: "tool-not-callable", Step: trace.StepCall, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpTransport + ", Custom Headers from Tool Parameters",
		Summary: "The tool has an invalid x-mcp-header, so no client may call it.",
		Fix:     fixHeader,
		check: func(e *evidence) *hit {
			return found(nil, "").saw(e.halt.Detail, "").when(e.halt.Kind == trace.HaltInvalidTool)
		},
	}, {
		ID: "tool-schema-invalid", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTools,
		Summary: "A tool's inputSchema is missing or is not of type object. Some clients then drop the whole list.",
		Fix:     "Give every tool an inputSchema with \"type\": \"object\".",
		check: onTools("No inputSchema of type object: %s.", func(_ *evidence, tool chain.Tool) bool {
			return gjson.Get(tool.Schema, "type").Str != "object"
		}),
	}, {
		ID: "tool-name-repeated", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTools + ", Tool Names",
		Summary: "Two tools have one name, so a call can reach only one of them.",
		Fix:     "Give each its own name. If the pages overlap, correct the cursor.",
		check: func(e *evidence) *hit {
			count := map[string]int{}
			return onTools("Listed more than once: %s.", func(_ *evidence, tool chain.Tool) bool {
				count[tool.Name]++
				return count[tool.Name] == 2
			})(e)
		},
	}, {
		ID: "tools-undeclared", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTools + ", Capabilities",
		Summary: "The server lists tools, but does not declare the tools capability, so hosts may never ask for them.",
		Fix:     "Add \"tools\": {} to its capabilities.",
		check: func(e *evidence) *hit {
			listed := e.Tools != nil && len(e.Tools.List) > 0
			return found(e.x, "").when(listed && e.Session != nil && !gjson.Get(e.Session.Capabilities, "tools").Exists())
		},
	}, {
		ID: "read-only-wants-write", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTools + ", Data Types",
		Summary: "A tool is marked read-only, yet wants a write scope. Hosts may call it without asking.",
		Fix:     "Correct readOnlyHint if it writes, or else declare a read scope.",
		check: onTools("Marked read-only, yet wanting a write scope: %s.", func(_ *evidence, tool chain.Tool) bool {
			return tool.ReadOnly && slices.ContainsFunc(tool.Scopes, func(scope string) bool { return containsAny(strings.ToLower(scope), "write", "delete") })
		}),
	}, {
		ID: "scope-unadvertised", Step: step, Severity: trace.Info, Owner: trace.MCPServer, Source: "RFC 9728 §2", at: withResource,
		Summary: "A tool declares a scope that the resource does not advertise.",
		Fix:     "Check its spelling. A scope that is only for step-up need not be in scopes_supported.",
		check: onTools("Declaring a scope that is not in scopes_supported: %s.", func(e *evidence, tool chain.Tool) bool {
			return e.Resource != nil && len(e.Resource.Scopes) > 0 && len(chain.Without(tool.Scopes, e.Resource.Scopes)) > 0
		}),
	}, {
		ID: "no-security-schemes", Step: step, Severity: trace.Info, Owner: trace.MCPServer, Source: convention, at: withResource,
		Summary: "A tool does not declare securitySchemes, so a host cannot know its scopes before it is refused.",
		Fix:     "Add \"securitySchemes\": [{\"type\": \"oauth2\", \"scopes\": […]}]. It is a convention, not part of MCP.",
		check: onTools("No securitySchemes: %s.", func(e *evidence, tool chain.Tool) bool {
			return e.Challenge != nil && len(tool.Schemes) == 0
		}),
	}, {
		ID: "no-read-only-hint", Step: step, Severity: trace.Info, Owner: trace.MCPServer, Source: mcpTools + ", Data Types",
		Summary: "A tool does not state readOnlyHint, so hosts treat it as one that writes.",
		Fix:     "Set annotations.readOnlyHint on every tool.",
		check:   onTools("No readOnlyHint: %s.", func(_ *evidence, tool chain.Tool) bool { return !tool.HasHint }),
	}, {
		ID: "write-not-retry-safe", Step: step, Severity: trace.Info, Owner: trace.MCPServer, Source: mcpTools + ", Data Types",
		Summary: "A destructive tool takes neither an expected version nor an idempotency key, and hosts and models do repeat calls.",
		Fix:     "Require both, or set idempotentHint if a repeat is harmless.",
		check: onTools("Destructive, with no expected version or idempotency key: %s.", func(_ *evidence, tool chain.Tool) bool {
			return tool.Destructive && !gjson.Get(tool.JSON, "annotations.idempotentHint").Bool() && !containsAny(strings.ToLower(tool.Schema), "version", "idempot", "etag", "revision")
		}),
	}, {
		ID: "scope-error-unnamed", Severity: trace.Warning, Owner: trace.MCPServer, Source: scopeChallenge, at: mcpSteps,
		Summary: "The 403 names a scope, but not error=\"insufficient_scope\", so hosts will not step up.",
		Fix:     "Add error=\"insufficient_scope\" to WWW-Authenticate (go-sdk's RequireBearerToken leaves it out).",
		check: func(e *evidence) *hit {
			return found(e.x, "").when(e.ending() == trace.CallNeedsScope && e.x.Call.Challenge.Param("error") == "")
		},
	}, {
		ID: "step-up-no-pointer", Step: trace.StepCall, Severity: trace.Warning, Owner: trace.MCPServer, Source: scopeChallenge,
		Summary: "The insufficient_scope challenge has no resource_metadata.",
		Fix:     "Send it as on the 401, so that a client with no saved discovery can step up.",
		check: func(e *evidence) *hit {
			return found(e.x, "").when(e.ending() == trace.CallNeedsScope && e.x.Call.Challenge.Pointer() == "")
		},
	}}
}
