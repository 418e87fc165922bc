package proxy

import (
	"errors"
	"os"
	"sync/atomic"
	"time"

	"mcpwalk/inspect/observe"
)

const (
	certificateCheck = time.Second // A client that hangs up later than this had accepted the certificate.
	lastWords        = 100 * time.Millisecond
)

// trust works out whether the client takes the CA. Most clients break off the handshake if they do not. Node finishes it,
// checks the certificate and drops the connection, which a client may also do with one that it has found no use for.
type trust struct {
	feed    *feed
	shown   atomic.Bool // a request has come over TLS
	refused atomic.Bool
	doubt   atomic.Pointer[string] // the address of a connection that was dropped in that way
}

func (t *trust) isRefused() bool { return t.refused.Load() && !t.shown.Load() }

func (t *trust) handshakeFailed(address string, err error) {
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.refuse(address)
	}
}

// wentUnused hears of a connection that has ended after its handshake. One alone proves nothing while the client may still send a request.
func (t *trust) wentUnused(client *tunnel, heldFor time.Duration) {
	if !client.dropped.Load() || heldFor > certificateCheck {
		return
	}
	if t.doubt.Swap(&client.address) != nil {
		t.refuse(client.address)
	}
}

// conclude settles a doubt when the recording ends.
func (t *trust) conclude() {
	address := t.doubt.Load()
	if address != nil {
		t.refuse(*address)
	}
}

func (t *trust) refuse(address string) {
	if !t.shown.Load() && t.refused.CompareAndSwap(false, true) {
		t.feed.send(0, func(r *observe.Recording) { r.RefusedCA(address) })
	}
}
