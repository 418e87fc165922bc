package proxy_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/internal/mock"
)

// shakeHands opens a connection to the endpoint through the proxy, and sends no request.
func (r *rig) shakeHands() *tls.Conn {
	transport, endpoint := r.HTTP.Transport.(*http.Transport), parse.URL(r.Origin)
	plain, err := wire.NewClient(wire.Config{Proxy: transport.Proxy, Timeout: time.Minute}).Tunnel(r.t.Context(), endpoint.Host)
	if err != nil {
		r.t.Fatal(err)
	}
	conn := tls.Client(plain, &tls.Config{RootCAs: transport.TLSClientConfig.RootCAs, ServerName: endpoint.Hostname()})
	r.t.Cleanup(func() { _ = conn.Close() })
	err = conn.Handshake()
	if err != nil {
		r.t.Fatal(err)
	}
	return conn
}

func TestAnUnusedConnectionIsNoRefusal(t *testing.T) {
	// Both ways to end return only when the proxy has hung up too.
	leave := func(*tls.Conn) {}
	sayGoodbye := func(conn *tls.Conn) {
		_ = conn.CloseWrite()
		_, _ = io.Copy(io.Discard, conn.NetConn())
	}
	drop := func(conn *tls.Conn) {
		_ = conn.NetConn().(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, conn.NetConn())
	}
	for name, c := range map[string]struct {
		end          func(*tls.Conn)
		ifNoneIsUsed string
	}{"left open": {leave, "nothing-recorded"}, "closed": {sayGoodbye, "nothing-recorded"}, "dropped, as by Node": {drop, "client-refused-ca"}} {
		t.Run(name, func(t *testing.T) {
			r := forwarding(t, configFor(overTLS(t)))
			c.end(r.shakeHands())
			r.LogIn()
			wantSteps(t, r.walks(), wholeLogin)

			r = forwarding(t, configFor(overTLS(t)))
			c.end(r.shakeHands())
			verdict := r.walks()[0].Verdict()
			if verdict.Rule != c.ifNoneIsUsed {
				t.Errorf("the verdict is %s", verdict.Rule)
			}
		})
	}
}

func TestTLSExceptionsHoldOnlyWhereTheUserPoints(t *testing.T) {
	wantingCertificate := func() *mock.Server {
		return mock.Start(t, func(s *httptest.Server) {
			s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
			s.StartTLS()
		})
	}
	for flag, start := range map[string]func() *mock.Server{"--insecure": func() *mock.Server { return overTLS(t) }, "--cert": wantingCertificate} {
		for _, isNamed := range []bool{false, true} {
			issuer, named, want := start(), "", http.StatusBadGateway
			if isNamed {
				named, want = issuer.URL, http.StatusOK
			}
			config := configFor(namingIssuer(start(), issuer))
			config.TLS.Certificates = issuer.TLS.Certificates
			if flag == "--insecure" {
				config.TLS = &tls.Config{InsecureSkipVerify: true}
			}
			r := forwardingWithIssuer(t, config, named)
			own, other := r.Do("GET", r.Origin+mock.ResourcePath, ""), r.Do("GET", issuer.URL+mock.ServerPath, "")
			if own.StatusCode != http.StatusOK || other.StatusCode != want {
				t.Errorf("with %s and the issuer %q, the server gave %d and its issuer %d", flag, named, own.StatusCode, other.StatusCode)
			}
		}
	}
}
