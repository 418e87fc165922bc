// Package proxy stands between a real client and its servers, and hands what passes to a recording.
// It rewrites nothing, and the client's traffic never waits for the recording.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

const dialTimeout = 30 * time.Second

// Proxy is a running proxy, with its recording.
type Proxy struct {
	// URL is what the client must be given: the proxy's own with its password, or the endpoint's on the listener.
	URL string

	upstream *wire.Client // verifies every certificate, and presents none
	named    *wire.Client // has all of the user's TLS settings
	origins  []string     // that the user has named
	feed     *feed
	server   *http.Server
	forward  *forward // nil for a listener

	open     context.Context
	shut     func()
	handling sync.RWMutex // Each request holds it for reading, so that Close can wait for them all.
}

func newProxy(config wire.Config, issuer string, events *redact.Log, listening bool) *Proxy {
	events.Secrets.AddURL(config.Endpoint)
	config.Timeout = dialTimeout
	config.AllowPrivate = func() bool { return true } // It is the client that chooses where to go.
	p := &Proxy{named: wire.NewClient(config), origins: []string{parse.Origin(config.Endpoint), parse.Origin(issuer)}}
	config.TLS = &tls.Config{RootCAs: p.named.TLS.RootCAs}
	p.upstream = wire.NewClient(config)
	p.open, p.shut = context.WithCancel(context.Background())
	p.feed = newFeed(observe.NewRecording(config.Endpoint, events, wire.DecideFor, listening))
	return p
}

var silent = sync.OnceValue(func() *log.Logger { return log.New(io.Discard, "", 0) })

func (p *Proxy) newServer(handle http.HandlerFunc) *http.Server {
	return &http.Server{
		ErrorLog: silent(), ReadHeaderTimeout: time.Minute, IdleTimeout: 10 * time.Minute, DisableGeneralOptionsHandler: true,
		BaseContext: func(net.Listener) context.Context { return p.open },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.handling.RLock()
			defer p.handling.RUnlock()
			handle(w, r)
		}),
	}
}

// Suggest gives the flags of the check that a finding offers.
func (p *Proxy) Suggest(flags []string) {
	p.feed.send(0, func(r *observe.Recording) { r.Suggest(flags) })
}

// Close cuts every connection and ends the recording.
func (p *Proxy) Close(ending observe.Ending) {
	p.shut()
	_ = p.server.Close() // Nothing is left to do about a listener that will not close.
	if p.forward != nil {
		_ = p.forward.reader.Close() // Its listener cannot fail to close.
	}
	p.handling.Lock()
	defer p.handling.Unlock()
	if p.forward != nil {
		p.forward.trust.conclude()
	}
	p.upstream.CloseIdleConnections()
	p.named.CloseIdleConnections()
	p.feed.close(ending)
}

// pass sends a request to an origin, and the reply back. It is recorded under the URL recordedAs, unless that is empty.
func (p *Proxy) pass(w http.ResponseWriter, r *http.Request, scheme, host, recordedAs string) {
	w.Header()["Date"], w.Header()["Content-Type"] = nil, nil // net/http would add them where the server sent none.
	_ = http.NewResponseController(w).EnableFullDuplex()      // HTTP/1 has it, and no other version is served.
	relay := httputil.ReverseProxy{
		ErrorLog: silent(), ErrorHandler: answerFailure, BufferPool: buffers{},
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host = scheme, host
			restore(request)
		},
		Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
			if recordedAs != "" {
				return p.record(request, recordedAs)
			}
			reply, _, err := p.relay(request)
			return reply, err
		}),
	}
	relay.ServeHTTP(w, r)
}

// relay keeps --insecure and --cert from an origin that only a server has named, since the client's real credentials go there.
func (p *Proxy) relay(request *http.Request) (*http.Response, *wire.Relayed, error) {
	if request.URL.Scheme == "https" && slices.Contains(p.origins, parse.Origin("https://"+request.URL.Host)) {
		return p.named.Relay(request)
	}
	return p.upstream.Relay(request)
}

// restore puts back what ReverseProxy takes out of a request.
func restore(request *httputil.ProxyRequest) {
	request.Out.URL.RawQuery = request.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := request.In.Header[name]; sent {
			request.Out.Header[name] = values
		}
	}
}

func answerFailure(w http.ResponseWriter, _ *http.Request, err error) {
	if !errors.Is(err, context.Canceled) {
		http.Error(w, "mcpwalk record got no reply from the server: "+err.Error(), http.StatusBadGateway)
		return
	}
	panic(http.ErrAbortHandler) // Returning would make up an empty 200.
}

type roundTripper func(*http.Request) (*http.Response, error)

func (send roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return send(request)
}

const bufferSize = 32 << 10

var spareBuffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// buffers saves ReverseProxy from allocating one for each reply.
type buffers struct{}

func (buffers) Get() []byte       { return spareBuffers.Get().(*[bufferSize]byte)[:] }
func (buffers) Put(buffer []byte) { spareBuffers.Put((*[bufferSize]byte)(buffer)) }
