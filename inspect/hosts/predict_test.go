package hosts_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

const (
	endpoint     = "https://mcp.example.com/mcp"
	registration = `"registration_endpoint": "https://auth.example.com/register"`
	documents    = `"client_id_metadata_document_supported": true, "token_endpoint_auth_methods_supported": `
	promisesIss  = registration + `, "authorization_response_iss_parameter_supported": true`
	listTools    = `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`
	toolList     = `{"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "t", "securitySchemes": [{"type": "oauth2"}]}]}}`
)

// story describes a walk by how it differs from a healthy one that ends after the server metadata.
type story struct {
	url        string
	metadata   string // members of the server metadata; "-" for none
	noResource bool
	login      bool // go on to a token that the server accepts
	more       func(chain.Span)
	finding    trace.Finding
}

func exchange(span chain.Span, request trace.Request, response trace.Response) {
	response.ID = span.Request(request)
	span.Response(response)
}

func mcp(response trace.Response, headers ...string) func(chain.Span) {
	return func(span chain.Span) {
		exchange(span, trace.Request{Purpose: trace.ForMCP, Body: listTools, Headers: parse.Pairs(headers...)}, response)
	}
}

func (s story) walk() *chain.Walk {
	log := &redact.Log{}
	recorder := chain.NewRecorder(log)
	recorder.Append(trace.Event{Start: &trace.Start{URL: cmp.Or(s.url, endpoint), Login: s.login}})
	span := recorder.Begin(trace.Began{Step: trace.StepServerMetadata})
	ok := func(purpose trace.Purpose, body string) {
		exchange(span, trace.Request{Purpose: purpose}, trace.Response{Status: 200, Body: body})
	}
	if !s.noResource {
		ok(trace.ForResource, `{"authorization_servers": ["https://first.example.com", "https://second.example.com"]}`)
	}
	if s.metadata != "-" {
		ok(trace.ForServer, "{"+cmp.Or(s.metadata, registration)+"}")
	}
	if s.login {
		mcp(trace.Response{Status: 401})(span)
		ok(trace.ForToken, `{"access_token": "token-12345", "token_type": "Bearer"}`)
		mcp(trace.Response{Status: 200, Body: toolList}, "Authorization", "Bearer token-12345")(span)
	}
	if s.more != nil {
		s.more(span)
	}
	span.Finish(chain.Passed(""), func(*chain.Walk, *chain.Attempt) []trace.Finding { return []trace.Finding{s.finding} })
	return chain.Reduce(log.Events())
}

func stop(rule string) trace.Finding { return trace.Finding{Rule: rule, Severity: trace.Error} }
func warn(rule string) trace.Finding { return trace.Finding{Rule: rule, Severity: trace.Warning} }

func issuers(seen, expected string) trace.Finding {
	return trace.Finding{Rule: "issuer-mismatch", Severity: trace.Error, Seen: seen, Expected: expected}
}

func redirect(reason trace.RedirectReason) func(chain.Span) {
	return mcp(trace.Response{Status: 307, Redirect: &trace.Redirect{Reason: reason, Followed: reason == trace.SameOrigin}})
}

func resolves(addresses ...string) func(chain.Span) {
	return mcp(trace.Response{Status: 401, Peer: trace.Peer{Resolved: addresses}})
}

func challengeInResult(params string) func(chain.Span) {
	return func(span chain.Span) {
		mcp(trace.Response{Status: 200, Body: toolList})(span)
		mcp(trace.Response{Status: 200, Body: `{"jsonrpc": "2.0", "id": 1, "result": {"_meta": {"mcp/www_authenticate": ["Bearer ` + params + `"]}}}`})(span)
	}
}

func blockClaude(span chain.Span) {
	for _, agent := range hosts.Agents() {
		status := map[bool]int{true: 403, false: 401}[agent.Host == "claude"]
		exchange(span, trace.Request{Purpose: trace.ProbeAgent, Headers: parse.Pairs("User-Agent", agent.UserAgent)}, trace.Response{Status: status})
	}
}

func slowToken(span chain.Span) {
	exchange(span, trace.Request{Purpose: trace.ForToken}, trace.Response{Status: 200, Timing: trace.Timing{Total: 11 * time.Second}})
}

func learn(facts trace.Facts) func(chain.Span) { return func(span chain.Span) { span.Learn(facts) } }

func TestPredict(t *testing.T) {
	guessed := learn(trace.Facts{Server: &trace.Server{JSON: "{}", Guessed: true}})
	needsScope := trace.Response{Status: 403, Headers: parse.Pairs("WWW-Authenticate", `Bearer error="insufficient_scope"`)}
	// want has the initial of each result for Claude, Claude Code, ChatGPT, VS Code and Cursor; why is Claude's.
	for name, c := range map[string]struct {
		story
		want, why string
	}{
		"healthy login":     {story{login: true}, "wwwww", "login held"},
		"metadata only":     {story{}, "wwwww", "login not tried"},
		"nothing seen":      {story{metadata: "-"}, "uuuuu", "not seen"},
		"open server":       {story{metadata: "-", noResource: true, more: mcp(trace.Response{Status: 200, Body: toolList})}, "wwwww", "no login"},
		"given key":         {story{metadata: "-", noResource: true, more: mcp(trace.Response{Status: 200, Body: toolList}, "X-Api-Key", "k3y-k3y-k3y")}, "uuuuu", "given"},
		"loopback":          {story{url: "http://127.0.0.1:1/mcp", login: true}, "fwfww", "cloud"},
		"loopback, broken":  {story{url: "http://localhost/mcp", finding: stop("wrong-audience")}, "fffff", "wrong-audience"},
		"private DNS":       {story{more: resolves("10.0.0.5"), finding: warn("private-address-only")}, "fwfww", "cloud"},
		"only IPv6":         {story{more: resolves("2001:db8::1")}, "fwuww", "IPv4"},
		"public DNS":        {story{more: resolves("203.0.113.7", "2001:db8::1")}, "wwwww", ""},
		"own settings":      {story{finding: trace.Finding{Rule: "busy-port", Severity: trace.Error, Owner: trace.Settings}}, "uuuuu", "settings"},
		"failed audit":      {story{login: true, finding: trace.Finding{Rule: "audit-code-reuse", Severity: trace.Error, Step: trace.StepAudit}}, "wwwww", ""},
		"agent block":       {story{more: blockClaude, finding: stop("agent-block")}, "fwuuu", "User-Agent"},
		"bot block":         {story{metadata: "-", finding: stop("bot-block")}, "uuuuu", "filter"},
		"cors":              {story{finding: warn("cors-missing")}, "wwwww", ""},
		"slash redirect":    {story{more: redirect(trace.SameOrigin), finding: warn("redirect-followed")}, "fuuuu", "redirect"},
		"other host":        {story{more: redirect(trace.OtherHost), finding: stop("redirect-other-host")}, "fffff", "without the token"},
		"metadata moved":    {story{metadata: "-", finding: stop("redirect-subdomain")}, "uuuuu", "target"},
		"downgrade":         {story{finding: stop("redirect-downgrade")}, "fffff", "http"},
		"login redirect":    {story{finding: stop("login-redirect")}, "fffff", "401"},
		"old transport":     {story{finding: warn("old-transport")}, "uwwww", "SSE"},
		"no pointer":        {story{finding: warn("no-pointer")}, "wwuuu", "well-known"},
		"late 401":          {story{finding: warn("late-challenge")}, "wwuuu", "call"},
		"full _meta":        {story{more: challengeInResult("error=a, error_description=b"), finding: warn("challenge-in-result")}, "ffwuu", "401"},
		"bare _meta":        {story{more: challengeInResult("error=a"), finding: warn("challenge-in-result")}, "fffuu", "401"},
		"plain isError":     {story{finding: stop("login-as-tool-error")}, "fffff", "401"},
		"pointer only":      {story{finding: warn("pointer-only")}, "wfuwu", "follows"},
		"legacy discovery":  {story{noResource: true, finding: stop("no-resource-metadata")}, "uwuuu", "no source"},
		"no metadata":       {story{noResource: true, metadata: "-", finding: stop("no-resource-metadata")}, "fffff", "no metadata"},
		"default endpoints": {story{noResource: true, metadata: "-", login: true, more: guessed, finding: warn("no-resource-metadata")}, "wufuu", "guesses"},
		"resource prefix":   {story{finding: warn("resource-prefix")}, "fuuuu", "as entered"},
		"bare origin":       {story{finding: warn("resource-bare-origin")}, "uuwuu", "slash"},
		"other resource":    {story{finding: stop("resource-mismatch")}, "fffff", "as entered"},
		"second issuer":     {story{more: learn(trace.Facts{Issuer: &trace.Issuer{URL: "https://second.example.com"}})}, "uuwuu", "first"},
		"issuer slash":      {story{finding: issuers("https://a.example/", "https://a.example")}, "wwuwu", "tolerates the issuer mismatch; login not tried"},
		"other issuer":      {story{finding: issuers("https://a.example", "https://a.example/t")}, "uwuwu", "both"},
		"slash, no DCR":     {story{metadata: `"issuer": ""`, finding: issuers("https://a.example/", "https://a.example")}, "fffff", "by hand"},
		"PKCE unlisted":     {story{finding: stop("pkce-unlisted")}, "uufuu", "PKCE"},
		"PKCE plain":        {story{finding: stop("pkce-unsupported")}, "fffff", "S256"},
		"OpenID fields":     {story{finding: warn("oidc-fields")}, "uuuuf", "OpenID"},
		"given client":      {story{metadata: `"issuer": ""`, more: learn(trace.Facts{Client: &trace.Client{Identity: trace.PreRegistered}})}, "uuuuu", "entered"},
		"documents only":    {story{metadata: documents + `["none"]`, finding: stop("no-client-identity")}, "wwwwu", "document"},
		"documents, JWT":    {story{metadata: documents + `["private_key_jwt"]`}, "fuwuu", "none"},
		"documents, secret": {story{metadata: documents + `["client_secret_post"]`, finding: stop("cimd-without-none")}, "fufuu", "none"},
		"documents and DCR": {story{metadata: documents + `[], ` + registration, finding: warn("cimd-without-none")}, "wwwww", "dynamic"},
		"closed DCR":        {story{finding: stop("registration-closed")}, "uuuuu", "approved"},
		"redirect URI":      {story{finding: stop("redirect-uri-rejected")}, "uuuuu", "claude.ai/api/mcp/auth_callback"},
		"loopback port":     {story{finding: stop("loopback-port")}, "wfwww", "fixed"},
		"scope optional":    {story{login: true, finding: warn("no-scope-hint")}, "wwwww", "login held"},
		"scope required":    {story{finding: stop("scope-required")}, "ffuuu", "scope"},
		"iss missing":       {story{metadata: promisesIss, finding: stop("iss-missing")}, "wufuu", "iss"},
		"iss differs":       {story{metadata: promisesIss, finding: stop("iss-mismatch")}, "wffuu", "iss"},
		"Basic only":        {story{metadata: registration + `, "token_endpoint_auth_methods_supported": ["client_secret_basic"]`}, "fwwww", "Basic"},
		"auth method":       {story{finding: stop("client-auth-method")}, "uuuuu", "secret"},
		"form reply":        {story{login: true, finding: warn("sloppy-token-reply")}, "uuuuu", "token reply"},
		"slow token":        {story{more: slowToken, finding: warn("slow-reply")}, "fuuuu", "10 s"},
		"no refresh token":  {story{login: true, finding: warn("no-refresh-token")}, "wwwww", "again"},
		"offline_access":    {story{login: true, metadata: registration + `, "scopes_supported": ["offline_access"]`, finding: warn("no-refresh-token")}, "wwwww", "offline_access"},
		"step-up":           {story{login: true, more: mcp(needsScope)}, "wfuwu", "steps up"},
		"lost session":      {story{login: true, more: mcp(trace.Response{Status: 404}, "Mcp-Session-Id", "s")}, "uuuuu", "session"},
	} {
		predictions := hosts.Predict(c.walk())
		got := ""
		for _, p := range predictions {
			if got += string(p.Result[0]); len(p.Why) > 66 || !strings.HasPrefix(p.Source, "https://") {
				t.Errorf("%s: %+v has a long reason or no source", name, p)
			}
		}
		if got != c.want || !strings.Contains(predictions[0].Why, c.why) {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, got, predictions[0].Why, c.want, c.why)
		}
	}
}

func TestAnEmptyWalkPredictsNothing(t *testing.T) {
	var ids []string
	for _, p := range hosts.Predict(&chain.Walk{}) {
		if ids = append(ids, p.Host); p.Result != hosts.Unknown {
			t.Errorf("got %+v", p)
		}
	}
	if got := strings.Join(ids, " "); got != "claude claude-code chatgpt vscode cursor" {
		t.Errorf("got hosts %s", got)
	}
}
