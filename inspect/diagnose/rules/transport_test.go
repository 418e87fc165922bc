package rules_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func transportCases() []row {
	resolving := func(addresses ...string) setup {
		return recorded(trace.StepConnect, trace.Response{Status: 401, Peer: trace.Peer{Resolved: addresses}})
	}
	taking := func(step trace.Step, took time.Duration) setup {
		return recorded(step, trace.Response{Status: 200, Timing: trace.Timing{Total: took}})
	}
	cases := []row{
		when("the name does not resolve", func(r *rig) { r.config.Endpoint = "https://mcp.test/mcp" }).fails("connect dns-failed").saying("mcp.test"),
		when("the challenge names an internal host", on("/mcp", pointingTo("https://app.test/meta"))).
			fails("resource-metadata dns-failed").on(trace.MCPServer).saying("resource_metadata"),
		when("the issuer is an internal host", listing("https://auth.test")).fails("server-metadata dns-failed").on(trace.MCPServer).saying("authorization_servers"),
		when("the token endpoint is an internal host", publishing(`"token_endpoint":"https://auth.test/token",`)).
			fails("token dns-failed").on(trace.AuthServer).saying("https://auth.test/token"),
		when("nothing listens", func(r *rig) { r.config.Endpoint = "http://" + r.deafAddress() + "/mcp" }).fails("connect connection-refused"),
		when("there is no route to the host", noRoute).fails("connect unreachable"),
		when("the proxy is down", deadProxy).fails("connect proxy-failed").on(trace.Settings),

		demoFault("tls-untrusted").fails("connect tls-untrusted").saying("signed by CN=Demo Notes CA"),
		when("a self-signed certificate", overTLS(nil), trustingNone).fails("connect tls-untrusted").saying("self-signed"),
		when("a certificate without its chain", overTLS(&tls.Config{Certificates: []tls.Certificate{loneLeaf()}}), trustingNone).fails("connect tls-untrusted").saying("It came alone"),
		demoFault("tls-expired").fails("connect tls-expired"),
		demoFault("tls-wrong-name").fails("connect tls-wrong-name").saying("notes.invalid"),
		when("https to a plain port", withScheme("https")).fails("connect not-tls").on(trace.Settings),
		when("the handshake wants a certificate", overTLS(&tls.Config{ClientAuth: tls.RequireAnyClientCert})).fails("connect tls-client-certificate"),
		when("nginx wants a certificate", on("/mcp", Send(400, "No required SSL certificate was sent"))).fails("connect tls-client-certificate"),
		when("only TLS 1.1", overTLS(&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11})).fails("connect tls-failed"),

		when("a public server names loopback", overTLS(nil), asPublic, func(r *rig) { r.mock.On("/mcp", pointingTo(r.mock.URL+ResourcePath)) }).
			fails("resource-metadata private-address").saying("not contacted"),
		when("a public server sends the browser to loopback", overTLS(nil), asPublic, inBrowser(neverReturns), func(r *rig) { publishing(`"authorization_endpoint":"` + r.mock.URL + `/authorize",`)(r) }).
			fails("authorize private-address").saying("not opened"),
		when("only public addresses", resolving("203.0.113.7", "2001:db8::1")),
		when("a private address among them", resolving("203.0.113.7", "100.64.0.5")).warns("private-address-only").saying("100.64.0.5"),
		when("no IPv4 address", resolving("2001:db8::1")).warns("private-address-only"),

		demoFault("insecure-endpoint").fails("server-metadata insecure-url").saying("token_endpoint", "https://auth.invalid/token"),
		when("a script for a login page", publishing(`"authorization_endpoint":"javascript:alert(1)",`)).fails("server-metadata insecure-url").saying("authorization_endpoint"),
		when("a relative token endpoint", publishing(`"token_endpoint":"/token",`)).fails("server-metadata insecure-url").saying("not an absolute URL"),
		when("an issuer on plain http", listing("http://auth.test")).fails("resource-metadata insecure-url").saying("https://auth.test"),
		when("a pointer on plain http", on("/mcp", pointingTo("http://app.test/meta"))).fails("resource-metadata insecure-url").saying("https://app.test/meta"),
		when("a relative pointer", on("/mcp", pointingTo(ResourcePath))).fails("resource-metadata invalid-url"),

		demoFault("buffered-stream", impatient).fails("connect stream-stalled").on(trace.Proxy).timingOut(),
		when("a stream with only comments", impatient, on("tools/call", Streaming(": ping\n\n", "", Stall))).fails("call stream-stalled").on(trace.MCPServer).timingOut(),
		when("a silent token endpoint", impatient, on("/token", postsInTurn(Stall))).fails("token timeout").on(trace.AuthServer).timingOut(),
		when("a slow token", taking(trace.StepToken, 11*time.Second)).warns("slow-reply").saying("11s"),
		when("a refresh may take longer", taking(trace.StepRefresh, 11*time.Second)),
		when("a slow refresh", taking(trace.StepRefresh, 31*time.Second)).warns("slow-reply"),

		when("another protocol", on("/mcp", notHTTP)).fails("connect malformed-http"),
		when("a cursor that repeats", on("tools/list", Answer(`{"tools":[],"nextCursor":"same"}`))).fails("tools limit-exceeded").saying("cursor"),
		when("huge metadata", on(ServerPath, Send(200, strings.Repeat(" ", 1<<20+1)))).fails("server-metadata limit-exceeded").saying("1 MiB"),
		when("a deeply nested result", on("tools/call", Answer(strings.Repeat("[", 1001)+strings.Repeat("]", 1001)))).fails("call limit-exceeded").saying("1000 levels"),

		when("a teapot", on("/mcp", Send(418, "short and stout"))).fails("connect unexpected-reply").saying("418: short and stout", "The server says"),
		when("the endpoint crashes", on("/mcp", Send(500, "panic"))).fails("connect server-error").on(trace.MCPServer).saying("panic"),
		when("a tool crashes", on("tools/call", Send(500, "boom"))).fails("call server-error").saying("verifier"),
		when("a tool crashes with a code", on("tools/call", RPCError(500, -32602, "x"))).fails("call server-error"),
		when("the token endpoint crashes", on("/token", Send(500, ""))).fails("token server-error").on(trace.AuthServer),
		when("the proxy's own 503", on("/token", postsInTurn(nginxPage(503)))).fails("token server-error").on(trace.Proxy),
		when("the person gives up", cancellingAt("/token")).fails("token cancelled"),
	}
	for route, step := range map[string]string{
		"/mcp": "connect", ResourcePath: "resource-metadata", ServerPath: "server-metadata", "/register": "register",
		"/authorize": "authorize", "/token": "token", "initialize": "session", "tools/list": "tools", "tools/call": "call",
	} {
		cases = append(cases,
			when("the connection is cut at "+step, on(route, HangUp)).fails(step+" connection-cut"),
			when("the reply is cut short at "+step, on(route, Send(200, `{"jsonrpc":`, "Content-Length", "500"))).fails(step+" connection-cut"),
		)
	}
	return cases
}

func withScheme(scheme string) setup {
	return func(r *rig) { r.config.Endpoint = scheme + "://" + r.mock.Listener.Addr().String() + "/mcp" }
}

func trustingNone(r *rig) { r.config.TLS.RootCAs = x509.NewCertPool() }

// loneLeaf is a certificate for loopback, without that of the CA which signed it.
func loneLeaf() tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	leaf := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	issuer := &x509.Certificate{Subject: pkix.Name{CommonName: "Intermediate"}}
	_, issuerKey, _ := ed25519.GenerateKey(nil)
	der, _ := x509.CreateCertificate(rand.Reader, leaf, issuer, public, issuerKey)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
}

func noRoute(r *rig) {
	r.config.Dial = func(context.Context, *net.Dialer, string) (net.Conn, error) {
		return nil, errors.New("no route to host")
	}
}

func deadProxy(r *rig) {
	r.config.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: r.deafAddress()})
}

func cancellingAt(route string) setup {
	return func(r *rig) {
		ctx, cancel := context.WithCancel(r.ctx)
		r.ctx = ctx
		r.mock.On(route, postsInTurn(func(w http.ResponseWriter, request *http.Request) {
			cancel()
			Stall(w, request)
		}))
	}
}

func notHTTP(w http.ResponseWriter, _ *http.Request) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	_, _ = io.WriteString(conn, "SSH-2.0-OpenSSH_9.2\r\n")
	_ = conn.Close()
}
