package rules_test

import (
	"mcpwalk/flow/mcp"
	. "mcpwalk/internal/mock"
)

func cachingCases() []row {
	listed := func(hints string) setup {
		return on("tools/list", Answer(`{"resultType":"complete","tools":[],`+hints+`}`))
	}
	reading := requesting(mcp.Request{Method: "resources/read", Params: `{"uri":"a://b"}`})
	return []row{
		when("valid caching fields", modern, listed(`"ttlMs":6e4,"cacheScope":"public"`)),
		when("caching fields in an earlier era", listed(`"ttlMs":-1,"cacheScope":"mine"`)),
		when("a modern list without its fields", modern).warns("result-fields-missing").saying("tools/list", "resultType, ttlMs, cacheScope"),
		when("a resource without its fields", open, modern, reading, on("resources/read", Answer(`{"resultType":"complete","contents":[]}`))).
			warns("result-fields-missing").saying("resources/read", "lacks ttlMs, cacheScope"),
		when("a negative ttlMs", modern, listed(`"ttlMs":-1,"cacheScope":"public"`)).warns("cache-fields-invalid").saying("ttlMs is -1."),
		when("a fractional ttlMs", modern, listed(`"ttlMs":0.5,"cacheScope":"public"`)).warns("cache-fields-invalid").saying("ttlMs is 0.5."),
		when("caching fields of the wrong kind", modern, listed(`"ttlMs":"60","cacheScope":"Public"`)).
			warns("cache-fields-invalid").saying(`ttlMs is "60"`, `cacheScope is "Public"`),
		when("a null ttlMs in the discovery", open, calling("read", ""), on("server/discover", Answer(`{"ttlMs":null,`+Cacheable+`,"supportedVersions":["2026-07-28"]}`))).
			warns("cache-fields-invalid").saying("server/discover", "ttlMs is null"),
		when("pages with different scopes", modern, on("tools/list", InTurn(
			Answer(`{`+Cacheable+`,"tools":[],"nextCursor":"2"}`), Answer(`{"cacheScope":"public",`+Cacheable+`,"tools":[]}`)))).
			warns("cache-scope-mixed").saying("public", "private"),
	}
}
