package cli_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
)

func declaring(scope string) string {
	return `,"securitySchemes":[{"type":"oauth2","scopes":["` + scope + `"]}]`
}

// audited has one tool that writes, t, which answers with the reply.
func audited(t *testing.T, members string, reply http.HandlerFunc) *mock {
	m := newMock(t).on("tools/list", oneTool(`"inputSchema":{"type":"object"}`+members))
	return m.on("tools/call", func(w http.ResponseWriter, r *http.Request) {
		if (request{r, bodyOf(r)}).tool() == "t" {
			reply(w, r)
			return
		}
		served(w, r)
	})
}

func TestAuditToolIsTestedOrSaysWhyNot(t *testing.T) {
	const untested, fault = "audit-scope-untested", "audit-scope"
	invalid := send(200, `{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"id is required"}}`)
	for name, c := range map[string]struct {
		tool, members, scope string
		reply                http.HandlerFunc
		called               bool
		verdict              string
	}{
		"undeclared, refused":          {"t", "", "read", needsWrite, true, ""},
		"undeclared, runs":             {"t", "", "read", served, true, fault},
		"undeclared, runs for a role":  {"t", "", "editor", served, true, untested},
		"misspelt":                     {"tt", "", "read", served, false, untested},
		"covered":                      {"t", declaring("read"), "read", served, false, untested},
		"public":                       {"t", `,"securitySchemes":[{"type":"noauth"}]`, "read", served, false, untested},
		"refused":                      {"t", declaring("write"), "read", needsWrite, true, ""},
		"crashes":                      {"t", declaring("write"), "read", send(500, ""), true, untested},
		"bad arguments":                {"t", declaring("write"), "read", invalid, true, untested},
		"token refused":                {"t", declaring("write"), "read", challenge, true, untested},
		"reading does not imply":       {"t", declaring("notes:write"), "notes:read openid", served, true, fault},
		"another subject":              {"t", declaring("billing:write"), "notes:write", served, true, fault},
		"writing is not administering": {"t", declaring("notes:admin"), "notes:write", served, true, fault},
		"reading everything":           {"t", declaring("Files.ReadWrite"), "Files.Read.All", served, true, fault},
		"writing implies reading":      {"t", declaring("notes:read"), "notes:write", served, true, untested},
		"a parent":                     {"t", declaring("repo:status"), "repo", served, true, untested},
		"a wildcard":                   {"t", declaring("notes:write"), "notes:*", served, true, untested},
		"an administrator":             {"t", declaring("notes:write"), "admin", served, true, untested},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := audited(t, c.members, c.reply)
			// Client credentials leave out the tests of the authorization server, which the mock would fail.
			r := m.do(t, "check", "--login", "--json", "--grant", "client-credentials", "--client-id", "ci", "--client-secret", "my-secret-5521",
				"--scope", c.scope, "--audit", "--audit-tool", c.tool, "--ignore", "audit-not-run")
			switch c.verdict {
			case "":
				r.exits(0)
			case fault:
				r.blames("call " + fault)
			default:
				r.blames("audit " + untested)
			}
			if called := slices.ContainsFunc(m.seen("tools/call"), func(r request) bool { return r.tool() == c.tool }); called != c.called {
				t.Errorf("called: %v", called)
			}
		})
	}
}

func TestUndeclaredToolIsNotCalledWithEveryScope(t *testing.T) {
	m := audited(t, "", served).on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["$"],"scopes_supported":["read","write"]}`))
	m.do(t, "check", "--login", "--audit", "--audit-tool", "t").exits(1).prints("t was not called", "every scope that the server names")
}

func TestAuditWithNothingToAuditFails(t *testing.T) {
	newMock(t).open().do(t, "check", "--login", "--audit", "--json").blames("audit audit-not-run")
	newMock(t).do(t, "check", "--login", "--audit", "--json", "--token", mockToken).blames("audit audit-not-run")
	newMock(t).on("/token", send(500, "")).do(t, "check", "--login", "--audit").exits(1).tells("audit was not run")
}

func TestAuditTestWithoutAnAnswerDoesNotPass(t *testing.T) {
	granted, refused := granting(`"scope":"read"`), send(400, `{"error":"invalid_grant"}`)
	strict := func(replies ...http.HandlerFunc) *mock {
		approve, next := callBack("code=mock-code-81d2"), inTurn(replies...)
		grant := func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost { // and not the CORS probe
				next(w, r)
			}
		}
		return newMock(t).on("/token", grant).on("/authorize", inTurn(approve, approve, send(400, ""), approve))
	}
	audit := func(m *mock) result { return m.do(t, "check", "--login", "--audit", "--json") }

	// The grants are the login, the wrong verifier, a new code and that code again.
	if got := rulesOf(audit(strict(granted, refused, granted, refused)).exits(0).document(), trace.Info); !slices.Contains(got, "audit-nothing-to-test") {
		t.Errorf("the notes are %v", got)
	}
	audit(strict(granted, send(429, ""), granted, refused)).blames("audit audit-not-run")
	audit(strict(granted, refused, refused, refused)).blames("audit audit-not-run")
	rotating := granting(`"refresh_token":"refresh-one-1"`)
	audit(strict(rotating, rotating, refused, refused, granted, refused)).blames("audit audit-not-run")
}

func TestOneAuditFindingHidesNoOther(t *testing.T) {
	d := newMock(t).do(t, "check", "--login", "--json", "--audit", "--audit-tool", "write").exits(1).document()
	if got := strings.Join(rulesOf(d, trace.Error), " "); got != "audit-scope audit-redirect audit-pkce audit-code-reuse" {
		t.Errorf("found %s", got)
	}
	checkDemo(t, demo.Options{Quirk: "lax-scope", Era: demo.SSE}, "--login", "--audit", "--audit-tool", "edit_note",
		"--audit-args", `{"id":"note-a1","text":"x","expected_version":1,"idempotency_key":"k"}`).blames("call audit-scope")
}
