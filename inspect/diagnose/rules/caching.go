package rules

import (
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// cachingRules cover the hints that 2026-07-28 requires on the results that a client may keep.
func cachingRules() []Rule {
	shared := Rule{Severity: trace.Warning, Owner: trace.MCPServer, At: mcpSteps}
	return family(shared, []Rule{{
		ID: "result-fields-missing", Source: mcpResults + "; MCP Caching, Cacheable Results",
		Summary: "A list, a resource or the reply to server/discover lacks fields that 2026-07-28 requires, and strict clients may refuse it.",
		Fix:     "Send resultType, ttlMs and cacheScope.",
		Check: eachCacheable(func(method string, result gjson.Result) *match {
			var missing []string
			for _, name := range []string{"resultType", "ttlMs", "cacheScope"} {
				if !result.Get(name).Exists() {
					missing = append(missing, name)
				}
			}
			return listing("The result of "+method+" lacks %s, which 2026-07-28 requires.", missing)
		}),
	}, {
		ID: "cache-fields-invalid", Source: "MCP Caching, Cacheable Model",
		Summary: "A result's ttlMs or cacheScope has a value that is not allowed. Clients ignore it, or refuse the result.",
		Fix:     `Send ttlMs as a whole number of milliseconds, 0 or more, and cacheScope as "public" or "private".`,
		Check: eachCacheable(func(method string, result gjson.Result) *match {
			var problems []string
			ttl, scope := result.Get("ttlMs"), result.Get("cacheScope")
			if ttl.Exists() && !isMilliseconds(ttl) {
				problems = append(problems, "ttlMs is "+asGiven(ttl))
			}
			if scope.Exists() && scope.Str != "public" && scope.Str != "private" {
				problems = append(problems, "cacheScope is "+asGiven(scope))
			}
			return listing("The result of "+method+" has invalid caching fields: %s.", problems)
		}),
	}, {
		ID: "cache-scope-mixed", Source: "MCP Caching, Interaction with Pagination",
		Summary: "One page of a list is public and another is private, so a shared cache may give a part of one person's list to another.",
		Fix:     "Give every page of a list the same cacheScope: private, if any of it depends on who asks.",
		Check:   mixesScopes,
	}})
}

func isMilliseconds(value gjson.Result) bool {
	return value.Type == gjson.Number && value.Num >= 0 && value.Num == math.Trunc(value.Num)
}

func isCacheable(x *exchange) bool {
	methods := []string{"server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read"}
	if !x.IsModern() || !slices.Contains(methods, x.RPC.Method) || x.Call == nil {
		return false
	}
	// An earlier era's server may answer an unknown method with an empty result.
	isAgreed := x.RPC.Method != "server/discover" || slices.Contains(x.OfferedVersions(), chain.Modern)
	return isAgreed && x.Call.Ending == trace.CallOK && x.Call.ResultType != chain.InputRequired
}

// eachCacheable makes a check of the first cacheable result that has a match.
func eachCacheable(check func(method string, result gjson.Result) *match) func(*evidence) *match {
	return eachReply(trace.ForMCP, func(_ *evidence, x *exchange) *match {
		if !isCacheable(x) {
			return nil
		}
		return check(x.RPC.Method, gjson.Parse(x.Call.Reply.Result))
	})
}

func mixesScopes(e *evidence) *match {
	firstScopes := map[string]string{} // by method
	return eachReply(trace.ForMCP, func(_ *evidence, x *exchange) *match {
		if !isCacheable(x) {
			return nil
		}
		scope := gjson.Get(x.Call.Reply.Result, "cacheScope").Str
		if !gjson.Get(x.RPC.Params, "cursor").Exists() {
			firstScopes[x.RPC.Method] = scope
		}
		first := firstScopes[x.RPC.Method]
		if first == "" || scope == "" || scope == first {
			return nil
		}
		return &match{Cause: "The pages of " + x.RPC.Method + " differ in their cacheScope.", Seen: scope, Expected: first}
	})(e)
}
