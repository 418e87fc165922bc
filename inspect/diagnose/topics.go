package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

// Topic is what a server's words can be about.
type Topic string

// The topics of an MCP server.
const (
	UnknownToken Topic = "unknown token"
	NoToken      Topic = "no token"
	Audience     Topic = "audience"
	Issuer       Topic = "issuer"
	Algorithm    Topic = "algorithm"
	Keys         Topic = "keys"
	Clock        Topic = "clock"
	Session      Topic = "session"
	Expiry       Topic = "expiry"
	Claim        Topic = "claim"
	TokenFormat  Topic = "token format"
	Version      Topic = "version"
)

// The topics of an authorization server.
const (
	PKCE          Topic = "PKCE"
	RedirectURI   Topic = "redirect URI"
	Resource      Topic = "resource"
	UnknownClient Topic = "unknown client"
	ClientSecret  Topic = "client secret"
	Grant         Topic = "grant"
	Code          Topic = "code"
	RefreshToken  Topic = "refresh token"
	Registration  Topic = "registration"
	Connection    Topic = "connection"
)

// The topics of either.
const (
	Outage    Topic = "outage"
	Scope     Topic = "scope"
	Host      Topic = "host"
	CSRF      Topic = "CSRF"
	Binding   Topic = "binding"
	Network   Topic = "network"
	Encoding  Topic = "encoding"
	Header    Topic = "header"
	Quota     Topic = "quota"
	Account   Topic = "account"
	Parameter Topic = "parameter"
)

// A subject is how a topic is worded, and what follows if the fault lies there.
type subject struct {
	topic             Topic
	speaker           trace.Owner // empty for either server
	pattern           string
	phrases           vendors.Phrases
	cause, fix, check string
	wording           func() *regexp.Regexp
}

// subjects has the narrowest first, because words that name several are about the first of them.
var subjects = sync.OnceValue(func() []subject {
	const mcp, auth = trace.MCPServer, trace.AuthServer
	all := []subject{{
		topic: Keys, speaker: mcp, pattern: `jwks|jwk set|\bkid\b|(signing|matching|public|verification) key|signature`,
		cause: "The verifier cannot fetch the signing keys, or has other ones.",
		fix:   "Give the verifier the jwks_uri of the server metadata, let it reach that URL, and have it fetch the keys again for an unknown kid.",
		check: "On the MCP server's own machine, fetch the key URL that it is configured with. The reply must hold the token's kid.",
	}, {
		topic: Outage, pattern: `maintenance|database|redis|econn|enotfound|connection (refused|reset)|timed out|overloaded|starting up|shutting down|fetch failed|no such table`,
		cause: "The server, or something that it depends on, is down.",
		fix:   "Bring back what the server names, or wait until it is back. Nothing in the request needs to change.",
		check: "Find this request in the server's log, and run check again in a few minutes.",
	}, {
		topic: UnknownToken, speaker: mcp,
		pattern: `no (such token|token (with|matching|in (the )?(store|database|db|cache)))|token (is |was |has been )?(not found|unknown|inactive|not active|not recogni|revoked)|(unknown|inactive|revoked) (access )?token|introspect`,
		cause:   "The MCP server looks the token up, and does not find it active.",
		fix:     "Have it look in the store that the token endpoint writes to, shared by all instances. If it introspects, check its own credentials and URL for that.",
		check:   "Look the token up in the store, or introspect it, with the MCP server's own settings.",
	}, {
		topic: Audience, speaker: mcp, pattern: `\baud\b|audience|resource (indicator|mismatch)|not (intended|issued|valid) for this`,
		cause: "The verifier expects another audience than the token has, such as the client id or the URL spelled otherwise.",
		fix:   "Set the verifier's audience to the resource that the metadata publishes, and issue tokens for that.",
		check: "Compare the verifier's audience setting with the token's aud, byte for byte.",
	}, {
		topic: Issuer, speaker: mcp, pattern: `\biss\b|issuer`,
		cause: "The verifier expects another issuer, such as an internal name or one with a trailing slash.",
		fix:   "Configure the verifier with the issuer exactly as the server metadata spells it.",
		check: "Compare the verifier's issuer setting with the token's iss, byte for byte.",
	}, {
		topic: Algorithm, speaker: mcp, pattern: `\balg\b|algorithm|\btyp\b`,
		cause: "The verifier does not allow the token's algorithm or type.",
		fix:   "Allow the alg and typ of the token's header in the verifier, or sign tokens as it expects.",
		check: "Compare the verifier's list of algorithms with the token's header.",
	}, {
		topic: Clock, speaker: mcp, pattern: `\b(nbf|iat)\b|not yet valid|in the future|before issued|clock`,
		cause: "The MCP server's clock is behind the authorization server's.",
		fix:   "Synchronise the clocks, and allow a minute of leeway.",
		check: "Run date -u on both machines.",
	}, {
		topic: Session, speaker: mcp, pattern: `session`,
		cause: "The server cannot open or find the session.",
		fix:   "Check the limit on sessions. With several instances, route by Mcp-Session-Id or go stateless.",
		check: "Restart the server as one instance, and run check again.",
	}, {
		topic: PKCE, speaker: auth, pattern: `pkce|verifier|code.challenge`,
		cause: "The server's PKCE check fails.",
		fix:   "Store the challenge with the code, and compare it with base64url(SHA-256(verifier)), without padding.",
		check: "Log the stored challenge beside the hash of the verifier.",
	}, {
		topic: RedirectURI, speaker: auth, pattern: `redirect`, phrases: vendors.BadRedirectURI,
		cause: "The redirect URI is not the one that the server has on file.",
		fix:   "Register the client's callback exactly, and ignore the port of a loopback address.",
		check: "Compare redirect_uri in the request with the client's record at the server, port included.",
	}, {
		topic: Resource, speaker: auth, pattern: `\bresource\W* (request )?(param|is|not|must|does)|(invalid|unsupported|missing) resource|audience`, phrases: vendors.BadResource,
		cause: "The authorization server does not accept the resource.",
		fix:   "Register the MCP server's URL there as an API, exactly as its metadata spells it.",
		check: "Run check again with --resource none.",
	}, {
		topic: Scope, pattern: `scope`, phrases: vendors.BadScope,
		cause: "A scope is missing, or is not allowed for this client.",
		fix:   "Advertise the scopes that are needed, and let the client and the user have them.",
		check: "Run check again with --scope and the scopes that the server is configured with.",
	}, {
		topic: Binding, pattern: `dpop|\bcnf\b|mtls|client certificate|proof.of.possession`,
		cause: "The server wants a token that is bound to a key, which hosts do not send.",
		fix:   "Allow plain Bearer tokens for these clients.",
		check: "Look for a DPoP or mutual TLS requirement in the client's or the API's settings, or run check with --dpop always.",
	}, {
		topic: Quota, pattern: `quota|rate.limit|too many|limit (reached|exceeded)|(maximum|limit) (number )?of|billing|payment|credits`,
		cause: "A quota or a limit is used up.",
		fix:   "Raise the limit that the server names, or free what counts against it.",
		check: "Look up the usage at the provider.",
	}, {
		topic: Connection, speaker: auth, phrases: vendors.NoConnection,
		cause: "The client has no connection that users could sign in with.",
		fix:   "Promote the connection to domain level.",
		check: "Look at the client's connections in the provider's dashboard.",
	}, {
		topic: UnknownClient, speaker: auth,
		pattern: `(client|application)([ _]id)?( with( \w+)?)?( \S+)? (was |is )?(not (found|registered|recogni)|unknown|does not exist)|(unknown|no such|unregistered|(not|n't) find( the| a)?) (oauth )?(client|application)|invalid client[ _]id|aadsts700016`,
		cause:   "The server does not find the client.",
		fix:     "Keep registrations in storage that all instances and endpoints share, and that survives a restart.",
		check:   "Look the client id up in the store that this endpoint reads.",
	}, {
		topic: ClientSecret, speaker: auth, pattern: `secret|client_assertion|auth(entication)?.method`, phrases: vendors.PublicClient,
		cause: "The server expects another secret, or another way to send it.",
		fix:   "Accept the method that the client was registered with, none included. Check that the secret is its value, and has not expired.",
		check: "Compare the client's record at the server with the request, then try another --client-auth.",
	}, {
		topic: CSRF, pattern: `csrf|xsrf|cross-site`,
		cause: "A guard for browser forms covers this endpoint.",
		fix:   "Exempt the endpoint from the CSRF middleware.",
		check: "Find this request in the framework's security log.",
	}, {
		topic: Encoding, pattern: `content.type|urlencoded|invalid json|not valid json|json (body|parse)|unexpected token`,
		cause: "The endpoint does not parse the body as it is encoded.",
		fix:   "Parse forms (application/x-www-form-urlencoded) at the token endpoint, and JSON elsewhere.",
		check: "Log the body as the handler gets it. It is empty if no parser has run.",
	}, {
		topic: Grant, speaker: auth, pattern: `grant.type|response.type|unauthorized_client`,
		cause: "The client may not use this grant.",
		fix:   "Allow the authorization_code and refresh_token grants for the client.",
		check: "Look at grant_types in the client's record at the server.",
	}, {
		topic: RefreshToken, speaker: auth, pattern: `refresh.token`,
		cause: "The server no longer has the refresh token, or never stored it.",
		fix:   "Store refresh tokens where all instances find them, let them outlive the access token, and allow a short reuse window after rotation.",
		check: "Look the refresh token up in the server's store right after a login, and read its expiry.",
	}, {
		topic: Code, speaker: auth, pattern: `(authorization.|auth |invalid |unknown |expired |bad_verification_)code\b|\bcode (is |has |was )?(expired|not |invalid|already|unknown)`,
		cause: "The code has expired, is already used, or is stored where the token endpoint does not look.",
		fix:   "Keep codes for a minute or more, in storage that all instances share, and spend them only at the token endpoint.",
		check: "Look the code up in the server's store just before the token request.",
	}, {
		topic: Registration, speaker: auth, pattern: `registration.* (disabled|not (enabled|allowed|supported)|closed|requires)|access token|unapproved|approved clients|trusted hosts|software.statement`,
		cause: "Registration is open only to approved clients.",
		fix:   "Allow anonymous registration, or get a client from the vendor and pass --client-id.",
		check: "Look at the provider's policy for dynamic client registration.",
	}, {
		topic: Claim, speaker: mcp, pattern: `(\b|_)claims?(\b|_)|\b(sub|azp|jti|tid|oid)\b|\bsubject\b`,
		cause: "The verifier wants a claim that the token lacks, or another value in it.",
		fix:   "Have the authorization server put that claim into access tokens, or stop demanding it.",
		check: "Compare the verifier's required claims with the token's.",
	}, {
		topic: NoToken, speaker: mcp,
		pattern: `\b(missing|no) (authorization|bearer|(auth\w* |access )?token|jwt)|(authorization\W*( header)?|token|jwt) (is |was )?(missing|not (present|provided))|authorization\W* header (is )?required`,
		cause:   "A proxy drops the Authorization header.",
		fix:     "Forward the Authorization header, and let no inner redirect drop it.",
		check:   "Log at the application whether the header arrives, or run check on the application's own port.",
	}, {
		topic: Host, phrases: vendors.BadHost,
		cause: "A DNS-rebinding guard does not know the public host name.",
		fix:   "Add the public host name to the allowed hosts.",
		check: "Compare the Host that the application gets with its list.",
	}, {
		topic: Network, pattern: `\bip\b|source address|country|\bvpn\b|your (network|region|location)`,
		cause: "A rule refuses this source address.",
		fix:   "Allow this address, and the address ranges of hosted clients.",
		check: "Run check from another network.",
	}, {
		topic: Version, speaker: mcp, pattern: `protocol.?version`,
		cause: "The server does not speak this protocol version.",
		fix:   "Answer an unknown version with one that the server does speak.",
		check: "Run check again with --protocol 2025-06-18.",
	}, {
		topic: Header, pattern: `\bx-[a-z]+|api.?key|subscription key|\borigin\b|user.agent|\bmcp-(name|method|param)|-32020|must accept|(missing|required) \S+ header`,
		cause: "The server wants a header that MCP clients do not send, or refuses one that they do.",
		fix:   "Drop the check on the header that it names, or have the proxy set it. Meanwhile pass it with -H.",
		check: "Run check again with that header in -H.",
	}, {
		topic: Account, pattern: `\busers?\b|account|member|allow.?list|white.?list|workspace|tenant|organi[sz]ation|subscription|licen[sc]e|suspended|\b(roles?|groups?|permissions?|email|plan|admin|consent|mfa)\b`,
		cause: "This user or account has no access.",
		fix:   "Give the user the access that the server names, or log in as one who has it.",
		check: "Log in as a user who is known to have access.",
	}, {
		topic: Expiry, speaker: mcp, pattern: `expired|\bexp\b`,
		cause: "The verifier takes the token for expired.",
		fix:   "Check the MCP server's clock, and that it reads the expiry as seconds since 1970 in UTC.",
		check: "Log the expiry as the verifier reads it, beside its own time.",
	}, {
		topic: TokenFormat, speaker: mcp, pattern: `(jwt|token)\W+(is )?malformed|malformed (jwt|token)|segments|jws|not a (valid )?jwt|(decod|pars)\w+ (the )?(jwt|token)|(jwt|token) format`,
		cause: "The verifier expects another kind of token.",
		fix:   "Issue signed JWTs for this resource, or have the MCP server introspect tokens.",
		check: "See whether the verifier is configured with keys or with an introspection endpoint.",
	}, {
		topic: Parameter, pattern: `\b(parameter|field|property|argument)\b|\w_\w+\W* (is )?(required|missing|must|not (allowed|supported))|missing \W?\w+_\w`,
		cause: "The server demands or refuses a parameter that it need not.",
		fix:   "Give the parameter that it names a default, or ignore it. Meanwhile --param adds one to the authorization request.",
		check: "Compare the request with the schema that the server validates it by.",
	}}
	for i := range all {
		if all[i].pattern != "" {
			all[i].wording = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(all[i].pattern) })
		}
	}
	return all
})

func topicOf(text string, speaker trace.Owner) Topic {
	for _, s := range subjects() {
		if cmp.Or(s.speaker, speaker) != speaker {
			continue
		}
		if s.phrases.In(text) || s.wording != nil && s.wording().MatchString(text) {
			return s.topic
		}
	}
	return ""
}

// Suspect is the suspicion that the fault lies in a topic.
func (e *Evidence) Suspect(topic Topic) trace.Suspect {
	s := subjects()[slices.IndexFunc(subjects(), func(s subject) bool { return s.topic == topic })]
	suspect := trace.Suspect{Cause: s.cause, Owner: e.ServerAsked(), Fix: s.fix, Check: s.check}
	if topic == NoToken {
		suspect.Owner = trace.Proxy
	}
	return suspect
}

// Suspects has a suspect for each topic, but for those that an experiment has ruled out.
func (e *Evidence) Suspects(topics ...Topic) (suspects []trace.Suspect) {
	for _, topic := range topics {
		if !e.TriedInVain(topic.isTestedBy) {
			suspects = append(suspects, e.Suspect(topic))
		}
	}
	return suspects
}

// isTestedBy reports whether the change would have got past a fault in the topic.
func (t Topic) isTestedBy(c trace.Change) bool {
	switch t {
	case Resource:
		return c.Name == "resource" && c.To == ""
	case Encoding:
		return c.Kind == trace.ChangeEncoding
	case Version:
		return c.Kind == trace.ChangeProtocol
	}
	return false
}

// TriedInVain reports whether a change of this kind was tried, and the step failed all the same.
func (e *Evidence) TriedInVain(isKind func(trace.Change) bool) bool {
	return e.Attempt != nil && slices.ContainsFunc(e.Attempt.Experiments, func(x trace.Experiment) bool {
		return x.Trial != 0 && !x.Passed && slices.ContainsFunc(x.Changes, isKind)
	})
}
