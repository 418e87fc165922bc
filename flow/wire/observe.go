package wire

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// tee copies what arrives to the exchange that is using the connection.
// http.Header loses order and case, and drops or invents some headers.
type tee struct {
	net.Conn
	reader atomic.Pointer[observer]
}

func (t *tee) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	if o := t.reader.Load(); o != nil {
		o.locked(func() { o.arrived = append(o.arrived, p[:n]...) })
	}
	return n, err
}

// observer gathers what the transport reveals about one exchange, from several goroutines.
type observer struct {
	mu        sync.Mutex
	response  trace.Response
	conn      *tee
	arrived   []byte
	shaking   bool
	connected time.Time
	firstByte time.Time
}

func (o *observer) locked(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
}

func (o *observer) hooks() *httptrace.ClientTrace {
	r := &o.response
	var dns, dial, handshake time.Time
	return &httptrace.ClientTrace{
		DNSStart: func(httptrace.DNSStartInfo) { o.locked(func() { dns = time.Now() }) },
		DNSDone: func(info httptrace.DNSDoneInfo) {
			o.locked(func() {
				r.Timing.DNS = time.Since(dns)
				for _, addr := range info.Addrs {
					r.Peer.Resolved = append(r.Peer.Resolved, addr.String())
				}
			})
		},
		ConnectStart: func(_, _ string) {
			o.locked(func() {
				if dial.IsZero() {
					dial = time.Now()
				}
			})
		},
		ConnectDone:       func(_, _ string, _ error) { o.locked(func() { r.Timing.Connect = time.Since(dial) }) },
		TLSHandshakeStart: func() { o.locked(func() { handshake, o.shaking = time.Now(), true }) },
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) {
			o.locked(func() { r.Timing.TLS, o.shaking = time.Since(handshake), err != nil })
		},
		GotConn:              o.gotConn,
		GotFirstResponseByte: func() { o.locked(func() { o.firstByte = time.Now() }) },
		WroteHeaderField: func(name string, values []string) {
			o.locked(func() {
				for _, value := range values {
					r.Sent = append(r.Sent, parse.Field{Name: name, Value: value})
				}
			})
		},
	}
}

// gotConn may run twice: the transport resends a GET whose idle connection had died.
func (o *observer) gotConn(info httptrace.GotConnInfo) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r, conn := &o.response, info.Conn
	o.connected, o.arrived, r.Sent = time.Now(), nil, nil
	r.Timing.Reused, r.Peer.Address = info.Reused, conn.RemoteAddr().String()
	o.conn, _ = conn.(*tee)
	if o.conn != nil {
		o.conn.reader.Store(o)
		conn = o.conn.Conn
	}
	if secure, ok := conn.(*tls.Conn); ok {
		state := secure.ConnectionState()
		r.Peer.TLS = tls.VersionName(state.Version)
		describeChain(&r.Peer, state.PeerCertificates)
	}
}

func describeChain(peer *trace.Peer, known []*x509.Certificate) {
	if len(known) == 0 {
		return
	}
	leaf := known[0]
	peer.Names = slices.Clone(leaf.DNSNames)
	for _, ip := range leaf.IPAddresses {
		peer.Names = append(peer.Names, ip.String())
	}
	peer.SignedBy, peer.NotAfter, peer.ChainSent = leaf.Issuer.String(), leaf.NotAfter, len(known)
	peer.SelfSigned = slices.Equal(leaf.RawIssuer, leaf.RawSubject)
}

// head stops the tee and returns what is known once the response's head, if any, has come.
func (o *observer) head(response *http.Response) trace.Response {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.conn != nil {
		o.conn.reader.CompareAndSwap(o, nil)
	}
	r := o.response
	r.Sent, r.Peer.Resolved = slices.Clone(r.Sent), slices.Clone(r.Peer.Resolved)
	if r.Timing.Reused { // a dial that lost the race to an idle connection is not this exchange's
		r.Timing = trace.Timing{Reused: true}
	}
	if response == nil {
		r.Body = string(o.arrived[:min(len(o.arrived), 4096)]) // what came in place of HTTP
		return r
	}
	r.Proto, r.Status = response.Proto, response.StatusCode
	_, r.Reason, _ = strings.Cut(response.Status, " ")
	r.Normalised = o.conn == nil
	if !r.Normalised {
		r.Headers = finalHead(string(o.arrived))
		return r
	}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			r.Headers = append(r.Headers, parse.Field{Name: name, Value: value})
		}
	}
	return r
}

// finalHead reads the headers of the first response that is not a 1xx.
func finalHead(raw string) (headers parse.Fields) {
	status := ""
	for line := range strings.Lines(raw) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case status == "":
			_, status, _ = strings.Cut(line, " ")
		case line == "" && status[0] == '1':
			status, headers = "", nil
		case line == "":
			return headers
		case (line[0] == ' ' || line[0] == '\t') && len(headers) > 0:
			headers[len(headers)-1].Value += " " + strings.TrimSpace(line)
		default:
			name, value, _ := strings.Cut(line, ":")
			headers = append(headers, parse.Field{Name: name, Value: strings.TrimSpace(value)})
		}
	}
	return headers
}

// finish splits the time from start to end.
func (o *observer) finish(t *trace.Timing, start, end time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t.Total = end.Sub(start)
	switch {
	case !o.firstByte.IsZero():
		t.Wait, t.Receive = o.firstByte.Sub(o.connected), end.Sub(o.firstByte)
	case !o.connected.IsZero():
		t.Wait = end.Sub(o.connected)
	}
}
