package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	claudeCode    = "Claude Code"
	claudeDesktop = "Claude Desktop"
	vsCode        = "VS Code"
	cursor        = "Cursor"
	codex         = "Codex"
	gemini        = "Gemini CLI"
	opencode      = "opencode"
	windsurf      = "Windsurf"
	zed           = "Zed"

	// Kept is the App of the servers that mcpwalk itself keeps.
	Kept = "mcpwalk"
)

// appOf tells the app by a file's name, or by the schema that the file names.
func appOf(f file) string {
	name, folder := filepath.Base(f.path), filepath.Base(folderOf(f.path))
	switch {
	case f.path == keptPath():
		return Kept
	case name == ".mcp.json" || name == ".claude.json":
		return claudeCode
	case name == "claude_desktop_config.json":
		return claudeDesktop
	case folder == ".cursor":
		return cursor
	case folder == ".gemini":
		return gemini
	case folder == "windsurf" || folder == ".codeium":
		return windsurf
	case strings.HasPrefix(name, "opencode.json") || strings.Contains(get(f.root, "$schema").Str, "opencode"):
		return opencode
	}
	return ""
}

// projectFiles are below each directory of the project.
var projectFiles = []string{
	".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json", ".codex/config.toml", ".gemini/settings.json", ".zed/settings.json",
	"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc",
}

func userFiles() (paths []string) {
	if home, err := os.UserHomeDir(); err == nil {
		dotConfig := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")) // opencode and Zed use it on macOS too.
		paths = append(paths,
			filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"),
			filepath.Join(home, ".cursor", "mcp.json"),
			filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"),
			filepath.Join(home, ".gemini", "settings.json"),
			filepath.Join(home, ".codeium", "windsurf", "mcp_config.json"),
			filepath.Join(dotConfig, "opencode", "opencode.json"),
			filepath.Join(dotConfig, "opencode", "opencode.jsonc"),
			filepath.Join(dotConfig, "zed", "settings.json"),
		)
	}
	if roaming := os.Getenv("AppData"); roaming != "" {
		paths = append(paths, filepath.Join(roaming, "Zed", "settings.json"))
	}
	settings, err := os.UserConfigDir() // ~/.config, ~/Library/Application Support or %AppData%
	if err != nil {
		return paths
	}
	paths = append(paths, filepath.Join(settings, "Claude", "claude_desktop_config.json"))
	for _, edition := range []string{"Code", "Code - Insiders"} {
		user := filepath.Join(settings, edition, "User")
		paths = append(paths, filepath.Join(user, "mcp.json"))
		profiles, _ := os.ReadDir(filepath.Join(user, "profiles")) // most people have none
		for _, profile := range profiles {
			paths = append(paths, filepath.Join(user, "profiles", profile.Name(), "mcp.json"))
		}
	}
	return paths
}

// isOpencodeEntry tells a server that stands directly under "mcp" from the settings that other apps keep there.
func isOpencodeEntry(value gjson.Result) bool {
	return get(value, "url").Type == gjson.String || get(value, "command").IsArray()
}
