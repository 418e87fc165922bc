package wire

import "net/http"

// Lane is a connection of its own to each host, under the client's policies. A balancer
// that routes by connection may take it to another instance. It stays open however long it is idle.
type Lane struct{ transport *http.Transport }

// NewLane makes a lane, which dials when it is first used.
func (c *Client) NewLane() *Lane {
	transport := c.newTransport()
	transport.MaxConnsPerHost, transport.IdleConnTimeout = 1, 0
	return &Lane{transport}
}

// Close closes the lane's connections. A further request opens a new one.
func (l *Lane) Close() { l.transport.CloseIdleConnections() }

// Via returns the request, to be sent on the lane.
func (r Request) Via(lane *Lane) Request {
	r.lane = lane
	return r
}

func (c *Client) transportFor(r Request) *http.Transport {
	if r.lane != nil {
		return r.lane.transport
	}
	return c.transport
}
