package proxy_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/internal/mock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOnlyTheChainIsReadAndNoSecretIsKept(t *testing.T) {
	issuer, unrelated := overTLS(t), overTLS(t).On("/v1/chat", mock.Send(200, `{"answer":"unrelated-answer"}`))
	issuer.On("/token", mock.Granting(`"refresh_token":"refresh-secret-7731"`))
	r := forwarding(t, configFor(namingIssuer(overTLS(t), issuer)))
	r.Issuer, r.Headers = issuer.URL, []string{"X-Api-Key", "api-key-secret-9911", "Cookie", "sid=cookie-secret-4410"}

	r.LogIn()
	ofChain := r.Call()
	other := r.Do("POST", unrelated.URL+"/v1/chat", `{"prompt":"unrelated-prompt"}`, "Authorization", "Bearer model-key-3321")

	if ofChain.TLS.PeerCertificates[0].Equal(unrelated.Certificate()) {
		t.Error("the endpoint's own certificate came through, so the chain was not read")
	}
	if !other.TLS.PeerCertificates[0].Equal(unrelated.Certificate()) || !strings.Contains(other.Text, "unrelated-answer") {
		t.Error("the unrelated origin's TLS did not reach the client untouched")
	}
	wantSteps(t, r.walks(), wholeLogin+" call")
	recorded, _ := json.Marshal(r.log.Events())
	password, _ := parse.URL(r.proxy.URL).User.Password()
	for _, secret := range []string{
		mock.Token, mock.Verifier, "mock-code-81d2", "refresh-secret-7731", "api-key-secret-9911", "cookie-secret-4410", password,
		"model-key-3321", "unrelated-", unrelated.URL, "Proxy-Authorization",
	} {
		if bytes.Contains(recorded, []byte(secret)) {
			t.Errorf("the record has %q", secret)
		}
	}
}

func TestCompressedMetadataStillNamesTheIssuer(t *testing.T) {
	encoders := map[string]func(io.Writer) io.WriteCloser{
		"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"br":   func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd": func(w io.Writer) io.WriteCloser { encoder, _ := zstd.NewWriter(w); return encoder },
	}
	for encoding, newEncoder := range encoders {
		t.Run(encoding, func(t *testing.T) {
			issuer, server := overTLS(t), overTLS(t)
			server.On(mock.ResourcePath, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Encoding", encoding)
				encoder := newEncoder(w)
				_, _ = io.WriteString(encoder, `{"resource":"`+server.URL+`/mcp","authorization_servers":["`+issuer.URL+`"]}`)
				_ = encoder.Close()
			})
			r := forwarding(t, configFor(server))
			r.Issuer = issuer.URL
			r.LogIn()
			wantSteps(t, r.walks(), wholeLogin)
		})
	}
}

func TestTheBrowsersPartIsNotSeen(t *testing.T) {
	r := forwarding(t, configFor(mock.New(t)))
	r.Discover()
	r.Register()
	r.Redeem("code-from-the-browser", mock.Verifier)
	r.Initialize()
	wantSteps(t, r.walks(), strings.Replace(wholeLogin, "authorize", "authorize:unseen", 1))
}

func TestTheProxyNeedsItsPassword(t *testing.T) {
	server := mock.New(t)
	r := forwarding(t, configFor(server))
	for _, user := range []*url.Userinfo{nil, url.UserPassword("mcpwalk", "guess")} {
		address := parse.URL(r.proxy.URL)
		address.User = user
		r.HTTP.Transport.(*http.Transport).Proxy = http.ProxyURL(address)
		if status := r.Initialize().StatusCode; status != http.StatusProxyAuthRequired {
			t.Errorf("got %d", status)
		}
	}
	if verdict := r.walks()[0].Verdict(); len(server.Seen()) > 0 || !strings.Contains(verdict.Seen, "turned away: 2") {
		t.Errorf("the server saw %d requests, and the verdict is %+v", len(server.Seen()), verdict)
	}
}

func TestAnUpstreamCertificateIsVerified(t *testing.T) {
	server := overTLS(t)
	config := configFor(server)
	config.TLS = nil
	r := forwarding(t, config)
	if status := r.Initialize().StatusCode; status != http.StatusBadGateway || len(server.Seen()) > 0 {
		t.Errorf("got %d, and the server saw %d requests", status, len(server.Seen()))
	}
	if verdict := r.walks()[0].Verdict(); verdict.Rule != "tls-untrusted" {
		t.Errorf("the verdict is %s", verdict.Rule)
	}
}

func TestAClientThatRefusesTheCAGetsThroughNextTime(t *testing.T) {
	config := configFor(overTLS(t))
	r := forwarding(t, config)
	r.HTTP.Transport.(*http.Transport).TLSClientConfig = config.TLS
	if _, err := r.HTTP.Get(config.Endpoint); err == nil {
		t.Fatal("the client took the certificate")
	}
	r.until(func(w *chain.Walk) bool { return w.Verdict() != nil })
	if status := r.Initialize().StatusCode; status != http.StatusUnauthorized {
		t.Errorf("got %d", status)
	}
}

func TestAnUpstreamProxyIsHonoured(t *testing.T) {
	server, unrelated := overTLS(t), overTLS(t)
	var asked sync.Map
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store("https://"+r.Host, r.Header.Get("Proxy-Authorization"))
		target, _ := net.Dial("tcp", r.Host)
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(target, conn); target.Close() }()
		_, _ = io.Copy(conn, target)
		conn.Close()
	}))
	defer upstream.Close()
	config := configFor(server)
	config.Proxy = http.ProxyURL(&url.URL{Scheme: "http", User: url.UserPassword("me", "pw"), Host: upstream.Listener.Addr().String()})
	r := forwarding(t, config)
	r.Initialize()
	r.Do("GET", unrelated.URL, "")
	for _, origin := range []string{server.URL, unrelated.URL} {
		if credentials, _ := asked.Load(origin); credentials != "Basic bWU6cHc=" {
			t.Errorf("the upstream proxy got %v for %s", credentials, origin)
		}
	}
}

func TestTheCertificateFilesExtendWhatWasTrustedAndHoldNoKey(t *testing.T) {
	own := filepath.Join(t.TempDir(), "company.pem")
	if err := os.WriteFile(own, []byte("the company's authority"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", own)
	variables, err := forwarding(t, configFor(mock.New(t))).proxy.Environment(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	bundle := string(read(t, valueOf(variables, "SSL_CERT_FILE")))
	if strings.Count(bundle, "BEGIN") != 1 || !strings.Contains(bundle, "BEGIN CERTIFICATE") || !strings.Contains(bundle, "the company's authority") {
		t.Errorf("the bundle is %q", bundle)
	}
}
