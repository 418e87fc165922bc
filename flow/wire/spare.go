package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"time"

	"mcpwalk/inspect/parse"
)

// spareLife is how long a spare connection waits for a request. Nothing watches it meanwhile, so it must not outlive a server's patience.
const spareLife = time.Second

// CanOverlap reports whether it saves time to send the endpoint two requests at once. Plain http means that
// the server is near, and through a proxy a second connection would cost more round trips than it saves.
func (c *Client) CanOverlap() bool {
	endpoint := parse.URL(c.Endpoint)
	proxy, err := c.Proxy(&http.Request{URL: endpoint})
	return endpoint.Scheme == "https" && proxy == nil && err == nil
}

func (c *Client) endpointAddress() string {
	endpoint := parse.URL(c.Endpoint)
	return net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "443"))
}

// OfferSpare dials the endpoint, and holds the connection for a request that would otherwise have to.
// It returns when the connection is taken or closed.
func (c *Client) OfferSpare(ctx context.Context) {
	if c.HTTP2 { // One connection carries all.
		return
	}
	unobserved := &httptrace.ClientTrace{TLSHandshakeStart: func() {}, TLSHandshakeDone: func(tls.ConnectionState, error) {}}
	conn, err := c.shakeHands(httptrace.WithClientTrace(ctx, unobserved), c.endpointAddress())
	if err != nil {
		return // A request's own dial will tell of it.
	}
	ctx, cancel := context.WithTimeout(ctx, spareLife)
	defer cancel()
	select {
	case c.spares <- conn:
	case <-ctx.Done():
		_ = conn.Close() // Nothing was sent on it.
	}
}

// spareFor returns nil unless a spare connection to the address is ready.
func (c *Client) spareFor(address string) net.Conn {
	if address != c.endpointAddress() {
		return nil
	}
	select {
	case conn := <-c.spares:
		return conn
	default:
		return nil
	}
}
