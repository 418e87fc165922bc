package hosts

// Oddity is something about a server that some hosts put up with, and others do not.
type Oddity struct {
	Cause, Fix string
	Rule       string // the one that reports it in the walk itself, if there is one
}

// Oddities, in the order of the chain.
var (
	NoPublicIPv4     = Oddity{"DNS gives no IPv4 address, or a private one too.", "Publish an A record, and only public addresses.", "private-address-only"}
	EndpointRedirect = Oddity{"The endpoint redirects.", "Serve the URL that users enter without a redirect.", "redirect-followed"}
	OldTransport     = Oddity{"The server speaks only the old HTTP+SSE transport.", "Serve Streamable HTTP.", "old-transport"}
	LateOldTransport = Oddity{"The old HTTP+SSE transport challenges only a later request.", "Serve Streamable HTTP.", "old-transport"}
	SlowConnect      = Oddity{"The endpoint takes more than 30 s to answer.", "Answer the handshake at once.", "slow-reply"}
	SlowOAuth        = Oddity{"An OAuth reply takes more than 10 s.", "Answer within 10 s.", "slow-reply"}

	LateChallenge         = Oddity{"The 401 comes only at a tool call.", "Answer 401 to initialize too.", "late-challenge"}
	ChallengeInResult     = Oddity{"The challenge is only in a result's _meta.", "Answer with HTTP 401.", "challenge-in-result"}
	BareChallengeInResult = Oddity{"The challenge in _meta lacks error, error_description or a tool's securitySchemes.", "Add them.", "challenge-in-result"}
	ChallengeAs403        = Oddity{"A request without a token gets 403, not 401.", "Answer with HTTP 401.", ""}
	OtherSchemeFirst      = Oddity{"WWW-Authenticate does not begin with Bearer, so its pointer is not read.", "Put the Bearer challenge first.", ""}
	NoPointer             = Oddity{"The 401 has no resource_metadata.", "Add it to the challenge.", "no-pointer"}
	ForeignPointer        = Oddity{"resource_metadata points to another origin.", "Serve the metadata on the endpoint's origin.", ""}
	PointerOnly           = Oddity{"The resource metadata is only where the challenge points.", "Serve it at the well-known URL too.", "pointer-only"}

	NoResourceMetadata = Oddity{"The server has no resource metadata.", "Publish it (RFC 9728).", "legacy-discovery"}
	ResourceIsPrefix   = Oddity{"The metadata's resource is only a prefix of the URL.", "Make it the endpoint's URL.", "resource-prefix"}
	MetadataMediaType  = Oddity{"A metadata document is not served as application/json.", "Send that Content-Type.", ""}
	PrivateRedirect    = Oddity{"A metadata URL redirects to a loopback or private address.", "Serve the document without a redirect.", ""}
	IssuerWithSlash    = Oddity{"The metadata's issuer has a trailing slash that authorization_servers lacks.", "Spell both alike.", "issuer-mismatch"}
	OtherIssuer        = Oddity{"The server metadata names another issuer.", "Spell issuer as authorization_servers does.", "issuer-mismatch"}
	SplitOrigins       = Oddity{"An OAuth endpoint is on another origin than the issuer.", "Serve the authorization, token and registration endpoints on the issuer's origin.", ""}
	NoCodeResponse     = Oddity{"response_types_supported does not list code.", "List it.", ""}
	PKCEWithoutS256    = Oddity{"The server metadata does not list S256.", "Support it, and list it.", "pkce-unsupported"}
	PKCEUnlisted       = Oddity{"The server metadata does not list PKCE.", `Add "code_challenge_methods_supported": ["S256"].`, "pkce-unlisted"}

	OnlyDocuments  = Oddity{"Only a client metadata document can get a client id.", "Offer dynamic registration too.", ""}
	PrivateScheme  = Oddity{"A registration with a redirect URI of a private scheme is refused.", "Allow that scheme (RFC 8252 §7.1).", ""}
	AuthorizeQuery = Oddity{"authorization_endpoint has a query, and a second ? after it hides response_type.", "Move that parameter into the endpoint's path.", ""}
	IssMissing     = Oddity{"The callback lacks the iss that the metadata promises.", "Send iss.", "iss-missing"}
	IssWrong       = Oddity{"The callback's iss is not the issuer.", "Send the metadata's issuer as iss.", "iss-mismatch"}
	IssUnannounced = Oddity{"The callback has iss, which the metadata does not announce.", `Add "authorization_response_iss_parameter_supported": true.`, ""}
	TokenNot200    = Oddity{"The token reply's status is a 2xx other than 200, such as 201.", "Answer 200 (RFC 6749 §5.1).", ""}
	TokenAsForm    = Oddity{"The token reply is a form, not JSON.", "Answer with JSON.", "sloppy-token-reply"}
	UntidyReply    = Oddity{"A reply has members that some SDKs cannot read.", "Leave out null and empty members, and give each its proper type.", ""}

	DiscoverRefused      = Oddity{"server/discover gets 401 or 403 with a good token.", "Answer an unknown method with the JSON-RPC error -32601.", ""}
	UnknownVersion       = Oddity{"initialize answers with a protocol version that is not one of its era.", "Answer with the version that the client asked for.", ""}
	AnyMediaType         = Oddity{"An MCP reply's Content-Type is neither application/json nor text/event-stream.", "Send one of those.", ""}
	ExtraEnvelope        = Oddity{"A JSON-RPC response has members other than jsonrpc, id and result.", `Send no others, not even "error": null.`, ""}
	NullError            = Oddity{`A JSON-RPC result comes with "error": null.`, "Leave out error.", ""}
	NotificationAnswered = Oddity{"notifications/initialized gets 200, not 202.", "Answer a notification with 202 and no body.", ""}
	StreamRefused        = Oddity{"The GET for a stream gets an error other than 405.", "Answer 405 if there is no stream.", ""}
	NoToolsCapability    = Oddity{"initialize does not declare the tools capability, so no tool is listed.", `Declare "capabilities": {"tools": {}}.`, ""}
	NoStructuredContent  = Oddity{"A tool with an outputSchema returns no structuredContent.", "Return structuredContent, or drop the schema.", ""}
	OutputMismatch       = Oddity{"A tool's result does not fit its outputSchema.", "Return structuredContent that fits, or correct the schema.", "output-schema-mismatch"}
	StepUp               = Oddity{"A call gets 403 insufficient_scope.", "Name all the scopes that are needed in the first challenge.", ""}
	SessionLost          = Oddity{"The server forgets a new session and answers 404.", "Keep sessions in a store that all instances share.", ""}
)
