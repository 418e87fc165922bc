package teach

import (
	"cmp"
	"strings"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func (s scene) exchange() lesson {
	sent := rows("grant_type", trace.TokenExchangeGrant, "requested_token_type", trace.IDJAGType,
		"subject_token", "the user's ID token", "audience", s.Issuer.URL, "resource", s.endpoint)
	x := s.attempt.Last(trace.ForExchange)
	if x != nil {
		sent = append(rows("POST", x.URL), fieldRows(parse.Form(x.Body))...)
	}
	l := lesson{
		title:  "Exchange: the company says yes",
		source: "MCP Enterprise-Managed Authorization §4; RFC 8693",
		asked: say("The client shows the user's ID token to the company's identity provider, and asks for a grant "+
			"to one MCP server. No browser opens: the user has signed in already.", sent...),
		why: say("An administrator decides once which apps may reach which servers, in place of each user on a consent page. " +
			"The ID token never goes to the MCP server or to its authorization server."),
		next: say("It presents the ID-JAG at the MCP server's token endpoint, where a browser login would present a code."),
		wrong: say("The ID token has expired, or belongs to another client. No policy connects the client to the server. " +
			"The ID-JAG names the client by its id at the identity provider, and not by the one at the authorization server."),
	}
	const learned = "The client has an ID-JAG: a JWT, good for minutes, in which the provider vouches for the user to one authorization server."
	assertion := s.got.Assertion
	switch {
	case !s.ran:
		l.learned = say(learned, rows("aud", s.Issuer.URL, "resource", s.endpoint, "client_id", s.Client.ID)...)
	case assertion != nil:
		l.learned = say(learned, assertionRows(assertion)...)
	}
	return l
}

func assertionRows(assertion *trace.Assertion) []string {
	claim := func(name string) string { return strings.Join(parse.Strings(assertion.JWT.Claim(name)), " ") }
	return rows("iss", claim("iss"), "aud", claim("aud"), "resource", claim("resource"), "client_id", claim("client_id"))
}

// forGrant rewords the token step's lesson for a login that has an assertion or a proof.
func (s scene) forGrant(l lesson) lesson {
	x := s.attempt.Last(trace.ForToken)
	if s.got.Assertion != nil {
		l.title, l.source = "Token: the assertion becomes a key", "RFC 7523 §2.1 and §3"
		l.asked = say("The client posts a signed JWT to the token endpoint, in place of a code. No person takes part.", s.sentForm("grant_type", trace.JWTBearerGrant)...)
		l.why = say("The authorization server trusts whoever signed the JWT: a platform for its workloads, or a company's "+
			"identity provider for its users. aud keeps any other server from redeeming it.", assertionRows(s.got.Assertion)...)
		l.wrong = say("invalid_grant: the assertion has expired, has another audience, comes from an issuer that the server " +
			"does not trust, or has a subject that it does not know.")
	}
	if x != nil && x.Proof != nil {
		l.extra = append(l.extra, Section{"How DPoP binds the token", "The request has a DPoP header: a JWT that the client has signed, " +
			"with the public key in it. The server ties the token to that key. mcpwalk explain dpop says more.",
			rows("htm", x.Proof.Method, "htu", x.Proof.URL, "nonce", cmp.Or(x.Proof.Nonce, "(none)"), "jkt", x.Proof.Thumbprint)})
	}
	if s.got.Token.IsBound() {
		l.next = say("It sends the token in the header Authorization: DPoP, with a new proof for each request. The token alone is of no use.")
	}
	return l
}

func dpopPrimer() Lesson {
	return Lesson{Title: "DPoP", Source: "RFC 9449", Sections: []Section{{
		Heading: "What it is for",
		Text:    "A Bearer token works for whoever has it, so one that leaks into a log is a way in. DPoP binds the token to a key that never leaves the client. The token alone is then of no use.",
	}, {
		Heading: "How it goes",
		Text: "Each request has a DPoP header with a proof: a small JWT, signed with the key and good for that request only. " +
			"The token endpoint puts the key's thumbprint in the token (cnf.jkt), and the MCP server checks that the proof has the same key.",
		Figure: []string{
			"jwk    the public key",
			"htm    the request's method",
			"htu    its URL, without the query",
			"iat    the time",
			"jti    an id, against replay",
			"ath    the hash of the access token",
			"nonce  a value from the server, if it gives one",
		},
	}, {
		Heading: "Nonces",
		Text: "Either server may answer use_dpop_nonce, with a DPoP-Nonce header. That is no fault: the client signs again with the nonce, " +
			"which shows that the proof was not made in advance.",
	}, {
		Heading: "What goes wrong",
		Text:    "mcpwalk explain RULE says more of each.",
		Figure: []string{
			"dpop-required         hosts with only Bearer tokens fail",
			"dpop-url              behind a proxy, htu seems wrong",
			"dpop-clock            the clocks differ",
			"dpop-algorithm        the signature's algorithm is refused",
			"dpop-nonce-loop       no nonce is ever good enough",
			"dpop-token-unbound    the token endpoint ignores the proof",
			"dpop-bearer-accepted  the MCP server does not need it",
		},
	}, {
		Heading: "Try it",
		Figure:  []string{"mcpwalk demo --quirk dpop-required"},
		Text:    "mcpwalk binds its token where the MCP server requires that, and elsewhere with --dpop always.",
	}}}
}

func enterprisePrimer() Lesson {
	return Lesson{Title: "Enterprise-managed authorization", Source: "MCP Enterprise-Managed Authorization; RFC 8693; RFC 7523", Sections: []Section{{
		Heading: "What it is for",
		Text:    "In a company, people sign in once, at its identity provider. An administrator decides there which apps may reach which MCP servers, and nobody sees a consent page.",
	}, {
		Heading: "How it goes",
		Text:    "Two steps take the place of authorize. An ID-JAG is an identity assertion JWT authorization grant.",
		Figure: []string{
			"(sign-on)  the identity provider gives the app an ID token",
			"exchange   it trades that token for an ID-JAG, if policy allows",
			"token      the authorization server trades the ID-JAG for a token",
		},
	}, {
		Heading: "Two clients in one",
		Text: "The app has one id at the identity provider (--idp-client-id), which is the ID token's audience, and another at the " +
			"MCP server's authorization server (--client-id). The ID-JAG's client_id must be the second.",
	}, {
		Heading: "Try it",
		Figure:  []string{"mcpwalk demo --grant enterprise"},
		Text:    "For a real server, add --id-token-file and --client-id.",
	}}}
}

func workloadPrimer() Lesson {
	return Lesson{Title: "Workload identity", Source: "RFC 7523 §2.1 and §3", Sections: []Section{{
		Heading: "What it is for",
		Text: "A job in Kubernetes or in CI has no person to approve it, and should have no secret to leak. Its platform gives it a " +
			"short-lived JWT that says what it is. An authorization server that trusts the platform trades that for an access token.",
	}, {
		Heading: "What the authorization server checks",
		Text:    "First the signature, with the platform's published keys. Then these claims:",
		Figure: []string{
			"iss  the platform: must be one that it trusts",
			"sub  the workload: must be mapped to some access",
			"aud  must be this authorization server",
			"exp  often minutes away, so the platform keeps replacing the file",
		},
	}, {
		Heading: "Who may see it",
		Text:    "Whoever gets the JWT can use it at its audience. So mcpwalk sends it only to the issuer that aud names, or to the one that you name with --issuer.",
	}, {
		Heading: "Try it",
		Figure:  []string{"mcpwalk demo --grant workload"},
		Text:    "For a real server, add --assertion-file.",
	}}}
}

func clientMetadataPrimer() Lesson {
	return Lesson{Title: "Client metadata documents", Source: "MCP Authorization, Client Registration; OAuth Client ID Metadata Document", Sections: []Section{{
		Heading: "What they are for",
		Text: "A client that meets many servers cannot be registered at each by hand. So it publishes its name and its redirect URIs as JSON, " +
			"and uses that document's https URL as its client id. The authorization server fetches it when a login starts.",
	}, {
		Heading: "What must agree",
		Text:    "The server's metadata must have client_id_metadata_document_supported. In the document:",
		Figure:  rows("client_id", "the document's own URL, exactly", "redirect_uris", "has the login's callback"),
	}, {
		Heading: "What goes wrong",
		Text: "The URL redirects, or a web app answers it with its page. The document has localhost, and the login 127.0.0.1. " +
			"The authorization server cannot reach the URL, or has cached an older document.",
	}, {
		Heading: "Try it",
		Text:    "Publish what this prints, and log in with --client-metadata-url URL.",
		Figure:  []string{"mcpwalk client-metadata URL"},
	}}}
}
