package mock

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

// Client plays another client's part in a login, one request at a time, so that a test can have it go wrong anywhere.
type Client struct {
	T       testing.TB
	HTTP    *http.Client
	Origin  string // of the MCP server
	Issuer  string // empty if that is Origin
	Name    string // in its User-Agent and its clientInfo
	Token   string
	ID      string // once it has registered
	Headers []string
}

// Reply is a response, with its body read.
type Reply struct {
	*http.Response
	Text string
}

// Do sends a request, and follows no redirect. Headers are names and values in turn.
func (c *Client) Do(method, address, body string, headers ...string) Reply {
	c.T.Helper()
	request, err := http.NewRequestWithContext(c.T.Context(), method, address, strings.NewReader(body))
	if err != nil {
		c.T.Fatal(err)
	}
	for pair := range slices.Chunk(slices.Concat([]string{"User-Agent", c.Name + "/1"}, c.Headers, headers), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := c.HTTP.Transport.RoundTrip(request)
	if err != nil {
		c.T.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		c.T.Fatal(err)
	}
	return Reply{response, string(text)}
}

// Send posts a JSON-RPC request to a path, with the token if the client has one.
func (c *Client) Send(path, method, params string) Reply {
	headers := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}
	if c.Token != "" {
		headers = append(headers, "Authorization", "Bearer "+c.Token)
	}
	return c.Do(http.MethodPost, c.Origin+path, `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`, headers...)
}

// Hello is the params of its initialize.
func (c *Client) Hello() string {
	return `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"` + c.Name + `","version":"1"}}`
}

// Initialize sends the handshake.
func (c *Client) Initialize() Reply { return c.Send("/mcp", "initialize", c.Hello()) }

// Call calls the tool read.
func (c *Client) Call() Reply { return c.Send("/mcp", "tools/call", `{"name":"read"}`) }

func (c *Client) issuer() string {
	if c.Issuer != "" {
		return c.Issuer
	}
	return c.Origin
}

// Discover meets the challenge, and reads both documents.
func (c *Client) Discover() {
	c.Initialize()
	c.Do(http.MethodGet, c.Origin+ResourcePath, "")
	c.Do(http.MethodGet, c.issuer()+ServerPath, "")
}

const callback = "http://127.0.0.1:9/callback"

// Register gets a client id.
func (c *Client) Register() {
	reply := c.Do(http.MethodPost, c.issuer()+"/register", `{"redirect_uris":["`+callback+`"],"token_endpoint_auth_method":"none"}`, "Content-Type", "application/json")
	c.ID = gjson.Get(reply.Text, "client_id").Str
}

// Authorize is the browser's part. It returns the code, and never dials the callback.
func (c *Client) Authorize(verifier string) (code string) {
	query := url.Values{
		"response_type": {"code"}, "client_id": {c.ID}, "redirect_uri": {callback}, "state": {"state-" + oauth2.S256ChallengeFromVerifier(verifier+c.Name)},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"}, "resource": {c.Origin + "/mcp"},
	}
	back, err := c.Do(http.MethodGet, c.issuer()+"/authorize?"+query.Encode(), "", "User-Agent", "Mozilla/5.0").Location()
	if err != nil {
		return ""
	}
	return back.Query().Get("code")
}

// Grant posts to the token endpoint, and keeps the token if one comes. Params are names and values in turn.
func (c *Client) Grant(params ...string) Reply {
	form := url.Values{"client_id": {c.ID}, "resource": {c.Origin + "/mcp"}}
	for pair := range slices.Chunk(params, 2) {
		form.Set(pair[0], pair[1])
	}
	reply := c.Do(http.MethodPost, c.issuer()+"/token", form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
	if token := gjson.Get(reply.Text, "access_token").Str; token != "" {
		c.Token = token
	}
	return reply
}

// Redeem asks for the token of a code.
func (c *Client) Redeem(code, verifier string, params ...string) Reply {
	return c.Grant(append([]string{"grant_type", "authorization_code", "code", code, "code_verifier", verifier}, params...)...)
}

// Refresh presents a refresh token.
func (c *Client) Refresh(token string) Reply {
	return c.Grant("grant_type", "refresh_token", "refresh_token", token)
}

// Verifier is the one that LogIn uses.
const Verifier = "mock-verifier-0123456789-0123456789-0123456789"

// LogIn goes from the first request to a session.
func (c *Client) LogIn() {
	c.Discover()
	c.Register()
	c.Redeem(c.Authorize(Verifier), Verifier)
	c.Initialize()
}
