package demo_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"mcpwalk/demo"
)

const reachedTheEnd = "ok"

// walk is a careful client's login, read-only call and refresh. It returns
// the step that went wrong with what the server sent, or reachedTheEnd.
func (h *host) walk() string {
	r := h.initialize("")
	if r.get("result.serverInfo") != "" {
		r = h.call("", "list_notes", "{}")
	}
	challenge := r.header.Get("WWW-Authenticate")
	h.proves = strings.HasPrefix(challenge, "DPoP ")
	if r.status != http.StatusUnauthorized || !strings.HasPrefix(challenge, "Bearer ") && !h.proves {
		return fmt.Sprint("challenge ", r)
	}
	resource, issuer := h.endpoint, h.origin
	if h.Era() != demo.March {
		r = h.fetch(capture(`resource_metadata="([^"]+)"`, challenge))
		issuer = r.get("authorization_servers.0")
		if r.get("resource") != resource || issuer == "" || !json.Valid([]byte(r.body)) {
			return fmt.Sprint("resource ", r)
		}
	}
	r = h.fetch(h.authOrigin + "/.well-known/oauth-authorization-server" + strings.TrimPrefix(issuer, h.authOrigin))
	if r.get("issuer") != issuer || r.get("code_challenge_methods_supported.0") != "S256" ||
		r.get("token_endpoint") != h.authOrigin+"/token" || r.get("registration_endpoint") == "" {
		return fmt.Sprint("server ", r)
	}
	if r = h.register("none", callback); r.status != http.StatusCreated {
		return fmt.Sprint("register ", r)
	}
	r = h.authorize("scope", capture(`scope="([^"]+)"`, challenge))
	if r.status == http.StatusOK && !strings.Contains(r.header.Get("Content-Security-Policy"), "form-action") {
		r = h.answer(r, "approve", "product")
	}
	if got := r.callback(); r.status != http.StatusSeeOther || got.Get("code") == "" || got.Get("state") != "s1" || got.Get("iss") != issuer {
		return fmt.Sprint("authorize ", r)
	}
	return h.use(h.redeem(r))
}

func (h *host) use(tokens reply) string {
	if tokens.token() == "" {
		return fmt.Sprint("token ", tokens)
	}
	if r := h.call(tokens.token(), "list_notes", "{}"); r.get("result.content.0.text") != `["note-a1"]` {
		return fmt.Sprint("call ", r, " with ", jwtPart(tokens.token(), 1))
	}
	if r := h.call("junk", "list_notes", "{}"); r.status != http.StatusUnauthorized {
		return fmt.Sprint("junk ", r)
	}
	if r := h.refresh(tokens); r.token() == "" {
		return fmt.Sprint("refresh ", r)
	}
	return reachedTheEnd
}

func symptoms() map[string]string {
	return map[string]string{
		"tls-untrusted":            `challenge 0.*unknown authority`,
		"tls-expired":              `challenge 0.*expired`,
		"tls-wrong-name":           `challenge 0.*cannot validate certificate for 127.0.0.1`,
		"bad-gateway":              `challenge 502.*text/html`,
		"bot-block":                `challenge 403.*Cf-Mitigated: challenge.*Server: cloudflare`,
		"html-endpoint":            `challenge 200.*text/html`,
		"wrong-path":               `call 404`,
		"redirect-host":            `challenge 307.*Location: http://localhost:\d+/mcp\r`,
		"redirect-subdomain":       `challenge 307.*Location: http://mcp.localhost:`,
		"redirect-port":            `challenge 307.*Location: http://127.0.0.1:\d+/mcp\r`,
		"redirect-downgrade":       `challenge 307.*Location: http://127.0.0.1:\d+/mcp/`,
		"redirect-userinfo":        `challenge 307.*Location: http://gateway@`,
		"redirect-post-to-get":     `challenge 302.*Location: /mcp/`,
		"redirect-loop":            `challenge 307.*Location: /mcp/`,
		"login-redirect":           `challenge 302.*/login\?`,
		"no-metadata":              `challenge 401.*GMT\r\n\n`,
		"error-in-200":             `challenge 200.*"isError":true.*again."}\]}}`,
		"challenge-403":            `challenge 403.*GMT\r\n\n`,
		"challenge-basic":          `challenge 401.*Authenticate: Basic`,
		"dead-pointer":             `resource 404`,
		"html-catchall":            `resource 200.*text/html`,
		"metadata-503":             `resource 503`,
		"metadata-429":             `resource 429.*Retry-After`,
		"metadata-bad-json":        `resource 200.*,}`,
		"metadata-behind-login":    `resource 401`,
		"internal-urls":            `resource 200.*app.internal.invalid:8080`,
		"resource-other-path":      `resource 200.*/api/v2/mcp`,
		"no-authorization-servers": `resource 200.*Notes","scopes_supported`,
		"issuer-slash":             `server 200.*"issuer":"[^"]*\d/"`,
		"issuer-other":             `server 200.*"issuer":"[^"]*:\d+"`,
		"legacy-issuer":            `server 200.*"issuer":"https://auth.invalid"`,
		"asm-misplaced":            `server 404`,
		"pkce-unlisted":            `server 200.*post"\],"dpop_signing`,
		"pkce-plain-only":          `server 200.*\["plain"\]`,
		"no-token-endpoint":        `server 200.*/authorize","registration_endpoint`,
		"insecure-endpoint":        `server 200.*http://auth.invalid/token`,
		"no-registration":          `server 200.*/token","revocation_endpoint`,
		"closed-dcr":               `register 403.*Forbidden$`,
		"dcr-redirect":             `register 400.*invalid_redirect_uri`,
		"dcr-grants":               `register 400.*invalid_client_metadata.*device_code`,
		"stale-client":             `authorize 400.*invalid_client`,
		"wrong-callback":           `authorize 400.*AADSTS50011`,
		"resource-unknown":         `authorize 302.*error=invalid_target`,
		"no-scope":                 `authorize 400.*AADSTS900144`,
		"extra-scope":              `authorize 302.*error=invalid_scope`,
		"no-connection":            `authorize 302.*no\+connections\+enabled`,
		"consent-denied":           `authorize 302.*error=access_denied`,
		"consent-307":              `authorize 307.*code=`,
		"csp-form-action":          `authorize 200.*form-action 'self'`,
		"iss-missing":              `authorize 303.*code=\w+&state=s1`,
		"iss-wrong":                `authorize 303.*iss=https%3A%2F%2Fauth.invalid`,
		"state-wrong":              `authorize 303.*state=[A-Z2-7]{26}`,
		"basic-vs-post":            `token 401.*invalid_client`,
		"client-type":              `token 401.*AADSTS7000218`,
		"pkce-broken":              `token 400.*invalid_grant.*PKCE verification failed`,
		"token-html":               `token 200.*text/html`,
		"token-missing":            `token 200.*{"token_type"`,
		"wrong-audience":           `call 401.*invalid_token.*"aud":"account"`,
		"opaque-token":             `call 401.*invalid_token.* with $`,
		"token-issuer":             `call 401.*invalid_token.*"iss":"https://sts.invalid`,
		"clock-skew":               `call 401.*has expired`,
		"token-key":                `call 401.*is not valid.*"aud":"http://127`,
		"header-stripped":          `call 401.*scope="notes:read"\r`,
		"host-check":               `call 421`,
		"buffered-stream":          `challenge 200.*text/event-stream.*\n\n$`,
		"expiry-status":            `junk 500`,
		"accepts-any-token":        `junk 200.*note-a1`,
		"step-up-stuck":            `call 403.*scope="notes:admin", error="insufficient_scope"`,
		"denial-as-403":            `call 403.*\n\nnot_in_project`,
		"session-expired":          `challenge 404`,
		"session-lost":             `challenge 400.*-32000`,
		"session-cap":              `challenge 503.*Too many open sessions`,
		"loopback-firewall":        `register 403.*ForbiddenException`,
		"json-only-token":          `token 415`,
		"two-instances":            `token 400.*invalid_grant`,
		"silent-cache":             `call 401.*scope="notes:read"\r`,
		"bare-refusal":             `call 401.*error="invalid_token"\r`,
		"several-faults":           `server 200.*post"\],"dpop_signing`,
		"dpop-unbound":             `call 401.*not bound to the key`,
		"dpop-algorithm":           `token 400.*invalid_dpop_proof.*alg`,
		"dpop-inner-url":           `call 401.*invalid_dpop_proof.*htu`,
		"dpop-clock":               `call 401.*invalid_dpop_proof.*iat`,
		"dpop-endless-nonce":       `call 401.*Dpop-Nonce.*use_dpop_nonce`,
		"refresh-broken":           `refresh 400.*invalid_grant`,
	}
}

func TestHealthyWalk(t *testing.T) {
	for _, era := range []demo.Era{demo.Modern, demo.Sessions, demo.March} {
		expect(t, start(t, demo.Options{Era: era}).walk(), "^ok$")
	}
	expect(t, start(t, demo.Options{Listen: "localhost:0"}).walk(), "^ok$")
}

func TestEachFaultShowsUntilRepaired(t *testing.T) {
	want := symptoms()
	if len(want) != len(demo.Faults()) {
		t.Errorf("%d symptoms for %d faults", len(want), len(demo.Faults()))
	}
	for _, fault := range demo.Faults() {
		t.Run(fault.Name, func(t *testing.T) {
			h := start(t, demo.Options{Fault: fault.Name})
			expect(t, h.walk(), "^"+cmp.Or(want[fault.Name], "a listed symptom"))
			if strings.Contains(h.wire.String(), fault.Name) {
				t.Error("the fault gives its name away on the wire")
			}
			if h.Repair(); fault.Name != "tls-untrusted" {
				expect(t, h.walk(), "^ok$")
			}
		})
	}
}

func TestTheTargetOfARedirectWorks(t *testing.T) {
	for _, fault := range []string{"redirect-host", "redirect-port"} {
		h := start(t, demo.Options{Fault: fault})
		h.endpoint = h.initialize("").header.Get("Location")
		expect(t, h.walk(), "^ok$")
	}
}

func TestEachQuirkDiffersFromHealthy(t *testing.T) {
	anonymousCall := func(h *host) reply { return h.call("", "list_notes", "{}") }
	login := func(h *host) reply { return h.login("") }
	ping := func(headers ...string) func(*host) reply {
		return func(h *host) reply { return h.rpc("", "ping", "{}", headers...) }
	}
	resourceDoc := func(h *host) reply { return h.fetch(h.origin + "/.well-known/oauth-protected-resource/mcp") }
	serverDoc := func(name string) func(*host) reply {
		return func(h *host) reply { return h.fetch(h.Issuer + "/.well-known/" + name) }
	}
	probes := map[string]struct {
		probe func(*host) reply
		sign  string
	}{
		"slash-307":        {ping(), `^307.*/mcp/\r`},
		"agent-block":      {ping("User-Agent", "Claude-User"), `^403`},
		"no-cors":          {ping("Origin", "http://localhost:6274"), `^200\nCache-Control`},
		"no-pointer":       {anonymousCall, `Authenticate: Bearer realm=`},
		"custom-pointer":   {resourceDoc, `^404`},
		"meta-challenge":   {anonymousCall, `^200.*GMT\r\n\n.*mcp/www_authenticate`},
		"early-401":        {ping(), `^401`},
		"origin-resource":  {resourceDoc, `"resource":"http://127.0.0.1:\d+"`},
		"oidc-only":        {serverDoc("openid-configuration"), `^200`},
		"cimd-half":        {serverDoc("oauth-authorization-server"), `\["client_secret_post"\].*document_supported":true`},
		"form-reply":       {login, `access_token=ey`},
		"string-expiry":    {login, `"expires_in":"3600"`},
		"no-refresh-token": {login, `3600,"scope"`},
		"loopback-port":    {func(h *host) reply { return h.authorize() }, `^400`},
		"untidy-tools":     {func(h *host) reply { return h.rpc("", "tools/list", "{}") }, `notes:export.*"name":"share_note"}.*notes:write`},
		"lax-pkce":         {func(h *host) reply { return h.redeem(h.authorize(), "code_verifier", "wrong") }, `^200`},
		"lax-code-reuse":   {func(h *host) reply { code := h.authorize(); h.redeem(code); return h.redeem(code) }, `^200`},
		"lax-redirect":     {func(h *host) reply { return h.authorize("redirect_uri", "https://other.invalid/") }, `^302`},
		"lax-rotation":     {func(h *host) reply { old := login(h); h.refresh(old); return h.refresh(old) }, `^200`},
		"lax-audience":     {func(h *host) reply { return h.redeem(h.authorize("resource", "https://other.invalid/mcp")) }, `^200`},
		"lax-scope":        {func(h *host) reply { return h.call(login(h).token(), "edit_note", firstEdit) }, `saved`},
		"dpop-required":    {anonymousCall, `Authenticate: DPoP .*algs="ES256"`},
		"dpop-lax":         {(*host).callWithoutProof, `^200.*note-a1`},
		"no-origin-check":  {ping("Origin", "https://other.invalid"), `^200`},
	}
	for _, quirk := range demo.Quirks() {
		t.Run(quirk.Name, func(t *testing.T) {
			p := probes[quirk.Name]
			expect(t, p.probe(start(t, demo.Options{Quirk: quirk.Name, AutoApprove: true})), p.sign)
			if healthy := p.probe(start(t, demo.Options{AutoApprove: true})); matches(p.sign, healthy) {
				t.Errorf("the healthy server does the same:\n%v", healthy)
			}
		})
	}
}

func TestBadOptionsAreExplained(t *testing.T) {
	for want, opts := range map[string]demo.Options{
		`did you mean issuer-slash`:           {Fault: "isuer-slash"},
		`tls-untrusted, tls-expired or tls-w`: {Fault: "tls"},
		"`mcpwalk demo quirks` lists them":    {Quirk: "zzz"},
		`swap --fault and --quirk`:            {Fault: "no-cors"},
		`use per-call or token-only`:          {Check: "never"},
		`unknown era "2020"`:                  {Era: "2020"},
		`cannot happen in the 2025-03-26 era`: {Fault: "dead-pointer", Era: demo.March},
		`needs a loopback address`:            {Listen: "notes.invalid:80"},
		`cannot be negative`:                  {MaxSessions: -1},
	} {
		_, err := demo.Start(opts)
		expect(t, err, want)
	}
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		s, err := demo.Start(demo.Options{})
		must(b, err)
		must(b, s.Close())
	}
}
