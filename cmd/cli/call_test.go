package cli_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
)

func TestEachEndingHasItsExitCode(t *testing.T) {
	edit := []string{"edit_note", "id=note-a1", "text=42", "expected_version=1", "idempotency_key=k1"}
	for _, era := range demo.Eras() {
		server, login := serveDemo(t, demo.Options{Era: era})
		call := func(args ...string) result {
			return mcpwalk(t, slices.Concat([]string{"call", server.URL}, login, args)...)
		}
		if r := call("read_note", "id=note-a1").exits(0); r.stdout != "Q3 launch checklist" {
			t.Errorf("%s: stdout is %q", era, r.stdout)
		}
		if r := call("read_note", "id=note-b1").exits(3).prints("not_in_project").tells("will not help"); strings.Count(r.stderr, "Authorize") != 1 {
			t.Errorf("%s: an isError led to another login:\n%s", era, r.stderr)
		}
		call("--scope", "notes:read", "--no-step-up", "delete_note", "id=note-a1").exits(4).tells("needed notes:write", "granted notes:read", "missing notes:write")
		call(edit...).exits(0).tells("step-up", "granted notes:read offline_access notes:write")
		call("read_note", "id=note-a1").exits(0).prints("42")
		call("no_such_tool").exits(1).tells("-32602")
		call("--token", "not-a-token", "list_notes").exits(1).tells("refuses the token that was given")
		call("run_report", "steps=2").exits(0).tells("progress 1/2")
		call("share_note", "id=note-a1").exits(1).tells("--input")
		call("share_note", "id=note-a1", "--input", "defaults").exits(0)
	}
}

func TestCallAsJSON(t *testing.T) {
	server, login := serveDemo(t, demo.Options{})
	out := mcpwalk(t, append([]string{"call", server.URL, "read_note", "id=note-b1", "--json"}, login...)...).exits(3).stdout
	if got := gjson.Get(out, "[ok,outcome,status,result.isError,verdict]").Raw; got != `[false,"is-error",200,true,null]` {
		t.Errorf("got %s", got)
	}
}

func TestArgumentsTakeTheSchemasTypes(t *testing.T) {
	m := newMock(t)
	file := writeFile(t, "args.json", "\uFEFF{\r\n\"big\": 12345678901234567890, \"n\": 1, // replaced\r\n}\r\n")
	m.do(t, "call", "read", "n=7", "s=7", "raw:=[1]", "eq=a=b", "empty=", "--args", "@"+file).exits(0)
	const want = `{"big":12345678901234567890,"empty":"","eq":"a=b","n":7,"raw":[1],"s":"7"}`
	if got := gjson.Get(m.seen("tools/call")[0].Text, "params.arguments").Raw; got != want {
		t.Errorf("sent %s, want %s", got, want)
	}
	piped := command(t, "call", m.endpoint, "read", "--args", "-", "--token", mockToken)
	piped.Stdin = strings.NewReader(`{"s":"노트"}`)
	if finish(t, piped).exits(0); !strings.Contains(m.seen("tools/call")[1].Text, "노트") {
		t.Error("the arguments on stdin were not sent")
	}
}

func TestToolsAndOtherRequests(t *testing.T) {
	server, login := serveDemo(t, demo.Options{})
	mcpwalk(t, "tools", server.URL).exits(0).prints("delete_note destructive notes:write", "needs login")
	mcpwalk(t, append([]string{"tools", server.URL, "--login"}, login...)...).exits(0).prints("covered", "needs step-up")
	if n := gjson.Get(mcpwalk(t, "tools", server.URL, "--json").exits(0).stdout, "tools.#").Int(); n != 9 {
		t.Errorf("%d tools", n)
	}
	uri := gjson.Get(mcpwalk(t, "request", server.URL, "resources/list").exits(0).stdout, "resources.0.uri").Raw
	mcpwalk(t, "request", server.URL, "resources/read", "--params", `{"uri":`+uri+`}`).exits(0).prints(`"contents"`)
}

func TestURLAsPeopleTypeIt(t *testing.T) {
	m := newMock(t)
	host := strings.TrimPrefix(m.URL, "http://")
	_, port, _ := strings.Cut(host, ":")
	for _, typed := range []string{
		host + "/mcp", "  " + m.endpoint + "\r\n", `"` + m.endpoint + `",`, "“" + m.endpoint + "”", "<" + m.endpoint + ">",
		"HTTP://" + host + "/mcp#top", "http:/" + host + "/mcp", "http://0.0.0.0:" + port + "/mcp", ":" + port + "/mcp",
	} {
		if got := mcpwalk(t, typed, "--json").exits(0).document().URL; got != m.endpoint {
			t.Errorf("%q became %q", typed, got)
		}
	}
}

func TestBadUsageNamesTheCauseAndSendsNothing(t *testing.T) {
	m := newMock(t)
	for line, want := range map[string]string{
		"npx -y @example/server":                  "HTTP servers only",
		"check ./server.py":                       "HTTP servers only",
		"check ws://127.0.0.1/mcp":                "scheme is ws",
		"check http://127.0.0.1:99999":            "port",
		"check http://user:pw@127.0.0.1":          "user name",
		"chek URL":                                "did you mean check",
		"check":                                   "URL is missing",
		"call URL":                                "argument is missing",
		"call URL read oops":                      "not KEY=VALUE",
		"call URL read --args [1]":                "not an object",
		"call URL read --args {id:1}":             "line 1, column 2",
		"call URL read --args @missing.json":      "missing.json",
		"check URL -H secret-value":               "'Name: value'",
		"check URL --authorize magic":             "browser, follow, paste",
		"check URL --protocol 1999":               "2026-07-28",
		"check URL --timeout 0":                   "more than zero",
		"check URL --client-secret s":             "needs --client-id",
		"check URL --audit":                       "needs --login",
		"check URL --ignore nothing":              "no rule",
		"check URL --cacert main_test.go":         "no PEM certificate",
		"token URL --grant client-credentials":    "needs --client-id",
		"token URL --redirect-uri https://a.test": "--authorize paste",
		"demo --fault nothing":                    "nothing",
		"explain nothing":                         "no step or rule",
	} {
		r := mcpwalk(t, strings.Fields(strings.Replace(line, "URL", m.endpoint, 1))...).exits(2).tells(want)
		if r.stdout != "" || strings.Contains(r.stderr, "secret-value") {
			t.Errorf("%s: stdout %q, stderr %q", line, r.stdout, r.stderr)
		}
	}
	if n := len(m.seen()); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestCredentialsStayAtTheEndpointsOrigin(t *testing.T) {
	m, issuer := newMock(t), newMock(t)
	m.on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["`+issuer.URL+`"]}`))
	r := m.do(t, "check", "--login", "-v", "-H", "X-Team: blue-7731-key").exits(0).tells("> X-Team: [header:", "> Authorization: Bearer [token:", "< HTTP/1.1 401")
	for _, secret := range []string{"blue-7731-key", mockToken, "mock-code-81d2"} {
		if strings.Contains(r.stdout+r.stderr, secret) {
			t.Errorf("%s was shown", secret)
		}
	}
	if m.seen("tools/list")[0].Header.Get("X-Team") == "" {
		t.Error("the header did not reach the endpoint")
	}
	for _, seen := range issuer.seen() {
		if seen.Header.Get("X-Team") != "" || strings.HasPrefix(seen.Header.Get("Authorization"), "Bearer") {
			t.Errorf("%s got %v", seen.URL, seen.Header)
		}
	}
}

func TestServerFromAHostsConfiguration(t *testing.T) {
	m := newMock(t)
	file := writeFile(t, "mcp.json", `{"servers": { // mine
		"notes": {"type": "http", "url": "`+m.endpoint+`", "headers": {"Authorization": "Bearer `+mockToken+`"},},
		"local": {"command": "npx"},}}`)
	if r := mcpwalk(t, "call", "--config", file, "--server", "notes", "read", "-v").exits(0).prints("done"); strings.Contains(r.stderr, mockToken) {
		t.Error("the configured header was shown")
	}
	mcpwalk(t, "tools", "--config", file, "--server", "local").exits(2).tells("stdio")
}

func TestKeysInAURLOrAnOddHeaderAreMasked(t *testing.T) {
	file := writeFile(t, ".mcp.json", `{"mcpServers":{"notes":{"type":"http","url":"`+newMock(t).endpoint+`?k=${KEY}&apiToken=written-out-91"}}}`)
	cmd := command(t, "check", "--config", file, "-v", "-H", "MCP-Key: header-key-7731")
	cmd.Env = append(cmd.Env, "KEY=from-the-env-55")
	r := finish(t, cmd).exits(0)
	for _, secret := range []string{"from-the-env-55", "written-out-91", "header-key-7731"} {
		if strings.Contains(r.stdout+r.stderr, secret) {
			t.Errorf("%s was shown", secret)
		}
	}
}

func TestLostSessionIsOpenedAgainOnce(t *testing.T) {
	m := newMock(t).on("initialize", answer(`{"protocolVersion":"2025-11-25","capabilities":{}}`, "Mcp-Session-Id", "session-0123456789"))
	m.on("tools/call", inTurn(http.NotFound, answer(`{"content":[{"type":"text","text":"second time"}]}`), http.NotFound))
	m.do(t, "call", "read").exits(0).prints("second time").tells("session-0123456789", "expired")
	if last := m.seen()[len(m.seen())-1]; last.Method != http.MethodDelete || last.Header.Get("Mcp-Session-Id") != "session-0123456789" {
		t.Errorf("the last request was %s %v", last.Method, last.Header)
	}
	m.do(t, "call", "read").exits(1).tells("session-expired")
	if calls := len(m.seen("tools/call")); calls != 4 {
		t.Errorf("%d calls in two runs, want 4", calls)
	}
}

func TestScopeNamedWithoutAnErrorStillStepsUp(t *testing.T) {
	m := newMock(t).on("tools/call", inTurn(send(403, "insufficient scope", "WWW-Authenticate", `Bearer scope="write"`), answer(`{"content":[]}`)))
	m.do(t, "call", "write").exits(0).tells("scope-error-unnamed", "approved for read write")
}

func TestExplain(t *testing.T) {
	mcpwalk(t, "explain").exits(0).prints("server-metadata", "issuer-mismatch")
	mcpwalk(t, "explain", "Resource", "metadata").exits(0).prints("RFC 9728", "/.well-known/oauth-protected-resource")
	mcpwalk(t, "explain", "issuer-mismatch").exits(0).prints("Fix, on the MCP server", "RFC 8414 §3.3")
	mcpwalk(t, "explain", "code_verifier").exits(0).prints("PKCE")
}

func TestDemoCommands(t *testing.T) {
	mcpwalk(t, "demo").exits(0).prints("login included")
	mcpwalk(t, "demo", "--fault", "issuer-slash").exits(1).prints("a trailing slash")
	if lines := strings.Split(strings.TrimSpace(mcpwalk(t, "demo", "faults").exits(0).stdout), "\n"); len(lines) != len(demo.Faults()) || !strings.HasPrefix(lines[0], demo.Faults()[0].Name+" ") {
		t.Errorf("listed %q", lines)
	}
	serve := started(t, command(t, "demo", "serve", "--auto-approve"))
	mcpwalk(t, "call", serve.stdout.next("http://"), "list_notes", "--authorize", "follow").exits(0).prints("note-a1")
	if code := serve.interrupt(); code != 0 {
		t.Errorf("exit %d after Ctrl-C", code)
	}
}
