package logins

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"mcpwalk/flow"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// The first release wrote no id, so each process has to arrive at the same one.
func TestVersion1TakesTurnsToRefresh(t *testing.T) {
	keyring.MockInit()
	_ = keyring.Set(service, "sample", "sample key")
	slot := Slot{"sample", filepath.Join(t.TempDir(), "login.jwe")}
	sample, _ := os.ReadFile("testdata/version1.jwe")
	_ = os.WriteFile(slot.path, sample, 0o600)
	first, _ := slot.Load()
	second, _ := slot.Load()

	for _, source := range []trace.Source{trace.FromRefresh, trace.FromLogin} {
		next := first.Facts
		next.Token = &trace.Token{Source: source, Access: "from a " + string(source)}
		_, release := first.Hold(t.Context())
		if err := first.Renew(next); err != nil {
			t.Fatal(err)
		}
		release()

		latest, release := second.Hold(t.Context())
		release()
		if adopted := latest != nil && latest.Access == next.Token.Access; adopted != (source == trace.FromRefresh) {
			t.Errorf("after a %s, the other process got %+v", source, latest)
		}
	}
}

func TestAKeptLoginAppliesOnlyToTheChoicesThatMadeIt(t *testing.T) {
	keyring.MockInit()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	const endpoint, issuer = "https://notes.example/mcp", "https://auth.example"
	slot, _ := For(endpoint)
	err := slot.Keep(t.Context(), trace.Facts{
		Issuer: &trace.Issuer{URL: issuer},
		Client: &trace.Client{ID: "mine", Secret: "secret", Issuer: issuer, Identity: trace.PreRegistered, RedirectURI: "http://127.0.0.1:1/back"},
		Token:  &trace.Token{Access: "kept", Requested: []string{"a", "b"}, Resource: endpoint},
	})
	if err != nil {
		t.Fatal(err)
	}
	resume := func(c flow.Config) flow.Config {
		c.Endpoint = endpoint
		return Resume(c, t.Errorf)
	}
	for _, same := range []flow.Config{{}, {ClientID: "mine", Issuer: issuer, Scopes: &[]string{"b", "a"}, Resource: new(endpoint)}} {
		c := resume(same)
		if c.Stored == nil || c.ClientID != "mine" || c.ClientSecret != "secret" || c.Issuer != issuer || c.RedirectURI != "http://127.0.0.1:1/back" {
			t.Errorf("%+v became %+v", same, c)
		}
	}
	for _, other := range []flow.Config{{Token: "given"}, {ClientID: "other"}, {Issuer: endpoint}, {Scopes: &[]string{"a"}}, {Resource: new("")}} {
		if c := resume(other); c.Stored != nil || c.ClientSecret != "" {
			t.Errorf("%+v got the kept login", other)
		}
	}
}

func TestATokenIsRefreshedOnlyInItsLastMinute(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"refreshed","token_type":"Bearer"}`)
	}))
	defer server.Close()
	newWalker := func(c flow.Config) *flow.Walker {
		walker := flow.New(c, &redact.Log{})
		t.Cleanup(walker.Close)
		return walker
	}
	for left, want := range map[time.Duration]string{90 * time.Second: "kept", 30 * time.Second: "refreshed"} {
		c := flow.Config{Endpoint: server.URL, Timeout: time.Minute, Stored: &trace.Facts{
			Issuer: &trace.Issuer{URL: server.URL},
			Server: &trace.Server{JSON: `{"token_endpoint":"` + server.URL + `"}`},
			Client: &trace.Client{ID: "mine", AuthMethod: "none", Issuer: server.URL},
			Token:  &trace.Token{Access: "kept", Refresh: "again", Expires: time.Now().Add(left)},
		}}
		if token := FreshToken(t.Context(), c, newWalker); token == nil || token.Access != want {
			t.Errorf("with %s left, got %+v", left, token)
		}
	}
}
