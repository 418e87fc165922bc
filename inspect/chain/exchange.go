package chain

import (
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Exchange is a request with what has come of it so far.
type Exchange struct {
	trace.Request
	Step     trace.Step
	Attempt  int
	At       time.Time
	Response trace.Response
	Done     bool
	RPC      parse.Message // the request's body, if it is JSON-RPC
	Call     *Call         // how the JSON-RPC request ended; nil until it has, and for a followed redirect

	Experiments []trace.Experiment // in an archive of mcpwalk's own, those of which it is the trial
	BodyMissing bool               // the archive that it comes from was saved without the reply's body
}

// PresentedToken is the access token that the request presents, if any.
func (x *Exchange) PresentedToken() string {
	scheme, token, _ := strings.Cut(x.Headers.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") && !strings.EqualFold(scheme, trace.DPoP) {
		return ""
	}
	return token
}

// PresentsBoundToken reports whether the request's token has the DPoP scheme.
func (x *Exchange) PresentsBoundToken() bool {
	scheme, _, _ := strings.Cut(x.Headers.Get("Authorization"), " ")
	return strings.EqualFold(scheme, trace.DPoP)
}

// OK reports whether a complete 2xx reply came.
func (x *Exchange) OK() bool { return x.Response.Failure == nil && x.Response.Status/100 == 2 }

// Outage reports whether the server could not answer just now, which says nothing about what it has.
func (x *Exchange) Outage() bool {
	return x.Response.Failure != nil || x.Response.Status >= 500 || x.Response.Status == http.StatusTooManyRequests
}

// Throttled reports whether the status is one that rate limiters use.
func (x *Exchange) Throttled() bool {
	return x.Response.Status == http.StatusTooManyRequests || x.Response.Status == http.StatusServiceUnavailable
}

// LostSession reports whether the reply says that the request's session is not known: with 404, as it should, or with 400.
func (x *Exchange) LostSession() bool {
	isAnswered := x.Call != nil && x.Call.Ending != trace.CallFailed // A 404 may be about a method or a resource.
	notFound := x.Response.Status == http.StatusNotFound && !isAnswered
	return x.Headers.Has("Mcp-Session-Id") && (notFound || x.DisownsSession())
}

// Overloaded reports whether the status is one that too many requests or sessions at once can bring.
func (x *Exchange) Overloaded() bool {
	return x.Throttled() || x.Response.Status == http.StatusInternalServerError
}

// DisownsSession reports whether a 400 says, in words or by its code, that the server knows no such session.
func (x *Exchange) DisownsSession() bool {
	if x.Response.Status != http.StatusBadRequest || x.RPC.Method == "initialize" {
		return false
	}
	said, code := x.Response.Body, int64(0)
	if x.Call != nil && x.Call.Reply.Error != nil {
		said, code = x.Call.Reply.Error.Message, x.Call.Reply.Error.Code
	}
	if code == parse.CodeInvalidParams { // a tool may have an argument of that name
		return false
	}
	said = strings.ToLower(said[:min(len(said), 1000)])
	byCode := x.Headers.Has("Mcp-Session-Id") && code == parse.CodeServerError
	return strings.Contains(said, "session") || strings.Contains(said, "not initialized") || byCode && !strings.Contains(said, "version")
}

// Followed reports whether the reply is a redirect that led to a further exchange.
func (x *Exchange) Followed() bool { return x.Response.Redirect != nil && x.Response.Redirect.Followed }

// LedOn reports whether the reply decides nothing, because the request went again: to another URL, or with a nonce.
func (x *Exchange) LedOn() bool { return x.Followed() || x.Response.Resent }

// ReadCallback is the authorization response that the exchange is, or redirects to. It is nil for any other exchange.
func (x *Exchange) ReadCallback() *trace.Callback {
	switch to := x.Response.Redirect; {
	case x.Purpose == trace.ForCallback:
		return &trace.Callback{URL: x.URL, Method: x.Method}
	case to == nil || to.Reason != trace.AtCallback:
		return nil
	case x.Response.Status >= http.StatusTemporaryRedirect:
		return &trace.Callback{URL: to.To, Method: x.Method}
	default:
		return &trace.Callback{URL: to.To, Method: http.MethodGet}
	}
}

// ClientInfo is what the request's sender calls itself, in either era.
func (x *Exchange) ClientInfo() gjson.Result {
	if x.RPC.Method == "initialize" {
		return gjson.Get(x.RPC.Params, "clientInfo")
	}
	return gjson.Get(x.RPC.Params, `_meta.io\.modelcontextprotocol/clientInfo`)
}
