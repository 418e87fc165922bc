package hosts

import (
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// These profiles are checked against testdata/measured.tsv. Where a client picks a free port, a fixed one stands for it.
// The redirect URI of an SDK is that of the small host in interop/clients/drivers.

const (
	jsonFirst    = "application/json, text/event-stream"
	streamFirst  = "text/event-stream, application/json"
	anyPort      = "http://127.0.0.1:49731/callback"
	uuidState    = "5d0c9a52-71be-4f36-8c1d-e94b07a3f268"
	withRefresh  = `["authorization_code","refresh_token"]`
	methodMember = "token_endpoint_auth_method"
)

type oddities = []Oddity

func publicClient(more ...string) parse.Fields {
	return append(parse.Pairs("grant_types", withRefresh, "response_types", `["code"]`, methodMember, "none"), parse.Pairs(more...)...)
}

// sampleState is a state of some length that needs no escaping.
func sampleState(length int) string { return strings.Repeat("c7e1", length)[:length] }

func typeScript1() *Profile {
	scopes := []ScopeSource{OfChallenge, OfResource}
	return &Profile{
		ID: "typescript-sdk-1", Name: "TypeScript SDK 1", Version: "1.32.3", Basis: Measured,
		Sources:   []string{"https://www.npmjs.com/package/@modelcontextprotocol/sdk"},
		Handshake: Handshake{Agent: "node", Accept: jsonFirst, Protocol: chain.LatestLegacy, ClientName: "typescript-sdk", Capabilities: "{}"},
		Search: Search{
			Headers: parse.Pairs("User-Agent", "node", "Accept", "application/json", "MCP-Protocol-Version", chain.LatestLegacy),
			Match:   Prefix, OnlyPointer: true, FirstDocument: true, Guess: IssuerOrigin,
		},
		Login: Login{
			Agent: "node", Members: publicClient(), RedirectURIs: []string{anyPort}, Scopes: scopes, RegisterScopes: scopes,
			Consent: true, State: uuidState, Secret: Negotiated, TokenAccept: "application/json",
		},
		Shapes: zodShapes(),
		Refuses: oddities{
			OldTransport, OtherSchemeFirst, ChallengeInResult, ChallengeAs403, NoCodeResponse, PKCEWithoutS256, TokenAsForm,
			UnknownVersion, NullError, ExtraEnvelope, NoStructuredContent, OutputMismatch, SessionLost,
		},
	}
}

// onTypeScript2 has what the clients that are built on the second TypeScript SDK share.
func onTypeScript2(id, name, version, source string) *Profile {
	p := typeScript1()
	p.ID, p.Name, p.Version, p.Sources = id, name, version, []string{source}
	p.Login.Members, p.Login.Offline = publicClient("application_type", "native"), true
	p.Shapes.Tools = slices.DeleteFunc(p.Shapes.Tools, func(m member) bool { return m.path[len(m.path)-1] == "*" }) // A property's schema may be a boolean.
	p.Refuses = append(p.Refuses, IssuerWithSlash, OtherIssuer, IssMissing, IssWrong)
	return p
}

func typeScript2() *Profile {
	p := onTypeScript2("typescript-sdk-2", "TypeScript SDK 2", "2.6.0", "https://www.npmjs.com/package/@modelcontextprotocol/client")
	p.Handshake.Discovers = true
	p.Refuses = append(p.Refuses, DiscoverRefused)
	return p
}

func inspector() *Profile {
	p := onTypeScript2("inspector", "Inspector", "2.12.0", "https://www.npmjs.com/package/@modelcontextprotocol/inspector")
	p.Handshake.ClientName = "inspector-cli"
	p.Handshake.Capabilities = `{"roots":{"listChanged":true},"extensions":{"io.modelcontextprotocol/tasks":{},"io.modelcontextprotocol/skills":{}}}`
	p.Login.Members = publicClient("application_type", "native", "client_uri", "https://github.com/modelcontextprotocol/inspector")
	p.Login.RedirectURIs, p.Login.State = []string{"http://127.0.0.1:6276/oauth/callback"}, sampleState(64)
	p.Login.Scopes, p.Login.RegisterScopes = []ScopeSource{OfResource}, []ScopeSource{OfResource}
	p.Shapes.OpenID, p.Login.IgnoresState = p.Shapes.Server, true
	p.Refuses = append(p.Refuses, StreamRefused) // Any error of the transport ends its connection.
	return p
}

func mcpRemote() *Profile {
	p := onTypeScript2("mcp-remote", "mcp-remote", "0.18.3", "https://www.npmjs.com/package/mcp-remote")
	p.Handshake.Agent, p.Login.Agent, p.Handshake.ClientName = "undici", "undici", "mcp-remote-fallback-test"
	p.Search.Headers = p.Search.Headers.With(parse.Pairs("User-Agent", "undici")...)
	p.Login.Members = publicClient("application_type", "native", "client_uri", "https://github.com/modelcontextprotocol/mcp-cli",
		"software_id", "mcpwalk", "software_version", p.Version)
	p.Login.RedirectURIs, p.Login.AdaptsMethod = []string{"http://localhost:30958/oauth/callback"}, true
	p.Login.Scopes = []ScopeSource{OfChallenge, OfResource, OfServer, OfOpenID}
	p.Login.RegisterScopes = p.Login.Scopes
	p.Shapes.Tools, p.Shapes.Result = nil, nil // It passes these on to the client behind it.
	p.Refuses = without(p.Refuses, OldTransport, SessionLost, NoStructuredContent, OutputMismatch)
	p.Unsure = oddities{OldTransport}
	return p
}

func opencode() *Profile {
	const agent = "opencode/1.19.5"
	p := typeScript1()
	p.ID, p.Name, p.Version, p.Sources = "opencode", "opencode", "1.19.5", []string{"https://www.npmjs.com/package/opencode-linux-x64"}
	p.Handshake.Agent, p.Handshake.ClientName, p.Handshake.Capabilities = agent, "opencode", `{"roots":{}}`
	p.Search.Headers = p.Search.Headers.With(parse.Pairs("User-Agent", agent)...)
	p.Login.Agent, p.Login.Members = agent, publicClient("client_uri", "https://opencode.ai")
	p.Login.RedirectURIs, p.Login.State, p.Login.Offline = []string{"http://127.0.0.1:19876/mcp/oauth/callback"}, sampleState(64), true
	p.Shapes.Result = nil // It calls no tool without a model, so that was never measured.
	p.Refuses = append(without(p.Refuses, OldTransport, NoStructuredContent, OutputMismatch, SessionLost), LateChallenge)
	p.Unsure = oddities{OutputMismatch}
	return p
}

func geminiCLI() *Profile {
	shapes := zodShapes()
	return &Profile{
		ID: "gemini-cli", Name: "Gemini CLI", Version: "0.72.0", Basis: Measured, Sources: []string{"https://www.npmjs.com/package/@google/gemini-cli"},
		Handshake: Handshake{
			Scout: http.MethodHead, Agent: "node", Accept: jsonFirst, Protocol: chain.LatestLegacy,
			ClientName: "gemini-cli-mcp-client", Capabilities: `{"roots":{"listChanged":true}}`, OmitsVersion: true,
		},
		Search: Search{Headers: parse.Pairs("User-Agent", "node", "Accept", "*/*"), Match: Exact, SkipsUnreadable: true, UnderEndpoint: true},
		Login: Login{
			Agent: "node", Members: publicClient(), RedirectURIs: []string{"http://localhost:49731/oauth/callback"},
			Scopes: []ScopeSource{OfServer}, RegisterScopes: []ScopeSource{OfServer}, State: sampleState(22),
			AlwaysResource: true, Secret: InBody, TokenAccept: "application/json, application/x-www-form-urlencoded",
		},
		Shapes: Shapes{Server: endpointsShape(), OpenID: endpointsShape(), Initialize: shapes.Initialize, Tools: shapes.Tools, Result: shapes.Result},
		Refuses: oddities{
			OldTransport, ForeignPointer, OtherIssuer, SplitOrigins, IssMissing, IssWrong,
			UnknownVersion, NullError, ExtraEnvelope, NoStructuredContent, OutputMismatch, SessionLost,
		},
	}
}

func vsCode() *Profile {
	const state = "http://127.0.0.1:49731/stable-0000000000000000000000000000000000000000/callback?vscode-reqid%3D1%26vscode-scheme%3Dcode-oss" +
		"%26vscode-authority%3Ddynamicauthprovider%26vscode-path%3D%252F127.0.0.1%253A49732%252Fauthorize%26vscode-query%3Dnonce%253D"
	const agent = "code-server/1.114.0"
	return &Profile{
		ID: "vscode", Name: "VS Code", Version: "1.114.0", Basis: Measured, Sources: []string{"https://code.visualstudio.com/api/extension-guides/ai/mcp"},
		Handshake: Handshake{
			Agent: agent, Accept: streamFirst, Protocol: chain.LatestLegacy, ClientName: "code-server", OmitsVersion: true,
			Capabilities: `{"roots":{"listChanged":true},"sampling":{},"elicitation":{"form":{},"url":{}},` +
				`"tasks":{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}},` +
				`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`,
		},
		Search: Search{
			Headers: parse.Pairs("User-Agent", agent, "Accept", "application/json"),
			Match:   ByLocation, SkipsMismatch: true, SkipsUnreadable: true, Guess: EndpointOrigin,
		},
		Login: Login{
			Agent: "node", AdaptsGrants: true, Documents: []string{"none"},
			Members: publicClient("application_type", "native", "client_uri", "https://code.visualstudio.com").With(
				parse.Pairs("grant_types", `["authorization_code","refresh_token","urn:ietf:params:oauth:grant-type:device_code"]`)...),
			RedirectURIs: []string{"https://insiders.vscode.dev/redirect", "https://vscode.dev/redirect", "http://127.0.0.1/", "http://127.0.0.1:33418/"},
			RedirectURI:  "https://vscode.dev/redirect",
			Scopes:       []ScopeSource{OfChallenge, OfResource}, RegisterScopes: []ScopeSource{OfResource},
			State: state + sampleState(32), Secret: InBody, TokenAccept: "application/json",
		},
		Shapes: Shapes{
			Resource: shape("resource:any! scopes_supported:list"), Server: endpointsShape(), OpenID: endpointsShape(),
			Token: shape("token_type:any!"), Initialize: shape("capabilities:object!"), Tools: shape("tools:list! tools.*.name:string!"),
		},
		Refuses: oddities{ChallengeInResult, TokenAsForm, NoToolsCapability},
		Unsure:  oddities{LateOldTransport, AnyMediaType},
	}
}

func codex() *Profile {
	const agent = "codex-mcp-client/0.177.4"
	scopes := []ScopeSource{OfChallenge, OfResource, OfServer}
	return &Profile{
		ID: "codex", Name: "Codex", Version: "0.177.4", Basis: Measured, Sources: []string{"https://www.npmjs.com/package/@openai/codex"},
		Handshake: Handshake{
			Scout: http.MethodGet, Agent: agent, Accept: streamFirst, Protocol: "2025-06-18",
			ClientName: "codex-mcp-client", Capabilities: `{"elicitation":{"form":{},"url":{}}}`,
		},
		Search: Search{
			Headers: parse.Pairs("User-Agent", agent, "Accept", "*/*", "MCP-Protocol-Version", chain.OldSSE),
			Match:   Prefix, SkipsMismatch: true, HoldsToPointer: true, SkipsUnreadable: true, Widely: true, UnderEndpoint: true, Guess: LegacyOrigin,
		},
		Login: Login{
			Agent: agent, Members: publicClient("application_type", "native"), RedirectURIs: []string{anyPort},
			Scopes: scopes, RegisterScopes: scopes, Offline: true, State: sampleState(22),
			AlwaysResource: true, Secret: BasicIfListed, TokenAccept: "application/json",
		},
		Shapes:  serdeShapes(),
		Refuses: oddities{OldTransport, OtherIssuer, PKCEWithoutS256, IssMissing, IssWrong, TokenAsForm, NotificationAnswered, NullError},
		Unsure:  oddities{OnlyDocuments},
	}
}

func pythonSDK() *Profile {
	scopes := []ScopeSource{OfChallenge, OfResource, OfServer}
	return &Profile{
		ID: "python-sdk", Name: "Python SDK", Version: "1.28.1", Basis: Measured, Sources: []string{"https://github.com/modelcontextprotocol/python-sdk"},
		Handshake: Handshake{Agent: "python-httpx/0.28.1", Accept: jsonFirst, Protocol: chain.LatestLegacy, ClientName: "mcp", Capabilities: "{}"},
		Search:    Search{Headers: parse.Pairs("MCP-Protocol-Version", chain.LatestLegacy), Match: Prefix, IgnoresSlash: true, SkipsUnreadable: true, Guess: EndpointOrigin},
		Login: Login{
			Members: parse.Pairs("grant_types", withRefresh, "response_types", `["code"]`), RedirectURIs: []string{anyPort},
			Scopes: scopes, RegisterScopes: scopes, State: sampleState(43), SlashesOrigin: true, Secret: OnlyRegistered,
		},
		Shapes: pydanticShapes(),
		Refuses: oddities{
			OldTransport, ChallengeInResult, ChallengeAs403, AuthorizeQuery, TokenNot200, TokenAsForm, UnknownVersion, NoStructuredContent, OutputMismatch, SessionLost,
		},
	}
}

func goSDK() *Profile {
	const agent = "Go-http-client/1.1"
	return &Profile{
		ID: "go-sdk", Name: "Go SDK", Version: "1.9.1", Basis: Measured, Sources: []string{"https://github.com/modelcontextprotocol/go-sdk"},
		Handshake: Handshake{
			Agent: agent, Accept: jsonFirst, Discovers: true, Protocol: chain.LatestLegacy,
			ClientName: "go-sdk", Capabilities: `{"roots":{"listChanged":true}}`, AwaitsStream: true,
		},
		Search: Search{Headers: parse.Pairs("User-Agent", agent), Match: ByLocation, SkipsMismatch: true, Guess: UnderIssuer},
		Login: Login{
			Agent: agent, Members: parse.Pairs("application_type", "native"), RedirectURIs: []string{anyPort},
			Scopes: []ScopeSource{OfChallenge, OfResource}, State: sampleState(26), AlwaysResource: true, Secret: BasicByDefault,
		},
		Shapes: goShapes(),
		Refuses: oddities{
			OldTransport, ChallengeInResult, ChallengeAs403, MetadataMediaType, OtherIssuer, PKCEUnlisted, PKCEWithoutS256, IssMissing, IssWrong, IssUnannounced,
			PrivateRedirect, UnknownVersion, SessionLost,
		},
	}
}
