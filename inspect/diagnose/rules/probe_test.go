package rules_test

import (
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

func TestForeignOriginIsAllowedOnlyWhereAPublicServerInvitesIt(t *testing.T) {
	const origin = "https://foreign.test"
	for _, c := range []struct {
		url, allowed string
		want         trace.Severity
	}{
		{"https://mcp.test/mcp", "*", trace.Info},
		{"https://mcp.test/mcp", origin, trace.Info},
		{"https://mcp.test/mcp", "https://app.test", trace.Warning},
		{"https://mcp.test/mcp", "", trace.Warning},
		{"http://localhost/mcp", "*", trace.Warning},
	} {
		record := chain.NewRecorder(new(redact.Log))
		record.Append(trace.Event{Start: &trace.Start{URL: c.url}})
		span := record.Begin(trace.Began{Step: trace.StepProbe})
		id := span.Request(trace.Request{Purpose: trace.ProbeOrigin, Method: "POST", URL: c.url, Headers: parse.Pairs("Origin", origin)})
		span.Response(trace.Response{ID: id, Status: 200, Headers: parse.Pairs("Access-Control-Allow-Origin", c.allowed)})
		findings := span.End(trace.Ended{}, rules.Judge)
		if len(findings) != 1 || findings[0].Rule != "origin-unchecked" || findings[0].Severity != c.want {
			t.Errorf("%+v: found %+v", c, findings)
		}
	}
}
