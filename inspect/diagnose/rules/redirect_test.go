package rules_test

import (
	"fmt"
	"net/http"
	"strings"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func redirectCases() []row {
	return []row{
		demoFault("login-redirect").fails("connect login-redirect").on(trace.Proxy),
		when("a gate that does not say login", on("/mcp", redirect(302, "http://gate.test/gate?rd=x"))).fails("connect login-redirect"),
		when("the token endpoint is behind a sign-in", on("/token", redirect(302, "$/login"))).fails("token login-redirect"),
		demoFault("redirect-downgrade").fails("connect redirect-downgrade").saying("Meanwhile try https://", "/mcp/").and(advisesNoHTTP),
		when("https redirects to the same address on http", overTLS(nil), func(r *rig) { r.mock.On("/mcp", redirect(307, "http://"+r.mock.Listener.Addr().String()+"/mcp")) }).
			fails("connect redirect-downgrade").and(neverSays("Meanwhile")),
		demoFault("redirect-host").fails("connect redirect-other-host").on(trace.Settings).saying("give that URL"),
		when("the token endpoint has moved to another host", on("/token", redirect(307, "https://auth.test/token"))).fails("token redirect-other-host").on(trace.AuthServer),
		demoFault("redirect-subdomain").fails("connect redirect-subdomain").on(trace.Settings),
		demoFault("redirect-port").fails("connect redirect-other-port").on(trace.Proxy),
		demoFault("redirect-userinfo").fails("connect redirect-userinfo"),
		demoFault("redirect-post-to-get").fails("connect redirect-drops-post").on(trace.MCPServer),
		when("nginx adds a slash", on("/mcp", nginxPage(301, "Location", "$/mcp/"))).fails("connect redirect-drops-post").on(trace.Proxy).saying("location /mcp"),
		when("the token endpoint adds a slash", on("/token", redirect(302, "$/token/"))).fails("token redirect-drops-post").on(trace.AuthServer),
		demoFault("redirect-loop").fails("connect redirect-loop").saying("two layers"),
		when("https redirects to itself", overTLS(nil), on("/mcp", redirect(308, "$/mcp"))).fails("connect redirect-loop").saying("X-Forwarded-Proto"),
		when("a redirect without a Location", on("/mcp", Send(307, ""))).fails("connect redirect-invalid"),
		demoQuirk("slash-307").warns("redirect-followed").saying("307"),
	}
}

func redirect(status int, location string) http.HandlerFunc {
	return Send(status, "", "Location", location)
}

// neverSays wants the phrase in no finding.
func neverSays(phrase string) func(*rig) {
	return func(r *rig) {
		if text := fmt.Sprint(r.walk.Findings()); strings.Contains(text, phrase) {
			r.t.Errorf("a finding says %q", phrase)
		}
	}
}

func advisesNoHTTP(r *rig) {
	if v := r.walk.Verdict(); v != nil && strings.Contains(v.Fix, "http://") {
		r.t.Errorf("the fix has an http URL: %s", v.Fix)
	}
}
