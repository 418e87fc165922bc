package vendors

// These are found in a server's words, in lower case.
var (
	WantsCertificate = Phrases{"nginx": {"required ssl certificate", "ssl certificate error"}}
	WantsTLS         = Phrases{Common: {"http request to an https"}, "nginx": {"sent to https port"}, "Apache": {"plain http to an ssl"}}
	BadHost          = Phrases{Common: {"invalid host", "host header", "host not allowed", "allowedhosts"}, "Django": {"disallowedhost"}}
	LargeHeader      = Phrases{Common: {"header too long", "headers too long"}, "nginx": {"header or cookie too large"}}
	BotBlock         = Phrases{
		Common:       {"captcha", "been blocked", "request blocked", "was blocked", "are you a robot"},
		"Cloudflare": {"just a moment", "attention required", "error code: 10", "checking your browser"},
	}

	WantsLogin = Phrases{Common: {
		"authentication required", "authorization required", "not authenticated", "unauthenticated", "unauthorized",
		"sign in", "log in ", "login required", "not logged in", "missing token", "invalid token", "invalid_token", "token expired",
		"token has expired", "access token", "bearer token", "authorization header", "please authenticate", "requires authentication",
	}}
	NoToken = Phrases{Common: {
		"missing authorization", "no authorization", "no bearer", "missing bearer", "missing token", "no token",
		"header is missing", "header missing", "header is required",
	}}
	BadAccount = Phrases{Common: {
		"introspect", "member", "workspace", "tenant", "organi", "user account", "your account", "subscri", "suspend", "disabled", "revoked",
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
	BadScope      = Phrases{Common: {"invalid_scope", "invalid scope", "unknown scope"}, "Entra": {"aadsts70011", "aadsts650053"}}
	NoConnection  = Phrases{"Auth0": {"no connections enabled", "no enabled connection"}}
	UnknownClient = Phrases{Common: {"invalid_client", "unknown client"}, "Entra": {"aadsts700016"}}
	BadClient     = Phrases{Common: {"invalid_client"}, "GitHub": {"incorrect_client"}}
	PublicClient  = Phrases{"Entra": {"aadsts700025", "aadsts9002327", "client is public"}}
)

// These are found as they are spelled, in a reply's headers or body.
var (
	BlockHeaders     = Phrases{"Cloudflare": {"Cf-Mitigated"}, "AWS": {"X-Amzn-Waf-Action"}, "Vercel": {"X-Vercel-Mitigated"}, "DataDome": {"X-Datadome"}}
	CDNServers       = Phrases{"Cloudflare": {"cloudflare"}, "CloudFront": {"CloudFront"}, "Akamai": {"Akamai"}, "AWS": {"awselb"}}
	ProxyPages       = Phrases{"nginx": {"<center>nginx", "<center>openresty"}, "Apache": {"<address>Apache", "You don't have permission to access"}}
	RenamedChallenge = Phrases{"AWS": {"X-Amzn-Remapped-Www-Authenticate"}}
	IssuerTemplate   = Phrases{"Entra": {"{tenantid}"}}
)
