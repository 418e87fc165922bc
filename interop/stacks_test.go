//go:build interop

package interop

import (
	"cmp"
	"testing"
)

// app is a kind of MCP server.
type app struct {
	launcher   *launcher
	kind, path string
}

var (
	typeScript = app{nodeLauncher, "sdk1", "/mcp"}
	oldSSE     = app{nodeLauncher, "sse", "/sse"}
	fastMCP    = app{pythonLauncher, "fastmcp", "/mcp"}
	pythonSDK  = app{pythonLauncher, "python-sdk", "/mcp"}
)

// stack is a deployment: an MCP server, oidc-provider, and any proxy in front of each.
type stack struct {
	app           app
	options       options
	proxy         proxy
	provider      options
	providerProxy proxy
}

// proxy is nginx if it has nginx's rules, and HAProxy if it has replicas.
type proxy struct {
	nginx    string // the directives of its server block
	haproxy  string // the rules of its listen section
	replicas int
	hidden   bool // the server behind it is not told the public origin
}

// start returns the URL of the stack's MCP endpoint.
func (s stack) start(t *testing.T) string {
	t.Helper()
	s.provider.Approves = true
	s.options.Issuer = s.providerProxy.serve(t, nodeLauncher, "provider", s.provider)
	return s.proxy.serve(t, s.app.launcher, s.app.kind, s.options) + s.app.path
}

// serve starts a server, behind the proxy if there is one, and returns the origin that clients use.
func (p proxy) serve(t *testing.T, l *launcher, kind string, o options) string {
	t.Helper()
	if p == (proxy{}) {
		return l.serve(t, kind, o)
	}
	front := newFront(t)
	if !p.hidden {
		o.Public = front.origin
	}
	var origins []string
	for range cmp.Or(p.replicas, 1) {
		origins = append(origins, l.serve(t, kind, o))
	}
	if p.nginx != "" {
		front.nginx(t, p.nginx, origins[0])
	} else {
		front.haproxy(t, p.haproxy, origins...)
	}
	return front.origin
}

const (
	passAll       = "location / { proxy_pass http://app; }"
	passWellKnown = "location /.well-known/ { proxy_pass http://app; }"

	stickToSession = `
		stick-table type string len 64 size 1k
		stick match req.hdr(mcp-session-id)
		stick store-response res.hdr(mcp-session-id)`
)

func nginx(rules string) proxy { return proxy{nginx: rules} }

func haproxy(replicas int, rules string) proxy { return proxy{haproxy: rules, replicas: replicas} }

var healthyStacks = map[string]stack{
	"nginx":              {app: typeScript, proxy: nginx(passAll), providerProxy: nginx(passAll)},
	"haproxy":            {app: typeScript, proxy: haproxy(2, stickToSession), providerProxy: haproxy(2, "")},
	"fastmcp":            {app: fastMCP},
	"python-sdk":         {app: pythonSDK},
	"nginx-fastmcp":      {app: fastMCP, proxy: nginx(passAll)},
	"haproxy-python-sdk": {app: pythonSDK, proxy: haproxy(2, stickToSession)},
}
