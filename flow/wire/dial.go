package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http/httptrace"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"mcpwalk/inspect/parse"
)

// ErrPrivate says that a public server named an address that is not public.
var ErrPrivate = errors.New("is not a public address")

// viaProxy marks a context whose dial goes to the user's own proxy.
type viaProxy struct{}

// dial checks the address that is really about to be dialled, so DNS cannot change it afterwards.
func (c *Client) dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(strings.ToLower(host), ".localhost") { // RFC 6761 §6.3: never a question for DNS
		address = net.JoinHostPort("localhost", port)
	}
	direct := ctx.Value(viaProxy{}) == nil
	dialer := &net.Dialer{Timeout: c.Timeout}
	if direct {
		dialer.Control = func(_, address string, _ syscall.RawConn) error { return c.admit(addressOf(address)) }
	}
	conn, err := c.Dial(ctx, dialer, address)
	if err == nil && direct && c.isEndpoint(host) && parse.Public(addressOf(conn.RemoteAddr().String())) {
		c.public.Store(true)
	}
	return conn, err
}

func addressOf(hostPort string) netip.Addr {
	parsed, _ := netip.ParseAddrPort(hostPort) // the zero address is not public
	return parsed.Addr()
}

func (c *Client) isEndpoint(host string) bool {
	return strings.EqualFold(host, parse.URL(c.Endpoint).Hostname())
}

func (c *Client) admit(addr netip.Addr) error {
	if c.public.Load() && !parse.Public(addr) && (c.AllowPrivate == nil || !c.AllowPrivate()) {
		return fmt.Errorf("%s %w", addr.Unmap(), ErrPrivate)
	}
	return nil
}

// Admit checks a URL that something else will dial: a proxy, or the browser.
// A name that does not resolve here is left to them.
func (c *Client) Admit(ctx context.Context, rawURL string) error {
	host := parse.URL(rawURL).Hostname()
	if c.isEndpoint(host) == c.public.Load() { // the endpoint is known to be public, or any host will do
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // behind a proxy, DNS may lead nowhere
	defer cancel()
	addrs := []netip.Addr{netip.IPv6Loopback()}
	if !parse.Loopback(host) {
		addrs, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	if c.isEndpoint(host) && (len(addrs) == 0 || slices.ContainsFunc(addrs, parse.Public)) {
		c.public.Store(true)
		return nil
	}
	for _, addr := range addrs {
		if err := c.admit(addr); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) dialPlain(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := c.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return &tee{Conn: conn}, nil
}

func (c *Client) dialTLS(ctx context.Context, _, address string) (net.Conn, error) {
	if spare := c.spareFor(address); spare != nil {
		return spare, nil
	}
	return c.shakeHands(ctx, address)
}

// shakeHands does that itself, so that the tee sits above the encryption.
func (c *Client) shakeHands(ctx context.Context, address string) (net.Conn, error) {
	plain, err := c.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	config := c.TLS.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address) // dial has checked it
	conn, hooks := tls.Client(plain, config), httptrace.ContextClientTrace(ctx)
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	hooks.TLSHandshakeStart()
	err = conn.HandshakeContext(ctx)
	hooks.TLSHandshakeDone(conn.ConnectionState(), err)
	if err != nil {
		_ = plain.Close() // the handshake's error is the one to tell
		return nil, err
	}
	return &tee{Conn: conn}, nil
}
