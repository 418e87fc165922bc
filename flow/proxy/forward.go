package proxy

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

// forward is the part of a proxy that a client is pointed at with HTTPS_PROXY.
type forward struct {
	*Proxy
	authority   *authority
	scope       *scope
	credentials string // in base64, as the header has them

	tunnels *handover
	reader  *http.Server // serves the requests inside the tunnels that are read

	trust trust
}

// Forward starts a forward proxy on loopback. It reads only the chain's origins, and serves only who knows its URL.
// The user's exceptions for TLS hold at the endpoint's origin and at that of the issuer, which may be empty.
func Forward(config wire.Config, issuer string, events *redact.Log) (*Proxy, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	events.Secrets.AddSecret(password)

	p := newProxy(config, issuer, events, false)
	p.URL = "http://mcpwalk:" + password + "@" + listener.Addr().String()
	f := &forward{
		Proxy: p, authority: authority, scope: newScope(config.Endpoint), tunnels: newHandover(listener.Addr()),
		credentials: base64.StdEncoding.EncodeToString([]byte("mcpwalk:" + password)),
	}
	p.forward, p.server, f.reader = f, p.newServer(f.serve), p.newServer(f.serveInTunnel)
	f.reader.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, tunnelKey{}, conn)
	}
	f.trust.feed = p.feed
	go func() { _ = p.server.Serve(listener) }() // Both end with Close.
	go func() { _ = f.reader.Serve(f.tunnels) }()
	return p, nil
}

func (f *forward) serve(w http.ResponseWriter, r *http.Request) {
	_, presented, _ := strings.Cut(r.Header.Get("Proxy-Authorization"), " ")
	switch {
	case subtle.ConstantTimeCompare([]byte(presented), []byte(f.credentials)) != 1:
		f.feed.send(0, (*observe.Recording).TurnedAway)
		w.Header().Set("Proxy-Authenticate", `Basic realm="mcpwalk record"`)
		http.Error(w, "This proxy is only for the command that mcpwalk record started.", http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect:
		f.connect(w, r)
	case !r.URL.IsAbs():
		http.Error(w, "This is a forward proxy: give its URL in HTTPS_PROXY.", http.StatusBadRequest)
	case f.scope.schemeAt(addressOf(r.URL)) == r.URL.Scheme:
		f.pass(w, r, r.URL.Scheme, r.URL.Host, r.URL.String())
	default:
		f.countUnread(addressOf(r.URL))
		f.pass(w, r, r.URL.Scheme, r.URL.Host, "")
	}
}

func (f *forward) countUnread(address string) {
	f.feed.send(len(address), func(r *observe.Recording) { r.PassedUnread(address) })
}

// connect opens a tunnel. Node asks for one even to reach a plain http origin.
func (f *forward) connect(w http.ResponseWriter, r *http.Request) {
	scheme := f.scope.schemeAt(r.Host)
	if scheme == "" || scheme == "https" && f.trust.isRefused() { // The client's next try then works, though unrecorded.
		f.countUnread(r.Host)
		f.tunnelUnread(w, r)
		return
	}
	client, err := establish(w)
	if err != nil {
		return
	}
	isTLS, err := client.beginsWithTLS(f.open)
	if err != nil {
		_ = client.Close() // It has ended without a word.
		return
	}
	if isTLS != (scheme == "https") { // A server has named this address with a scheme that it does not have.
		f.countUnread(r.Host)
		f.passOn(client, r.Host)
		return
	}
	client.scheme, client.address = scheme, r.Host
	if scheme == "http" {
		f.tunnels.give(client)
		return
	}
	f.readTLS(client)
}

// readTLS shakes hands in the server's place, and waits for the first request.
func (f *forward) readTLS(client *tunnel) {
	host, _, _ := net.SplitHostPort(client.address) // The scope has only whole addresses.
	secure := tls.Server(client, &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return f.authority.certificateFor(host) },
	})
	inner := &tunnel{Conn: secure, incoming: secure, scheme: client.scheme, address: client.address}
	// A client that has exited on a refusal has left its last words on the connection, so they are still read.
	stop := context.AfterFunc(f.open, func() { _ = client.SetDeadline(time.Now().Add(lastWords)) })
	defer stop()
	err := secure.Handshake()
	if err != nil {
		f.trust.handshakeFailed(client.address, err)
		_ = client.Close()
		return
	}
	shaken := time.Now()
	_, err = inner.peek()
	if err != nil {
		f.trust.wentUnused(client, time.Since(shaken))
		_ = client.Close()
		return
	}
	f.trust.shown.Store(true)
	f.tunnels.give(inner)
}

func (f *forward) tunnelUnread(w http.ResponseWriter, r *http.Request) {
	server, err := f.upstream.Tunnel(r.Context(), r.Host)
	if err != nil {
		answerFailure(w, r, err)
		return
	}
	defer server.Close()
	client, err := establish(w)
	if err != nil {
		return
	}
	defer client.Close()
	f.join(client, server)
}

// passOn connects a tunnel that the client already has to its server, unread.
func (f *forward) passOn(client *tunnel, address string) {
	defer client.Close()
	server, err := f.upstream.Tunnel(f.open, address)
	if err != nil {
		return
	}
	defer server.Close()
	f.join(client, server)
}

// join copies both directions of a tunnel until they end, or the proxy closes.
func (f *forward) join(client *tunnel, server net.Conn) {
	defer context.AfterFunc(f.open, func() { _, _ = client.Close(), server.Close() })()
	var directions sync.WaitGroup
	directions.Go(func() { pour(server, client) })
	pour(client.Conn, server)
	directions.Wait()
}

// pour copies one direction of a tunnel, and passes on its end.
func pour(to net.Conn, from io.Reader) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite() // The other direction finds out if the connection is gone.
		return
	}
	_ = to.Close()
}

func (f *forward) serveInTunnel(w http.ResponseWriter, r *http.Request) {
	t := r.Context().Value(tunnelKey{}).(*tunnel)
	f.pass(w, r, t.scheme, t.address, parse.Origin(t.scheme+"://"+t.address)+r.URL.RequestURI())
}
