package cli_test

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"mcpwalk/demo"
)

// process is a command that is still running.
type process struct {
	cmd            *exec.Cmd
	stdin          io.Writer
	stdout, stderr lineReader
}

type lineReader struct {
	t     *testing.T
	lines *bufio.Scanner
}

func started(t *testing.T, cmd *exec.Cmd) process {
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return process{cmd, stdin, lineReader{t, bufio.NewScanner(stdout)}, lineReader{t, bufio.NewScanner(stderr)}}
}

// next waits for a line that has the phrase.
func (r lineReader) next(phrase string) string {
	r.t.Helper()
	for r.lines.Scan() {
		if strings.Contains(r.lines.Text(), phrase) {
			return r.lines.Text()
		}
	}
	r.t.Fatalf("no line had %q", phrase)
	return ""
}

func (p process) wait() int {
	_ = p.cmd.Wait()
	return p.cmd.ProcessState.ExitCode()
}

func (p process) interrupt() int {
	_ = p.cmd.Process.Signal(os.Interrupt)
	return p.wait()
}

// visit makes one request, as a browser would, and returns the status and the Location.
func visit(t *testing.T, address string) (int, string) {
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	reply, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		t.Fatal(err)
	}
	_ = reply.Body.Close()
	return reply.StatusCode, reply.Header.Get("Location")
}

func TestStrayCallbackNeitherCompletesNorEndsTheWait(t *testing.T) {
	m := newMock(t)
	p := started(t, command(t, "token", m.endpoint))
	_, callback := visit(t, p.stderr.next("/authorize?"))
	if status, _ := visit(t, callback+"x"); status != http.StatusBadRequest {
		t.Errorf("a wrong state got %d", status)
	}
	if p.stderr.next("stray-callback"); len(m.seen("/token")) > 0 {
		t.Error("its code was redeemed")
	}
	visit(t, callback)
	if got := p.stdout.next(""); got != mockToken || p.wait() != 0 {
		t.Errorf("printed %q", got)
	}
}

func TestPaste(t *testing.T) {
	for suffix, want := range map[string]int{"": 0, "x": 1} {
		p := started(t, command(t, "token", newMock(t).endpoint, "--authorize", "paste", "--redirect-uri", "https://app.invalid/back"))
		_, callback := visit(t, p.stderr.next("/authorize?"))
		_, _ = fmt.Fprintf(p.stdin, "\n '%s%s' \r\n", callback, suffix)
		if code := p.wait(); code != want {
			t.Errorf("exit %d for a state with the suffix %q", code, suffix)
		}
	}
}

func TestCtrlCEndsTheWaitForTheBrowser(t *testing.T) {
	p := started(t, command(t, "token", newMock(t).endpoint))
	p.stderr.next("/authorize?")
	if code := p.interrupt(); code != 130 {
		t.Errorf("exit %d", code)
	}
}

func TestPreRegisteredClients(t *testing.T) {
	confidential := []string{"--client-id", demo.ConfidentialClientID, "--client-secret", demo.ConfidentialSecret}
	server, login := serveDemo(t, demo.Options{Fault: "no-registration"})
	for _, flags := range [][]string{
		{"--client-id", demo.PublicClientID},
		confidential,
		append([]string{"--client-auth", "client_secret_post"}, confidential...),
		append([]string{"--grant", "client-credentials"}, confidential...),
	} {
		mcpwalk(t, append(append([]string{"call", server.URL, "list_notes"}, login...), flags...)...).exits(0).prints("note-a1")
	}
	mcpwalk(t, "check", server.URL, "--login", "--json", "--authorize", "follow", "--client-id", demo.ConfidentialClientID, "--client-secret", "wrong").blames("token client-rejected")
}

func TestTokenFromTheEnvironmentNeedsNoLogin(t *testing.T) {
	m := newMock(t)
	cmd := command(t, "call", m.endpoint, "read")
	cmd.Env = append(cmd.Env, "MCPWALK_TOKEN=Bearer "+m.do(t, "token").exits(0).stdout)
	if finish(t, cmd).exits(0).prints("done"); len(m.seen("/authorize")) != 1 {
		t.Errorf("%d logins", len(m.seen("/authorize")))
	}
}

func TestOverridesReachTheServer(t *testing.T) {
	m := newMock(t).on(serverPath, serverMetadata(`"client_id_metadata_document_supported":true,`))
	m.do(t, "token", "--scope", "a, b", "--resource", "none", "--param", "audience=api://x", "--client-metadata-url", m.URL+"/client.json").exits(0)
	query, form := m.seen("/authorize")[0].URL.Query(), m.seen("/token")[0].Values()
	if query.Get("scope") != "a b" || query.Get("audience") != "api://x" || query.Get("client_id") != m.URL+"/client.json" ||
		query.Has("resource") || form.Has("resource") || len(m.seen("/register")) > 0 {
		t.Errorf("asked %v, then sent %v", query, form)
	}
}

func TestSecretGoesToOneIssuer(t *testing.T) {
	m, other := newMock(t), newMock(t)
	secret := []string{"--client-id", "mine", "--client-secret", "my-secret-5521"}
	m.do(t, "check", append([]string{"--login", "--json", "--issuer", other.URL}, secret...)...).blames("server-metadata issuer-unlisted")

	m.on("tools/call", inTurn(answer(`{"content":[]}`), challenge))
	m.on("/token", send(200, `{"access_token":"`+mockToken+`","token_type":"Bearer","refresh_token":"mock-refresh-1"}`))
	m.on("tools/list", func(w http.ResponseWriter, r *http.Request) {
		m.on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["`+other.URL+`"]}`))
		answer(mockTools)(w, r)
	})
	m.do(t, "check", append([]string{"--login", "--json"}, secret...)...).tells(m.URL).blames("register issuer-changed")
	if n := len(other.seen("/authorize", "/token")); n > 0 {
		t.Errorf("the new issuer got %d requests", n)
	}
}

func TestPrivateKeyJWT(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	m := newMock(t)
	m.do(t, "token", "--grant", "client_credentials", "--client-id", "ci", "--client-key", writePEM(t, "PRIVATE KEY", der)).exits(0)
	var claims jwt.Claims
	assertion, err := jwt.ParseSigned(m.seen("/token")[0].Values().Get("client_assertion"), []jose.SignatureAlgorithm{jose.ES256})
	if err != nil || assertion.Claims(&key.PublicKey, &claims) != nil || claims.Subject != "ci" || !claims.Audience.Contains(m.URL) {
		t.Errorf("the assertion has %+v: %v", claims, err)
	}
}

func writePEM(t testing.TB, kind string, der []byte) string {
	return writeFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

func TestStepUpsAreBounded(t *testing.T) {
	var n atomic.Int32
	m := newMock(t).on("tools/call", func(w http.ResponseWriter, r *http.Request) {
		send(403, "", "WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope="more%d"`, n.Add(1)))(w, r)
	})
	m.do(t, "call", "read").exits(4).tells("step-up-stuck")
	logins := m.seen("/authorize")
	if last := logins[len(logins)-1].URL.Query().Get("scope"); len(logins) != 3 || last != "read more1 more2" {
		t.Errorf("%d logins, the last for %q", len(logins), last)
	}
}

func TestClientCertificateAndHTTP2(t *testing.T) {
	m := startMock(t, func(s *httptest.Server) {
		s.EnableHTTP2, s.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert, NextProtos: []string{"h2", "http/1.1"}}
		s.Config.ErrorLog = quiet
		s.StartTLS()
	})
	cert := writePEM(t, "CERTIFICATE", m.Certificate().Raw)
	der, _ := x509.MarshalPKCS8PrivateKey(m.TLS.Certificates[0].PrivateKey)
	m.do(t, "tools", "--json").blames("connect tls-untrusted")
	m.do(t, "tools", "--json", "--cacert", cert).blames("connect tls-client-certificate")
	flags := []string{"read", "-v", "--cacert", cert, "--cert", cert, "--key", writePEM(t, "PRIVATE KEY", der)}
	m.do(t, "call", flags...).exits(0).tells("< HTTP/1.1 200")
	m.do(t, "call", append(flags, "--http2")...).exits(0).tells("< HTTP/2.0 200", "normalised")
}

func TestHTTPSProxy(t *testing.T) {
	m := startMock(t, (*httptest.Server).StartTLS)
	proxy, tunnels := tunnel(t, m.Listener.Addr().String())
	named := strings.Replace(m.endpoint, "127.0.0.1", "mcp.localhost", 1) // Go never proxies 127.0.0.1
	cmd := command(t, "call", named, "read", "--authorize", "follow", "--insecure")
	cmd.Env = append(cmd.Env, "HTTPS_PROXY="+proxy)
	if finish(t, cmd).exits(0).prints("done"); tunnels.Load() == 0 {
		t.Error("the proxy was not used")
	}
}

func TestLoginWithoutAKeyringPointsToToken(t *testing.T) {
	needsLinux(t)
	m := newMock(t)
	if m.do(t, "login").exits(1).tells("no system keyring", "MCPWALK_TOKEN=$(mcpwalk token"); len(m.seen()) > 0 {
		t.Error("a login was started that could not be kept")
	}
	m.do(t, "logout").exits(0).tells("No login is kept")
}

func TestThePrintedClientDocumentPassesItsOwnCheck(t *testing.T) {
	private, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	der, _ := x509.MarshalPKCS8PrivateKey(private)
	for _, flags := range [][]string{nil, {"--client-key", writePEM(t, "PRIVATE KEY", der)}} {
		m := newMock(t).on(serverPath, serverMetadata(`"client_id_metadata_document_supported":true,`))
		url := m.URL + "/client.json"
		printed := mcpwalk(t, append([]string{"client-metadata", url}, flags...)...).exits(0).stdout
		if hasKey := strings.Contains(printed, `"kty"`); hasKey != (flags != nil) || strings.Contains(printed, `"d"`) {
			t.Errorf("with %v it printed %s", flags, printed)
		}
		m.on("/client.json", send(200, printed))
		report := m.do(t, "check", append(flags, "--login", "--json", "--client-metadata-url", url)...).exits(0).stdout
		if strings.Contains(report, `"client-document-`) || len(m.seen("/client.json")) == 0 {
			t.Errorf("the document was not fetched, or not passed:\n%.3000s", report)
		}
	}
	mcpwalk(t, "client-metadata", "https://app.example").exits(2).tells("with a path")
}
