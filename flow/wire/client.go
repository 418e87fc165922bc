// Package wire sends HTTP requests and records them as they were on the wire.
// It also holds the policies that no request may get around: where a redirect
// may lead, where a credential may go, and which addresses may be dialled.
package wire

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"mcpwalk/inspect/parse"
)

// Limits on what a server may send.
const (
	MaxDocument = 1 << 20 // a metadata document, or a header block
	MaxReply    = 64 << 20
)

// Config describes how to reach one MCP endpoint.
type Config struct {
	Endpoint  string
	Headers   parse.Fields // the user's own, for the endpoint's origin only
	UserAgent string
	Timeout   time.Duration // for each request
	TLS       *tls.Config
	HTTP2     bool

	// AllowPrivate reports whether a public server may name private addresses.
	AllowPrivate func() bool
	// Proxy and Dial default to the environment's proxy and the dialer's own DialContext.
	Proxy func(*http.Request) (*url.URL, error)
	Dial  func(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error)
}

// Client keeps the connections of a walk.
type Client struct {
	Config
	transport *http.Transport
	public    atomic.Bool // the endpoint is on the internet
	ahead     unclaimed
	spares    chan net.Conn
	nonces    sync.Map // the latest for DPoP proofs, by nonceGiver

	pauses    atomic.Int32
	resumedAt atomic.Pointer[time.Time]
}

// NewClient makes a client. CloseIdleConnections releases its connections.
func NewClient(config Config) *Client {
	c := &Client{Config: config, spares: make(chan net.Conn)}
	if c.Proxy == nil {
		c.Proxy = http.ProxyFromEnvironment
	}
	if c.Dial == nil {
		c.Dial = func(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", address)
		}
	}
	c.TLS = c.TLS.Clone()
	if c.TLS == nil {
		c.TLS = &tls.Config{}
	}
	c.transport = c.newTransport()
	return c
}

func (c *Client) newTransport() *http.Transport {
	transport := &http.Transport{
		Proxy:                  c.Proxy,
		DialContext:            c.dialPlain,
		TLSClientConfig:        c.TLS.Clone(), // HTTP/2 changes it
		TLSHandshakeTimeout:    c.Timeout,
		ForceAttemptHTTP2:      c.HTTP2,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    16,               // the side probes' connections
		IdleConnTimeout:        30 * time.Second, // people pause, and middleboxes drop idle connections in silence
		MaxResponseHeaderBytes: MaxDocument,
	}
	if !c.HTTP2 {
		transport.DialTLSContext = c.dialTLS
	}
	return transport
}

// CloseIdleConnections makes the next request start cold.
func (c *Client) CloseIdleConnections() { c.transport.CloseIdleConnections() }

// Pause keeps requests from timing out until resume is called: the server is waiting for the person.
func (c *Client) Pause() (resume func()) {
	c.pauses.Add(1)
	return func() {
		c.resumedAt.Store(new(time.Now()))
		c.pauses.Add(-1)
	}
}

// WithTimeout is context.WithTimeout with the client's Timeout, restarted after a Pause.
// After lift, only cancel ends the context.
func (c *Client) WithTimeout(parent context.Context) (ctx context.Context, lift, cancel func()) {
	ctx, cancelCause := context.WithCancelCause(parent)
	var lifted atomic.Bool
	var timer atomic.Pointer[time.Timer]
	var expire func()
	expire = func() {
		left := time.Duration(0)
		if c.pauses.Load() > 0 {
			left = c.Timeout
		} else if resumed := c.resumedAt.Load(); resumed != nil {
			left = c.Timeout - time.Since(*resumed)
		}
		switch {
		case lifted.Load():
		case left > 0:
			timer.Store(time.AfterFunc(left, expire))
		default:
			cancelCause(context.DeadlineExceeded)
		}
	}
	timer.Store(time.AfterFunc(c.Timeout, expire))
	lift = func() {
		lifted.Store(true)
		timer.Load().Stop()
	}
	return ctx, lift, func() {
		lift()
		cancelCause(context.Canceled)
	}
}
