package demo_test

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
	"golang.org/x/oauth2"

	"mcpwalk/demo"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const callback = "http://127.0.0.1:7777/callback" // read from Location, never requested

// host is a plain HTTP client of one demo server. It follows no redirect.
type host struct {
	*demo.Server
	t          testing.TB
	client     *http.Client
	endpoint   string
	origin     string
	authOrigin string
	wire       strings.Builder // everything that the server sent

	clientID, clientSecret, authMethod string
	verifier, session                  string

	proves bool // with DPoP
	key    *ecdsa.PrivateKey
}

func start(t testing.TB, opts demo.Options) *host {
	t.Helper()
	s, err := demo.Start(opts)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.CertPEM)
	jar, err := cookiejar.New(nil)
	must(t, err)
	client := &http.Client{
		Jar:           jar,
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	t.Cleanup(func() {
		must(t, s.Close())
		client.CloseIdleConnections()
	})
	return &host{
		Server: s, t: t, client: client, endpoint: s.URL, origin: originOf(s.URL), authOrigin: originOf(s.Issuer),
		clientID: demo.PublicClientID, verifier: oauth2.GenerateVerifier(),
	}
}

func originOf(address string) string {
	return strings.Join(strings.SplitN(address, "/", 4)[:3], "/")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func matches[T any](pattern string, got T) bool {
	return regexp.MustCompile("(?s)" + pattern).MatchString(fmt.Sprint(got))
}

func expect[T any](t testing.TB, got T, pattern string) {
	t.Helper()
	if !matches(pattern, got) {
		t.Errorf("want a match for %s in:\n%v", pattern, got)
	}
}

// A reply prints as the status, the sorted headers and the body.
type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) String() string {
	var head strings.Builder
	_ = r.header.Write(&head) // a Builder cannot fail
	return fmt.Sprintf("%d\n%s\n%s", r.status, head.String(), r.body)
}

// get reads a field from a JSON body, or from the last event of a stream.
func (r reply) get(path string) string {
	events := strings.Split(r.body, "data: ")
	return gjson.Get(events[len(events)-1], path).String()
}

func (r reply) callback() url.Values {
	_, query, _ := strings.Cut(r.header.Get("Location"), "?")
	values, _ := url.ParseQuery(query) // a bad query fails the caller's check
	return values
}

func (h *host) open(ctx context.Context, method, address, body string, headers ...string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	must(h.t, err)
	for pair := range slices.Chunk(headers, 2) {
		if pair[1] != "" {
			req.Header.Set(pair[0], pair[1])
		}
	}
	if h.proves {
		h.prove(req)
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	return h.client.Do(req)
}

// do reports a transport failure as status 0.
func (h *host) do(method, address, body string, headers ...string) reply {
	resp, err := h.open(h.t.Context(), method, address, body, headers...)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer func() { must(h.t, resp.Body.Close()) }()
	r := reply{status: resp.StatusCode, header: resp.Header}
	// The SDK marks its streams no-cache; one without the mark is being held back and would never end.
	if held := resp.Header.Get("Content-Type") == "text/event-stream" && resp.Header.Get("Cache-Control") == ""; !held {
		data, err := io.ReadAll(resp.Body)
		must(h.t, err)
		r.body = string(data)
	}
	h.wire.WriteString(r.String())
	return r
}

func (h *host) fetch(address string, headers ...string) reply {
	return h.do(http.MethodGet, address, "", headers...)
}

func (h *host) submit(address string, form url.Values, headers ...string) reply {
	return h.do(http.MethodPost, address, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (h *host) mcpHeaders(token string) []string {
	if token != "" {
		token = "Bearer " + token
	}
	return []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream",
		"Authorization", token, "Mcp-Session-Id", h.session}
}

func (h *host) rpc(token, method, params string, headers ...string) reply {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	return h.do(http.MethodPost, h.endpoint, body, append(h.mcpHeaders(token), headers...)...)
}

func (h *host) initialize(token string) reply {
	h.session = ""
	r := h.rpc(token, "initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	if h.session = r.header.Get("Mcp-Session-Id"); h.session != "" {
		expect(h.t, h.do(http.MethodPost, h.endpoint, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, h.mcpHeaders(token)...), "^202")
	}
	return r
}

func (h *host) call(token, tool, args string) reply {
	return h.rpc(token, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, args))
}

func (h *host) register(method, redirectURI string) reply {
	r := h.do(http.MethodPost, h.authOrigin+"/register", fmt.Sprintf(`{"client_name":"<b>Test</b>","redirect_uris":[%q],`+
		`"grant_types":["authorization_code","refresh_token"],"token_endpoint_auth_method":%q}`, redirectURI, method))
	h.clientID, h.clientSecret, h.authMethod = r.get("client_id"), r.get("client_secret"), r.get("token_endpoint_auth_method")
	return r
}

func formOf(pairs ...string) url.Values {
	form := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		form.Set(pair[0], pair[1])
	}
	return form
}

// authorize takes parameters that replace the usual ones.
func (h *host) authorize(changes ...string) reply {
	query := formOf(append([]string{"response_type", "code", "client_id", h.clientID, "redirect_uri", callback, "state", "s1",
		"code_challenge", oauth2.S256ChallengeFromVerifier(h.verifier), "code_challenge_method", "S256", "resource", h.endpoint}, changes...)...)
	return h.fetch(h.authOrigin + "/authorize?" + query.Encode())
}

func (h *host) answer(page reply, decision, workspace string) reply {
	return h.submit(h.authOrigin+"/authorize",
		formOf("request", capture(`name="request" value="(\w+)"`, page.body), "decision", decision, "workspace", workspace))
}

func capture(pattern, text string) string {
	if found := regexp.MustCompile(pattern).FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

func (h *host) asClient(path string, pairs ...string) reply {
	if h.authMethod == "client_secret_basic" {
		basic := base64.StdEncoding.EncodeToString([]byte(h.clientID + ":" + h.clientSecret))
		return h.submit(h.authOrigin+path, formOf(pairs...), "Authorization", "Basic "+basic)
	}
	return h.submit(h.authOrigin+path, formOf(append(pairs, "client_id", h.clientID, "client_secret", h.clientSecret)...))
}

func (h *host) redeem(approval reply, changes ...string) reply {
	return h.asClient("/token", append([]string{"grant_type", "authorization_code", "code", approval.callback().Get("code"),
		"code_verifier", h.verifier, "redirect_uri", callback}, changes...)...)
}

func (h *host) refresh(tokens reply, changes ...string) reply {
	return h.asClient("/token", append(changes, "grant_type", "refresh_token", "refresh_token", tokens.get("refresh_token"))...)
}

// login needs AutoApprove.
func (h *host) login(scope string) reply { return h.redeem(h.authorize("scope", scope)) }

func (r reply) token() string { return r.get("access_token") }

// jwtPart decodes the header (0) or the claims (1).
func jwtPart(token string, index int) string {
	part, _ := base64.RawURLEncoding.DecodeString(strings.Split(token+"..", ".")[index]) // an opaque token has none
	return string(part)
}
