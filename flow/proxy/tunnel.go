package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
)

// tunnel is the client's end of a CONNECT.
type tunnel struct {
	net.Conn
	incoming        io.Reader // It begins with what the client sent before it had the answer.
	scheme, address string
	dropped         atomic.Bool // A read has met the connection's end. TLS does not read that far after a proper goodbye.
}

type tunnelKey struct{}

func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.incoming.Read(p)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		t.dropped.Store(true)
	}
	return n, err
}

// peek waits for the client's next byte, and leaves it to be read.
func (t *tunnel) peek() (byte, error) {
	next := make([]byte, 1)
	_, err := io.ReadFull(t.incoming, next)
	if err == nil {
		t.incoming = io.MultiReader(bytes.NewReader(next), t.incoming)
	}
	return next[0], err
}

func (t *tunnel) beginsWithTLS(ctx context.Context) (bool, error) {
	const handshakeRecord = 0x16
	defer context.AfterFunc(ctx, func() { _ = t.Close() })()
	first, err := t.peek()
	return first == handshakeRecord, err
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
