package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// A request that takes longer than this is shown while it lasts.
const lasting = 300 * time.Millisecond

var lastFlight atomic.Int64

// flight is an exchange that is being recorded. It stands in for the reply's body, and hands the exchange
// over before the client gets the bytes that complete it, so that the recording has the client's own order.
type flight struct {
	*Proxy
	body io.ReadCloser

	mu       sync.Mutex
	passage  observe.Passage
	relayed  *wire.Relayed // nil until the reply's head has come
	timer    *time.Timer
	due      int64 // bytes of the body still to come, or less than zero if that is not known
	encoding string
	kept     strings.Builder
	tooLarge bool
	events   *parse.Stream // nil unless the reply is a stream that can be read as it passes

	announced, handedOver, ended bool
}

// record sends a request on, and arranges for the exchange to reach the recording.
func (p *Proxy) record(request *http.Request, url string) (*http.Response, error) {
	x := &chain.Exchange{At: time.Now(), Method: request.Method, URL: url, Headers: headersOf(request), Body: peekBody(request)}
	f := &flight{Proxy: p, passage: observe.Passage{Exchange: x, Flight: lastFlight.Add(1), Network: networkOf(request)}}
	f.timer = time.AfterFunc(lasting, func() { f.locked(f.showSoFar) })
	reply, relayed, err := p.relay(request)
	f.locked(func() {
		f.relayed = relayed
		if err != nil || reply.Body == http.NoBody || reply.StatusCode == http.StatusSwitchingProtocols {
			f.end(err)
			return
		}
		f.body, f.due, f.encoding = reply.Body, reply.ContentLength, reply.Header.Get("Content-Encoding")
		reply.Body = f
		head := relayed.Response(nil)
		if head.Status == http.StatusOK && head.IsStream() && f.encoding == "" {
			f.events = &parse.Stream{}
			f.timer.Reset(lasting)
		}
		f.widenScope(head)
	})
	return reply, err
}

// headersOf lists a request's headers by name, as net/http does not keep their order.
func headersOf(request *http.Request) parse.Fields {
	headers := parse.Pairs("Host", request.Host)
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		for _, value := range request.Header[name] {
			if name != "User-Agent" || value != "" { // An empty one is how ReverseProxy sends none.
				headers = append(headers, parse.Field{Name: name, Value: value})
			}
		}
	}
	return headers
}

// peekBody reads a JSON or form body up to the limit, and leaves the request whole. An upload of any other kind flows unread.
func peekBody(request *http.Request) string {
	kind := request.Header.Get("Content-Type")
	isShort := request.ContentLength > 0 && request.ContentLength <= bufferSize
	if request.Body == nil || !isShort && !strings.Contains(kind, "/json") && !strings.Contains(kind, "urlencoded") {
		return ""
	}
	rest := request.Body
	head, err := io.ReadAll(io.LimitReader(rest, observe.MaxBody))
	if err == nil && len(head) < observe.MaxBody {
		request.Body = io.NopCloser(bytes.NewReader(head)) // net/http knows this type, and sends it in one write with the headers.
		return string(head)
	}
	request.Body = io.NopCloser(io.MultiReader(bytes.NewReader(head), rest))
	return ""
}

// locked runs a step of recording, which must not break the traffic whatever goes wrong in it.
func (f *flight) locked(step func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.ended {
		f.feed.safely(step)
	}
}

func (f *flight) Read(p []byte) (int, error) {
	n, err := f.body.Read(p)
	f.locked(func() {
		f.keep(p[:n])
		f.due -= int64(n)
		switch {
		case f.due == 0 || errors.Is(err, io.EOF):
			f.end(nil)
		case err != nil:
			f.end(err)
		}
	})
	return n, err
}

func (f *flight) Close() error {
	f.locked(func() { f.end(context.Canceled) })
	return f.body.Close()
}

func (f *flight) keep(arrived []byte) {
	if f.kept.Len()+len(arrived) > observe.MaxBody {
		f.tooLarge = true
		f.kept.Reset()
		if f.events != nil {
			f.events = &parse.Stream{} // The stream is picked up again at its next event.
		}
	}
	if f.events == nil && f.tooLarge {
		return
	}
	f.kept.Write(arrived)
	if f.events != nil {
		for _, event := range f.events.Read(f.kept.String(), false) {
			f.hear(event)
		}
	}
}

// isStanding reports whether the reply is a stream that answers no request, and so may never end.
func (f *flight) isStanding() bool { return f.events != nil && f.passage.Method == http.MethodGet }

// hear passes on the messages of a stream's event. The response to the request completes the exchange, even if the stream goes on.
func (f *flight) hear(event parse.Event) {
	if f.isStanding() {
		f.showSoFar()
	}
	for text := range event.Messages() {
		message, err := parse.RPC(text)
		switch {
		case err != nil || f.ended:
		case message.IsResponse() && !f.isStanding():
			f.tooLarge = false
			f.end(nil)
		default:
			f.showSoFar()
			heard, id, at := strings.Clone(text), f.passage.Flight, time.Now()
			f.feed.send(len(heard), func(r *observe.Recording) { r.Hear(id, at, heard) })
		}
	}
}

// showSoFar tells the recording of an exchange that is not over.
func (f *flight) showSoFar() {
	switch {
	case f.handedOver:
	case f.isStanding():
		f.handOver(nil, true)
	case !f.announced:
		f.announced = true
		passage := f.snapshot()
		f.feed.send(len(passage.Body), func(r *observe.Recording) { r.Await(passage) })
	}
}

// snapshot is a copy for the recording to keep.
func (f *flight) snapshot() observe.Passage {
	passage := f.passage
	passage.Exchange = new(*passage.Exchange)
	return passage
}

func (f *flight) end(err error) {
	f.ended = true
	f.timer.Stop()
	if !f.handedOver {
		f.handOver(err, false)
		return
	}
	id := f.passage.Flight
	f.feed.send(0, func(r *observe.Recording) { r.Forget(id) })
}

func (f *flight) handOver(err error, standing bool) {
	f.handedOver = true
	passage := f.snapshot()
	passage.Standing, passage.Response = standing, f.relayed.Response(err)
	passage.Response.Sent = nil // The record is of what the client sent.
	if f.open.Err() != nil && passage.Response.Failure != nil {
		passage.Response.Failure = &trace.Failure{Kind: trace.FailCancelled, Detail: "the recording ended"}
	}
	body, whole := decode(f.kept.String(), f.encoding)
	passage.BodyMissing = f.tooLarge || !whole
	if passage.Response.Status != 0 && !passage.BodyMissing {
		passage.Response.Body = body
	}
	f.widenScope(passage.Response)
	f.feed.send(len(passage.Body)+len(passage.Response.Body), func(r *observe.Recording) { r.See(passage) })
}

func (f *flight) widenScope(response trace.Response) {
	if f.forward != nil {
		f.forward.scope.learn(&chain.Exchange{Request: f.passage.Request, Response: response})
	}
}
