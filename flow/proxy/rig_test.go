package proxy_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcpwalk/flow/proxy"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/internal/mock"
)

// A rig is a proxy between a client that the test plays and servers on loopback.
type rig struct {
	*mock.Client
	t     testing.TB
	proxy *proxy.Proxy
	log   redact.Log
	close func()
}

func overTLS(t testing.TB) *mock.Server { return mock.Start(t, (*httptest.Server).StartTLS) }

// configFor trusts the test servers, which share a certificate, and uses no proxy of the environment.
func configFor(server *mock.Server) wire.Config {
	config := wire.Config{Endpoint: server.URL + "/mcp", Proxy: func(*http.Request) (*url.URL, error) { return nil, nil }}
	if server.TLS != nil {
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		config.TLS.RootCAs.AddCert(server.Certificate())
	}
	return config
}

func listening(t testing.TB, server *mock.Server) *rig {
	r := &rig{t: t}
	p, err := proxy.Listen("0", configFor(server), &r.log)
	if err != nil {
		t.Fatal(err)
	}
	return r.start(p, &http.Transport{DisableCompression: true}, parse.Origin(p.URL))
}

// forwarding has a client that takes the proxy and its CA from the variables, and also trusts what the proxy trusts.
func forwarding(t testing.TB, config wire.Config) *rig { return forwardingWithIssuer(t, config, "") }

func forwardingWithIssuer(t testing.TB, config wire.Config, issuer string) *rig {
	r := &rig{t: t}
	p, err := proxy.Forward(config, issuer, &r.log)
	if err != nil {
		t.Fatal(err)
	}
	variables, err := p.Environment(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	if config.TLS != nil && config.TLS.RootCAs != nil {
		roots = config.TLS.RootCAs.Clone()
	}
	roots.AppendCertsFromPEM(read(t, valueOf(variables, "NODE_EXTRA_CA_CERTS")))
	transport := &http.Transport{Proxy: http.ProxyURL(parse.URL(valueOf(variables, "HTTPS_PROXY"))), TLSClientConfig: &tls.Config{RootCAs: roots}, DisableCompression: true}
	return r.start(p, transport, parse.Origin(config.Endpoint))
}

func valueOf(variables []string, name string) string {
	for _, variable := range variables {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

func read(t testing.TB, path string) []byte {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func (r *rig) start(p *proxy.Proxy, transport *http.Transport, origin string) *rig {
	r.proxy, r.Client = p, &mock.Client{T: r.t, HTTP: &http.Client{Transport: transport}, Origin: origin, Name: "tester"}
	r.close = sync.OnceFunc(func() {
		p.Close(observe.Ending{})
		transport.CloseIdleConnections()
	})
	r.t.Cleanup(r.close)
	return r
}

// another is a second client of the same proxy.
func (r *rig) another(name string) *mock.Client {
	return &mock.Client{T: r.t, HTTP: r.HTTP, Origin: r.Origin, Name: name}
}

// walks ends the recording.
func (r *rig) walks() []*chain.Walk {
	r.close()
	return chain.ReduceEach(r.log.Events())
}

// until waits for the first client's walk to show something.
func (r *rig) until(shows func(*chain.Walk) bool) {
	r.t.Helper()
	patience := time.After(time.Minute)
	for {
		events, grown := r.log.Since(0)
		walk := chain.ReduceEach(events)[0]
		if shows(walk) {
			return
		}
		select {
		case <-grown:
		case <-patience:
			r.t.Fatalf("the walk is still at %s", stepsOf(walk))
		}
	}
}

// stepsOf lists a walk's attempts, each with its outcome unless it has passed.
func stepsOf(w *chain.Walk) string {
	var steps []string
	for _, a := range w.Attempts {
		outcome := string(a.Outcome)
		if strings.HasPrefix(a.Summary, "not seen") {
			outcome = "unseen"
		}
		steps = append(steps, strings.TrimSuffix(fmt.Sprint(a.Step, ":", outcome), ":passed"))
	}
	return strings.Join(steps, " ")
}

const wholeLogin = "connect challenge resource-metadata server-metadata register authorize token session"

func wantSteps(t testing.TB, walks []*chain.Walk, want ...string) {
	t.Helper()
	var got []string
	for _, w := range walks {
		got = append(got, stepsOf(w))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the walks are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// namingIssuer makes a server name another as its authorization server.
func namingIssuer(server, issuer *mock.Server) *mock.Server {
	return server.On(mock.ResourcePath, mock.Send(200, `{"resource":"$/mcp","authorization_servers":["`+issuer.URL+`"]}`))
}
