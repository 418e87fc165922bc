package oauth

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const maxStrays = 20 // recorded for one wait; more are turned away unrecorded

// Listener receives the browser's return on loopback (RFC 8252 §7.3).
type Listener struct {
	RedirectURI string
	server      *http.Server

	mu   sync.Mutex
	wait *wait
}

type wait struct {
	leg       *wire.Leg
	state     string
	callbacks chan<- *trace.Callback
	onStray   func(*chain.Exchange)
	strays    int
}

// Listen opens the port of a loopback redirect URI, or a free one if there is none.
func Listen(redirectURI string) (*Listener, error) {
	u := parse.URL(cmp.Or(redirectURI, "http://127.0.0.1:0"))
	if u.Scheme != "http" || !parse.Loopback(u.Hostname()) {
		return nil, fmt.Errorf("%s is not a loopback http URL, so mcpwalk cannot receive it; use --authorize paste", redirectURI)
	}
	host := u.Hostname()
	if net.ParseIP(host) == nil {
		host = "127.0.0.1"
	}
	socket, err := net.Listen("tcp", net.JoinHostPort(host, parse.Port(u)))
	if err != nil {
		return nil, fmt.Errorf("the callback's port cannot be opened (%w); free it or change --redirect-uri", err)
	}
	l := &Listener{RedirectURI: cmp.Or(redirectURI, "http://"+socket.Addr().String()+"/callback")}
	l.server = &http.Server{Handler: l, ReadHeaderTimeout: 10 * time.Second}
	l.server.SetKeepAlivesEnabled(false)
	go func() { _ = l.server.Serve(socket) }() // it ends with Close
	return l, nil
}

// Close stops listening. A nil Listener has nothing to close.
func (l *Listener) Close() {
	if l != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond) // for a page still on its way
		defer cancel()
		_ = l.server.Shutdown(ctx)
		_ = l.server.Close()
	}
}

// Expect records requests in the leg until stop, and passes on the one with this state.
// Any other goes to onStray and does not end the wait.
func (l *Listener) Expect(leg *wire.Leg, state string, callbacks chan<- *trace.Callback, onStray func(*chain.Exchange)) (stop func()) {
	set := func(w *wait) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.wait = w
	}
	set(&wait{leg: leg, state: state, callbacks: callbacks, onStray: onStray})
	return func() { set(nil) }
}

func (l *Listener) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w, url := l.wait, parse.Origin(l.RedirectURI)+r.URL.RequestURI()
	if w == nil || r.URL.Path == "/favicon.ico" || w.strays >= maxStrays && r.URL.Query().Get("state") != w.state {
		page(out, http.StatusNotFound, "mcpwalk is not waiting for this request.")
		return
	}
	query := parse.Query(url)
	ours := parse.SamePlace(url, l.RedirectURI) && query.Get("state") == w.state
	status, words := http.StatusOK, "mcpwalk has the answer. You can close this tab and return to the terminal."
	if !ours {
		status, words = http.StatusBadRequest, "This is not the answer that mcpwalk is waiting for. The terminal says why."
	} else if !query.Has("code") {
		words = "The login did not go through. The terminal says why."
	}
	page(out, status, words)
	_ = http.NewResponseController(out).Flush() // the process may end as soon as it has the code

	id := w.leg.Request(trace.Request{Purpose: trace.ForCallback, Method: r.Method, URL: url, Headers: sorted(r.Header)})
	x := w.leg.Response(trace.Response{
		ID: id, Proto: r.Proto, Status: status, Reason: http.StatusText(status), Headers: sorted(out.Header()), Normalised: true,
	})
	if ours {
		w.callbacks <- x.ReadCallback()
		l.wait = nil
	} else {
		w.strays++
		w.onStray(x)
	}
}

func sorted(header http.Header) (fields parse.Fields) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		fields = append(fields, parse.Field{Name: name, Value: strings.Join(header[name], ", ")})
	}
	return fields
}

// page shows fixed words only: nothing from the request is echoed.
func page(out http.ResponseWriter, status int, words string) {
	body := `<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>mcpwalk</title>` +
		`<body style="font:1.1rem system-ui;margin:20vh auto;max-width:32rem;padding:1rem"><h1>mcpwalk</h1><p>` + words
	out.Header().Set("Content-Type", "text/html; charset=utf-8")
	out.Header().Set("Content-Length", fmt.Sprint(len(body)))
	out.Header().Set("Cache-Control", "no-store")
	out.Header().Set("Referrer-Policy", "no-referrer")
	out.WriteHeader(status)
	_, _ = io.WriteString(out, body) // a browser that has left needs no page
}
