package wire

import (
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	JSON = "application/json"
	Form = "application/x-www-form-urlencoded"
)

// Request is something to send, redirects and all.
type Request struct {
	Purpose trace.Purpose
	Method  string
	URL     string
	Headers parse.Fields
	Body    string
	// Origins says where the URL and some headers and parameters come from, by their names. The URL's name is the method.
	Origins parse.Fields

	// MCP marks a request to the endpoint the user chose: it may be plain http, and its reply may be large.
	MCP bool
	// Credential is presented where the policy allows. It may be nil.
	Credential Credential
	// SingleUse, if set, makes anew the parameters that a server takes only once, for a request that goes again.
	SingleUse func() parse.Fields
	// Limit, if set, is the size at which the reply is given up.
	Limit int
	// Repeatable requests are sent again if an idle connection turns out to be dead.
	Repeatable bool
	Navigation *Navigation
	// OnStream sees an event stream each time it grows, and says when it has seen enough.
	OnStream func(exchange int, text string) (enough bool)
	// Standing lifts the time limit once an event stream has opened.
	Standing bool
	// FirstHopOnly leaves any redirect unfollowed.
	FirstHopOnly bool
	// Follower, if set, takes an event stream in place of OnStream, with no limit on its time or its length.
	Follower *Follower

	lane *Lane // nil for the client's shared connections

	nonce       string // that the server has asked of this very request
	noncesTried int
}

// Get asks for a JSON document.
func Get(purpose trace.Purpose, url string) Request {
	return Request{Purpose: purpose, Method: http.MethodGet, URL: url, Headers: parse.Pairs("Accept", JSON)}
}

// Post sends a body and asks for JSON back.
func Post(purpose trace.Purpose, url, mediaType, body string) Request {
	headers := parse.Pairs("Accept", JSON, "Content-Type", mediaType)
	return Request{Purpose: purpose, Method: http.MethodPost, URL: url, Headers: headers, Body: body}
}

func (r Request) For(purpose trace.Purpose) Request {
	r.Purpose = purpose
	return r
}

// With returns the request with headers set, or removed by an empty value.
func (r Request) With(headers ...parse.Field) Request {
	// An empty value stays in the list, to remove what headersFor would add.
	r.Headers = append(slices.DeleteFunc(slices.Clone(r.Headers), func(h parse.Field) bool { return parse.Fields(headers).Has(h.Name) }), headers...)
	return r
}

// WithParams changes parameters where the request has them: in its form, its JSON or its query.
func (r Request) WithParams(changes parse.Fields) Request {
	switch {
	case len(changes) == 0:
	case r.Headers.Get("Content-Type") == Form:
		r.Body = parse.Form(r.Body).With(changes...).Encode()
	case r.Headers.Get("Content-Type") == JSON:
		r.Body = withMembers(r.Body, changes)
	default:
		r.URL = WithQuery(r.URL, changes)
	}
	return r
}

// WithQuery sets parameters in a URL's query and leaves the rest of it as it was written.
func WithQuery(url string, changes parse.Fields) string {
	url, _, _ = strings.Cut(url, "#")
	base := parse.Address(url)
	return base + "?" + parse.Query(url).With(changes...).Encode()
}
