package cli_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/zalando/go-keyring"

	"mcpwalk/cmd/cli"
)

// needsLinux skips a test that would otherwise reach the developer's own keyring or configuration.
func needsLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does the environment choose the keyring")
	}
}

// keeping runs commands on a mock in this process, which is where the keyring's stand-in lives.
func keeping(t *testing.T, m *mock) func(name string, args ...string) result {
	needsLinux(t)
	keyring.MockInit()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("MCPWALK_TOKEN", "")
	return func(name string, args ...string) result {
		var stdout, stderr bytes.Buffer
		code := cli.Main(append([]string{name, m.endpoint, "--authorize", "follow"}, args...), strings.NewReader(""), &stdout, &stderr)
		return result{t, code, stdout.String(), stderr.String()}
	}
}

func TestKeptLogin(t *testing.T) {
	grant := func(access, refresh, lifetime string) http.HandlerFunc {
		return send(200, `{"access_token":"`+access+`","token_type":"Bearer","refresh_token":"`+refresh+`","expires_in":`+lifetime+`}`)
	}
	m := newMock(t).on(serverPath, serverMetadata(`"revocation_endpoint":"$/revoke",`)).on("/revoke", send(200, ""))
	m.on("/token", inTurn(grant("stale-access-1", "refresh-one-1", "3600"), grant(mockToken, "refresh-two-2", "30"), grant(mockToken, "refresh-three-3", "3600")))
	do := keeping(t, m)

	do("login").exits(0).tells("Logged in")
	files, _ := filepath.Glob(filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "mcpwalk", "logins", "*.jwe"))
	content, _ := os.ReadFile(files[0])
	if info, _ := os.Stat(files[0]); len(files) != 1 || info.Mode().Perm() != 0o600 || bytes.Contains(content, []byte("refresh-one-1")) {
		t.Errorf("kept %v with mode %v: %s", files, info.Mode(), content)
	}
	do("call", "read").exits(0).prints("done").tells("token refused", "rotated")
	do("token").exits(0).prints(mockToken) // with 30 s left, it is refreshed first
	do("call", "read").exits(0)
	grants := m.seen("/token")
	if len(m.seen("/authorize")) != 1 || len(grants) != 3 {
		t.Fatalf("%d logins and %d grants", len(m.seen("/authorize")), len(grants))
	}
	if form := grants[2].Values(); form.Get("refresh_token") != "refresh-two-2" || form.Get("resource") != m.endpoint {
		t.Errorf("the last refresh sent %v", form)
	}

	do("logout").exits(0).tells("Logged out")
	if got := m.seen("/revoke")[0].Values().Get("token"); got != "refresh-three-3" {
		t.Errorf("revoked %q", got)
	}
	if do("call", "read").exits(0); len(m.seen("/authorize")) != 2 {
		t.Error("the login was not forgotten")
	}
}

func TestKeptLoginKeepsItsClient(t *testing.T) {
	m := newMock(t)
	do := keeping(t, m)
	for grant, logins := range map[string]int{"authorization-code": 2, "client-credentials": 0} {
		before := len(m.seen("/authorize"))
		m.on("tools/call", inTurn(needsWrite, answer(`{"content":[]}`)))
		do("login", "--grant", grant, "--client-id", "mine", "--client-secret", "my-secret-5521").exits(0)
		do("call", "write").exits(0).tells("step-up")
		if got := len(m.seen("/authorize")) - before; got != logins || len(m.seen("/register")) > 0 {
			t.Errorf("%s: %d authorizations and %d registrations", grant, got, len(m.seen("/register")))
		}
	}
}

func TestKeptLoginFollowsTheResourceToANewIssuer(t *testing.T) {
	expired := send(200, `{"access_token":"`+unsigned(`{"exp":1000}`)+`","token_type":"Bearer","refresh_token":"refresh-one-1"}`)
	m, moved := newMock(t), newMock(t)
	m.on("/token", inTurn(expired, send(200, `{"access_token":"from-the-old-issuer","token_type":"Bearer"}`)))
	do := keeping(t, m)
	do("login").exits(0)
	m.on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["`+moved.URL+`"]}`))
	if do("call", "read").exits(0).prints("done"); len(moved.seen("/register")) != 1 || moved.seen("/token")[0].Values().Has("refresh_token") {
		t.Error("want a new registration, and no refresh token at the new issuer")
	}
}

func TestCommandsAtOnceSpendARefreshTokenOnce(t *testing.T) {
	const commands = 4
	var loaded sync.WaitGroup
	loaded.Add(commands)
	m := newMock(t).on("/token", inTurn(
		send(200, `{"access_token":"stale-access-1","token_type":"Bearer","refresh_token":"refresh-one-1"}`),
		granting(`"refresh_token":"refresh-two-2"`),
		send(400, `{"error":"invalid_grant"}`),
	))
	do := keeping(t, m)
	do("login").exits(0)
	m.on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer stale-access-1" && r.Header.Get("Mcp-Method") == "server/discover" {
			loaded.Done()
			loaded.Wait() // each has read the old login by now
		}
		m.ServeMCP(w, r)
	})
	var running sync.WaitGroup
	for range commands {
		running.Go(func() { do("call", "read").prints("done") })
	}
	if running.Wait(); len(m.seen("/token")) != 2 {
		t.Errorf("%d grants, want the login and one refresh", len(m.seen("/token")))
	}
}
