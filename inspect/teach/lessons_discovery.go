package teach

import (
	"cmp"
	"fmt"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func (s scene) connect() lesson {
	return lesson{
		title:  "Connect: is anyone there?",
		source: "MCP Streamable HTTP, Sending Messages",
		asked: say("The client looks up the server's name, opens a connection, checks the certificate if the URL is https, "+
			"and posts its first MCP request.", rows("POST", s.endpoint)...),
		why: say("A URL is all that the client has. It does not know yet whether this server wants a login, or from whom. " +
			"So it simply asks, and lets the answer lead it."),
		learned: s.reached(),
		next:    say("It reads the answer. A 401 starts the login. A result means that this request, at least, is open to anyone."),
		wrong: say("The name does not resolve, or the certificate comes without its intermediate. The URL is the site, not the " +
			"MCP endpoint, so /mcp is missing. A bot filter answers 403. The server redirects: a client follows only within " +
			"the same scheme, host and port (or from http up to https), because its token must go nowhere else. " +
			"Claude and ChatGPT dial from their own cloud, so they cannot reach localhost even when you can."),
	}
}

func (s scene) reached() Section {
	x := s.attempt.Last(trace.ForMCP)
	if x == nil || x.Response.Status == 0 {
		return Section{}
	}
	r := x.Response
	figure := rows("URL", x.URL, "address", r.Peer.Address, "TLS", r.Peer.TLS, "status", statusText(r.Status))
	if r.Redirect != nil && !r.Redirect.Followed {
		return say(fmt.Sprintf("The server answers with a redirect, which a careful client does not follow (%s).", r.Redirect.Reason), figure...)
	}
	return say("Something answers at this URL.", figure...)
}

func (s scene) challenge() lesson {
	l := lesson{
		title:  "Challenge: the server asks for a login",
		source: "MCP Authorization, Protected Resource Metadata Discovery Requirements; RFC 6750 §3; RFC 9728 §5.1",
		asked: say("The client sends a request with no token and looks for the refusal. Some servers refuse the very first request. " +
			"Others leave the handshake and the tool list open and refuse only tools/call, so the client may try a read-only tool."),
		why: say("This 401 is not a fault. It is how a server says \"log in first, and here is where to start\". " +
			"Its WWW-Authenticate header is the one signpost that a client needs: nobody has to configure the rest."),
		next: say("It fetches the resource metadata from the URL in resource_metadata. Without one, it tries the well-known URLs."),
		wrong: say("The 401 has no WWW-Authenticate, or a proxy drops the header. A login gate sends a 302 to a web page, " +
			"which no MCP client follows. The server answers 200 with an error text about signing in, so no login is ever offered. " +
			"Only tools/call is challenged, and a host that checks only when it connects shows \"connected\" and then fails."),
	}
	c := s.got.Challenge
	switch {
	case c != nil:
		offered, hasBearer := c.Bearer()
		if !hasBearer {
			offered, _ = c.DPoP()
		}
		text := fmt.Sprintf("The server refuses %s with status %d.", clip(cmp.Or(c.Method, "the request"), maxLabel), c.Status)
		if c.Status/100 == 2 {
			text = "The server sends its challenge inside a result, in _meta, with no 401. Only some hosts look there."
		}
		if c.Pointer() == "" {
			text += " It does not say where its metadata is."
		}
		l.learned = say(text, fieldRows(offered.Params)...)
	case s.attempt.Outcome == trace.Passed:
		l.learned = say("No request was refused.")
		l.next = say("It looks for resource metadata before it concludes. If there is none, this server needs no login.")
	}
	return l
}

func (s scene) resourceMetadata() lesson {
	standard, _ := parse.ResourceLocations(s.endpoint)
	const built = "The well-known name goes between the origin and the path, not at the end."
	l := lesson{
		title:  "Resource metadata: who gives out tokens for this server?",
		source: "MCP Authorization, Authorization Server Location; RFC 9728 §3",
		asked:  say("No challenge names a URL, so the client builds these and tries them in order. "+built, s.buildURLs(standard)...),
		why: say("An MCP server checks tokens, but an authorization server gives them out, and that may be another site. " +
			"This small public JSON document links the two. Its resource must match the URL that the client connected to; " +
			"if not, one server could collect tokens that are meant for another."),
		next: say("It picks an entry of authorization_servers, called the issuer, and fetches that server's metadata."),
		wrong: say("The URL is not routed, or a web app answers it with its HTML index page. The server builds resource from " +
			"the request behind its proxy, so it says http:// or an inner host name. The document sits after the path, " +
			"where no client looks."),
	}
	if pointer := s.Challenge.Pointer(); pointer != "" {
		l.asked = say("The client fetches the URL from the challenge, exactly as given.", rows("GET", pointer)...)
		l.extra = []Section{{"How the URL is built", "Without that pointer, a client builds these and tries them in order. " + built, s.buildURLs(standard)}}
	}
	if r := s.got.Resource; r != nil {
		l.learned = say("The server's name for itself, who issues its tokens, and the scopes (permissions) that it knows.",
			rows("resource", r.Resource, "authorization_servers", words(r.Servers), "scopes_supported", words(r.Scopes))...)
	} else if issuer := s.got.Issuer; issuer != nil && issuer.Legacy {
		l.learned = say("There is no such document. The server may follow the 2025-03-26 rules, which had none.")
		l.next = say("It takes the endpoint's own origin as the issuer, as those rules say.", rows("issuer", issuer.URL)...)
	}
	return l
}

func (s scene) serverMetadata() lesson {
	standard, _ := parse.ServerLocations(s.Issuer.URL)
	l := lesson{
		title:  "Server metadata: how does the login work?",
		source: "MCP Authorization, Authorization Server Metadata Discovery; RFC 8414 §3",
		asked: say("The client turns the issuer, "+clip(s.Issuer.URL, maxValue)+", into these URLs and takes the first document that it finds.",
			s.buildURLs(standard)...),
		why: say("The issuer is only a name. This document gives the real URLs for registering, logging in and getting tokens, " +
			"and says what the server supports. Its issuer must equal the name that led here, character for character, " +
			"so that one server cannot pose as another."),
		next: say("It checks the issuer and that PKCE with S256 is listed. Then it gets a client id."),
		wrong: say("The issuer differs, often by one trailing slash. The issuer has a path, but the document is only at the root; " +
			"some hosts then guess /authorize and fail far from the cause. code_challenge_methods_supported is missing, " +
			"and a client must then refuse to go on."),
	}
	if server := s.got.Server; server != nil {
		var pairs []string
		for _, name := range []string{"issuer", "authorization_endpoint", "token_endpoint", "registration_endpoint"} {
			pairs = append(pairs, name, server.Text(name))
		}
		l.learned = say("Where each part of the login happens.",
			rows(append(pairs, "PKCE methods", words(server.List("code_challenge_methods_supported")))...)...)
		if server.Guessed {
			l.learned.Text = "No document was found. These are guesses: the default endpoints of 2025-03-26."
		}
	}
	return l
}

func (s scene) register() lesson {
	offered := func(yes bool) string { return map[bool]string{true: "offered", false: "not offered"}[yes] }
	l := lesson{
		title:  "Register: the client gets an id",
		source: "MCP Authorization, Client Registration; RFC 7591",
		asked: say("The client takes the first of three ways that is open to it. It uses an id that someone registered by hand. "+
			"Or its id is the URL of a document that describes it. Or it posts its name and redirect URI to the server, "+
			"which makes up an id.", rows(
			"1. given id", "with --client-id",
			"2. metadata document", offered(s.Server.Field("client_id_metadata_document_supported").Bool()),
			"3. registration", offered(s.Server.Text("registration_endpoint") != ""))...),
		why: say("The id names the app, not the person. The server shows it on the consent page, and sends a login's result only " +
			"to a redirect URI that belongs to that id. An MCP client meets servers that it has never seen, so it needs a way " +
			"to get an id on the spot."),
		extra: []Section{{Heading: "A document for an id", Text: "The authorization server fetches the URL that it is given as client_id, and reads the " +
			"name and the redirect URIs there. The document must name its own URL as client_id, or anyone could borrow it. It is public, so it " +
			"holds no secret. mcpwalk client-metadata URL prints one to publish."}},
		next: say("It builds the login URL with this id and opens the browser."),
		wrong: say("The server offers neither automatic way, so someone must create a client by hand and enter its id. " +
			"Registration is open only to approved apps. One redirect URI is refused, and with it the whole request. " +
			"The server forgets a registration, and the saved id then meets an error page."),
	}
	if c := s.got.Client; c != nil && s.attempt.Outcome != trace.Failed {
		kind := "It has no secret, which is normal: an app on your machine could not keep one. PKCE protects its logins."
		if c.Secret != "" {
			kind = "It also has a secret, which goes to this issuer only."
		}
		l.learned = say("The client has an id. "+kind,
			rows("client_id", c.ID, "way", string(c.Identity), "redirect URI", c.RedirectURI, "auth method", c.AuthMethod)...)
	}
	return l
}
