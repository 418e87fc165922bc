package vendors

// These are for proxies and CDNs.
var (
	NoBuffering    = Hints{"nginx": "proxy_buffering off, or send X-Accel-Buffering: no"}
	BotRules       = Hints{"Cloudflare": "Bot Fight Mode, Block AI bots, AI Crawl Control and WAF rules are separate switches"}
	HeaderLimit    = Hints{"nginx": "large_client_header_buffers 4 16k", "HAProxy": "tune.bufsize 32768", "Apache": "LimitRequestFieldSize 32768"}
	BodyLimit      = Hints{"nginx": "client_max_body_size"}
	RateLimit      = Hints{"nginx": "add burst=200 nodelay to limit_req"}
	NoCache        = Hints{"nginx": "proxy_cache_bypass $http_authorization; proxy_no_cache $http_authorization"}
	KeepPath       = Hints{"nginx": "proxy_pass http://app; with no slash at the end", "Caddy": "handle, not handle_path"}
	RouteWellKnown = Hints{"nginx": "location /.well-known/ { proxy_pass http://app; }"}
	AllowWellKnown = Hints{"nginx": `location ~ /\.(?!well-known/) { deny all; }`}
	StickySessions = Hints{"HAProxy": "stick on the mcp-session-id header of requests and responses"}
	OwnRefusal     = Hints{
		"nginx": "see its error log", "Apache": "see its error log", "Cloudflare": "look up the Cf-Ray id in the security events",
		"AWS": `WAF's sampled requests name the rule, and "Missing Authentication Token" means that no route matches`,
	}
	BarePath      = Hints{"nginx": "location /mcp, not location /mcp/"}
	KeepQuery     = Hints{"nginx": "add $is_args$args"}
	EmptyRoute    = Hints{"Caddy": ""}
	PassToken     = Hints{"Apache": "CGIPassAuth On, for CGI", "CloudFront": "add it to the origin request policy"}
	KeepChallenge = Hints{"AWS": "to x-amzn-Remapped-WWW-Authenticate"}
)

// These are for frameworks and SDKs.
var (
	TrustProxy     = Hints{"uvicorn": "--forwarded-allow-ips; it ignores X-Forwarded-Host, so pass Host on"}
	PublicURL      = Hints{"FastMCP": "base_url=", "Python SDK": "AuthSettings(resource_server_url=…)"}
	AllowedHosts   = Hints{"Python SDK": `transport_security=TransportSecuritySettings(allowed_hosts=["NAME:*"])`}
	InvalidToken   = Hints{"TypeScript SDK": "throw InvalidTokenError from the verifier"}
	NameScopeError = Hints{"go-sdk": "RequireBearerToken leaves it out in v1.8.0, and sends it in v1.9.1"}
	URLType        = Hints{"pydantic": "pass TypeAdapter(AnyHttpUrl, config=ConfigDict(url_preserve_empty_path=True)).validate_python(issuer), since a plain string gets the slash"}
	Send303        = Hints{"Next.js": "the default is 307"}
)

// These are for authorization servers.
var (
	OwnTenant        = Hints{"Entra": "not common or organizations"}
	UnlistedPKCE     = Hints{"Cognito": "", "Entra": ""}
	OpenRegistration = Hints{"Keycloak": "the Trusted Hosts policy"}
	RegisterAPI      = Hints{"Entra": "an Application ID URI", "Auth0": "an API identifier"}
	ClientType       = Hints{"Entra": "the redirect URI's platform decides"}
	OfflineAccess    = Hints{"Google": "--param access_type=offline"}
	SetAudience      = Hints{"Keycloak": "add an audience mapper"}
	AddClaim         = Hints{"Keycloak": "sub comes from the client scope named basic, and other claims from mappers"}
	SetIssuer        = Hints{"Entra": "set requestedAccessTokenVersion to 2", "Keycloak": "set the public host name"}
	IssueJWT         = Hints{"Auth0": "turn on the resource parameter compatibility profile, or pass --param audience=…"}
)
