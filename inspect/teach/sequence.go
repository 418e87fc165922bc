// Package teach explains a walk: a lesson for each step, a definition for each
// field and the arrows of a sequence diagram. Its text is plain and holds a
// server's words as they came, so a view must escape it.
package teach

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Party is a column of the sequence diagram.
type Party int

// The parties, from left to right.
const (
	Client Party = iota
	Browser
	IdentityProvider
	MCPServer
	AuthServer
)

func (p Party) String() string {
	return [...]string{"Client", "Browser", "Identity provider", "MCP server", "Authorization server"}[p]
}

type Arrow struct {
	From, To Party
	Label    string
	Reply    bool
	Failed   bool          // a real failure: the 401 that starts a login is none
	Elapsed  time.Duration // of a reply: the round trip, or the person's time in the browser
	Exchange int           // 0 for a message that passed out of the client's sight
	Attempt  int
}

const maxLabel = 48

// Sequence lists the walk's messages in order, without probes and audits.
func Sequence(w *chain.Walk) (arrows []Arrow) {
	for _, a := range w.Attempts {
		d := drawing{endpoint: w.URL, attempt: a, arrows: arrows, blamed: map[int]bool{}}
		for _, f := range a.Findings {
			d.blamed[f.Exchange] = d.blamed[f.Exchange] || f.Stops()
		}
		switch {
		case a.Step.Examines():
		case a.Step == trace.StepAuthorize:
			d.browserLeg()
		default:
			d.exchanges()
		}
		arrows = d.arrows
	}
	return arrows
}

// drawing adds the arrows of one attempt.
type drawing struct {
	endpoint string
	attempt  *chain.Attempt
	blamed   map[int]bool // exchanges that are the evidence of an error
	arrows   []Arrow
}

func (d *drawing) add(arrow Arrow) {
	arrow.Label, arrow.Attempt = clip(arrow.Label, maxLabel), d.attempt.ID
	d.arrows = append(d.arrows, arrow)
}

func (d *drawing) exchanges() {
	for _, x := range d.attempt.Exchanges {
		if x.Purpose.Aside() || x.Purpose == trace.ForCallback {
			continue
		}
		from, to := d.parties(x)
		d.add(Arrow{From: from, To: to, Label: requestLabel(x), Exchange: x.ID})
		if x.Done {
			d.add(Arrow{
				From: to, To: from, Label: replyLabel(x), Reply: true,
				Failed: d.failed(x), Elapsed: x.Response.Timing.Total, Exchange: x.ID,
			})
		}
	}
}

// browserLeg fills in what a real browser does out of the client's sight.
func (d *drawing) browserLeg() {
	a := d.attempt
	request, callback := a.State.Authorization, a.State.Callback
	refusedURL := a.Halt != nil && a.Halt.Kind == trace.HaltUnsafeURL
	if request != nil {
		d.add(Arrow{From: Client, To: Browser, Label: "open the login page", Failed: refusedURL})
	}
	unseen := request != nil && !refusedURL && a.Last(trace.ForBrowser) == nil
	if unseen {
		d.add(Arrow{From: Browser, To: AuthServer, Label: "GET " + shortPath(request.URL)})
	}
	d.exchanges()
	failed := a.Outcome == trace.Failed
	if callback == nil {
		if request != nil && failed && !refusedURL {
			d.add(Arrow{From: Browser, To: Client, Label: "no callback", Reply: true, Failed: true, Elapsed: a.Person})
		}
		return
	}
	answer := "code"
	if params := callback.Params(); params.Has("error") || !params.Has("code") {
		answer, failed = cmp.Or(params.Get("error"), "no code"), true
	}
	if unseen {
		d.add(Arrow{From: AuthServer, To: Browser, Label: "redirect: " + answer, Reply: true, Failed: answer != "code"})
	}
	back := Arrow{From: Browser, To: Client, Label: "callback: " + answer, Reply: true, Failed: failed, Elapsed: a.Person}
	for _, x := range a.Exchanges {
		if x.Purpose == trace.ForCallback && slices.Equal(parse.Query(x.URL), callback.Params()) {
			back.Exchange = x.ID
		}
	}
	d.add(back)
}

func (d *drawing) parties(x *chain.Exchange) (from, to Party) {
	switch x.Purpose {
	case trace.ForBrowser:
		return Browser, AuthServer
	case trace.ForServer, trace.ForRegister, trace.ForToken, trace.ForRevoke:
		return Client, AuthServer
	case trace.ForProvider, trace.ForExchange:
		return Client, IdentityProvider
	case trace.ForAction:
		if origin, issuer := parse.Origin(x.URL), d.attempt.State.Issuer; issuer != nil &&
			origin == parse.Origin(issuer.URL) && origin != parse.Origin(d.endpoint) {
			return Client, AuthServer
		}
	}
	return Client, MCPServer
}

func (d *drawing) failed(x *chain.Exchange) bool {
	r, a := x.Response, d.attempt
	switch {
	case d.blamed[x.ID]:
		return true
	case r.Resent:
		return false
	case r.Failure != nil:
		return r.Failure.Kind != trace.FailCancelled
	case r.Redirect != nil:
		return !r.Redirect.Followed && r.Redirect.Reason != trace.AtCallback
	case a.Outcome != trace.Failed && (a.Step != trace.StepCall || a.Outcome == trace.Deferred):
		return false
	case x.Call != nil:
		return x.Call == a.Call && x.Call.Ending != trace.CallOK
	}
	return r.Status >= http.StatusBadRequest
}

func requestLabel(x *chain.Exchange) string {
	switch {
	case x.RPC.Method == "tools/call":
		return strings.TrimSpace("tools/call " + toolName(x))
	case x.RPC.Method != "":
		return x.RPC.Method
	case x.Purpose == trace.ForToken && parse.Form(x.Body).Get("grant_type") == "refresh_token":
		return "POST refresh token"
	case x.Purpose == trace.ForToken && parse.Form(x.Body).Has("code"):
		return "POST code + verifier"
	case x.Purpose == trace.ForToken && parse.Form(x.Body).Has("assertion"):
		return "POST assertion"
	case x.Purpose == trace.ForExchange:
		return "POST ID token"
	case x.Purpose == trace.ForProvider:
		return "GET metadata"
	case x.Purpose == trace.ForEnd:
		return x.Method + " session"
	case x.Purpose == trace.ForResource:
		return x.Method + " resource metadata"
	case x.Purpose == trace.ForServer && strings.Contains(x.URL, "openid-configuration"):
		return x.Method + " OpenID metadata"
	case x.Purpose == trace.ForServer:
		return x.Method + " server metadata"
	}
	return x.Method + " " + shortPath(x.URL)
}

func toolName(x *chain.Exchange) string {
	if x.Call != nil {
		return x.Call.Name
	}
	params, _ := parse.Object(x.RPC.Params) // without params there is no name
	return params.Get("name").Str
}

// replyLabel is the status and the gist of the reply.
func replyLabel(x *chain.Exchange) string {
	r := x.Response
	if r.Status == 0 && r.Failure != nil {
		return "no reply: " + string(r.Failure.Kind)
	}
	return strings.TrimSpace(strconv.Itoa(r.Status) + " " + gist(x))
}

func gist(x *chain.Exchange) string {
	r := x.Response
	switch {
	case r.Redirect != nil && r.Redirect.Reason == trace.AtCallback:
		return "to the callback"
	case x.Followed(), r.Redirect != nil && r.Redirect.Foreign:
		return "to " + shortPath(r.Redirect.To)
	case x.AsksForNonce():
		return chain.NonceWanted
	case x.Purpose == trace.ForExchange && x.OK():
		return "ID-JAG"
	case r.Redirect != nil:
		return "refused: " + string(r.Redirect.Reason)
	case x.Call != nil && x.Call.Ending != trace.CallFailed:
		return callGist(x.Call)
	case r.Failure != nil:
		return string(r.Failure.Kind)
	case x.Purpose == trace.ForToken || x.Purpose == trace.ForRegister:
		reply, _ := chain.OAuthReply(r)
		for _, granted := range []string{"access_token", "client_id"} {
			if x.OK() && reply.Get(granted).Exists() {
				return granted
			}
		}
		return cmp.Or(reply.Get("error").Str, http.StatusText(r.Status))
	case r.MediaType() == "text/html" && x.OK():
		return "HTML page"
	}
	return http.StatusText(r.Status)
}

func callGist(c *chain.Call) string {
	switch c.Ending {
	case trace.CallIsError:
		return "isError"
	case trace.CallRPCError:
		return fmt.Sprintf("error %d", c.Reply.Error.Code)
	case trace.CallNeedsScope, trace.CallUnauthorized:
		return cmp.Or(c.Challenge.Param("error"), "login required")
	}
	result, _ := parse.Object(c.Reply.Result) // without a result there is no status
	switch {
	case c.IsHandle:
		return "task"
	case c.Method == "tasks/get":
		return cmp.Or(result.Get("status").Str, "result")
	case c.ResultType == "input_required":
		return c.ResultType
	}
	return "result"
}

// shortPath keeps the end of a long path, which is the part that names an endpoint.
func shortPath(rawURL string) string {
	whole := cmp.Or(parse.URL(rawURL).EscapedPath(), "/")
	if len(whole) > maxLabel/2 {
		return "…/" + path.Base(whole)
	}
	return whole
}

// clip shortens a text to at most limit characters, without reading all of a long one.
func clip(text string, limit int) string {
	if head := fmt.Sprintf("%.*s", limit, text); head == text {
		return text
	}
	return fmt.Sprintf("%.*s…", limit-1, text)
}
