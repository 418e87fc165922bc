package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
)

// tunnel is the client's end of a CONNECT.
type tunnel struct {
	net.Conn
	incoming        io.Reader // It begins with what the client sent before it had the answer.
	scheme, address string
}

type tunnelKey struct{}

func (t *tunnel) Read(p []byte) (int, error) { return t.incoming.Read(p) }

// beginsWithTLS waits for the client's first byte, and leaves it to be read.
func (t *tunnel) beginsWithTLS(ctx context.Context) (bool, error) {
	const handshakeRecord = 0x16
	defer context.AfterFunc(ctx, func() { _ = t.Close() })()
	first := make([]byte, 1)
	if _, err := io.ReadFull(t.incoming, first); err != nil {
		return false, err
	}
	t.incoming = io.MultiReader(bytes.NewReader(first), t.incoming)
	return first[0] == handshakeRecord, nil
}

// establish answers a CONNECT, and takes over its connection.
func establish(w http.ResponseWriter) (*tunnel, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())                      // Those bytes are there.
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // The first read fails too, if this does.
	return &tunnel{Conn: conn, incoming: io.MultiReader(bytes.NewReader(early), conn)}, nil
}

func tunnelOf(conn net.Conn) *tunnel {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*tunnel)
}

// handover is a listener whose connections are given to it, so that an http.Server can serve them.
type handover struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func newHandover(address net.Addr) *handover {
	return &handover{address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (h *handover) give(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.closed:
		_ = conn.Close()
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error {
	h.closing.Do(func() { close(h.closed) })
	return nil
}

func (h *handover) Addr() net.Addr { return h.address }
