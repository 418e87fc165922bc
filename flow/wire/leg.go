package wire

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Leg sends the requests of one attempt and records them in its span.
type Leg struct {
	chain.Span
	*Client
	// Changes apply to each request but the probes. They come from an experiment.
	Changes    []trace.Change
	edit       trace.Edit
	paramsUsed atomic.Bool
}

// Leg ties the client to an attempt. The edit's parameters change its first request, the rest all of them.
func (c *Client) Leg(span chain.Span, edit trace.Edit) *Leg {
	return &Leg{Span: span, Client: c, edit: edit}
}

// TakeParams returns the edited parameters, once.
func (l *Leg) TakeParams() parse.Fields {
	if l.paramsUsed.Swap(true) {
		return nil
	}
	return l.edit.Params
}

// Do sends a request, follows the redirects that the policy allows, meets a demand for a nonce, and returns the last exchange.
// A failure is part of the exchange.
func (l *Leg) Do(ctx context.Context, r Request) *chain.Exchange {
	if !r.Purpose.Aside() {
		keepPace(ctx, l.Changes)
		r = r.Changed(l.Changes).WithParams(l.TakeParams())
		if l.edit.NoToken {
			r.Credential = nil
		}
		r = r.With(l.edit.Headers...)
	}
	if x := l.adoptEarly(ctx, r); x != nil {
		return x
	}
	return l.follow(ctx, r)
}

func (l *Leg) follow(ctx context.Context, r Request) *chain.Exchange {
	for hops := 0; ; {
		x := l.send(ctx, r, hops)
		if f := x.Response.Failure; r.Repeatable && f != nil && f.Kind == trace.FailCut && x.Response.Timing.Reused && x.Response.Status == 0 {
			l.CloseIdleConnections()
			x = l.send(ctx, r, hops)
		}
		switch {
		case x.Response.Resent:
			r = r.withNonce(x.OfferedNonce())
		case x.Followed():
			r = r.next(x.Response.Status, x.Response.Redirect.To)
			hops++
		default:
			return x
		}
	}
}

// DoAll sends requests at once and returns their last exchanges in order.
func (l *Leg) DoAll(ctx context.Context, requests ...Request) []*chain.Exchange {
	exchanges := make([]*chain.Exchange, len(requests))
	var all sync.WaitGroup
	for i, r := range requests {
		all.Go(func() { exchanges[i] = l.Do(ctx, r) })
	}
	all.Wait()
	return exchanges
}

func (l *Leg) send(ctx context.Context, r Request, hops int) *chain.Exchange {
	r.Headers = l.headersFor(r)
	sent := trace.Request{Purpose: r.Purpose, Method: r.Method, URL: r.URL, Headers: r.Headers, Body: r.Body, Proof: chain.ReadProof(r.Headers)}
	id := l.Request(sent)
	response := l.roundTrip(ctx, id, r)
	response.ID = id
	response.Resent = l.takeNonce(r, &chain.Exchange{Request: sent, Response: response})
	if response.IsRedirect() {
		response.Failure = nil // its body does not matter
		response.Redirect = Decide(r, response.Status, response.Headers.Get("Location"), hops)
		response.Redirect.Followed = response.Redirect.Followed && !r.FirstHopOnly
	}
	return l.Response(response)
}

func (c *Client) roundTrip(parent context.Context, id int, r Request) (response trace.Response) {
	request, err := newRequest(r)
	switch {
	case err != nil:
		return trace.Response{Failure: &trace.Failure{Kind: trace.FailInvalidInput, Detail: err.Error()}}
	case !r.MCP && !parse.Secure(r.URL) && (r.Method != http.MethodGet || parse.Origin(r.URL) != parse.Origin(c.Endpoint)):
		return trace.Response{Failure: &trace.Failure{Kind: trace.FailInsecure, Detail: "not sent: the URL is neither https nor loopback"}}
	}
	ctx, lift, cancel := c.WithTimeout(parent)
	defer cancel()
	proxy, err := c.Proxy(request)
	if proxy != nil {
		ctx, err = context.WithValue(ctx, viaProxy{}, true), c.Admit(ctx, r.URL)
	}

	var reply *http.Response
	o, start := &observer{}, time.Now()
	if err == nil {
		reply, err = c.transportFor(r).RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, o.hooks())))
	}
	response = o.head(reply)
	response.Peer.Proxied = proxy != nil
	end := time.Now()
	if err == nil {
		defer func() { _ = reply.Body.Close() }() // the body has been read
		if r.Navigation != nil {
			r.Navigation.Cookies.SetCookies(request.URL, reply.Cookies())
		}
		var watch func(string) bool
		if r.OnStream != nil && response.IsStream() {
			watch = func(text string) bool { return r.OnStream(id, text) }
			if r.Standing {
				lift()
			}
		}
		if r.Follower != nil && response.IsStream() && response.Status == http.StatusOK {
			lift()
			err = r.Follower.follow(reply.Body)
		} else {
			response.Body, err = readBody(reply, r.limit(), watch)
		}
		end = time.Now()
		if err == nil && watch != nil {
			drain(reply.Body, cancel)
		}
	}
	o.finish(&response.Timing, start, end)
	if err != nil {
		c.fail(ctx, &response, o, err)
	}
	return response
}

func (r Request) limit() int {
	if r.Limit > 0 {
		return r.Limit
	}
	if r.MCP {
		return MaxReply
	}
	return MaxDocument
}

func newRequest(r Request) (*http.Request, error) {
	request, err := http.NewRequest(r.Method, r.URL, strings.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if request.URL.Host == "" {
		return nil, errors.New("the URL is not absolute")
	}
	request.GetBody = nil              // with an Idempotency-Key header, net/http would send it again by itself
	request.Header["User-Agent"] = nil // only what the record shows
	for _, h := range r.Headers {
		switch canonical := http.CanonicalHeaderKey(h.Name); canonical {
		case "Host":
			request.Host = h.Value
		case "User-Agent", "Content-Length", "Connection": // net/http looks these up by their canonical names
			request.Header.Set(canonical, h.Value)
		default:
			request.Header[h.Name] = append(request.Header[h.Name], h.Value)
		}
	}
	return request, nil
}

// readBody returns what it has read even when it fails.
func readBody(reply *http.Response, limit int, enough func(string) bool) (string, error) {
	var body io.Reader = reply.Body
	if reply.Header.Get("Content-Encoding") == "gzip" { // unasked for, but some gateways do it
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return "", fmt.Errorf("%w: %w", errUndecodable, err)
		}
		body = unzipped
	}
	text := new(strings.Builder)
	text.Grow(int(min(max(reply.ContentLength, 0), int64(limit))))
	chunk := make([]byte, 16<<10)
	for n, err := 0, error(nil); ; n, err = body.Read(chunk) {
		kept := min(n, limit-text.Len())
		text = withRoom(text, kept)
		text.Write(chunk[:kept])
		switch {
		case kept < n:
			return text.String(), fmt.Errorf("the reply %w of %d MiB", errTooLarge, limit>>20)
		case enough != nil && enough(text.String()), errors.Is(err, io.EOF):
			return text.String(), nil
		case err != nil:
			return text.String(), err
		}
	}
}

// withRoom doubles a text's room if it must. It copies in pieces, because nothing can interrupt one large copy:
// the garbage collector would wait for its end, and the screen for the collector.
func withRoom(text *strings.Builder, more int) *strings.Builder {
	const piece = 256 << 10
	if text.Len()+more <= text.Cap() {
		return text
	}
	larger := new(strings.Builder)
	larger.Grow(2*text.Cap() + more)
	for rest := text.String(); rest != ""; rest = rest[min(piece, len(rest)):] {
		larger.WriteString(rest[:min(piece, len(rest))])
		runtime.Gosched()
	}
	return larger
}

// drain gives a finished stream a moment to end, so that its connection can be used again.
func drain(body io.Reader, cancel func()) {
	defer time.AfterFunc(20*time.Millisecond, cancel).Stop()
	_, _ = io.CopyN(io.Discard, body, 4096) // whatever follows the response is of no use
}
