package cli_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpwalk/inspect/trace"
)

const wellKnown = "/.well-known/oauth-protected-resource"

var bareRefusal = send(401, "", "WWW-Authenticate", `Bearer error="invalid_token"`)

func describing(resource string) http.HandlerFunc {
	return send(200, `{"resource":"$`+resource+`","authorization_servers":["$"],"scopes_supported":["read"]}`)
}

// withoutPointer serves the endpoint with a challenge that has no pointer, and the metadata at one URL only.
func withoutPointer(t *testing.T, endpoint, location, resource string) *mock {
	m := newMock(t).on(resourcePath, http.NotFound)
	m.endpoint = m.URL + endpoint
	path, _, _ := strings.Cut(endpoint, "?")
	m.on(path, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+mockToken {
			bareRefusal(w, r)
			return
		}
		m.serveOpenly(w, r)
	})
	path, _, _ = strings.Cut(location, "?")
	return m.on(path, func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != location {
			http.NotFound(w, r)
			return
		}
		describing(resource)(w, r)
	})
}

// askedForToken leaves out the CORS probe of the token endpoint.
func (m *mock) askedForToken() bool {
	return slices.ContainsFunc(m.seen("/token"), func(r request) bool { return r.Method == http.MethodPost })
}

func TestResourceMetadataIsFoundAtEachSpelling(t *testing.T) {
	for endpoint, locations := range map[string][]string{
		"/mcp/":     {"/mcp/", "/mcp", ""},
		"/mcp?t=a":  {"/mcp?t=a", "/mcp", ""},
		"/mcp/?t=a": {"/mcp/?t=a", "/mcp", ""},
		"/?t=a":     {"?t=a", ""},
		"/":         {""},
	} {
		for _, location := range locations {
			t.Run(endpoint+" at "+location, func(t *testing.T) {
				t.Parallel()
				m := withoutPointer(t, endpoint, wellKnown+location, endpoint)
				d := m.do(t, "check", "--login", "--json").exits(0).document()
				if got := rulesOf(d, trace.Warning); !slices.Equal(got, []string{"no-pointer"}) {
					t.Errorf("the warnings are %v", got)
				}
			})
		}
	}
}

func TestCrashAtOneSpellingHidesNeitherTheOtherNorItself(t *testing.T) {
	m := withoutPointer(t, "/mcp/", resourcePath, "/mcp/").on(resourcePath+"/", send(500, ""))
	m.do(t, "call", "read").exits(0)
	m.on(resourcePath, http.NotFound).do(t, "check", "--login", "--json").blames("resource-metadata metadata-unavailable")
}

func TestResourceQueryMustBeTheEndpoints(t *testing.T) {
	for _, c := range []struct{ endpoint, resource, rule string }{
		{"/mcp?tenant=a", "/mcp?tenant=b", "resource-mismatch"},
		{"/mcp", "/mcp?tenant=b", "resource-mismatch"},
		{"/mcp?tenant=a", "/?tenant=b", "resource-mismatch"},
		{"/mcp?tenant=a&view=full", "/mcp?tenant=a", "resource-spelling"},
		{"/mcp?tenant=a", "/mcp?tenant=a", ""},
		{"/mcp?tenant=a", "/mcp", ""},
	} {
		m := newMock(t).on(resourcePath, describing(c.resource))
		m.endpoint = m.URL + c.endpoint
		d := m.do(t, "check", "--login", "--json").document()
		if got := strings.Join(rulesOf(d, trace.Error, trace.Warning), " "); got != c.rule {
			t.Errorf("%+v: found %q", c, got)
		}
		if gotToken := m.askedForToken(); gotToken == (c.rule == "resource-mismatch") {
			t.Errorf("%+v: got a token: %v", c, gotToken)
		}
	}
}

func TestErrorCallbackWithoutThePromisedIssIsNotBelieved(t *testing.T) {
	const denial = "error=access_denied&error_description=Call+this+number"
	m := newMock(t).on(serverPath, serverMetadata(`"authorization_response_iss_parameter_supported":true,`))
	for params, want := range map[string]string{
		denial:                                "iss-missing",
		"error=odd&code=mock-code-81d2":       "iss-missing",
		denial + "&iss=https://other.invalid": "iss-mismatch",
	} {
		m.on("/authorize", callBack(params))
		m.do(t, "check", "--login", "--json").blames("authorize " + want)
		if r := m.do(t, "token").exits(1); strings.Contains(r.stderr, "number") || strings.Contains(r.stderr, "access_denied") {
			t.Errorf("the error was shown:\n%s", r.stderr)
		}
	}
	if m.askedForToken() {
		t.Error("a code was redeemed")
	}
	m.on("/authorize", callBack(denial+"&iss=$")).do(t, "check", "--login", "--json").blames("authorize access-denied")
}

func TestBrokenMustIsNoNote(t *testing.T) {
	m := newMock(t).on("/authorize", callBack("code=mock-code-81d2&iss=$")).on("/token", granting(`"scope":"read"`))
	got := rulesOf(m.do(t, "check", "--login", "--json").exits(0).document(), trace.Warning)
	if !slices.Equal(got, []string{"iss-unadvertised", "token-cacheable"}) {
		t.Errorf("the warnings are %v", got)
	}
}
