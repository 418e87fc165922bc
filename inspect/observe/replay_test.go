package observe_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/har"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	endpoint  = "https://notes.example/mcp"
	issuer    = "https://auth.example"
	pointer   = "https://notes.example/.well-known/oauth-protected-resource/mcp"
	callback  = "https://app.example/callback"
	authorize = issuer + "/authorize?response_type=code&client_id=app&state=xyz&code_challenge=abc&code_challenge_method=S256" +
		"&redirect_uri=" + callback + "&resource=" + endpoint
	call = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"list_notes"}}`
)

// entry reads "METHOD URL", a status and bodies. A header that begins with "<" is the response's.
func entry(request, sent string, status int, received string, headers ...string) har.Entry {
	e := har.Entry{Time: 20, Response: har.Response{Status: status, Content: har.Content{Text: received, Size: len(received)}}}
	e.Request.Method, e.Request.URL, _ = strings.Cut(request, " ")
	e.Request.PostData.Text = sent
	if strings.HasPrefix(received, "{") {
		headers = append(headers, "<Content-Type: application/json")
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if name, isResponse := strings.CutPrefix(name, "<"); isResponse {
			e.Response.Headers = append(e.Response.Headers, parse.Field{Name: name, Value: value})
		} else {
			e.Request.Headers = append(e.Request.Headers, parse.Field{Name: name, Value: value})
		}
	}
	return e
}

func jwt(audience string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"RS256"}`)) + "." + encode(fmt.Appendf(nil, `{"iss":%q,"aud":%q}`, issuer, audience)) + ".SECRETsignature"
}

// login is a web client's whole login among unrelated traffic. Every secret has SECRET in it.
func login(audience string, lastStatus int, lastBody string) []har.Entry {
	page := "Accept: text/html"
	return []har.Entry{
		entry("POST https://chain.example/rpc", `{"jsonrpc":"2.0","id":1,"method":"eth_call"}`, 401, "{}"),
		entry("OPTIONS "+endpoint, "", 204, ""),
		entry("POST "+endpoint, `{"jsonrpc":"2.0","id":1,"method":"initialize"}`, 401, "", "X-Auth-Key: SECRETkey12345",
			`<WWW-Authenticate: Bearer resource_metadata="`+pointer+`"`),
		entry("GET "+pointer, "", 200, `{"resource":"`+endpoint+`","authorization_servers":["`+issuer+`"]}`),
		entry("GET https://other.example/.well-known/openid-configuration", "", 500, ""),
		entry("GET "+issuer+"/.well-known/oauth-authorization-server", "", 200, `{"issuer":"`+issuer+`","authorization_endpoint":"`+issuer+
			`/authorize","token_endpoint":"`+issuer+`/token","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`),
		entry("GET "+authorize, "", 302, "", page, "<Location: /login", "<Set-Cookie: sid=SECRETcookie1; Path=/"),
		entry("GET "+issuer+"/login", "", 200, `<input name="csrf" value="SECRETcsrf">`, page),
		entry("GET "+issuer+"/logo.png", "", 404, "", "Accept: image/*"),
		entry("POST "+issuer+"/login", "passwd=SECRETpassword", 303, "", page, "<Location: "+callback+"?code=SECRETcode&state=xyz"),
		entry("POST "+issuer+"/token", "grant_type=authorization_code&client_id=app&code=SECRETcode&code_verifier=SECRETverifier", 200,
			`{"access_token":"`+jwt(audience)+`","token_type":"Bearer","refresh_token":"SECRETrefresh"}`),
		entry("POST "+endpoint, call, lastStatus, lastBody, "Authorization: Bearer "+jwt(audience)),
	}
}

func healthy() []har.Entry {
	return login(endpoint, 200, `{"jsonrpc":"2.0","id":2,"result":{"content":[]}}`)
}

func archive(entries []har.Entry) string {
	for i := range entries {
		entries[i].Started = time.Date(2026, 1, 2, 3, 4, i, 0, time.UTC)
	}
	encoded, _ := json.Marshal(har.File{Log: har.Log{Entries: entries}})
	return string(encoded)
}

func read(content string) ([]trace.Event, string, error) {
	traffic, damage, err := har.Decode(strings.NewReader(content))
	if err != nil {
		return nil, "", err
	}
	events, err := observe.Replay(traffic, wire.DecideFor)
	return events, damage, err
}

func TestFindsTheChainAndItsFault(t *testing.T) {
	const whole = "connect challenge resource-metadata server-metadata authorize token call"
	lacksScope := entry("POST "+endpoint, strings.Replace(call, "list_notes", "edit_note", 1), 403, "", "Authorization: Bearer "+jwt(endpoint),
		`<WWW-Authenticate: Bearer error="insufficient_scope", scope="write"`)
	offersOlder := entry("POST "+endpoint, `{"jsonrpc":"2.0","id":1,"method":"server/discover"}`, 200, `{"jsonrpc":"2.0","id":1,"result":{"supportedVersions":["2025-11-25"]}}`)
	bodiless, unreachable := healthy(), healthy()[:4]
	for i := range bodiless {
		bodiless[i].Response.Content.Text = ""
	}
	unreachable[3].Response = har.Response{Error: "net::ERR_NAME_NOT_RESOLVED"}
	for name, c := range map[string]struct {
		entries  []har.Entry
		steps    string
		failedAt trace.Step
		rule     string
	}{
		"healthy":               {healthy(), whole, "", ""},
		"refused, then retried": {append(login("account", 401, ""), healthy()[3:7]...), whole + " resource-metadata server-metadata authorize", trace.StepToken, "wrong-audience"},
		"a scope stays missing": {slices.Insert(healthy(), 11, lacksScope), whole + " call", trace.StepCall, "insufficient-scope"},
		"ends after discovery":  {[]har.Entry{offersOlder}, "connect session", "", ""},
		"only the browser":      {healthy()[6:10], "authorize", "", ""},
		"never came back":       {healthy()[6:9], "authorize", trace.StepAuthorize, "no-callback"},
		"saved without content": {bodiless, "connect challenge resource-metadata authorize token call", "", ""},
		"no reply":              {unreachable, "connect challenge resource-metadata", trace.StepResourceMetadata, ""},
	} {
		events, damage, err := read(archive(c.entries))
		if err != nil || damage != "" {
			t.Fatalf("%s: %q, %v", name, damage, err)
		}
		w, verdict := chain.Reduce(events), trace.Finding{}
		var steps []string
		for _, a := range w.Attempts {
			steps = append(steps, string(a.Step))
		}
		if w.Verdict() != nil {
			verdict = *w.Verdict()
		}
		if strings.Join(steps, " ") != c.steps || verdict.Step != c.failedAt || c.rule != "" && verdict.Rule != c.rule || w.URL != endpoint {
			t.Errorf("%s: %s, %v, %+v", name, w.URL, steps, verdict)
		}
		if encoded, _ := json.Marshal(events); strings.Contains(string(encoded), "SECRET") {
			t.Errorf("%s: a secret is in the log: %s", name, encoded)
		}
		if slices.ContainsFunc(w.Exchanges, func(x *chain.Exchange) bool { return x.Response.Status >= 404 }) {
			t.Errorf("%s: unrelated traffic is in the log", name)
		}
	}
}

func TestBadArchives(t *testing.T) {
	if _, _, err := read(`{"log":{}}`); !errors.Is(err, har.ErrNotHAR) {
		t.Errorf("without entries: %v", err)
	}
	if _, _, err := read(archive(healthy()[:2])); !errors.Is(err, observe.ErrNoChain) {
		t.Errorf("without a chain: %v", err)
	}
	content := archive(healthy())
	content, _, _ = strings.Cut(content, "grant_type")
	events, damage, err := read(content)
	if w := chain.Reduce(events); err != nil || !strings.Contains(damage, "entry 11") || !slices.Equal(w.Plan.Steps, []trace.Step{trace.StepToken}) {
		t.Errorf("truncated: %q, %v", damage, err)
	}
}

func FuzzRead(f *testing.F) {
	entries := healthy()
	f.Add(archive(entries))
	for i := range entries { // an archive may begin anywhere in the chain
		f.Add(archive(entries[i:]))
		f.Add(archive([]har.Entry{entries[2], entries[i]}))
	}
	f.Fuzz(func(t *testing.T, content string) {
		if events, _, err := read(content); (err == nil) == (len(events) == 0) {
			t.Errorf("%d events and the error %v", len(events), err)
		}
	})
}
