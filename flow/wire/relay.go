package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/proxy"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Relayed is another client's request on its way to the server.
type Relayed struct {
	client   *Client
	ctx      context.Context
	observer *observer
	start    time.Time
	head     trace.Response
}

// Relay sends another client's request as it is. No policy and no timeout applies, as those are that client's affair.
func (c *Client) Relay(request *http.Request) (*http.Response, *Relayed, error) {
	r := &Relayed{client: c, ctx: request.Context(), observer: &observer{}, start: time.Now()}
	reply, err := c.transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(r.ctx, r.observer.hooks())))
	r.head = r.observer.head(reply)
	through, _ := c.Proxy(request) // The transport has reported any error.
	r.head.Peer.Proxied = through != nil
	return reply, r, err
}

// Response describes the reply so far, without its body. The error is why it broke off, if it did.
func (r *Relayed) Response(err error) trace.Response {
	response := r.head
	r.observer.finish(&response.Timing, r.start, time.Now())
	if err != nil {
		r.client.fail(r.ctx, &response, r.observer, err)
	}
	return response
}

// Tunnel connects to an address for another client, through the proxy that an https request to it would take.
func (c *Client) Tunnel(ctx context.Context, address string) (net.Conn, error) {
	through, err := c.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	if err != nil {
		return nil, err
	}
	if through == nil {
		return c.dial(ctx, address)
	}
	if strings.HasPrefix(through.Scheme, "socks5") {
		socks, err := proxy.FromURL(through, &net.Dialer{Timeout: c.Timeout})
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address) // Every SOCKS5 dialer is one.
	}
	conn, err := c.dial(ctx, net.JoinHostPort(through.Hostname(), parse.Port(through)))
	if err != nil {
		return nil, err
	}
	if through.Scheme == "https" {
		config := c.TLS.Clone()
		config.ServerName, config.NextProtos = through.Hostname(), nil
		conn = tls.Client(conn, config)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := askForTunnel(conn, through.User, address); err != nil {
		_ = conn.Close() // The refusal is the error to tell.
		return nil, err
	}
	return conn, nil
}

func askForTunnel(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), request)
	if err != nil {
		return err
	}
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("the upstream proxy answers %s", reply.Status)
	}
	return nil
}

// byteByByte keeps a buffered reader from taking the tunnel's first bytes along with the proxy's reply.
type byteByByte struct{ net.Conn }

func (b byteByByte) Read(p []byte) (int, error) { return b.Conn.Read(p[:1]) }
