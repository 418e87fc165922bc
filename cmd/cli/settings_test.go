package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func configured(t *testing.T, name string, m *mock, settings string) string {
	return writeFile(t, name, `{"mcpServers": {"notes": {"url": "`+m.endpoint+`",`+"\n"+settings+`}}}`)
}

func TestAConfigurationsLoginSettingsAreUsed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		oauth          string
		flags          []string
		secret, target string
	}{
		{`"clientSecret": "s3cret-a", "callbackPort": 3118`, nil, "s3cret-a", "http://localhost:3118/callback"},
		{`"clientSecret": "s3cret-a", "callbackPort": "3118"`, []string{"--client-id", "mine"}, "s3cret-a", "http://localhost:3118/callback"},
		{`"clientSecret": "s3cret-a", "callbackPort": 3118.0`, []string{"--client-id", "other"}, "", "http://localhost:3118/callback"},
		{`"redirectUri": "http://localhost:7777/oauth/callback", "callbackPort": 3118`, nil, "", "http://localhost:7777/oauth/callback"},
		{`"callbackPort": 3118`, []string{"--redirect-uri", "http://127.0.0.1:9/back"}, "", "http://127.0.0.1:9/back"},
	} {
		m := newMock(t)
		file := configured(t, "mcp.json", m, `"oauth": {"enabled": true, "clientId": "mine", "scope": "a b", `+c.oauth+`}`)
		r := mcpwalk(t, append([]string{"token", "--config", file, "--authorize", "follow"}, c.flags...)...).exits(0)
		asked := m.seen("/authorize")[0].URL.Query()
		_, secret, _ := m.seen("/token")[0].BasicAuth()
		if asked.Get("redirect_uri") != c.target || asked.Get("scope") != "a b" || secret != c.secret {
			t.Errorf("%s %s: asked for %s, with the secret %q", c.oauth, c.flags, asked, secret)
		}
		if strings.Contains(r.stderr, file) {
			t.Errorf("%s: a remark on a setting that was used: %s", c.oauth, r.stderr)
		}
	}
}

func TestNoLoginSettingIsDroppedSilently(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	for settings, want := range map[string]string{
		`"oauth": {"authServerMetadataUrl": "https://s3cret.example"}`: "oauth.authServerMetadataUrl is not used by mcpwalk: it asks the server's metadata",
		`"oauth": {"audiences": ["s3cret"]}`:                           "oauth.audiences is not used by mcpwalk; give --param",
		`"oauth": {"enabled": false}`:                                  "oauth.enabled is not used",
		`"oauth": {"clientID": "s3cret"}`:                              "oauth.clientID is not used",
		`"oauth": false`:                                               "oauth is not used",
		`"auth": {"token": "s3cret"}`:                                  "auth.token is not used",
		`"authProviderType": "s3cret"`:                                 "authProviderType is not used",
		`"oauth": {"clientId": "c", "clientSecret": "${NOTES_UNSET}"}`: "oauth.clientSecret is not used: it needs the environment variable NOTES_UNSET",
		`"oauth": {"clientId": "c", "clientSecret": "s3cret"}`:         "oauth.clientSecret is used here, but is not among the keys that Claude Code documents",
	} {
		r := mcpwalk(t, "check", "--config", configured(t, ".mcp.json", m, settings)).exits(0).tells("line 2: " + want)
		if strings.Contains(r.stdout+r.stderr, "s3cret") {
			t.Errorf("a value shows in %s", r.stderr)
		}
	}
	for _, port := range []string{"0", "65536", "80.5", `"any"`} {
		file := configured(t, ".mcp.json", m, `"oauth": {"callbackPort": `+port+`}`)
		mcpwalk(t, "check", "--config", file).exits(2).tells("line 2: the callback port must be")
	}
}

func TestCertOutWritesTheCAOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "ca.pem")
	plain := started(t, command(t, "demo", "serve", "--cert-out", file))
	plain.stderr.next("--cert-out:")
	plain.stdout.next("http://")
	plain.interrupt()
	if _, err := os.Stat(file); err == nil {
		t.Error("a demo on plain http wrote a certificate")
	}

	untrusted := started(t, command(t, "demo", "serve", "--fault", "tls-untrusted", "--cert-out", file))
	defer untrusted.interrupt()
	url := untrusted.stdout.next("https://")
	mcpwalk(t, "check", url, "--json").blames("connect tls-untrusted")
	mcpwalk(t, "check", url, "--cacert", file).exits(0)
}
