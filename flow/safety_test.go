package flow_test

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

// checkLogin runs a whole check against the mock, with no person there, and closes it.
func checkLogin(t *testing.T, server *mock.Server, config flow.Config) {
	config.Goal, config.Mode, config.Experiments = flow.Whole, flow.Follow, true
	config.Endpoint, config.Timeout = server.URL+"/mcp", 10*time.Second
	config.Ask = func(context.Context, trace.Question) (string, error) { return trace.AnswerYes, nil }
	walker := flow.New(config, &redact.Log{})
	defer walker.Close()
	_ = walker.Check(t.Context()) // The tests look at what the server has seen.
}

func TestNoFormIsPostedToARecordedClientsCallback(t *testing.T) {
	server, client := mock.New(t), mock.New(t)
	server.On("/authorize", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("redirect_uri") != client.URL+"/back" {
			mock.CallBack("code=mock-code-81d2")(w, r)
			return
		}
		const page = `<form method="post" action="%s/back"><input type="hidden" name="code" value="mock-code-81d2"></form><script>document.forms[0].submit()</script>`
		mock.Send(200, fmt.Sprintf(page, client.URL), "Content-Type", "text/html")(w, r)
	})
	known, err := hosts.Lookup("typescript-sdk-1")
	if err != nil {
		t.Fatal(err)
	}
	recorded := *known
	recorded.Login.RedirectURIs = []string{client.URL + "/back"}
	checkLogin(t, server, flow.Config{Hosts: true, Recorded: &recorded})
	checkLogin(t, server, flow.Config{As: &recorded})
	if got := len(client.Seen()); got != 0 {
		t.Errorf("the callback got %d requests", got)
	}
}

func TestNoHostBorrowsTheUsersAssertion(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	server := mock.New(t)
	server.On("/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("client_assertion") == "" {
			mock.Send(401, `{"error":"invalid_client"}`)(w, r)
			return
		}
		mock.Issuing(mock.Token)(w, r)
	})
	checkLogin(t, server, flow.Config{Hosts: true, ClientID: "mine", ClientKey: &jose.SigningKey{Algorithm: jose.ES256, Key: key}})
	asserted := 0
	for _, r := range server.Seen("/token") {
		if r.Values().Has("client_assertion") {
			asserted++
		}
	}
	if asserted != 1 {
		t.Errorf("%d token requests had the assertion, want only the walk's", asserted)
	}
}

func TestWorkaroundsKeepToTheLimitOnRegistrations(t *testing.T) {
	server := mock.New(t)
	var registered atomic.Int32
	server.On("/register", func(w http.ResponseWriter, r *http.Request) {
		body := mock.BodyOf(r)
		if strings.Contains(body, "application_type") {
			mock.Send(400, `{"error":"invalid_client_metadata"}`)(w, r)
			return
		}
		registered.Add(1)
		method := cmp.Or(gjson.Get(body, "token_endpoint_auth_method").Str, "none")
		mock.Send(201, fmt.Sprintf(`{"client_id":%q,"client_secret":"mock-secret-77e1","token_endpoint_auth_method":%[1]q}`, method))(w, r)
	})
	server.On("/authorize", func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.FormValue("redirect_uri"), "localhost") {
			mock.Send(400, `{"error":"invalid_request"}`)(w, r)
			return
		}
		mock.CallBack("code=mock-code-81d2")(w, r)
	})
	server.On("/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("client_id") != "client_secret_post" {
			mock.Send(400, `{"error":"invalid_request"}`)(w, r)
			return
		}
		mock.Issuing(mock.Token)(w, r)
	})
	checkLogin(t, server, flow.Config{Hosts: true, Disposable: true})
	if got := registered.Load(); got > 10 {
		t.Errorf("%d clients were registered", got)
	}
}

func TestATrialDoesNotDeleteTheClientOfALastingLogin(t *testing.T) {
	server := mock.New(t)
	server.On("/register", mock.Send(201, `{"client_id":"the-same","registration_client_uri":"$/client","registration_access_token":"mock-manage-5d21"}`))
	server.On("/authorize", func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.FormValue("redirect_uri"), "localhost") {
			mock.Send(400, `{"error":"invalid_request"}`)(w, r)
			return
		}
		mock.CallBack("code=mock-code-81d2")(w, r)
	})
	checkLogin(t, server, flow.Config{})
	if registered, deleted := len(server.Seen("/register")), len(server.Seen("/client")); registered < 2 || deleted != 0 {
		t.Errorf("%d registrations and %d deletions, want several and none", registered, deleted)
	}
}

func TestStepUpsKeepToTheLimitOnRegistrations(t *testing.T) {
	server := mock.New(t)
	var calls atomic.Int32
	server.On("tools/call", func(w http.ResponseWriter, r *http.Request) {
		mock.Send(403, "", "WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope="s%d"`, calls.Add(1)))(w, r)
	})
	config := flow.Config{Goal: flow.Whole, Mode: flow.Follow, Disposable: true}
	config.Endpoint, config.Timeout = server.URL+"/mcp", 10*time.Second
	walker := flow.New(config, &redact.Log{})
	defer walker.Close()
	for range 12 {
		_, _ = walker.Call(t.Context(), flow.Request{Request: mcp.ToolCall("read", "")}) // Each is refused.
	}
	if got := len(server.Seen("/register")); got != 10 {
		t.Errorf("%d clients were registered, want 10", got)
	}
}

func TestAClientThatMayBeSomebodyElsesIsNotDeleted(t *testing.T) {
	const manageable = `"registration_client_uri":"$/client","registration_access_token":"mock-manage-5d21"`
	for name, c := range map[string]struct {
		issued  time.Time
		hosts   bool
		deleted int
	}{"new": {time.Now().Add(time.Hour), false, 1}, "issued earlier": {time.Now().Add(-time.Hour), false, 0}, "given twice": {time.Now(), true, 0}} {
		server := mock.New(t)
		server.On("/register", mock.Send(201, fmt.Sprintf(`{"client_id":"the-same","client_id_issued_at":%d,%s}`, c.issued.Unix(), manageable)))
		checkLogin(t, server, flow.Config{Hosts: c.hosts, Disposable: true})
		if deleted := len(server.Seen("/client")); deleted != c.deleted {
			t.Errorf("%s: %d deletions, want %d", name, deleted, c.deleted)
		}
	}
}

func TestARegistrationWithoutAClearAnswerCounts(t *testing.T) {
	for name, failure := range map[string]http.HandlerFunc{
		"500": mock.Send(500, ""), "cut": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := mock.New(t).On("/register", failure)
		checkLogin(t, server, flow.Config{Hosts: true, Disposable: true})
		posts := slices.DeleteFunc(server.Seen("/register"), func(r mock.Request) bool { return r.Method != http.MethodPost })
		if len(posts) > 10 {
			t.Errorf("%s: %d registrations were sent", name, len(posts))
		}
	}
}

func TestAHostsClientAndCodeGoToOneIssuer(t *testing.T) {
	other := mock.New(t)
	for _, members := range []string{
		`"issuer":"$","authorization_endpoint":"$/authorize","token_endpoint":"` + other.URL + `/token"`,
		`"issuer":"$","authorization_endpoint":"` + other.URL + `/authorize","token_endpoint":"$/token"`,
		`"issuer":"$/tenant","authorization_endpoint":"$/authorize","token_endpoint":"$/tenant/token"`,
	} {
		server := mock.New(t)
		forWalk := server.Route(mock.ServerPath, nil)
		server.On(mock.ServerPath, func(w http.ResponseWriter, r *http.Request) {
			if r.UserAgent() != "node" {
				forWalk(w, r)
				return
			}
			mock.Send(200, `{`+members+`,"registration_endpoint":"$/register","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`)(w, r)
		})
		checkLogin(t, server, flow.Config{Hosts: true, Disposable: true})
		for _, r := range slices.Concat(other.Seen(), server.Seen("/tenant/token")) {
			t.Errorf("with %s, another issuer got %s %s", members, r.Method, r.URL.Path)
		}
	}
}
