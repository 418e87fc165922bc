package cli_test

import (
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	shared "mcpwalk/internal/mock"
)

func TestRequireFailsOnlyForAHostThatDoesNotWork(t *testing.T) {
	server, login := serveDemo(t, demo.Options{})
	require := func(ids string) result {
		return mcpwalk(t, append([]string{"check", server.URL, "--require", ids, "--junit", "-"}, login...)...)
	}
	require("claude,vscode").exits(0).prints(`name="host claude up to the login"`, `name="host vscode up to the login"`, `failures="0"`).
		tells("only up to the hosts' login")
	require("").exits(2).tells("names no host")
	require("vscode,opencode").exits(1).prints(`failures="1"`).tells("opencode (fails)")
	require("nobody").exits(2).tells("typescript-sdk-2")
}

func TestSavedTraceOpensWithTheSameHosts(t *testing.T) {
	file := filepath.Join(t.TempDir(), "walk.jsonl")
	live := checkDemo(t, demo.Options{Quirk: "string-expiry"}, "--login", "--save", file).exits(0).prints("Works for 9 of 14 hosts, 1 more").document()
	if opened := mcpwalk(t, "open", file, "--json").document(); !reflect.DeepEqual(opened.Hosts, live.Hosts) {
		t.Errorf("the hosts are %+v, want %+v", opened.Hosts, live.Hosts)
	}
}

func TestAsStopsWhereTheHostWould(t *testing.T) {
	checkDemo(t, demo.Options{Quirk: "string-expiry"}, "--login", "--as", "codex").blames("token host-stops")
	checkDemo(t, demo.Options{Quirk: "custom-pointer"}, "--login", "--as", "gemini-cli").blames("resource-metadata host-stops")
	checkDemo(t, demo.Options{Quirk: "string-expiry"}, "--login", "--as", "go-sdk").exits(0)
}

func TestHostsShowsTheProfiles(t *testing.T) {
	mcpwalk(t, "hosts").exits(0).prints("python-sdk", "https://vscode.dev/redirect")
	mcpwalk(t, "hosts", "chatgpt").exits(0).prints("documented", "ui_locales")
}

func TestHostsAsJSON(t *testing.T) {
	listed := gjson.Get(mcpwalk(t, "hosts", "--json").exits(0).stdout, "hosts.#.host").Array()
	one := gjson.Get(mcpwalk(t, "hosts", "codex", "--json").exits(0).stdout, "hosts.#.first_request").Raw
	if len(listed) != 14 || one != `["GET"]` {
		t.Errorf("the hosts are %v, and the first request of Codex is %s", listed, one)
	}
}

func TestRequireTakesOnlyTheHostThatIsWalked(t *testing.T) {
	checkDemo(t, demo.Options{}, "--login", "--as", "vscode", "--require", "claude").exits(2).tells("--require claude cannot be tested")
	checkDemo(t, demo.Options{}, "--login", "--as", "vscode", "--require", "vscode", "--junit", "-").exits(0).prints(`name="host vscode"`)
}

func TestBrokenRefreshFailsARequiredHost(t *testing.T) {
	checkDemo(t, demo.Options{Fault: "refresh-broken"}, "--login", "--require", "vscode", "--junit", "-").
		exits(1).prints(`message="fails later: connects, but`).tells("vscode (fails later)")
}

func TestHeadlineClaimsOnlyWhatWasTried(t *testing.T) {
	checkDemo(t, demo.Options{}).prints("more once public. Their login was not tried.")
	m := newMock(t).refusing("/authorize", "resource=", shared.CallBack("error=invalid_request"))
	m.do(t, "check", "--login", "--authorize", "follow", "--resource", "none").exits(0).prints("! It fails for")
}

func TestAsNamesWhatTheUserSees(t *testing.T) {
	created := shared.Send(201, `{"access_token":"`+shared.Token+`","token_type":"Bearer"}`)
	newMock(t).on("/token", created).do(t, "check", "--login", "--authorize", "follow", "--as", "python-sdk", "--json").
		prints("Token exchange failed (201)", "The host would not go on")
	encodesTwice := func(w http.ResponseWriter, r *http.Request) {
		query := url.Values{"code": {"c"}, "state": {url.QueryEscape(r.FormValue("state"))}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+query.Encode(), http.StatusFound)
	}
	newMock(t).on("/authorize", encodesTwice).do(t, "check", "--login", "--authorize", "follow", "--as", "vscode", "--json").
		prints("encoded twice", "The user of VS Code sees")
}

func TestHostsAreNotBlamedForWhatTheWalkGetsToo(t *testing.T) {
	for _, f := range checkDemo(t, demo.Options{Fault: "bare-refusal"}, "--login").document().Findings {
		if f.Rule == "host-refused" {
			t.Errorf("the hosts are blamed: %s", f.Cause)
		}
	}
	m := newMock(t)
	healthy := m.Route("initialize", nil)
	m.on("initialize", shared.InTurn(healthy, shared.RPCError(400, -32600, "Server already initialized")))
	m.do(t, "check", "--login", "--authorize", "follow", "--json").prints("refuses mcpwalk's own request too")
}
