package proxy_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"mcpwalk/internal/mock"
)

func (r *rig) wantUnrecorded(texts ...string) {
	r.t.Helper()
	r.close()
	recorded, _ := json.Marshal(r.log.Events())
	for _, text := range texts {
		if bytes.Contains(recorded, []byte(text)) {
			r.t.Errorf("the record has %q", text)
		}
	}
}

func TestARedirectDoesNotDrawTheClientsOtherCallsIntoTheRecord(t *testing.T) {
	for path, method := range map[string]string{mock.ResourcePath: "GET", "/token": "POST"} {
		t.Run(method, func(t *testing.T) {
			model := overTLS(t).On("/v1/chat", mock.Send(200, `{"answer":"private-answer"}`))
			server := namingIssuer(overTLS(t), model)
			server.On(path, func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, model.URL+"/v1/chat", http.StatusTemporaryRedirect)
			})
			r := forwarding(t, configFor(server))
			r.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
			r.Initialize()
			r.Do("GET", server.URL+mock.ResourcePath, "")
			if method == "POST" {
				r.Do("POST", server.URL+path, "grant_type=authorization_code&code=c")
			}
			r.Do("POST", model.URL+"/v1/chat", `{"prompt":"private-prompt"}`)
			r.wantUnrecorded("private-prompt", "private-answer")
		})
	}
}

func TestAPointerDoesNotDrawTheClientsOtherCallsIntoTheRecord(t *testing.T) {
	for _, header := range []string{"Authorization", "X-Api-Key"} {
		t.Run(header, func(t *testing.T) {
			model := overTLS(t).On("/v1/files", mock.Send(200, `{"files":["private-file"]}`))
			server := overTLS(t).On("/mcp", mock.Send(401, "", "WWW-Authenticate", `Bearer resource_metadata="`+model.URL+`/v1/files"`))
			r := forwarding(t, configFor(server))
			r.Initialize()
			r.Do("GET", model.URL+"/v1/files", "", header, "Bearer model-key-3321")
			r.wantUnrecorded("private-file", "model-key-3321")
		})
	}
}

func TestAnOriginNamedWithTheWrongSchemeStillWorks(t *testing.T) {
	model := overTLS(t).On("/v1/chat", mock.Send(200, "{}"))
	pointer := strings.Replace(model.URL, "https:", "http:", 1)
	r := forwarding(t, configFor(overTLS(t).On("/mcp", mock.Send(401, "", "WWW-Authenticate", `Bearer resource_metadata="`+pointer+`"`))))
	r.Initialize()
	if reply := r.Do("GET", model.URL+"/v1/chat", ""); !reply.TLS.PeerCertificates[0].Equal(model.Certificate()) {
		t.Error("the origin's TLS did not reach the client untouched")
	}
}

func TestHeadersOfTheUsersOwnAreMasked(t *testing.T) {
	r := forwarding(t, configFor(mock.New(t)))
	r.Headers = []string{"Apikey", "secret-one-1101", "Acme-Access", "secret-two-2202", "Cf-Access-Client-Secret", "secret-three-3303"}
	r.LogIn()
	r.wantUnrecorded("secret-one-1101", "secret-two-2202", "secret-three-3303")
}

func TestLargeHeadersCountTowardsTheRecordingsLimit(t *testing.T) {
	server := mock.New(t).On("/mcp", mock.Send(500, "", "Padding", strings.Repeat("p ", 100<<10)))
	r := listening(t, server)
	r.Headers = []string{"Authorization", "Bearer " + mock.Token}
	for range 60 {
		r.Initialize()
	}
	r.close()
	if recorded, _ := json.Marshal(r.log.Events()); len(recorded) > 7<<20 {
		t.Errorf("the record has %d bytes", len(recorded))
	}
}

func TestABasicChallengeIsTheCauseOfAFailedGuess(t *testing.T) {
	for _, last := range []string{"/.well-known/oauth-authorization-server", "/register"} {
		t.Run(last, func(t *testing.T) {
			server := mock.New(t).On("/mcp", mock.Send(401, "", "WWW-Authenticate", `Basic realm="staging"`))
			for _, path := range []string{mock.ResourcePath, "/.well-known/oauth-protected-resource", "/.well-known/oauth-authorization-server", "/register"} {
				server.On(path, mock.Send(404, ""))
			}
			r := forwarding(t, configFor(server))
			r.Initialize()
			r.Do("GET", server.URL+mock.ResourcePath, "")
			r.Do("GET", server.URL+"/.well-known/oauth-protected-resource", "")
			r.Do("GET", server.URL+"/.well-known/oauth-authorization-server", "")
			if last == "/register" {
				r.Do("POST", server.URL+last, `{"redirect_uris":["http://127.0.0.1/callback"]}`)
			}
			if verdict := r.walks()[0].Verdict(); verdict.Rule != "challenge-not-bearer" {
				t.Errorf("the verdict is %s", verdict.Rule)
			}
		})
	}
}

func TestAKeyInTheEndpointsURLIsMasked(t *testing.T) {
	const inPath, inQuery = "9f86d081884c7d659a2feaa0c55ad015", "5e884898da28047151d0e56f8dc62927"
	config := configFor(mock.New(t))
	config.Endpoint += "/" + inPath + "?k=" + inQuery
	r := forwarding(t, config)
	r.Do("POST", config.Endpoint, `{"jsonrpc":"2.0","id":1,"method":"initialize"}`)
	r.wantUnrecorded(inPath, inQuery)
}
