package cli_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	"mcpwalk/inspect/parse"
	shared "mcpwalk/internal/mock"
)

// inOneHome runs commands that share their kept logins and these variables.
func inOneHome(t *testing.T, variables ...string) func(args ...string) result {
	env := slices.Concat(command(t).Env, variables)
	return func(args ...string) result {
		cmd := command(t, args...)
		cmd.Env = env
		return finish(t, cmd)
	}
}

func proofOf(r *http.Request) *parse.JWT { return parse.DecodeJWT(r.Header.Get("DPoP")) }

var askForNonce = send(401, "", "WWW-Authenticate", `DPoP error="use_dpop_nonce"`, "DPoP-Nonce", "nonce-1")

// requiringProofs makes the mock issue a bound token, and take it only with a nonce.
func (m *mock) requiringProofs() *mock {
	m.on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["$"],"dpop_bound_access_tokens_required":true}`))
	m.on("/token", send(200, `{"access_token":"`+mockToken+`","token_type":"DPoP"}`))
	return m.on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "DPoP "+mockToken:
			challenge(w, r)
		case proofOf(r).Claim("nonce").Str != "nonce-1":
			askForNonce(w, r)
		default:
			m.ServeOpenly(w, r)
		}
	})
}

// wantOwnProofs wants each proof to be new, for its own request, and signed with the one key.
func wantOwnProofs(t *testing.T, m *mock) {
	t.Helper()
	ids, keys := map[string]bool{}, map[string]bool{}
	for _, r := range m.seen() {
		proof := proofOf(r.Request)
		if proof == nil {
			continue
		}
		id := proof.Claim("jti").Str
		if ids[id] || proof.Claim("htm").Str != r.Method || proof.Claim("htu").Str != m.URL+r.URL.Path {
			t.Errorf("%s %s had the proof %s", r.Method, r.URL, proof.Claims)
		}
		ids[id], keys[gjson.Get(proof.Header, "jwk").Raw] = true, true
	}
	if len(keys) != 1 {
		t.Errorf("the proofs had %d keys", len(keys))
	}
}

func TestProofsFollowRedirectsAndSessions(t *testing.T) {
	t.Parallel()
	m := newMock(t).requiringProofs().withSessions()
	m.on("/mcp/", m.Route("/mcp", nil)).on("/mcp", send(307, "", "Location", "/mcp/?from=mcp"))
	m.do(t, "call", "write").exits(0).prints("done").tells("use_dpop_nonce")
	wantOwnProofs(t, m)
	if !slices.ContainsFunc(m.seen("/mcp/"), func(r request) bool { return r.Method == http.MethodDelete && proofOf(r.Request) != nil }) {
		t.Error("the session was not ended with a proof")
	}
}

func TestProofsOverlapAndOutliveARememberedEra(t *testing.T) {
	s := newSecure(t)
	s.modern().requiringProofs()
	s.run("login", "--no-keyring").exits(0)
	s.run("call", "write").exits(0).prints("done")
	s.holdUntil("tools/call", "tools/list")
	for range 2 {
		methods := s.methodsOf("call", "write")
		if slices.Contains(methods, "server/discover") {
			t.Errorf("the era was not remembered: %v", methods)
		}
	}
	wantOwnProofs(t, s.mock)
	grants := len(s.seen("/token"))
	if grants != 1 {
		t.Errorf("%d grants", grants)
	}
}

func TestACallThatRanIsNotSentAgainForANonce(t *testing.T) {
	t.Parallel()
	m := newMock(t).requiringProofs().on("tools/call", func(w http.ResponseWriter, r *http.Request) {
		send(401, response(r, doneResult), "WWW-Authenticate", `DPoP error="use_dpop_nonce"`, "DPoP-Nonce", "nonce-2")(w, r)
	})
	m.do(t, "call", "write").tells("call-not-resent")
	calls := len(m.seen("tools/call"))
	if calls != 1 {
		t.Errorf("%d calls", calls)
	}
}

func TestAServerThatOnlyOffersDPoPGetsABearerToken(t *testing.T) {
	t.Parallel()
	m := newMock(t).on(serverPath, serverMetadata(`"dpop_signing_alg_values_supported":["ES256"],`))
	m.on("/mcp", shared.ByToken(m.ServeMCP, send(401, "", "WWW-Authenticate", `DPoP algs="ES256", Bearer realm="notes"`)))
	m.do(t, "call", "read").exits(0)
	if slices.ContainsFunc(m.seen(), func(r request) bool { return proofOf(r.Request) != nil }) {
		t.Error("a proof was sent")
	}
}

func TestProofsUseAnAlgorithmThatIsListed(t *testing.T) {
	t.Parallel()
	for _, algorithm := range []string{"EdDSA", "ES384", "PS256"} {
		m := newMock(t).requiringProofs().on(serverPath, serverMetadata(`"dpop_signing_alg_values_supported":["HS256","`+algorithm+`"],`))
		m.do(t, "call", "read").exits(0)
		used := gjson.Get(proofOf(m.seen("/token")[0].Request).Header, "alg").Str
		if used != algorithm {
			t.Errorf("signed with %s, want %s", used, algorithm)
		}
	}
}

func TestAKeptLoginRefreshesWithItsKeyAndShowsItNowhere(t *testing.T) {
	t.Parallel()
	needsLinux(t)
	server, login := serveDemo(t, demo.Options{Quirk: "dpop-required"})
	home := t.TempDir()
	do := inOneHome(t, "XDG_CONFIG_HOME="+home)
	do(append([]string{"login", server.URL, "--no-keyring"}, login...)...).tells("Logged in")
	files, _ := filepath.Glob(filepath.Join(home, "mcpwalk", "logins", "*.json"))
	if len(files) != 1 {
		t.Fatalf("kept %v", files)
	}
	kept := contentOf(t, files[0])
	key := gjson.Get(kept, "login.token.dpop_key.private").Str
	expired := strings.Replace(kept, gjson.Get(kept, "login.token.expires").Str, "2020-01-01T00:00:00Z", 1)
	err := os.WriteFile(files[0], []byte(expired), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "walk.jsonl")
	called := do("call", server.URL, "list_notes", "--save", path, "-v").exits(0).prints("note-a1").tells("rotated")
	after := gjson.Get(contentOf(t, files[0]), "login.token.dpop_key.private").Str
	if key == "" || after != key {
		t.Errorf("the key was %q, and is %q", key, after)
	}
	outputs := exportsOf(t, path)
	outputs["-v"] = called.stderr
	wantNoSecret(t, outputs, append(server.Secrets(), key)...)
}

func TestAPrintedTokenIsBoundOnlyToTheUsersOwnKey(t *testing.T) {
	t.Parallel()
	_, private, _ := ed25519.GenerateKey(nil)
	encoded, _ := x509.MarshalPKCS8PrivateKey(private)
	key := writePEM(t, "PRIVATE KEY", encoded)
	m := newMock(t).requiringProofs()
	m.do(t, "token", "--dpop", "always").exits(2).tells("--dpop-key")
	m.do(t, "token", "--dpop-key", key).exits(0).prints(mockToken)
	m.do(t, "call", "read", "--token", mockToken, "--dpop-key", key).exits(0).prints("done")
	wantOwnProofs(t, m)
	m.on("/token", shared.Issuing(mockToken)).do(t, "token").exits(0).prints(mockToken).tells("requires DPoP")
}

func TestAssertionLoginsKeepTheirSecrets(t *testing.T) {
	t.Parallel()
	server, _ := serveDemo(t, demo.Options{Quirk: "dpop-required"})
	assertion, _ := server.WorkloadToken()
	idToken, _ := server.IDToken()
	do := inOneHome(t, "MCPWALK_ASSERTION="+assertion, "MCPWALK_ID_TOKEN="+idToken, "MCPWALK_IDP_CLIENT_SECRET=idp-secret-66120934")
	workload, enterprise := []string{"--grant", "workload"}, []string{"--grant", "enterprise", "--client-id", demo.PublicClientID}
	for _, flags := range [][]string{
		workload, append(workload, "--assertion", assertion), append(workload, "--assertion-file", writeFile(t, "jwt", assertion+"\n")),
		enterprise, append(enterprise, "--id-token", idToken), append(enterprise, "--id-token-file", writeFile(t, "jwt", idToken+"\n")),
	} {
		path := filepath.Join(t.TempDir(), "walk.jsonl")
		checked := do(append([]string{"check", server.URL, "--login", "-v", "--save", path}, flags...)...).exits(0).prints("DPoP-bound")
		outputs := exportsOf(t, path)
		outputs["stdout"], outputs["-v"] = checked.stdout, checked.stderr
		wantNoSecret(t, outputs, append(server.Secrets(), "idp-secret-66120934")...)
	}
}

func TestExperimentsOnAnExchangeKeepItsSecrets(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	idToken, grant := unsigned(`{"iss":"`+m.URL+`/idp","aud":"sso"}`), unsigned(`{"jti":"issued-in-a-trial-55102"}`)
	m.on("/idp/.well-known/openid-configuration", send(200, `{"issuer":"$/idp","token_endpoint":"$/idp/token"}`))
	m.on("/idp/token", inTurn(send(400, `{"error":"invalid_grant","error_description":"cannot read `+idToken+`"}`),
		send(200, `{"access_token":"`+grant+`","issued_token_type":"urn:ietf:params:oauth:token-type:id-jag"}`)))
	path, checked := saved(t, []string{"check", m.endpoint, "--login", "-v", "--grant", "enterprise", "--id-token", idToken, "--client-id", "mine"})
	if len(m.seen("/idp/token")) < 2 {
		t.Error("the exchange was not tried again")
	}
	outputs := exportsOf(t, path)
	outputs["stdout"], outputs["-v"] = checked.stdout, checked.stderr
	wantNoSecret(t, outputs, idToken, grant)
	for _, r := range m.seen() {
		if strings.Contains(r.Text, idToken) && !strings.HasPrefix(r.URL.Path, "/idp/") {
			t.Errorf("%s got the ID token", r.URL)
		}
	}
}

func TestAKeptWorkloadLoginAsksForItsJWT(t *testing.T) {
	t.Parallel()
	m, do := newMock(t), inOneHome(t)
	workload := []string{"--grant", "workload", "--assertion", unsigned(`{"aud":"` + m.URL + `"}`)}
	call := []string{"call", m.endpoint, "read"}
	do(append([]string{"login", m.endpoint, "--no-keyring"}, workload...)...).exits(0)
	do(call...).exits(0)
	m.on("tools/call", inTurn(challenge, challenge, answer(doneResult)))
	do(call...).tells("Give --grant workload again")
	do(append(call, workload...)...).exits(0)
	if len(m.seen("/register", "/authorize")) > 0 {
		t.Error("it fell back to a browser login")
	}
}

func TestAKeptLoginDoesNotVouchForItsIssuer(t *testing.T) {
	t.Parallel()
	for _, client := range [][]string{nil, {"--client-id", "mine"}} {
		m, do := newMock(t), inOneHome(t)
		workload := append([]string{m.endpoint, "--grant", "workload"}, client...)
		do(slices.Concat([]string{"login"}, workload, []string{"--no-keyring", "--assertion", unsigned(`{"aud":"` + m.URL + `"}`)})...).exits(0)
		m.on("tools/list", inTurn(challenge, challenge, answer(shared.Tools)))
		tools := slices.Concat([]string{"tools"}, workload, []string{"--assertion", unsigned(`{"aud":"https://other.test"}`)})
		do(tools...).exits(1).tells("assertion-withheld")
		do(append(tools, "--issuer", m.URL)...).exits(0)
	}
}

func TestAWorkloadsFileIsReadForEachGrant(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	first, second := unsigned(`{"jti":"1","aud":"`+m.URL+`"}`), unsigned(`{"jti":"2","aud":"`+m.URL+`"}`)
	path := writeFile(t, "jwt", first)
	m.on("tools/call", inTurn(func(w http.ResponseWriter, r *http.Request) {
		_ = os.WriteFile(path, []byte(second), 0o600)
		needsWrite(w, r)
	}, answer(doneResult)))
	m.do(t, "call", "write", "--grant", "workload", "--assertion-file", path).exits(0)
	var sent []string
	for _, grant := range m.seen("/token") {
		sent = append(sent, grant.Values().Get("assertion"))
	}
	if !slices.Equal(sent, []string{first, second}) || len(m.seen("/register", "/authorize")) > 0 {
		t.Errorf("the assertions were %v", sent)
	}
}

func TestAnAssertionGoesToOneIssuer(t *testing.T) {
	t.Parallel()
	m, other := newMock(t), newMock(t)
	assertion := unsigned(`{"aud":"` + m.URL + `"}`)
	m.on("tools/call", func(w http.ResponseWriter, r *http.Request) {
		m.on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["`+other.URL+`"]}`))
		challenge(w, r)
	})
	m.do(t, "call", "read", "--grant", "workload", "--assertion", assertion).exits(1)
	m.do(t, "call", "read", "--grant", "workload", "--assertion", assertion).exits(1).tells("assertion-withheld")
	redirecting := newMock(t).on("/token", send(307, "", "Location", other.URL+"/token"))
	redirecting.do(t, "call", "read", "--grant", "workload", "--assertion", assertion, "--issuer", redirecting.URL).exits(1)
	if len(other.seen("/token")) > 0 {
		t.Error("the other issuer got a grant")
	}
}

func TestAnAssertionsPersonalClaimsAreMasked(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	assertion := unsigned(`{"aud":"` + m.URL + `","email":"maria.lindqvist@people.test"}`)
	path, _ := saved(t, []string{"call", m.endpoint, "read", "--grant", "workload", "--assertion", assertion})
	wantNoSecret(t, exportsOf(t, path), "maria.lindqvist@people.test", assertion)
}

func TestMistakesInTheGrantsFlagsAreNamed(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	for flags, want := range map[string]string{
		"--grant workload": "needs --assertion-file",
		"--assertion a":    "needs --grant workload",
		"--grant workload --assertion a --assertion-file f": "not both",
		"--grant enterprise --client-id c":                  "needs --id-token-file",
		"--grant enterprise --id-token t":                   "needs --client-id",
		"--idp https://idp.test":                            "need --grant enterprise",
		"--dpop sometimes":                                  "always",
		"--dpop always --token t":                           "--dpop-key",
		"--dpop-key missing.pem":                            "--dpop-key missing.pem",
		"--grant workload --assertion-file missing.jwt":     "missing.jwt",
	} {
		m.do(t, "tools", strings.Fields(flags)...).exits(2).tells(want)
	}
}

func TestABadTokenOrKeyFileIsNamedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	jwt := unsigned(`{"aud":"` + m.URL + `"}`)
	for content, want := range map[string]string{"\n": "it is empty", `{"value":"` + jwt + `"}`: "holds JSON", "Bearer " + jwt: "one token"} {
		m.do(t, "tools", "--grant", "workload", "--assertion-file", writeFile(t, "jwt", content)).exits(2).tells(want)
	}
	m.do(t, "tools", "--grant", "workload", "--assertion", writeFile(t, "jwt", jwt)).exits(2).tells("give a file with --assertion-file")
	mixedUp := m.do(t, "tools", "--grant", "enterprise", "--client-id", "c", "--id-token-file", jwt).exits(2).tells("the token itself with --id-token")
	wantNoSecret(t, map[string]string{"stderr": mixedUp.stderr}, jwt)
	for path, want := range map[string]string{
		writePEM(t, "PUBLIC KEY", []byte("x")):            "no private part",
		writePEM(t, "ENCRYPTED PRIVATE KEY", []byte("x")): "is encrypted",
		writeFile(t, "keys.json", `{"keys":[]}`):          "set of keys",
	} {
		m.do(t, "tools", "--dpop-key", path).exits(2).tells(want)
	}
	if len(m.seen()) > 0 {
		t.Error("a request was sent")
	}
	m.do(t, "call", "read", "--grant", "workload", "--assertion-file", writeFile(t, "jwt", "\ufeff"+jwt+"\r\n")).exits(0)
}

func TestProgressClaimsNoFailureWhileHostsAreTried(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	workload := []string{"--login", "--grant", "workload", "--assertion", unsigned(`{"aud":"` + m.URL + `"}`)}
	for _, got := range []result{m.do(t, "check", workload...), m.do(t, "call", "read", "--as", "vscode")} {
		if strings.Contains(got.stderr, "step failed") {
			t.Error(got.stderr)
		}
	}
}

func TestAWarningThatBecameTheVerdictIsPrintedOnce(t *testing.T) {
	t.Parallel()
	server, login := serveDemo(t, demo.Options{Fault: "dpop-unbound"})
	got := finish(t, command(t, append([]string{"check", server.URL, "--login"}, login...)...)).exits(1)
	if strings.Count(got.stdout, "ignores the proof") != 1 {
		t.Error(got.stdout)
	}
}

func TestARecordedClientsKeyBindsNoCode(t *testing.T) {
	t.Parallel()
	m := newMock(t).requiringProofs()
	path := filepath.Join(t.TempDir(), "walk.jsonl")
	m.do(t, "call", "read", "--save", path).exits(0)
	recorded := m.seen("/authorize")[0].URL.Query().Get("dpop_jkt")
	archive := strings.ReplaceAll(mcpwalk(t, "export", path, "--as", "har").exits(0).stdout, "mcpwalk", "another") // as another client's
	m.do(t, "check", "--login", "--as", writeFile(t, "client.har", archive)).exits(0)
	for _, r := range m.seen("/authorize")[1:] {
		if r.URL.Query().Get("dpop_jkt") == recorded {
			t.Fatalf("a code was bound to the recorded key %q, which nobody has", recorded)
		}
	}
}
