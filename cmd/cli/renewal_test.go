package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
)

var bareRefusal = send(401, "", "WWW-Authenticate", `Bearer error="invalid_token"`)

// issuer gives a mock tokens that can be told apart: "access-2-1" is the second login's, after one refresh.
// Each refresh token works once.
type issuer struct {
	mu      sync.Mutex
	logins  int
	valid   map[string]bool
	pointer string // the path that the challenge to a request without a token names, if any
}

func newIssuer(m *mock) *issuer {
	i := &issuer{valid: map[string]bool{}, pointer: resourcePath}
	m.on("/token", i.grant).on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		valid := i.valid[bearer(r)]
		i.mu.Unlock()
		switch {
		case valid:
			m.ServeOpenly(w, r)
		case bearer(r) != "", i.pointer == "":
			bareRefusal(w, r)
		default:
			send(401, "", "WWW-Authenticate", `Bearer resource_metadata="$`+i.pointer+`"`)(w, r)
		}
	})
	return i
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (i *issuer) grant(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	var login, refreshes int
	switch presented := r.FormValue("refresh_token"); {
	case presented == "":
		i.logins++
		login = i.logins
	case i.valid[presented]:
		delete(i.valid, presented)
		_, _ = fmt.Sscanf(presented, "refresh-%d-%d", &login, &refreshes)
		refreshes++
	default:
		send(400, `{"error":"invalid_grant"}`)(w, r)
		return
	}
	access, refresh := fmt.Sprintf("access-%d-%d", login, refreshes), fmt.Sprintf("refresh-%d-%d", login, refreshes)
	i.valid[access], i.valid[refresh] = true, true
	send(200, fmt.Sprintf(`{"access_token":%q,"refresh_token":%q,"token_type":"Bearer"}`, access, refresh), "Cache-Control", "no-store")(w, r)
}

func (i *issuer) revoke(tokens ...string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, token := range tokens {
		delete(i.valid, token)
	}
}

// thenServing does something while a call is out, and then serves it.
func thenServing(meanwhile func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		meanwhile()
		served(w, r)
	}
}

func (m *mock) lastBearer() string {
	calls := m.seen("tools/call")
	return bearer(calls[len(calls)-1].Request)
}

func TestWatchStaysWithItsOwnLogin(t *testing.T) {
	type commands = func(string, ...string) result
	for name, c := range map[string]struct {
		meanwhile     func(commands, *issuer)
		watched, kept string
	}{
		"revoked, and another login is kept": {func(do commands, i *issuer) {
			i.revoke("access-1-0", "refresh-1-0")
			do("login")
		}, "access-1-0", "access-2-0"},
		"expired, and another login is kept": {func(do commands, i *issuer) {
			i.revoke("access-1-0")
			do("login")
		}, "access-1-1", "access-2-0"},
		"revoked, and another command logs in instead": {func(do commands, i *issuer) {
			i.revoke("access-1-0", "refresh-1-0")
			do("tools")
		}, "access-1-0", "access-2-0"},
		"refreshed twice by other commands": {func(do commands, i *issuer) {
			i.revoke("access-1-0")
			do("tools")
			i.revoke("access-1-1")
			do("tools")
		}, "access-1-2", "access-1-2"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			i, do := newIssuer(m), keeping(t, m)
			do("login").exits(0)
			m.on("tools/call", inTurn(thenServing(func() { c.meanwhile(do, i) }), served))
			do("watch", "read", "--count", "2", "--interval", "100ms")
			if got := m.lastBearer(); got != c.watched {
				t.Errorf("the watch ended with %s, want %s", got, c.watched)
			}
			if got := strings.TrimSpace(do("token").exits(0).stdout); got != c.kept {
				t.Errorf("%s is kept, want %s", got, c.kept)
			}
		})
	}
}

// onlyAtPointer moves the resource metadata away from the well-known URLs, and the issuer away from the endpoint.
func onlyAtPointer(t *testing.T) (m, auth *mock, i *issuer) {
	m, auth = newMock(t), newMock(t)
	i = newIssuer(m)
	i.pointer = "/custom/metadata"
	auth.on("/token", i.grant)
	m.on(resourcePath, http.NotFound).on(serverPath, http.NotFound)
	m.on(i.pointer, send(200, `{"resource":"$/mcp","authorization_servers":["`+auth.URL+`"],"scopes_supported":["read"]}`))
	return m, auth, i
}

func TestBareRefusalLeadsToARefresh(t *testing.T) {
	m, auth, _ := onlyAtPointer(t)
	m.on("tools/call", inTurn(bareRefusal, served)).do(t, "call", "read").exits(0).prints("done")
	if got := m.lastBearer(); got != "access-1-1" || len(auth.seen("/authorize")) != 1 {
		t.Errorf("ended with %s after %d logins", got, len(auth.seen("/authorize")))
	}
}

func TestKeptLoginRemembersThePointer(t *testing.T) {
	m, _, i := onlyAtPointer(t)
	do := keeping(t, m)
	do("login").exits(0)
	i.pointer = "/never/asked/for"
	i.revoke("access-1-0")
	do("call", "read").exits(0)
	if got := m.lastBearer(); got != "access-1-1" {
		t.Errorf("ended with %s", got)
	}
	m.on("tools/call", inTurn(needsWrite, served))
	do("call", "write").exits(0).tells("step-up")
}

func TestKeptLoginWithoutAPointerAsksForOne(t *testing.T) {
	m, auth, i := onlyAtPointer(t)
	do := keeping(t, m)
	pointer, document := i.pointer, m.Route(i.pointer, nil)
	i.pointer = ""
	m.on(resourcePath, document)
	do("login").exits(0)

	i.pointer = pointer
	m.on(resourcePath, http.NotFound)
	i.revoke("access-1-0")
	do("call", "read").exits(0)
	if got := m.lastBearer(); got != "access-1-1" || len(auth.seen("/authorize")) != 1 {
		t.Errorf("ended with %s after %d logins", got, len(auth.seen("/authorize")))
	}
}

func TestNewLoginKeepsTheSteppedUpScopes(t *testing.T) {
	for name, c := range map[string]struct {
		token http.HandlerFunc
		flags []string
	}{
		"the refresh is refused":    {refusingRefresh, nil},
		"there is no refresh token": {granting(`"expires_in":3600`), nil},
		"--scope was given":         {refusingRefresh, []string{"--scope", "read"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t).on("/token", c.token).on("tools/call", inTurn(needsWrite, challenge, served))
			m.do(t, "call", append([]string{"write"}, c.flags...)...).exits(0)
			var asked []string
			for _, login := range m.seen("/authorize") {
				asked = append(asked, login.URL.Query().Get("scope"))
			}
			if got := strings.Join(asked, ", "); got != "read, read write, read write" {
				t.Errorf("asked for %s", got)
			}
		})
	}
}

func refusingRefresh(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("refresh_token") != "" {
		send(400, `{"error":"invalid_grant"}`)(w, r)
		return
	}
	granting(`"refresh_token":"refresh-one-1"`)(w, r)
}
