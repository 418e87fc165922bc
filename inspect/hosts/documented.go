package hosts

import (
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// These hosts cannot be run here. What their sources leave open is as the specification has it, or is listed as Unsure.

const github = "https://github.com/"

func without(all oddities, dropped ...Oddity) oddities {
	return slices.DeleteFunc(slices.Clone(all), func(o Oddity) bool { return slices.Contains(dropped, o) })
}

// documented is a host of which nothing is known but that it follows the specification.
func documented(id, name, agent string, sources ...string) *Profile {
	scopes := []ScopeSource{OfChallenge, OfResource}
	return &Profile{
		ID: id, Name: name, Version: "undated", Basis: Documented, Sources: sources,
		Handshake: Handshake{Agent: agent, Accept: jsonFirst, Protocol: chain.LatestLegacy, ClientName: id, Capabilities: "{}"},
		Search:    Search{Headers: parse.Pairs("User-Agent", agent, "Accept", "application/json"), Match: Prefix},
		Login: Login{
			Agent: agent, Members: publicClient(), Scopes: scopes, RegisterScopes: scopes,
			State: sampleState(43), Secret: Negotiated, TokenAccept: "application/json",
		},
		Shapes:  Shapes{Resource: shape("resource:url!"), Server: endpointsShape(), OpenID: endpointsShape()},
		Refuses: oddities{PKCEWithoutS256},
		Unsure: oddities{
			OldTransport, EndpointRedirect, SlowConnect, SlowOAuth, LateChallenge, ChallengeInResult, ChallengeAs403, NoPointer, PointerOnly,
			NoResourceMetadata, ResourceIsPrefix, IssuerWithSlash, OtherIssuer, PKCEUnlisted, OnlyDocuments, IssMissing, IssWrong,
			TokenAsForm, UntidyReply, UnknownVersion, OutputMismatch, StepUp, SessionLost,
		},
	}
}

// knownTo settles oddities on which a source speaks.
func (p *Profile) knownTo(accept, refuse oddities) {
	p.Unsure = without(p.Unsure, slices.Concat(accept, refuse)...)
	p.Refuses = append(p.Refuses, refuse...)
}

func claude() *Profile {
	const guides, reports = "https://claude.com/docs/connectors/building/", github + "anthropics/claude-ai-mcp/issues/"
	p := documented("claude", "Claude", "Claude-User", guides+"authentication", guides+"troubleshooting", guides+"lazy-authentication",
		reports+"49", reports+"82", reports+"667", github+"better-auth/better-auth/issues/8588", github+"zoho/analytics-mcp-server/pull/22")
	p.Cloud, p.Search.Match, p.Search.Guess = true, Exact, EndpointOrigin
	p.Login.Members = publicClient().With(parse.Pairs(methodMember, "client_secret_post")...)
	p.Login.RedirectURIs, p.Login.Documents = []string{"https://claude.ai/api/mcp/auth_callback"}, []string{"none"}
	p.Login.Offline, p.Login.Secret = true, InBody
	p.knownTo(
		oddities{LateChallenge, NoPointer, PointerOnly, IssuerWithSlash, OnlyDocuments, IssMissing, IssWrong, StepUp},
		oddities{EndpointRedirect, SlowOAuth, ChallengeInResult, ChallengeAs403, NoPublicIPv4})
	return p
}

func claudeCode() *Profile {
	const reports = github + "anthropics/claude-code/issues/"
	p := documented("claude-code", "Claude Code", "claude-code/2.1.0 (cli)", "https://code.claude.com/docs/en/mcp",
		reports+"47390", reports+"52871", reports+"85563", reports+"86430", github+"appstrate/appstrate/issues/1267", github+"letehaha/budget-tracker/pull/551")
	p.Version = "2.1"
	p.Login.RedirectURIs, p.Login.Documents = []string{"http://localhost:49731/callback"}, []string{"none"}
	p.Login.RegisterScopes, p.Login.Offline, p.Login.SlashesOrigin = nil, true, true
	p.knownTo(
		oddities{OldTransport, LateChallenge, ChallengeAs403, NoPointer, NoResourceMetadata, IssuerWithSlash, OtherIssuer, OnlyDocuments},
		oddities{SlowConnect, ChallengeInResult, PointerOnly, IssWrong, StepUp})
	return p
}

func chatGPT() *Profile {
	// Its state is base64, and about 525 characters long when an app is submitted.
	relayState := "openai_platform_oauth_relay__" + sampleState(472) + "+/==" + sampleState(20)
	p := documented("chatgpt", "ChatGPT", "openai-mcp/1.0.0", "https://developers.openai.com/plugins/build/auth",
		"https://developers.openai.com/api/docs/guides/developer-mode", github+"1f916-ai/1f916/issues/159")
	p.Cloud = true
	p.Login.RedirectURIs = []string{"https://chatgpt.com/connector_platform_oauth_redirect"}
	p.Login.State = relayState
	p.Login.Documents, p.Login.Params = []string{"none", "private_key_jwt"}, parse.Pairs("ui_locales", "en-US")
	p.knownTo(oddities{OldTransport, ChallengeInResult, OnlyDocuments}, oddities{BareChallengeInResult, PKCEUnlisted, IssMissing, IssWrong})
	p.Unsure = append(p.Unsure, NoPublicIPv4)
	return p
}

func cursor() *Profile {
	p := documented("cursor", "Cursor", "Cursor", "https://cursor.com/docs/mcp",
		github+"soflyy/agent-connector-for-wp/issues/111", github+"elastic/docs-builder/pull/2806")
	p.Login.RedirectURIs = []string{
		"http://localhost:8787/callback", "https://www.cursor.com/agents/mcp/oauth/callback", "cursor://anysphere.cursor-mcp/oauth/callback",
	}
	p.Shapes.OpenID = zodShapes().OpenID
	p.knownTo(oddities{OldTransport}, nil)
	p.Unsure = append(p.Unsure, PrivateScheme)
	return p
}
