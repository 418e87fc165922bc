package teach

// Primers names the lessons that are about no one step.
var Primers = []string{"oauth", "jwt", "client-metadata", "dpop", "enterprise", "workload", "tasks", "elicitation", "extensions", "caching"}

// Primer is the lesson on one of Primers. For any other name it has no title.
func Primer(name string) Lesson {
	switch name {
	case "oauth":
		return oauthPrimer()
	case "jwt":
		return jwtPrimer()
	case "client-metadata", "cimd":
		return clientMetadataPrimer()
	case "dpop":
		return dpopPrimer()
	case "enterprise", "id-jag":
		return enterprisePrimer()
	case "workload":
		return workloadPrimer()
	case "tasks":
		return tasksPrimer()
	case "elicitation":
		return elicitationPrimer()
	case "extensions":
		return extensionsPrimer()
	case "caching":
		return cachingPrimer()
	}
	return Lesson{}
}

func oauthPrimer() Lesson {
	return Lesson{Title: "OAuth", Source: "RFC 6749 §1; RFC 7636; MCP Authorization", Sections: []Section{{
		Heading: "What it is for",
		Text:    "OAuth lets a program act for you at a server without ever seeing your password. You approve it once, in a browser, and it gets a token that allows only some things, for a short time.",
	}, {
		Heading: "The four parties",
		Figure: []string{
			"you                   own the data, and approve",
			"client                wants access: a host such as Claude, or mcpwalk",
			"authorization server  signs you in and issues tokens",
			"MCP server            has the data, and checks the token",
		},
		Text: "The last two may be one program, or run by different companies.",
	}, {
		Heading: "How it goes",
		Text:    "Each name on the left is a step, and mcpwalk explain STEP says more.",
		Figure: []string{
			"challenge          the MCP server answers 401",
			"resource-metadata  it names its authorization server",
			"server-metadata    that server lists its endpoints",
			"register           the client gets an id",
			"authorize          you approve; the client gets a one-time code",
			"token              the client trades the code for an access token",
			"call               it sends that token with every request",
			"refresh            a refresh token gets the next one, without you",
		},
	}, {
		Heading: "The words",
		Text: "A scope names a kind of thing that a token allows, such as notes:read. The issuer is the URL that identifies the authorization server. " +
			"The resource is the MCP server that a token is for. PKCE makes a stolen code useless: the client sends the hash of a secret when the login starts, and the secret itself with the code.",
	}}}
}

func jwtPrimer() Lesson {
	return Lesson{Title: "JWT", Source: "RFC 7519; RFC 9068", Sections: []Section{{
		Heading: "What it is",
		Text:    "A JSON Web Token is three pieces of base64url, joined by dots. It is signed, and usually not encrypted: whoever holds it can read it, and only the issuer can make one.",
		Figure:  []string{"header . claims . signature"},
	}, {
		Heading: "What the MCP server checks",
		Text:    "First the signature, with the key that the header's kid names at the issuer's jwks_uri. Then these claims:",
		Figure: []string{
			"iss    who issued it: must be the expected issuer, exactly",
			"aud    who it is for: must be this MCP server",
			"exp    when it expires",
			"scope  what it allows",
			"sub    which user it acts for",
		},
	}, {
		Heading: "What follows",
		Text: "A server that checks only the token cannot know that access was revoked, so it keeps working until exp. " +
			"An access token need not be a JWT: an opaque one means something only to its issuer, which the server then has to ask. A client must work with either.",
	}}}
}
