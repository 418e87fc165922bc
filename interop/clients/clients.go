//go:build interop && linux

package main

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A client is somebody else's program, and the way to drive it.
type client struct {
	id      string
	version func() (string, error)
	// connect logs in, lists the tools and calls one. Its error is the client's own message.
	connect func(*session) error
	slow    bool
	// needsEarlyChallenge is set if it logs in only when the handshake is refused.
	needsEarlyChallenge bool
}

var (
	node   = installed("runtime/bin/node")
	python = installed("runtime/bin/python3")
)

var clients = []client{
	{id: "vscode", version: versionIn("code-server/share/code-server/lib/vscode/package.json"), connect: script("vscode.js"), slow: true},
	{id: "codex", version: npmVersion("@openai/codex"), connect: codex},
	{id: "gemini-cli", version: npmVersion("@google/gemini-cli"), connect: gemini},
	{id: "opencode", version: npmVersion("opencode-ai"), connect: opencode, needsEarlyChallenge: true},
	{id: "mcp-remote", version: npmVersion("mcp-remote"), connect: mcpRemote},
	{id: "inspector", version: npmVersion("@modelcontextprotocol/inspector"), connect: inspector},
	{id: "typescript-sdk-1", version: npmVersion("@modelcontextprotocol/sdk"), connect: script("typescript-sdk-1.js")},
	{id: "typescript-sdk-2", version: npmVersion("@modelcontextprotocol/client"), connect: script("typescript-sdk-2.js")},
	{id: "python-sdk", version: versionIn("runtime/conda-meta/mcp-[0-9]*.json"), connect: driver(python, installed("drivers/python-sdk.py"))},
	{id: "go-sdk", version: goSDKVersion, connect: driver(installed("bin/go-sdk"))},
}

func (c client) patience() time.Duration {
	if c.slow {
		return 90 * time.Second
	}
	return 45 * time.Second
}

func npmVersion(name string) func() (string, error) {
	return versionIn("node_modules/" + name + "/package.json")
}

func versionIn(pattern string) func() (string, error) {
	return func() (string, error) {
		files, _ := filepath.Glob(installed(pattern))
		if len(files) != 1 {
			return "", fmt.Errorf("%s is not installed", pattern)
		}
		manifest, err := os.ReadFile(files[0])
		return gjson.GetBytes(manifest, "version").String(), err
	}
}

func goSDKVersion() (string, error) {
	info, err := buildinfo.ReadFile(installed("bin/go-sdk"))
	if err != nil {
		return "", err
	}
	for _, module := range info.Deps {
		if module.Path == "github.com/modelcontextprotocol/go-sdk" {
			return strings.TrimPrefix(module.Version, "v"), nil
		}
	}
	return "", errors.New("the driver was built without go-sdk")
}

func script(name string) func(*session) error { return driver(node, installed("drivers/"+name)) }

// driver runs a program of ours, which takes the URL and the call, and prints OK, or FAIL and a message.
func driver(argv ...string) func(*session) error {
	return func(s *session) error {
		p := s.start(append(argv, s.url, toJSON(s.call))...)
		p.send("y") // Gemini CLI asks before it opens the browser.
		for line := range p.lines() {
			if line == "OK" {
				return nil
			}
			if message, failed := strings.CutPrefix(line, "FAIL "); failed {
				return errors.New(message)
			}
		}
		return p.lastError()
	}
}

func gemini(s *session) error {
	s.env = append(s.env, "DISPLAY=:99", "GEMINI_FORCE_FILE_STORAGE=true", "GEMINI_TELEMETRY_ENABLED=false")
	return script("gemini-cli.js")(s)
}

const (
	clientInfo  = `"clientInfo":{"name":"driver","version":"1"}`
	codexConfig = `check_for_update_on_startup = false
mcp_oauth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
mcp_servers.notes.url = %q
`
)

func codex(s *session) error {
	program := installed("node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex")
	s.save(".codex/config.toml", fmt.Sprintf(codexConfig, s.url))
	output, loggedIn := s.run(program, "mcp", "login", "notes")
	if !loggedIn {
		return errors.New(from("Error:", output))
	}
	p := s.start(program, "app-server")
	if _, err := p.request("initialize", "{"+clientInfo+"}"); err != nil {
		return err
	}
	p.notify("initialized")
	thread, err := p.request("thread/start", `{"ephemeral":true}`)
	if err != nil {
		return err
	}
	params := fmt.Sprintf(`{"server":"notes","threadId":%s,"tool":%q,"arguments":%s}`, thread.Get("thread.id").Raw, s.call.Name, s.call.Arguments)
	_, err = p.request("mcpServer/tool/call", params)
	return err
}

// opencode cannot call a tool without a model, so it counts as connected when it has logged in and lists the server so.
func opencode(s *session) error {
	program := installed("node_modules/opencode-linux-x64/bin/opencode")
	s.save(".config/opencode/opencode.json", fmt.Sprintf(`{"share":"disabled","mcp":{"notes":{"type":"remote","url":%q}}}`, s.url))
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE"} {
		s.env = append(s.env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	output, _ := s.run(program, "--pure", "mcp", "auth", "notes")
	if !strings.Contains(output, "Authentication successful") {
		return errors.New(from("■", output))
	}
	if !s.openedBrowser.Load() {
		return errors.New("Authentication successful! (driver) It did not log in") //nolint:staticcheck // These are its own words.
	}
	output, _ = s.run(program, "--pure", "mcp", "list")
	if !strings.Contains(output, "notes connected") {
		return errors.New(from("notes ", output))
	}
	return nil
}

func mcpRemote(s *session) error {
	p := s.start(node, installed("node_modules/mcp-remote/dist/proxy.js"), s.url)
	if _, err := p.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},`+clientInfo+"}"); err != nil {
		return err
	}
	p.notify("notifications/initialized")
	if _, err := p.request("tools/list", "{}"); err != nil {
		return err
	}
	_, err := p.request("tools/call", toJSON(s.call))
	return err
}

func inspector(s *session) error {
	s.env = append(s.env, "MCP_AUTO_OPEN_ENABLED=true")
	output, ok := s.run(node, installed("node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js"),
		"--cli", s.url, "--transport", "http", "--format", "json",
		"--method", "tools/call", "--tool-name", s.call.Name, "--tool-args-json", string(s.call.Arguments))
	if ok {
		return nil
	}
	lastLine := output[strings.LastIndex(output, "\n")+1:]
	if message := gjson.Get(lastLine, "error.message"); message.Exists() {
		return errors.New(message.String())
	}
	return errors.New(lastLine)
}

// from drops what comes before the last mark, if there is one.
func from(mark, output string) string { return output[max(0, strings.LastIndex(output, mark)):] }
