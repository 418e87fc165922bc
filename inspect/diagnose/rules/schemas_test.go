package rules_test

import (
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	. "mcpwalk/internal/mock"
)

func callingChecked(arguments string) setup {
	return walking(flow.OnDemand, func(r *rig, walker *flow.Walker) {
		_, _ = walker.Call(r.ctx, flow.Request{Request: mcp.ToolCall("t", arguments), Checked: true})
	})
}

func schemaCases() []row {
	const counted = `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`
	declaring := on("tools/list", OneTool(`"inputSchema":`+counted+`,"outputSchema":`+counted))
	giving := func(members string) setup { return on("tools/call", Answer(`{"content":[]`+members+`}`)) }
	fitting := callingChecked(`{"n":1}`)
	return []row{
		when("arguments and result fit", declaring, giving(`,"structuredContent":{"n":1}`), fitting).without("arguments-invalid", "output-schema-mismatch"),
		when("an argument of the wrong type", declaring, giving(`,"structuredContent":{"n":1}`), callingChecked(`{"n":"1"}`)).
			warns("arguments-invalid").saying("n must be of type integer, not string").and(posts("tools/call", 1)),
		when("a result of the wrong shape", declaring, giving(`,"structuredContent":{}`), fitting).warns("output-schema-mismatch").saying("lacks n"),
		when("a result without structuredContent", declaring, giving(""), fitting).warns("output-schema-mismatch").saying("has no structuredContent"),
		when("a misspelt argument", declaring, giving(`,"structuredContent":{"n":1}`), callingChecked(`{"n":1,"m":2}`)).
			warns("argument-unlisted").saying("does not list m. It takes n."),
		when("a misspelt member of an argument", on("tools/list", OneTool(`"inputSchema":{"type":"object","properties":{"owner":{"properties":{"email":{}}}}}`)),
			callingChecked(`{"owner":{"emial":""}}`)).warns("argument-unlisted").saying("does not list owner.emial. It takes owner.email."),
		when("an argument that the schema leaves room for", on("tools/list", OneTool(`"inputSchema":{"type":"object","properties":{"n":{}},"additionalProperties":true}`)),
			callingChecked(`{"m":2}`)).without("argument-unlisted", "schema-unchecked"),
		when("an outputSchema with a pattern that Go cannot read", on("tools/list", OneTool(`"inputSchema":{"type":"object"},"outputSchema":{"pattern":"(?=a)"}`)),
			giving(`,"structuredContent":{}`), fitting).warns("schema-unchecked").saying("The outputSchema of t was not checked"),
		when("an inputSchema that is not valid", on("tools/list", OneTool(`"inputSchema":{"type":"object","required":true}`)), fitting).
			warns("schema-unchecked").saying("The inputSchema of t was not checked: the schema is not valid"),
		when("a failure without structuredContent", declaring, giving(`,"isError":true`), fitting).without("output-schema-mismatch"),
	}
}
