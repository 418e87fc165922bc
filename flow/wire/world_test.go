package wire_test

import (
	"context"
	"crypto/tls"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000")
	goleak.VerifyTestMain(m)
}

// world is a client whose every dial, whatever it names, ends at one of two servers on loopback.
// Names that start with "inner" pretend to have a private address, and all others a public one.
type world struct {
	t      *testing.T
	client *wire.Client
	log    redact.Log
	record *chain.Recorder

	mu       sync.Mutex
	requests []*http.Request
	dials    []string
}

type disguised struct {
	net.Conn
	as netip.AddrPort
}

func (d disguised) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(d.as) }

func newWorld(t *testing.T, endpoint string, handler http.HandlerFunc, changes ...func(*wire.Config)) *world {
	w := &world{t: t}
	watched := http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.requests = append(w.requests, r)
		w.mu.Unlock()
		handler(out, r)
	})
	plain, secure := httptest.NewServer(watched), httptest.NewTLSServer(watched)
	config := wire.Config{Endpoint: endpoint, Timeout: 10 * time.Second, TLS: &tls.Config{InsecureSkipVerify: true}}
	config.Proxy = http.ProxyURL(nil)
	config.Dial = func(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
		pretended := netip.MustParseAddrPort(map[bool]string{true: "10.0.0.5:443", false: "203.0.113.7:443"}[strings.HasPrefix(address, "inner")])
		if err := dialer.Control("tcp", pretended.String(), nil); err != nil {
			return nil, err
		}
		w.mu.Lock()
		w.dials = append(w.dials, address)
		w.mu.Unlock()
		server := map[bool]*httptest.Server{true: secure, false: plain}[strings.HasSuffix(address, "443")]
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		return disguised{conn, pretended}, err
	}
	for _, change := range changes {
		change(&config)
	}
	w.client, w.record = wire.NewClient(config), chain.NewRecorder(&w.log)
	t.Cleanup(func() {
		w.client.CloseIdleConnections()
		plain.Close()
		secure.Close()
	})
	return w
}

func (w *world) do(r wire.Request) *chain.Exchange {
	return w.client.Leg(w.record.Begin(trace.Began{Step: trace.StepConnect}), trace.Edit{}).Do(w.t.Context(), r)
}

func (w *world) exchanges() []*chain.Exchange {
	return chain.Reduce(w.log.Events()).Exchanges
}

func (w *world) seen() ([]*http.Request, []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests), slices.Clone(w.dials)
}
