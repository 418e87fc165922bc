package config_test

import (
	"fmt"
	"testing"

	"mcpwalk/cmd/config"
	"mcpwalk/flow"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
)

func credentialsOf(c flow.Config) string {
	return fmt.Sprintf("%s:%s token=%s %v", c.ClientID, c.ClientSecret, c.Token, c.Headers)
}

var entry = config.Server{
	URL: "https://notes.example/mcp", ClientID: "file", ClientSecret: "file-secret",
	Headers: parse.Pairs("Authorization", "bearer file-token", "X-Key", "file-key"),
}

func TestWhatIsGivenOutranksTheEntryAndThenTheEnvironment(t *testing.T) {
	t.Setenv("MCPWALK_TOKEN", "env-token")
	t.Setenv("MCPWALK_CLIENT_SECRET", "env-secret")
	headers := wire.Config{Headers: parse.Pairs("x-key", "mine", "Authorization", "Basic abc")}
	for _, c := range []struct {
		server config.Server
		given  flow.Config
		want   string
	}{
		{entry, flow.Config{}, "file:file-secret token=file-token [{X-Key file-key}]"},
		{entry, flow.Config{ClientID: "other", Token: `"Bearer mine"`}, "other:env-secret token=mine [{X-Key file-key}]"},
		{entry, flow.Config{Config: headers}, "file:file-secret token=env-token [{x-key mine} {Authorization Basic abc}]"},
		{config.Server{URL: entry.URL}, flow.Config{}, ": token=env-token []"},
	} {
		if got, err := c.server.Under(c.given); err != nil || credentialsOf(got) != c.want {
			t.Errorf("got %s, %v; want %s", credentialsOf(got), err, c.want)
		}
	}
}

func TestGivenCredentialsStayWithTheirOrigin(t *testing.T) {
	given := flow.Config{Endpoint: entry.URL, Headers: parse.Pairs("X-Mine", "m"), ClientID: "mine", ClientSecret: "s", Token: "t"}
	for givenFor, want := range map[string]string{
		"https://NOTES.example:443/other": "mine:s token=t [{X-Mine m}]",
		"https://notes.example:8443/mcp":  "file:file-secret token=file-token [{X-Key file-key}]",
		"http://notes.example/mcp":        "file:file-secret token=file-token [{X-Key file-key}]",
	} {
		if got := credentialsOf(entry.Confine(given, givenFor)); got != want {
			t.Errorf("given for %s: got %s, want %s", givenFor, got, want)
		}
	}
}
