//go:build interop

package interop

import "strings"

// mistake is a stack with one thing wrong, and the change that its owner would make.
type mistake struct {
	stack stack
	fix   func(*stack)
	flags []string // that the check needs to meet the mistake
}

// inNginx is a mistake in the server block of an nginx in front of the app.
func inNginx(a app, wrong, right string) mistake {
	return mistake{stack: stack{app: a, proxy: nginx(wrong)}, fix: func(s *stack) { s.proxy.nginx = right }}
}

// inHAProxy is a mistake in the rules of an HAProxy in front of one app.
func inHAProxy(a app, wrong, right string) mistake {
	return mistake{stack: stack{app: a, proxy: haproxy(1, wrong)}, fix: func(s *stack) { s.proxy.haproxy = right }}
}

// inApp is a mistake in the app's own settings, with no proxy.
func inApp(a app, wrong options) mistake {
	return mistake{stack: stack{app: a, options: wrong}, fix: func(s *stack) { s.options = options{} }}
}

func (m mistake) with(flags ...string) mistake {
	m.flags = flags
	return m
}

func (m mistake) fixed() stack {
	m.fix(&m.stack)
	return m.stack
}

const (
	cacheEverything = "proxy_cache replies; proxy_cache_methods POST; proxy_cache_valid 401 1m;"

	// With HTTP/1.1, nginx passes on each chunk of a stream even while it buffers.
	passAsHTTP10 = "location / { proxy_http_version 1.0; proxy_pass http://app; }"
)

var mistakes = map[string]mistake{
	"nginx-strips-path": inNginx(typeScript,
		passWellKnown+"location /mcp { proxy_pass http://app/; }",
		passWellKnown+"location /mcp { proxy_pass http://app; }"),
	"nginx-adds-slash": inNginx(typeScript,
		passWellKnown+"location /mcp/ { proxy_pass http://app; }",
		passWellKnown+"location /mcp { proxy_pass http://app; }"),
	"nginx-hides-metadata": inNginx(typeScript,
		"location /mcp { proxy_pass http://app; }",
		"location /mcp { proxy_pass http://app; }"+passWellKnown),
	"nginx-denies-dot-paths": inNginx(typeScript,
		passAll+`location ~ /\. { deny all; }`,
		passAll+`location ~ /\.(?!well-known/) { deny all; }`),
	"nginx-caches-401": inNginx(fastMCP, passAll+cacheEverything, passAll+cacheEverything+"proxy_cache_bypass $http_authorization; proxy_no_cache $http_authorization;"),
	"nginx-limits-rate": inNginx(typeScript,
		"location / { limit_req zone=slow; proxy_pass http://app; }",
		"location / { limit_req zone=slow burst=200 nodelay; proxy_pass http://app; }"),
	"nginx-drops-token":    inNginx(fastMCP, passAll+`proxy_set_header Authorization "";`, passAll),
	"nginx-wrong-upstream": inNginx(typeScript, "location / { proxy_pass http://unix:missing.sock; }", passAll),
	"nginx-buffers-stream": inNginx(oldSSE, passAsHTTP10, passAsHTTP10+"proxy_buffering off;").with("--timeout", "5s"),
	"nginx-limits-body":    inNginx(typeScript, passAll+"client_max_body_size 100;", passAll+"client_max_body_size 1m;"),
	"nginx-limits-headers": inNginx(typeScript, passAll, passAll+"large_client_header_buffers 4 16k;").with("-H", "Cookie: sso="+strings.Repeat("x", 9000)),
	"nginx-drops-query": {
		stack: stack{app: typeScript, providerProxy: nginx("location / { proxy_pass http://app$uri; }")},
		fix:   func(s *stack) { s.providerProxy.nginx = "location / { proxy_pass http://app$uri$is_args$args; }" },
	},

	"haproxy-no-server":       inHAProxy(typeScript, "default-server disabled", ""),
	"haproxy-drops-token":     inHAProxy(typeScript, "http-request del-header Authorization", ""),
	"haproxy-denies-metadata": inHAProxy(typeScript, "http-request deny unless { path /mcp }", "http-request deny unless { path /mcp } || { path_beg /.well-known/ }"),
	"haproxy-scatters-sessions": {
		stack: stack{app: typeScript, options: options{UnknownSession: 400}, proxy: haproxy(2, "")},
		fix:   func(s *stack) { s.proxy.haproxy = stickToSession },
	},
	"haproxy-scatters-python-sessions": {
		stack: stack{app: pythonSDK, proxy: haproxy(2, "")},
		fix:   func(s *stack) { s.proxy.haproxy = stickToSession },
	},

	"provider-replicas-own-keys": {
		stack: stack{app: typeScript, provider: options{OwnKey: true}, providerProxy: haproxy(2, "")},
		fix:   func(s *stack) { s.provider.OwnKey = false },
	},
	"provider-replicas-own-storage": {
		stack: stack{app: typeScript, provider: options{OwnStorage: true}, providerProxy: haproxy(2, "")},
		fix:   func(s *stack) { s.provider.OwnStorage = false },
	},
	// The shared storage drops its oldest entries, which during a soak may be this client.
	"provider-refresh-dies-first": {
		stack: stack{app: typeScript, provider: options{OwnStorage: true, TTL: map[string]int{"AccessToken": 10, "RefreshToken": 7}}},
		fix:   func(s *stack) { s.provider.TTL = map[string]int{"AccessToken": 10, "RefreshToken": 3600} },
		flags: []string{"--soak", "13s"},
	},

	"fastmcp-issuer-slash":   inApp(fastMCP, options{PlainIssuer: true}),
	"fastmcp-keys-404":       inApp(fastMCP, options{KeysPath: "/.well-known/jwks.json"}),
	"fastmcp-wrong-audience": inApp(fastMCP, options{Audience: "notes-api"}),
	"fastmcp-wrong-issuer":   inApp(fastMCP, options{TokenIssuer: "https://login.example"}),
	"fastmcp-inner-base-url": {
		stack: stack{app: fastMCP, proxy: proxy{nginx: passAll, hidden: true}},
		fix:   func(s *stack) { s.proxy.hidden = false },
	},

	"python-sdk-issuer-slash": inApp(pythonSDK, options{PlainIssuer: true}),
	"python-sdk-inner-url": {
		stack: stack{app: pythonSDK, proxy: proxy{replicas: 1, hidden: true}},
		fix:   func(s *stack) { s.proxy.hidden = false },
	},
	"python-sdk-refuses-host": {
		stack: stack{app: pythonSDK, options: options{AllowedHosts: []string{"localhost:*"}}},
		fix:   func(s *stack) { s.options.AllowedHosts = []string{"localhost:*", "127.0.0.1:*"} },
	},

	"typescript-plain-error": inApp(typeScript, options{PlainErrors: true}),
}
