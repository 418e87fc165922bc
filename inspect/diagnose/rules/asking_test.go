package rules_test

import (
	"net/http"

	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func askingCases() []row {
	const elicit, sample, page = "elicitation/create", "sampling/createMessage", "https://pay.example/link?step=1"
	asked := func(name string, reply http.HandlerFunc, setups ...setup) row {
		first := []setup{open, calling("write", ""), on("tools/call", reply), on("", Send(202, ""))}
		return when(name, append(first, setups...)...).and(posts("tools/call", 1))
	}
	declaring := func(capabilities string) setup {
		return requesting(mcp.Request{Method: "tools/call", Params: `{"name":"write","_meta":{"io.modelcontextprotocol/clientCapabilities":` + capabilities + `}}`})
	}
	return []row{
		asked("sampling that was not declared", Asking(sample, "{}"), modern).fails("call capability-undeclared").on(trace.MCPServer).saying("never declared sampling"),
		asked("roots that were not declared", Asking("roots/list", "{}"), modern).fails("call capability-undeclared").saying("never declared roots"),
		asked("sampling on an earlier era's stream", AskingOnStream(sample, "{}")).warns("capability-undeclared").saying("never declared sampling"),
		asked("a ping on an earlier era's stream", AskingOnStream("ping", "{}")),
		asked("a page for a client that takes only forms", Asking(elicit, PageRequest(page)), modern, declaring(`{"elicitation":{}}`)).
			fails("call capability-undeclared").saying("elicitation.url"),
		asked("sampling that the user declared", Asking(sample, "{}"), modern, declaring(`{"sampling":{}}`)).fails("call input-unsupported").on(trace.Settings),
		asked("a question of an unknown kind", Asking("survey/create", "{}"), modern).fails("call input-request-invalid").saying("survey/create"),
		asked("a form without a schema", Asking(elicit, `{"message":"Who?"}`), modern).fails("call input-request-invalid").on(trace.MCPServer),
		asked("a form that nobody fills in", Asking(elicit, `{"message":"Who?","requestedSchema":{}}`), modern).fails("call input-required").saying("Who?"),

		asked("a page that nobody visits", Asking(elicit, PageRequest(page)), modern).fails("call visit-required").saying(page, "Link your account."),
		asked("a page on an earlier era's stream", AskingOnStream(elicit, PageRequest(page))).fails("call visit-required").saying(page),
		asked("a page in an earlier era's error", RequiringVisit(page)).fails("call visit-required").saying(page),
		asked("a page over plain http", Asking(elicit, PageRequest("http://pay.example/")), modern).fails("call visit-url-insecure").saying("http://pay.example/"),
		asked("a page that is a file", RequiringVisit("file:///notes.txt")).fails("call visit-url-insecure").without("visit-asked"),
		when("a page for check's own call", on("tools/call", RequiringVisit(page))).remarks("visit-asked").saying(page),
		when("a page whose URL holds the token", on("tools/call", RequiringVisit(page+"&t="+Token))).warns("visit-url-has-token"),
	}
}
