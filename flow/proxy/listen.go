package proxy

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

// Listen stands in front of the endpoint's origin. An address without a host is on loopback.
func Listen(address string, config wire.Config, events *redact.Log) (*Proxy, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	host = cmp.Or(host, "127.0.0.1")
	if ip, _ := netip.ParseAddr(host); ip.IsUnspecified() {
		address, host = net.JoinHostPort(host, port), "127.0.0.1"
	} else {
		address = net.JoinHostPort(host, port)
	}
	endpoint := parse.URL(config.Endpoint)
	isSameHost := host == endpoint.Hostname() || host == "127.0.0.1" && endpoint.Hostname() == "localhost"
	if isSameHost && port == parse.Port(endpoint) {
		return nil, errors.New("that is the server's own address; choose another port")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	_, port, _ = net.SplitHostPort(listener.Addr().String()) // A listener's address always has one.

	p := newProxy(config, "", events, true)
	front := *endpoint
	front.Scheme, front.Host = "http", net.JoinHostPort(host, port)
	p.URL = front.String()
	p.server = p.newServer(func(w http.ResponseWriter, r *http.Request) {
		p.pass(w, r, endpoint.Scheme, endpoint.Host, originDialled(r, endpoint)+r.URL.RequestURI())
	})
	go func() { _ = p.server.Serve(listener) }() // It ends with Close.
	return p, nil
}

// originDialled is the origin as the client knows it, which is a tunnel's if one stands before the listener.
func originDialled(r *http.Request, endpoint *url.URL) string {
	host := cmp.Or(forwarded(r, "X-Forwarded-Host", "host"), r.Host)
	scheme, named := "http", &url.URL{Host: host}
	_, notAnAddress := netip.ParseAddr(named.Hostname())
	switch {
	case host == endpoint.Host:
		scheme = endpoint.Scheme
	case named.Port() == "" && notAnAddress != nil && !parse.Loopback(named.Hostname()):
		scheme = "https" // Not every tunnel says that it has taken TLS off.
	}
	return cmp.Or(forwarded(r, "X-Forwarded-Proto", "proto"), scheme) + "://" + host
}

// forwarded reads what the outermost proxy said, in a header of its own or in a parameter of Forwarded (RFC 7239).
func forwarded(r *http.Request, header, parameter string) string {
	if first, _, _ := strings.Cut(r.Header.Get(header), ","); first != "" {
		return strings.TrimSpace(first)
	}
	first, _, _ := strings.Cut(r.Header.Get("Forwarded"), ",")
	for pair := range strings.SplitSeq(first, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, parameter) {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

// networkOf names the network that a request came from. A cloud host sends one login from several addresses.
func networkOf(r *http.Request) string {
	from := cmp.Or(forwarded(r, "X-Forwarded-For", "for"), r.RemoteAddr)
	if host, _, err := net.SplitHostPort(from); err == nil {
		from = host
	}
	address, _ := netip.ParseAddr(strings.Trim(from, "[]")) // All that cannot be read count as one network.
	network, _ := address.Prefix(address.BitLen() / 2)
	return network.String()
}
