package vendors

// These are found in a server's words, in lower case.
var (
	WantsCertificate = Phrases{"nginx": {"required ssl certificate", "ssl certificate error"}}
	WantsTLS         = Phrases{Common: {"http request to an https"}, "nginx": {"sent to https port"}, "Apache": {"plain http to an ssl"}}
	BadHost          = Phrases{Common: {"invalid host", "host header", "host not allowed", "allowedhosts"}, "Django": {"disallowedhost"}}
	LargeHeader      = Phrases{Common: {"header too long", "headers too long"}, "nginx": {"header or cookie too large"}, "Apache": {"request header field exceeds"}}
	NoUpstream       = Phrases{"HAProxy": {"no server is available"}, "Apache": {"maintenance downtime or capacity"}, "Envoy": {"no healthy upstream", "upstream connect error"}, "Traefik": {"no available server"}}
	BotBlock         = Phrases{
		Common:       {"captcha", "been blocked", "request blocked", "was blocked", "are you a robot"},
		"Cloudflare": {"just a moment", "attention required", "error code: 10", "checking your browser"},
	}

	WantsLogin = Phrases{Common: {
		"authentication required", "authorization required", "not authenticated", "unauthenticated", "unauthorized",
		"sign in", "log in ", "login required", "not logged in", "missing token", "invalid token", "invalid_token", "token expired",
		"token has expired", "access token", "bearer token", "authorization header", "please authenticate", "requires authentication",
	}}

	ErrorPage   = Phrases{Common: {"error", "invalid"}, "Entra": {"aadsts"}}
	BadResource = Phrases{
		Common:  {"invalid_target", "invalid_resource", "resource parameter", "unknown resource", "resource indicator"},
		"Entra": {"aadsts9010010", "aadsts901002", "aadsts500011"},
		"Auth0": {"service not found"},
	}
	BadRedirectURI = Phrases{
		Common:    {"redirect_uri", "redirect uri"},
		"Auth0":   {"callback url"},
		"Cognito": {"redirect_mismatch"},
		"Entra":   {"reply url", "reply address", "aadsts50011:"},
	}
	BadScope            = Phrases{Common: {"invalid_scope", "invalid scope", "unknown scope"}, "Entra": {"aadsts70011", "aadsts650053"}}
	NoConnection        = Phrases{"Auth0": {"no connections enabled", "no enabled connection"}}
	NoResourceParameter = Phrases{Common: {"not supported", "unsupported param", "unknown param", "unexpected param", "unrecognized"}, "Entra": {"aadsts901002:"}}
	BadClient           = Phrases{Common: {"invalid_client"}, "GitHub": {"incorrect_client"}}
	PublicClient        = Phrases{"Entra": {"aadsts700025", "aadsts9002327", "client is public"}}
)

// Boilerplate has the sentences that a stack sends whatever the cause is. Most are RFC 6749's and RFC 6750's descriptions of an error code.
var Boilerplate = Phrases{
	Common: {
		"the provided authorization grant (e.g., authorization code, resource owner credentials) or refresh token is invalid, expired, revoked, does not match the redirection uri used in the authorization request, or was issued to another client",
		"client authentication failed (e.g., unknown client, no client authentication included, or unsupported authentication method)",
		"the request is missing a required parameter, includes an invalid parameter value, includes a parameter more than once, or is otherwise malformed",
		"the access token provided is expired, revoked, malformed, or invalid for other reasons",
		"the authorization server encountered an unexpected condition that prevented it from fulfilling the request",
		"the resource owner or authorization server denied the request",
	},
	"FastMCP": {
		"the provided bearer token is invalid, expired, or no longer recognized by the server",
		"to resolve: clear authentication tokens in your mcp client and reconnect",
		"your client should automatically re-register and obtain new tokens",
	},
	"Spring": {"full authentication is required to access this resource"},
}

// These are found as they are spelled, in a reply's headers or body.
var (
	BlockHeaders     = Phrases{"Cloudflare": {"Cf-Mitigated"}, "AWS": {"X-Amzn-Waf-Action"}, "Vercel": {"X-Vercel-Mitigated"}, "DataDome": {"X-Datadome"}}
	CDNServers       = Phrases{"Cloudflare": {"cloudflare"}, "CloudFront": {"CloudFront"}, "Akamai": {"Akamai"}, "AWS": {"awselb"}}
	RenamedChallenge = Phrases{"AWS": {"X-Amzn-Remapped-Www-Authenticate"}}
	IssuerTemplate   = Phrases{"Entra": {"{tenantid}"}}
)
