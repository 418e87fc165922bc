package vendors

// These are for proxies and CDNs.
var (
	NoBuffering   = Hints{"nginx": "proxy_buffering off, or send X-Accel-Buffering: no"}
	BotRules      = Hints{"Cloudflare": "Bot Fight Mode, Block AI bots, AI Crawl Control and WAF rules are separate switches"}
	HeaderLimit   = Hints{"nginx": "large_client_header_buffers"}
	BodyLimit     = Hints{"nginx": "client_max_body_size"}
	RateLimit     = Hints{"nginx": "limit_req"}
	BarePath      = Hints{"nginx": "location /mcp, not location /mcp/"}
	KeepQuery     = Hints{"nginx": "add $is_args$args"}
	EmptyRoute    = Hints{"Caddy": ""}
	PassToken     = Hints{"Apache": "CGIPassAuth On", "CloudFront": "add it to the origin request policy"}
	KeepChallenge = Hints{"AWS": "to x-amzn-Remapped-WWW-Authenticate"}
)

// These are for frameworks and SDKs.
var (
	TrustProxy     = Hints{"uvicorn": "--forwarded-allow-ips"}
	AllowedHosts   = Hints{"Python SDK": "TransportSecuritySettings"}
	SessionCap     = Hints{"Python SDK": "max_sessions, 10,000 by default"}
	Send401        = Hints{"FastAPI": "HTTPBearer may send 403"}
	InvalidToken   = Hints{"TypeScript SDK": "throw InvalidTokenError from the verifier"}
	NameScopeError = Hints{"go-sdk": "RequireBearerToken leaves it out"}
	URLType        = Hints{"pydantic": "AnyHttpUrl"}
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
	SetIssuer        = Hints{"Entra": "set requestedAccessTokenVersion to 2", "Keycloak": "set the public host name"}
	IssueJWT         = Hints{"Auth0": "turn on the resource parameter compatibility profile, or pass --param audience=…"}
)
