package hosts

import (
	"slices"
	"sync"

	"mcpwalk/inspect/trace"
)

// situations lists what hosts take differently, in the order of the chain, so that the first failure shows.
var situations = sync.OnceValue(func() []situation {
	return slices.Concat(connecting(), challenging(), discovering(), registering(), authorizing(), calling())
})

func rules(ids ...string) []string { return ids }

type byHost = map[string]stance

// reach lists what keeps out the hosts that dial from their own cloud.
var reach = sync.OnceValue(func() []situation {
	return []situation{{
		title: "The endpoint is on loopback or a private address",
		holds: (*evidence).private,
		hosts: byHost{
			claude:  fails("dials from its cloud, which cannot reach this address", claudeTrouble),
			chatGPT: fails("dials from its cloud, which cannot reach this address", chatGPTTunnels),
		},
	}, {
		title: "DNS mixes public and private addresses, or gives only IPv6",
		holds: func(e *evidence) bool {
			return e.found("private-address-only") || len(e.addresses) > 0 && !e.onlyPublicIPv4()
		},
		hosts: byHost{
			claude:  fails("needs IPv4, and every address to be public", claudeTrouble),
			chatGPT: silent("mixed or IPv6-only addresses"),
		},
	}}
})

func connecting() []situation {
	elsewhere := rules("redirect-other-host", "redirect-subdomain", "redirect-other-port")
	leavesOrigin := func(e *evidence) bool { return e.endpointRedirected(trace.OtherHost, trace.Subdomain, trace.OtherPort) }
	return []situation{{
		title: "A filter refuses the host's own User-Agent",
		holds: func(e *evidence) bool {
			return e.found("agent-block", "bot-block") && e.host.agent != "" && slices.Contains(e.refusedAgents, e.host.agent)
		},
		others: fails("a filter in front of the server refuses its User-Agent", report("anthropics/claude-ai-mcp/issues/1061")),
	}, {
		title:  "A bot filter refuses mcpwalk",
		rules:  rules("bot-block"),
		others: unknown("a bot filter stopped mcpwalk; it may treat this host alike", report("anthropics/claude-ai-mcp/issues/1061")),
	}, {
		title:  "A filter refuses some User-Agents, and the host's own is not known",
		holds:  func(e *evidence) bool { return e.found("agent-block") && e.host.agent == "" },
		others: unknown("a filter refuses some User-Agents; its own is not known", source{}),
	}, {
		title: "CORS headers are missing, a filter refuses only other hosts, or a host on your machine meets a private address",
		rules: rules("cors-missing", "agent-block", "private-address-only"),
	}, {
		title: "The endpoint redirects within its origin, as from /mcp to /mcp/",
		rules: rules("redirect-followed"),
		holds: func(e *evidence) bool { return e.endpointRedirected(trace.SameOrigin) },
		hosts: byHost{
			claude: fails("does not get through the endpoint's redirect", report("zoho/analytics-mcp-server/pull/22")),
		},
		others: silent("following the endpoint's redirect"),
	}, {
		title:  "The endpoint redirects from http to https",
		rules:  rules("redirect-followed"),
		holds:  func(e *evidence) bool { return e.endpointRedirected(trace.Upgrade) },
		others: silent("an http URL that redirects to https"),
	}, {
		title: "The endpoint redirects to another host, subdomain or port",
		rules: elsewhere,
		when:  leavesOrigin,
		hosts: byHost{
			claude:     fails("follows the redirect, but without the token", claudeTrouble),
			claudeCode: fails("refuses a redirect to another origin", report("anthropics/claude-ai-mcp/issues/155")),
		},
		others: fails("a token does not follow a redirect to another origin", report("anthropics/claude-ai-mcp/issues/155")),
	}, {
		title:  "A metadata or OAuth URL redirects to another host, subdomain or port",
		rules:  elsewhere,
		when:   func(e *evidence) bool { return !leavesOrigin(e) },
		hosts:  byHost{claude: unknown("follows the redirect; the walk did not see its target", claudeTrouble)},
		others: silent("a redirected OAuth request"),
	}, {
		title:  "A redirect goes from https to http",
		rules:  rules("redirect-downgrade"),
		hosts:  byHost{claude: fails("cannot connect through the redirect to http", report("anthropics/claude-ai-mcp/issues/1056"))},
		others: fails("the redirect to http loses the token or is refused", specSecurity),
	}, {
		title: "The server speaks only the old HTTP+SSE transport",
		rules: rules("old-transport"),
		hosts: byHost{
			claudeCode: works("speaks HTTP+SSE with --transport sse", claudeCodeGuide),
			chatGPT:    works("speaks HTTP+SSE", chatGPTModes),
			vsCode:     works("falls back to HTTP+SSE", vsCodeConfig),
			cursor:     works("speaks HTTP+SSE", cursorGuide),
		},
		others: silent("the old HTTP+SSE transport"),
	}, {
		title:  "The endpoint takes more than 30 s to answer",
		holds:  func(e *evidence) bool { return e.slowConnect },
		hosts:  byHost{claudeCode: fails("gives up connecting after 30 s", report("anthropics/claude-code/issues/86430"))},
		others: silent("how long it waits for the endpoint"),
	}}
}

func challenging() []situation {
	inResult := func(chatGPTStance stance) byHost {
		return byHost{
			claude:     fails("prompts only on an HTTP 401, not on a result", claudeLazy),
			claudeCode: fails("offers a login only after an HTTP 401 or 403", claudeCodeGuide),
			chatGPT:    chatGPTStance,
		}
	}
	return []situation{{
		title:  "The endpoint redirects to a login page",
		rules:  rules("login-redirect"),
		others: fails("starts a login on a 401, not on a redirect", specAuth),
	}, {
		title: "The 401 has no resource_metadata, and a well-known URL answers",
		rules: rules("no-pointer"),
		when:  func(e *evidence) bool { return e.Resource != nil },
		hosts: byHost{
			claude:     works("tries the well-known URLs itself", claudeAuth),
			claudeCode: works("tries the well-known URLs itself", claudeCodeGuide),
		},
		others: silent("a 401 without resource_metadata"),
	}, {
		title: "Only tools/call gets the 401",
		rules: rules("late-challenge"),
		hosts: byHost{
			claude:     works("offers a login when a call gets the 401", claudeLazy),
			claudeCode: works("a 401 flags the server for /mcp", claudeCodeGuide),
			chatGPT:    unknown("documents a per-tool login only for a challenge in _meta", chatGPTAuth),
		},
		others: silent("a 401 that comes only at tools/call"),
	}, {
		title:  "The challenge is only in a result's _meta, with all that ChatGPT asks for",
		rules:  rules("challenge-in-result"),
		when:   (*evidence).perToolLogin,
		hosts:  inResult(works("acts on the challenge in _meta", chatGPTAuth)),
		others: silent("a challenge in _meta"),
	}, {
		title:  "The challenge is only in a result's _meta, without all that ChatGPT asks for",
		rules:  rules("challenge-in-result"),
		when:   func(e *evidence) bool { return !e.perToolLogin() },
		hosts:  inResult(fails("needs metadata, securitySchemes, error and its description", chatGPTAuth)),
		others: silent("a challenge in _meta"),
	}, {
		title:  "A missing login is sent as a plain isError result",
		rules:  rules("login-as-tool-error"),
		hosts:  inResult(fails("prompts only if the result has a challenge in _meta", chatGPTAuth)),
		others: fails("a tool error starts no login", specAuth),
	}}
}

func discovering() []situation {
	const detective = "agencyenterprise/draft-detective/issues/775"
	tolerates := func(thread string) stance { return works("tolerates the issuer mismatch", report(thread)) }
	const guesses = "anthropics/claude-ai-mcp/issues/82"
	noMetadata := rules("no-resource-metadata", "legacy-discovery", "no-pointer")
	return []situation{{
		title: "Resource metadata is only at the URL in the challenge",
		rules: rules("pointer-only"),
		hosts: byHost{
			claude:     works("follows resource_metadata", claudeAuth),
			claudeCode: fails("ignores resource_metadata and finds no metadata", report("anthropics/claude-code/issues/85563")),
			vsCode:     works("follows resource_metadata", report("microsoft/vscode/pull/259089")),
		},
		others: silent("metadata that is not at a well-known URL"),
	}, {
		title: "No resource metadata, but server metadata on the endpoint's origin (2025-03-26)",
		rules: noMetadata,
		when:  func(e *evidence) bool { return e.Resource == nil && e.hasMetadata() },
		hosts: byHost{
			claudeCode: works("falls back to the origin's metadata", claudeCodeGuide),
			chatGPT:    unknown("its guide asks for resource metadata", chatGPTAuth),
		},
		others: silent("a server without resource metadata"),
	}, {
		title: "No metadata at all, but /register, /authorize and /token gave a token",
		rules: noMetadata,
		holds: (*evidence).defaultEndpointsWorked,
		hosts: byHost{
			claude:  works("guesses the same default endpoints", report(guesses)),
			chatGPT: fails("needs server metadata that lists S256", chatGPTAuth),
		},
		others: silent("guessing endpoints without metadata"),
	}, {
		title:  "No metadata at all",
		rules:  rules("no-resource-metadata"),
		when:   func(e *evidence) bool { return !e.hasMetadata() && !e.defaultEndpointsWorked() },
		hosts:  byHost{claude: fails("finds no metadata, and guesses /authorize", report(guesses))},
		others: fails("nothing says where to log in", specDiscovery),
	}, {
		title: "The metadata's resource is only a prefix of the endpoint",
		rules: rules("resource-prefix"),
		hosts: byHost{
			claude: fails("needs resource to equal the URL as entered", claudeAuth),
			vsCode: unknown("compares resource by how it found the metadata", report("microsoft/vscode/issues/282472")),
		},
		others: silent("a resource that is a prefix of the URL"),
	}, {
		title: "The metadata's resource is a bare origin",
		rules: rules("resource-bare-origin"),
		hosts: byHost{
			claude:     unknown("sources differ on whether it adds a slash to resource", report("sigbit/mcp-auth-proxy/issues/123")),
			claudeCode: unknown("adds a slash to resource, which the server may refuse", report("anthropics/claude-code/issues/52871")),
			chatGPT:    works("sends resource back unchanged", chatGPTAuth),
		},
		others: silent("whether it adds a slash to resource"),
	}, {
		title: "The metadata's resource is another URL",
		rules: rules("resource-mismatch"),
		hosts: byHost{
			claude: fails("needs resource to equal the URL as entered", claudeAuth),
			vsCode: fails("refuses metadata for another resource", report("microsoft/vscode/pull/259089")),
		},
		others: fails("must not use metadata for another resource", doc("https://www.rfc-editor.org/rfc/rfc9728#section-3.3")),
	}, {
		title: "The walk used an authorization server that is not listed first",
		holds: func(e *evidence) bool {
			return e.Resource != nil && e.Issuer != nil && slices.Index(e.Resource.Servers, e.Issuer.URL) > 0
		},
		hosts: byHost{
			claude:  unknown("tries only the first authorization server; the walk did not", claudeAuth),
			chatGPT: works("tries every authorization server", chatGPTAuth),
		},
		others: silent("which authorization server it picks"),
	}, {
		title: "The issuer differs by a trailing slash",
		rules: rules("issuer-mismatch"),
		holds: (*evidence).issuerDiffersBySlash,
		hosts: byHost{
			claude:     tolerates("SparkDevNetwork/Rock/issues/6974"),
			claudeCode: tolerates(detective),
			vsCode:     tolerates("willdady/platypus/issues/394"),
		},
		others: silent("an issuer that differs by a slash"),
	}, {
		title: "The issuer is another URL",
		rules: rules("issuer-mismatch"),
		when:  func(e *evidence) bool { return !e.issuerDiffersBySlash() },
		hosts: byHost{
			claude:     unknown("reported both to accept and to refuse another issuer", report(detective)),
			claudeCode: tolerates(detective),
			vsCode:     tolerates("willdady/platypus/issues/394"),
		},
		others: silent("metadata that names another issuer"),
	}, {
		title: "The metadata does not say whether PKCE is supported",
		rules: rules("pkce-unlisted"),
		hosts: byHost{
			claude:     unknown("always sends PKCE, yet is reported to stop here", report("anthropics/claude-ai-mcp/issues/786")),
			claudeCode: unknown("reported both to stop and to go on without S256 listed", report("anthropics/claude-code/issues/35846")),
			chatGPT:    fails("needs S256 in code_challenge_methods_supported", chatGPTAuth),
		},
		others: silent("metadata that does not list PKCE"),
	}, {
		title: "The metadata lists PKCE methods, but not S256",
		rules: rules("pkce-unsupported"),
		hosts: byHost{
			claude:  fails("always sends S256, which the server does not list", claudeAuth),
			chatGPT: fails("needs S256 in code_challenge_methods_supported", chatGPTAuth),
		},
		others: fails("must use S256, which the server does not list", specSecurity),
	}, {
		title: "openid-configuration lacks the fields that OpenID requires",
		rules: rules("oidc-fields"),
		hosts: byHost{
			claudeCode: unknown("fails if it shares the TypeScript SDK's OpenID schema", report("modelcontextprotocol/typescript-sdk/issues/2733")),
			cursor:     fails("refuses an OpenID document without its required fields", report("elastic/docs-builder/pull/2806")),
		},
		others: silent("an OpenID document with fields missing"),
	}, {
		title:  "Discovery, registration or the token takes more than 10 s, or a refresh more than 30 s",
		rules:  rules("slow-reply"),
		holds:  func(e *evidence) bool { return e.slowOAuth },
		hosts:  byHost{claude: fails("waits only 10 s for an OAuth reply (30 s for a refresh)", claudeAuth)},
		others: silent("how long it waits for an OAuth reply"),
	}}
}
