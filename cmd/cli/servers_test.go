package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	shared "mcpwalk/internal/mock"
)

// atHome runs commands that share one home, and so its kept servers and logins.
func atHome(t *testing.T, variables ...string) (home string, do func(args ...string) result) {
	needsLinux(t)
	home = t.TempDir()
	return home, func(args ...string) result {
		t.Helper()
		cmd := command(t, args...)
		cmd.Env, cmd.Dir = append(append(cmd.Env, "HOME="+home), variables...), home
		return finish(t, cmd)
	}
}

func TestKeptServerBringsItsFlags(t *testing.T) {
	m := newMock(t)
	home, do := atHome(t, "NOTES_KEY=key-from-the-environment")
	do("servers", "keep", "notes", m.endpoint, "--authorize", "follow", "--scope", "kept", "--param", "a=b", "--token", "s3cret-token",
		"-H", "X-Key: ${NOTES_KEY}", "-H", "X-Other: s3cret").exits(0).tells("the header X-Other, --token")
	do("servers", "keep", "notes", "--server", "notes", "--timeout", "20s").exits(0)
	do("servers", "keep", "bad", m.endpoint, "--authorize", "never").exits(2).tells("--authorize takes one of")
	if kept, _ := os.ReadFile(filepath.Join(home, ".config/mcpwalk/servers.json")); strings.Contains(string(kept), "s3cret") || strings.Contains(string(kept), "key-from") {
		t.Errorf("kept %s", kept)
	}
	do("servers").exits(0).prints("notes mcpwalk " + m.endpoint)

	do("call", "--server", "notes", "read").exits(0).prints("done")
	do("call", "--server", "notes", "read", "--scope", "given").exits(0)
	for i, want := range []string{"kept", "given"} {
		if query := m.seen("/authorize")[i].URL.Query(); query.Get("scope") != want || query.Get("a") != "b" {
			t.Errorf("asked for %v", query)
		}
	}
	if got := m.seen("tools/call")[0].Header.Get("X-Key"); got != "key-from-the-environment" {
		t.Errorf("sent %q", got)
	}
	m.on("resources/read", answer(`{"contents":[{"text":"the guide"}]}`))
	do("read", "--server", "notes", "https://notes.example/guide").exits(0).prints("the guide")
	do("servers", "forget", "notes").exits(0)
	do("call", "--server", "notes", "read").exits(2)
}

func TestLoginWithoutAKeyring(t *testing.T) {
	m := newMock(t).on("/token", inTurn(shared.Granting(`"refresh_token":"refresh-one-1","expires_in":30`), shared.Granting(`"refresh_token":"refresh-two-2","expires_in":3600`)))
	home, do := atHome(t)
	do("login", m.endpoint, "--authorize", "follow").exits(1).tells("--no-keyring")
	do("login", m.endpoint, "--authorize", "follow", "--no-keyring").exits(0).tells("unencrypted")
	do("token", m.endpoint).exits(0).prints(mockToken)
	do("call", m.endpoint, "read").exits(0).prints("done")

	files, _ := filepath.Glob(filepath.Join(home, ".config/mcpwalk/logins/*.json"))
	content, _ := os.ReadFile(files[0])
	if info, _ := os.Stat(files[0]); info.Mode().Perm() != 0o600 || !strings.Contains(string(content), "refresh-two-2") || len(m.seen("/authorize")) != 1 {
		t.Errorf("kept %s with mode %v", content, info.Mode())
	}
	_ = os.Chmod(files[0], 0o644)
	do("call", m.endpoint, "read", "--authorize", "follow").exits(0).tells("chmod 600")
	do("logout", m.endpoint).exits(0).tells("Logged out")
	if left, _ := filepath.Glob(filepath.Join(home, ".config/mcpwalk/logins/*")); left != nil {
		t.Errorf("left %q", left)
	}
}

func TestHelpGroupsTheFlags(t *testing.T) {
	mcpwalk(t, "call", "--help").exits(0).prints("Flags: --args", "Output: --json", "Logging in: --authorize", "Connection: --timeout")
	mcpwalk(t, "explain", "OAuth").exits(0).prints("The four parties", "PKCE")
	mcpwalk(t, "explain", "jwt").exits(0).prints("header . claims . signature")
}

func TestDiffNamesThePathInASchema(t *testing.T) {
	m, saved := newMock(t).open(), []string{"diff"}
	for _, email := range []string{`{"type":"string","minLength":1}`, `{"minLength":1,"type":"integer"}`} {
		saved = append(saved, filepath.Join(t.TempDir(), "walk.jsonl"))
		m.on("tools/list", shared.OneTool(`"inputSchema":{"type":"object","properties":{"owner":{"anyOf":[{"properties":{"email":`+email+`}}]}}}`))
		m.do(t, "tools", "--save", saved[len(saved)-1]).exits(0)
	}
	mcpwalk(t, saved...).exits(1).prints(`tool t: inputSchema.properties.owner.anyOf.0.properties.email.type "string" → "integer"`, "1 change.")
}
