package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// evidence is an attempt as the rules see it.
type evidence struct {
	chain.State
	walk    *chain.Walk
	attempt *chain.Attempt

	// x is the exchange that decided the attempt, or the first failure where fallbacks failed too.
	// It is empty, never nil, if the attempt sent nothing.
	x      *chain.Exchange
	status int
	answer string     // x on one line; most rules build their hit before they know that it holds
	halt   trace.Halt // zero unless the flow could not finish the step
	failed bool       // the flow halted on the reply
	said   string     // the server's own words on a halted attempt, in lower case
}

func gather(w *chain.Walk, a *chain.Attempt) *evidence {
	e := &evidence{State: w.State, walk: w, attempt: a, x: cmp.Or(decisive(w, a), &chain.Exchange{})}
	if e.status, e.answer = e.x.Response.Status, answer(e.x); a.Halt != nil {
		e.halt, e.failed = *a.Halt, a.Halt.Kind == trace.HaltReply
		e.said = strings.ToLower(e.words())
	}
	return e
}

func decisive(w *chain.Walk, a *chain.Attempt) (x *chain.Exchange) {
	if a.Step == trace.StepSession && a.Halt != nil && len(a.Exchanges) == 0 {
		a = cmp.Or(w.Latest(trace.StepConnect), a) // the session step went on from that reply
	}
	if a.Call != nil {
		return w.Exchange(a.Call.Exchange)
	}
	for _, candidate := range a.Exchanges {
		if candidate.Followed() || candidate.Purpose.Aside() && candidate.Purpose != trace.ProbeAuthorize {
			continue
		}
		isSearch := candidate.Purpose == trace.ForResource || candidate.Purpose == trace.ForServer
		if x == nil || !isSearch || isDocument(candidate) || weight(candidate) > weight(x) {
			x = candidate
		}
	}
	return x
}

// weight ranks the answers of a search: a breakdown says more than an odd reply, and that more than a 404.
func weight(x *chain.Exchange) int {
	switch {
	case x.Response.Status == http.StatusNotFound:
		return 0
	case x.Outage():
		return 2
	}
	return 1
}

func isDocument(x *chain.Exchange) bool { return chain.ReadServer(x) != nil }

// first returns the attempt's first final exchange of the purpose that matches, or nil. A throttled one shows nothing.
func (e *evidence) first(purpose trace.Purpose, matches func(*chain.Exchange) bool) *chain.Exchange {
	for _, x := range e.attempt.Exchanges {
		if x.Purpose == purpose && x.Done && !x.Followed() && x.Response.Status != 0 && !x.Throttled() && matches(x) {
			return x
		}
	}
	return nil
}

func always(*chain.Exchange) bool { return true }

// says reports whether the server's words on a halted attempt hold any of the phrases.
func (e *evidence) says(phrases ...string) bool { return containsAny(e.said, phrases...) }

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
}

// words is what the server said for itself: in the callback, or else in the deciding reply.
func (e *evidence) words() string {
	if params := e.Callback.Params(); e.attempt.Step == trace.StepAuthorize && params.Has("error") {
		return join(params.Get("error"), params.Get("error_description"))
	}
	return words(e.x)
}

func words(x *chain.Exchange) string {
	const longest = 256 << 10 // beyond it, a reply is data and not an explanation
	body := x.Response.Body[:min(len(x.Response.Body), longest)]
	if call := x.Call; call != nil {
		switch {
		case call.Challenge.Param("error_description") != "":
			return join(call.Challenge.Param("error"), call.Challenge.Param("error_description"))
		case call.Reply.Error != nil:
			return fmt.Sprintf("%d %s", call.Reply.Error.Code, clip(call.Reply.Error.Message, 300))
		case len(call.Reply.Result) > longest, call.Ending == trace.CallOK && call.Method == "tools/call":
			return "" // That is the user's data, and no explanation.
		case call.Reply.Result != "":
			return clip(gjson.Get(call.Reply.Result, "content.0.text").Str, 300)
		}
	}
	reply, _ := chain.OAuthReply(trace.Response{Body: body})
	var parts []string
	for _, name := range []string{"error", "error.message", "error_description", "message", "detail", "errorSummary"} {
		parts = append(parts, reply.Get(name).Str)
	}
	if isPage(x) {
		body = pageText(body)
	}
	return clip(strings.Join(strings.Fields(cmp.Or(join(parts...), body)), " "), 300)
}

func isPage(x *chain.Exchange) bool {
	return strings.HasPrefix(strings.TrimSpace(x.Response.Body), "<")
}

func pageText(page string) string {
	var parts []string
	for tokens, inCode := html.NewTokenizer(strings.NewReader(page)), false; tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type != html.TextToken:
			inCode = token.Type == html.StartTagToken && (token.Data == "script" || token.Data == "style" || token.Data == "noscript")
		case !inCode && strings.TrimSpace(token.Data) != "":
			parts = append(parts, strings.TrimSpace(token.Data))
		}
	}
	return strings.Join(slices.Compact(parts), " ")
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), ": ")
}

// clip cuts between words, so that no part of a secret is left that masking would not know.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:max(0, strings.LastIndexAny(text[:limit], " \t\n\",&"))] + "…"
}

// answer is a reply in one line: its status and the server's words.
func answer(x *chain.Exchange) string {
	if x.Response.Status == 0 && x.Response.Failure != nil {
		return x.Response.Failure.Detail
	}
	return join(fmt.Sprint(x.Response.Status), words(x))
}

// reply makes a hit on the deciding exchange, showing what the server answered.
func (e *evidence) reply(expected, format string, args ...any) *hit {
	seen := e.answer
	if e.attempt.Step == trace.StepAuthorize && e.Callback != nil {
		seen = e.words()
	}
	return found(e.x, format, args...).saw(seen, expected)
}

func host(rawURL string) string { return parse.URL(rawURL).Host }

func (e *evidence) hadToken() bool { return e.x.Headers.Has("Authorization") }

// ending is how the deciding JSON-RPC request ended, if there was one.
func (e *evidence) ending() trace.Ending {
	if e.x.Call == nil {
		return ""
	}
	return e.x.Call.Ending
}

// list names the first few items of many.
func list(items []string) string {
	const most = 4
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func orNone(value string) string { return cmp.Or(value, "(none)") }

// Where the specifications say it.
const (
	mcpAuth      = "MCP Authorization"
	mcpDiscovery = "MCP Authorization, Server Discovery"
	mcpClients   = "MCP Authorization, Client Registration"
	mcpSecurity  = "MCP Authorization, Security Considerations"
	mcpErrors    = "MCP Authorization, Error Handling"
	mcpTokens    = "MCP Authorization, Token Handling"
	mcpTransport = "MCP Streamable HTTP"
	mcpSessions  = "MCP 2025-11-25 Transports, Session Management"
	mcpResults   = "MCP Base Protocol, Responses"
	mcpTools     = "MCP Tools"
	ownLimits    = "mcpwalk's limits"
)

var (
	mcpSteps   = []trace.Step{trace.StepConnect, trace.StepChallenge, trace.StepSession, trace.StepTools, trace.StepCall}
	grantSteps = []trace.Step{trace.StepToken, trace.StepRefresh}
	oauthSteps = []trace.Step{trace.StepRegister, trace.StepAuthorize, trace.StepToken, trace.StepRefresh}
)
