package rules_test

import (
	"slices"
	"testing"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

func TestRulesAreCompleteAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, rule := range rules.All() {
		if seen[rule.ID] || slices.Contains(trace.ChainSteps, trace.Step(rule.ID)) || slices.Contains([]string{rule.Summary, rule.Fix, rule.Source}, "") {
			t.Errorf("%+v", rule)
		}
		seen[rule.ID] = true
	}
}

// These replies cannot be had on loopback, or not quickly. The binary's tests cover the others.
func TestRulesOnRecordedReplies(t *testing.T) {
	failed := func(kind trace.FailureKind) trace.Response {
		return trace.Response{Failure: &trace.Failure{Kind: kind}}
	}
	resolved := func(addresses ...string) trace.Response {
		return trace.Response{Status: 401, Peer: trace.Peer{Resolved: addresses}, Headers: parse.Pairs("WWW-Authenticate", "Bearer a=b c=d")}
	}
	const secure = "https://mcp.test/mcp"
	for _, c := range []struct {
		step     trace.Step
		url      string
		response trace.Response
		want     []string
	}{
		{trace.StepConnect, secure, failed(trace.FailDNS), []string{"dns-failed"}},
		{trace.StepConnect, secure, failed(trace.FailUnreachable), []string{"unreachable"}},
		{trace.StepConnect, secure, failed(trace.FailProxy), []string{"proxy-failed"}},
		{trace.StepConnect, secure, failed(trace.FailTLS), []string{"tls-failed"}},
		{trace.StepToken, secure, failed(trace.FailPrivate), []string{"private-address"}},
		{trace.StepConnect, secure, resolved("203.0.113.7", "2001:db8::1"), nil},
		{trace.StepConnect, secure, resolved("203.0.113.7", "100.64.0.5"), []string{"private-address-only"}},
		{trace.StepConnect, secure, resolved("2001:db8::1"), []string{"private-address-only"}},
		{trace.StepChallenge, "http://mcp.test/mcp", resolved(), []string{"cleartext-endpoint", "challenge-malformed", "no-pointer"}},
		{trace.StepToken, secure, trace.Response{Status: 200, Timing: trace.Timing{Total: 11 * time.Second}}, []string{"slow-reply"}},
		{trace.StepRefresh, secure, trace.Response{Status: 200, Timing: trace.Timing{Total: 11 * time.Second}}, nil},
	} {
		record := chain.NewRecorder(new(redact.Log))
		record.Append(trace.Event{Start: &trace.Start{URL: c.url}})
		span := record.Begin(trace.Began{Step: c.step})
		c.response.ID = span.Request(trace.Request{Purpose: trace.ForMCP, Method: "POST", URL: c.url, Body: `{"jsonrpc":"2.0","id":1,"method":"ping"}`})
		if span.Response(c.response); c.response.Failure != nil {
			span.Append(trace.Event{Halt: &trace.Halt{Kind: trace.HaltReply}})
		}
		var got []string
		for _, f := range span.End(trace.Ended{}, rules.Judge) {
			got = append(got, f.Rule)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s %+v: found %v, want %v", c.step, c.response, got, c.want)
		}
	}
}
