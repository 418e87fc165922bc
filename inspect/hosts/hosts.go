package hosts

// The hosts, by the ids that reports use.
const (
	claude     = "claude"
	claudeCode = "claude-code"
	chatGPT    = "chatgpt"
	vsCode     = "vscode"
	cursor     = "cursor"
)

// source is where a fact was read: a vendor's page or a standard (doc), or a public issue (report).
type source struct{ kind, url string }

func doc(url string) source { return source{"doc", url} }

func report(thread string) source { return source{"report", "https://github.com/" + thread} }

var (
	claudeAuth      = doc("https://claude.com/docs/connectors/building/authentication")
	claudeTrouble   = doc("https://claude.com/docs/connectors/building/troubleshooting")
	claudeLazy      = doc("https://claude.com/docs/connectors/building/lazy-authentication")
	claudeCodeGuide = doc("https://code.claude.com/docs/en/mcp")
	chatGPTAuth     = doc("https://developers.openai.com/plugins/build/auth")
	chatGPTModes    = doc("https://developers.openai.com/api/docs/guides/developer-mode")
	chatGPTTunnels  = doc("https://developers.openai.com/api/docs/guides/secure-mcp-tunnels")
	vsCodeGuide     = doc("https://code.visualstudio.com/api/extension-guides/ai/mcp")
	vsCodeConfig    = doc("https://code.visualstudio.com/docs/agents/reference/mcp-configuration")
	vsCodeNotes     = doc("https://code.visualstudio.com/updates/v1_107")
	cursorGuide     = doc("https://cursor.com/docs/mcp")

	specAuth      = doc("https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization")
	specDiscovery = doc(specAuth.url + "/authorization-server-discovery")
	specSecurity  = doc(specAuth.url + "/security-considerations")
)

type host struct {
	id, name    string
	guide       source // its page on login, which states the redirect URI
	redirectURI string
	agent       string // empty if no source names one
	agentSource source
}

func allHosts() []host {
	return []host{
		{claude, "Claude", claudeAuth, "https://claude.ai/api/mcp/auth_callback",
			"Claude-User", report("anthropics/claude-ai-mcp/issues/49")},
		{claudeCode, "Claude Code", claudeCodeGuide, "http://localhost:PORT/callback",
			"claude-code/2.1.0 (cli)", report("anthropics/claude-code/issues/47390")},
		{chatGPT, "ChatGPT", chatGPTAuth, "https://chatgpt.com/connector_platform_oauth_redirect", "", source{}},
		{vsCode, "VS Code", vsCodeGuide, "http://127.0.0.1:33418", "", source{}},
		{cursor, "Cursor", cursorGuide, "http://localhost:8787/callback", "", source{}},
	}
}

// Agent is the User-Agent that a host sends with its MCP requests.
type Agent struct{ Host, UserAgent string }

// Agents lists the hosts whose User-Agent is known, for the side probes.
func Agents() (agents []Agent) {
	for _, h := range allHosts() {
		if h.agent != "" {
			agents = append(agents, Agent{h.id, h.agent})
		}
	}
	return agents
}
