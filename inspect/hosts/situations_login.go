package hosts

import "strings"

func eachHost(stanceOf func(host) stance) byHost {
	stances := byHost{}
	for _, h := range allHosts() {
		stances[h.id] = stanceOf(h)
	}
	return stances
}

func registering() []situation {
	identity := rules("no-client-identity", "manual-client-only", "cimd-without-none", "registration-closed")
	const byDocument = "uses its client metadata document"
	withoutNone := func(chatGPTStance stance) byHost {
		return byHost{claude: fails(`uses its metadata document only if "none" is listed`, claudeAuth), chatGPT: chatGPTStance}
	}
	return []situation{{
		title: "The server takes only pre-registered clients",
		rules: identity,
		holds: func(e *evidence) bool { return e.manualOnly() && !e.givenClient() },
		hosts: eachHost(func(h host) stance { return fails("cannot register; needs a client id entered by hand", h.guide) }),
	}, {
		title: "The server takes only pre-registered clients, and the walk was given one",
		rules: identity,
		holds: func(e *evidence) bool { return e.manualOnly() && e.givenClient() },
		hosts: eachHost(func(h host) stance {
			return unknown("needs an entered client id that lists its redirect URI", h.guide)
		}),
	}, {
		title: "A client metadata document is the only open way to a client id",
		rules: identity,
		holds: func(e *evidence) bool { return e.onlyDocuments() && e.listsAuthMethod("none") },
		hosts: byHost{
			claude:     works(byDocument, claudeAuth),
			claudeCode: works(byDocument, claudeAuth),
			chatGPT:    works(byDocument, chatGPTAuth),
			vsCode:     works(byDocument, vsCodeNotes),
			cursor:     unknown("sources differ on its support for metadata documents", cursorGuide),
		},
	}, {
		title: "Only client metadata documents, with private_key_jwt but not none",
		rules: identity,
		holds: func(e *evidence) bool {
			return e.onlyDocuments() && !e.listsAuthMethod("none") && e.listsAuthMethod("private_key_jwt")
		},
		hosts:  withoutNone(works("its document has private_key_jwt", chatGPTAuth)),
		others: silent(`metadata documents without "none"`),
	}, {
		title: "Only client metadata documents, with neither none nor private_key_jwt",
		rules: identity,
		holds: func(e *evidence) bool {
			return e.onlyDocuments() && !e.listsAuthMethod("none") && !e.listsAuthMethod("private_key_jwt")
		},
		hosts:  withoutNone(fails("its metadata document needs none or private_key_jwt", chatGPTAuth)),
		others: silent(`metadata documents without "none"`),
	}, {
		title: "Client metadata documents without none, beside open registration",
		rules: rules("cimd-without-none"),
		when:  func(e *evidence) bool { return !e.onlyDocuments() },
		hosts: byHost{claude: works("turns to dynamic registration", claudeAuth)},
	}, {
		title:  "Registration is closed to mcpwalk",
		rules:  rules("registration-closed"),
		when:   func(e *evidence) bool { return !e.offersDocuments() },
		others: unknown("works only if the server has approved this client", source{}),
	}, {
		title: "The server refuses mcpwalk's redirect URI",
		rules: rules("redirect-uri-rejected"),
		hosts: eachHost(func(h host) stance {
			if h.id == cursor {
				return unknown("needs cursor:// allowed too: it registers three URIs at once", report("soflyy/agent-connector-for-wp/issues/111"))
			}
			return unknown("needs "+strings.TrimPrefix(h.redirectURI, "https://")+" allowed", h.guide)
		}),
	}}
}

func authorizing() []situation {
	const enforcesIss = "letehaha/budget-tracker/pull/551"
	ignoresIss := works("does not check iss", report(enforcesIss))
	wrongIss := func(chatGPTStance stance) byHost {
		return byHost{
			claude:     ignoresIss,
			claudeCode: fails("refuses a callback with another iss", report(enforcesIss)),
			chatGPT:    chatGPTStance,
		}
	}
	return []situation{{
		title: "The server compares a loopback redirect URI's port",
		rules: rules("loopback-port"),
		hosts: byHost{
			claude:     works("its redirect URI is a fixed https one", claudeAuth),
			claudeCode: fails("picks a random port, unless --callback-port is given", claudeAuth),
			chatGPT:    works("its redirect URI is a fixed https one", chatGPTAuth),
			vsCode:     works("keeps port 33418 while that is free", report("microsoft/vscode/issues/278512")),
			cursor:     works("its port is fixed", cursorGuide),
		},
	}, {
		title: "Nothing names a scope, and the server refuses a login without one",
		rules: rules("scope-required"),
		hosts: byHost{
			claude:     fails("nothing tells it which scope to ask for", claudeAuth),
			claudeCode: fails("asks for no scope unless oauth.scopes is set", claudeCodeGuide),
			chatGPT:    unknown("asks for the OpenID scopes that the server lists", chatGPTAuth),
			cursor:     unknown("asks for the authorization server's scopes instead", cursorGuide),
		},
		others: silent("which scope it asks for when none is named"),
	}, {
		title:  "The callback lacks the iss that the metadata promises",
		rules:  rules("iss-missing"),
		when:   (*evidence).promisesIss,
		hosts:  byHost{claude: ignoresIss, chatGPT: fails("refuses a callback without the promised iss", chatGPTAuth)},
		others: silent("a callback without the promised iss"),
	}, {
		title:  "The callback's iss is another issuer, and the metadata promises iss",
		rules:  rules("iss-mismatch"),
		when:   (*evidence).promisesIss,
		hosts:  wrongIss(fails("refuses a callback with another iss", chatGPTAuth)),
		others: silent("a callback with another iss"),
	}, {
		title:  "The callback's iss is another issuer, and the metadata does not promise iss",
		rules:  rules("iss-mismatch"),
		when:   func(e *evidence) bool { return !e.promisesIss() },
		hosts:  wrongIss(silent("an iss that was not promised")),
		others: silent("a callback with another iss"),
	}, {
		title: "The token endpoint takes a secret only by Basic authentication",
		holds: func(e *evidence) bool {
			return e.listsAuthMethod("client_secret_basic") && !e.listsAuthMethod("client_secret_post") && !e.listsAuthMethod("none") &&
				(e.Client == nil || e.Client.AuthMethod != "none")
		},
		hosts: byHost{claude: fails("sends its secret in the body, but only Basic is listed", report("anthropics/claude-ai-mcp/issues/667"))},
	}, {
		title:  "The token endpoint refuses the client authentication that it listed",
		rules:  rules("client-auth-method"),
		others: unknown("depends on how it sends its client secret", report("anthropics/claude-ai-mcp/issues/667")),
	}, {
		title:  "The token reply is a form, or has fields of the wrong type",
		rules:  rules("sloppy-token-reply"),
		others: silent("a token reply that breaks the format"),
	}}
}

func calling() []situation {
	const offline = "asks for offline_access, to refresh"
	return []situation{{
		title: "No refresh token came, and the server lists offline_access, which the walk did not ask for",
		rules: rules("no-refresh-token"),
		when:  (*evidence).offlineAccessUnused,
		hosts: byHost{claude: works(offline, claudeAuth), claudeCode: works(offline, claudeCodeGuide)},
	}, {
		title:  "No refresh token came",
		rules:  rules("no-refresh-token"),
		others: works("logs in again whenever the token ends", specAuth),
	}, {
		title: "A call gets 403 insufficient_scope",
		holds: func(e *evidence) bool { return e.neededScope },
		hosts: byHost{
			claude:     works("steps up to the scopes in the 403", claudeLazy),
			claudeCode: fails("does not step up: the call fails and names the scope", claudeCodeGuide),
			vsCode:     works("steps up to the scopes in the 403", vsCodeNotes),
		},
		others: silent("stepping up after a 403"),
	}, {
		title:  "The server forgets an MCP session and answers 404",
		holds:  func(e *evidence) bool { return e.lostSession },
		others: silent("starting again after a lost session"),
	}}
}
