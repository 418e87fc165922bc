package rules_test

import (
	"net/http"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func gatewayCases() []row {
	return []row{
		demoFault("host-check").fails("tools host-header-refused").on(trace.MCPServer),
		when("a 403 about the Host header", on("/mcp", Send(403, "Invalid Host header"))).fails("connect host-header-refused"),
		demoFault("bot-block").fails("connect bot-block").on(trace.Proxy),
		when("a block that says so in words", on("/register", page(403, "Your request has been blocked"))).fails("register bot-block"),
		when("a CDN's 403 page", on("/token", page(403, "Sorry", "Server", "CloudFront"))).fails("token bot-block"),
		demoFault("metadata-429").fails("resource-metadata rate-limited").on(trace.MCPServer).saying("Retry-After: 60"),
		when("a rate limit on tokens", on("/token", Send(429, "", "Retry-After", "60"))).fails("token rate-limited").on(trace.AuthServer),
		demoFault("session-cap").fails("session session-cap"),
		demoFault("bad-gateway").fails("connect bad-gateway").on(trace.Proxy),
		when("a 504 for the metadata", on(ServerPath, Send(504, ""))).fails("server-metadata bad-gateway"),
		when("a 431", on("initialize", Send(431, ""))).fails("session header-too-large").on(trace.Proxy),
		when("nginx finds the header too large", on("initialize", page(400, "Request Header Or Cookie Too Large"))).fails("session header-too-large"),
		when("http to a TLS port", overTLS(nil), withScheme("http")).fails("connect needs-tls").on(trace.Settings),
		when("an endpoint advertised with http", on("/register", Send(400, "The plain HTTP request was sent to HTTPS port"))).fails("register needs-tls").on(trace.AuthServer),
		when("a 413", on("/register", Send(413, ""))).fails("register body-too-large").on(trace.Proxy),
		when("nginx refuses the endpoint", on("/mcp", nginxPage(403))).fails("connect proxy-refused").on(trace.Proxy),
		when("nginx refuses one call", on("tools/call", nginxPage(403))).fails("call proxy-refused"),
	}
}

func page(status int, body string, headers ...string) http.HandlerFunc {
	return Send(status, "<html>"+body+"</html>", append([]string{"Content-Type", "text/html"}, headers...)...)
}

func nginxPage(status int, headers ...string) http.HandlerFunc {
	return page(status, "<h1>"+http.StatusText(status)+"</h1><hr><center>nginx</center>", headers...)
}
