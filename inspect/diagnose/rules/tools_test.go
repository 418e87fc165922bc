package rules_test

import . "mcpwalk/internal/mock"

func toolCases() []row {
	const object = `"inputSchema":{"type":"object"}`
	listing := func(members string) setup { return on("tools/list", OneTool(members)) }
	badHeader := on("tools/list", Answer(`{`+Cacheable+`,"tools":[{"name":"t","inputSchema":{"type":"object","properties":{"a":{"type":"string","x-mcp-header":""}}}}]}`))
	return []row{
		when("no tools array", on("tools/list", Answer(`{"items":[]}`))).fails("tools tool-list-invalid").saying("items"),
		when("an empty tools array", on("tools/list", Answer(`{"tools":[]}`))),
		when("an invalid x-mcp-header is listed", modern, badHeader).warns("tool-header-invalid").saying(": t ("),
		when("an invalid x-mcp-header is called", modern, badHeader, calling("t", `{"a":"x"}`)).fails("call tool-not-callable").and(posts("tools/call", 0)),
		when("a schema without a type", listing(`"inputSchema":{}`)).warns("tool-schema-invalid").saying(": t."),
		when("pages that overlap", on("tools/list", InTurn(Answer(`{"tools":[{"name":"a",`+object+`}],"nextCursor":"2"}`), Answer(`{"tools":[{"name":"a",`+object+`}]}`)))).
			warns("tool-name-repeated").saying(": a."),
		when("tools without the capability", on("initialize", Answer(`{"protocolVersion":"2025-11-25","capabilities":{}}`))).warns("tools-undeclared"),
		demoQuirk("untidy-tools").warns("read-only-wants-write").remarks("no-read-only-hint", "scope-unadvertised", "no-security-schemes").saying("preview_note"),
		when("a destructive tool", listing(object+`,"annotations":{"destructiveHint":true}`)).remarks("write-not-retry-safe"),
		when("a destructive tool that is idempotent", listing(object+`,"annotations":{"destructiveHint":true,"idempotentHint":true}`)).without("write-not-retry-safe"),
	}
}
