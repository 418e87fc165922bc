package chain

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// ErrNoResponse says that a reply ended without the response to its request.
var ErrNoResponse = errors.New("the reply held no response to the request")

// Why a result is invalid.
var (
	ErrResultType  = errors.New("the result has a type that the client did not offer")
	ErrAsksNothing = errors.New("the result is input_required, but has neither inputRequests nor requestState")
)

// InputRequired is the type of a result that asks for the request again, with more.
const InputRequired = "input_required"

// Call is how a JSON-RPC request ended.
type Call struct {
	Exchange  int
	Method    string
	Name      string // the tool, prompt or resource
	Arguments string // raw JSON
	Ending    trace.Ending
	Status    int
	Reply     parse.Message
	Unread    error      // why Reply is empty
	Challenge *Challenge // with CallUnauthorized and CallNeedsScope

	ResultType string // as the result gives it
	IsHandle   bool   // the result is a task, which will have the answer later
	Invalid    error  // why no client can use the result

	Granted []string // the token's scopes when the call ended
	failure string
}

// FailedWith reports whether the reply is a JSON-RPC error with the code. A nil Call has not failed.
func (c *Call) FailedWith(code int64) bool {
	return c != nil && c.Reply.Error != nil && c.Reply.Error.Code == code
}

// TurnedAway reports whether a reply that asks for a remedy also says that the request failed.
// A result is a success unless it has isError, whatever its status and its _meta say.
func (c *Call) TurnedAway() bool {
	if c.Reply.Result != "" {
		return gjson.Get(c.Reply.Result, "isError").Type == gjson.True
	}
	return c.Status < http.StatusInternalServerError
}

// Needed lists the scopes that the server's challenge asks for.
func (c *Call) Needed() []string { return c.Challenge.Scopes() }

// Missing lists the needed scopes that were not granted.
func (c *Call) Missing() []string { return Without(c.Needed(), c.Granted) }

// Union returns the scopes, and after them those of more that are not among them.
func Union(scopes, more []string) []string { return slices.Concat(scopes, Without(more, scopes)) }

// Without returns the scopes that are not among the others.
func Without(scopes, others []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), func(s string) bool { return slices.Contains(others, s) })
}

// Detail is the gist of the ending: the result's first text or the reason for the refusal.
// It is as long as the server made it.
func (c *Call) Detail() string {
	switch c.Ending {
	case trace.CallOK, trace.CallIsError:
		result := gjson.Parse(c.Reply.Result)
		switch c.Method {
		case "resources/read":
			return cmp.Or(result.Get("contents.0.text").Str, result.Raw)
		case "prompts/get":
			return cmp.Or(result.Get("messages.0.content.text").Str, result.Raw)
		}
		return cmp.Or(result.Get(`content.#(type=="text").text`).Str, result.Get("structuredContent").Raw, result.Raw)
	case trace.CallNeedsScope:
		if len(c.Needed()) == 0 {
			return "insufficient_scope"
		}
		return "insufficient_scope: needs " + strings.Join(c.Needed(), " ")
	case trace.CallUnauthorized:
		return cmp.Or(c.Challenge.Param("error_description"), c.Challenge.Param("error"), "login required")
	case trace.CallRPCError:
		return fmt.Sprintf("%d %s", c.Reply.Error.Code, c.Reply.Error.Message)
	}
	return c.failure
}

// readCall judges by the HTTP status first, then by a challenge in _meta, then by isError.
func readCall(x *Exchange, reply parse.Message, unread error) *Call {
	params := gjson.Parse(x.RPC.Params)
	c := &Call{
		Exchange: x.ID, Method: x.RPC.Method, Status: x.Response.Status, Reply: reply, Unread: unread,
		Name: cmp.Or(params.Get("name").Str, params.Get("uri").Str), Arguments: params.Get("arguments").Raw,
	}
	var inMeta []string
	isError := false
	for key, value := range gjson.Parse(reply.Result).ForEach {
		switch key.Str {
		case "isError":
			isError = value.Bool()
		case "resultType":
			c.ResultType = value.Str
		case "_meta":
			for _, challenge := range value.Get("mcp/www_authenticate").Array() {
				inMeta = append(inMeta, challenge.String())
			}
		}
	}
	handle := handleOf(x, c)
	if handle.IsObject() {
		c.Invalid = checkTask(handle)
		c.IsHandle = c.Invalid == nil && c.Status/100 == 2
	} else {
		c.Invalid = checkResultType(c, x.IsModern())
	}
	challenge := readChallenge(x, inMeta)
	challenge.Tool = c.Name
	challenged := c.Status/100 == 2 && len(inMeta) > 0
	forbidden, named := c.Status == http.StatusForbidden, challenge.Param("error")
	// Some older servers give 401 to any method that they do not know. That is no call for a login.
	lacksDiscovery := c.Method == "server/discover" && c.FailedWith(parse.CodeMethodNotFound)
	switch {
	case lacksDiscovery && len(challenge.Headers) == 0:
		c.Ending = trace.CallRPCError
	case (challenged || forbidden) && named == "insufficient_scope",
		forbidden && named == "" && len(challenge.Scopes()) > 0 && x.Headers.Has("Authorization"):
		c.Ending, c.Challenge = trace.CallNeedsScope, challenge
	case challenged || c.Status == http.StatusUnauthorized:
		c.Ending, c.Challenge = trace.CallUnauthorized, challenge
	case reply.Error != nil && (c.Status/100 == 2 || c.Status == http.StatusBadRequest || reply.Error.Code == parse.CodeMethodNotFound),
		c.FailedWith(parse.CodeInvalidParams) && (c.Status == http.StatusNotFound || c.Status == http.StatusUnprocessableEntity):
		c.Ending = trace.CallRPCError
	case c.Status/100 != 2 || unread != nil:
		c.Ending, c.failure = trace.CallFailed, describeFailure(x.Response, reply, unread)
	case c.Invalid != nil:
		c.Ending, c.failure = trace.CallFailed, c.Invalid.Error()
	case isError:
		c.Ending = trace.CallIsError
	default:
		c.Ending = trace.CallOK
	}
	return c
}

// IsModern reports whether the request was made in the era that has no handshake.
func (x *Exchange) IsModern() bool { return x.Headers.Get("MCP-Protocol-Version") >= Modern }

// checkResultType lets an earlier era's result have a member of that name for a purpose of its own.
func checkResultType(c *Call, modern bool) error {
	switch {
	case c.ResultType == InputRequired && modern:
		result := gjson.Parse(c.Reply.Result)
		requests := result.Get("inputRequests")
		hasRequests := requests.IsObject() && len(requests.Map()) > 0
		if !hasRequests && result.Get("requestState").String() == "" {
			return ErrAsksNothing
		}
		return nil
	case c.ResultType == InputRequired:
		return ErrResultType
	case modern && c.ResultType != "" && c.ResultType != "complete":
		return ErrResultType
	}
	return nil
}

func describeFailure(r trace.Response, reply parse.Message, unread error) string {
	switch {
	case r.Failure != nil:
		return r.Failure.Detail
	case r.Redirect != nil && r.Redirect.Foreign:
		return fmt.Sprintf("%d redirect: %s", r.Status, r.Redirect.Reason)
	case r.Redirect != nil:
		return fmt.Sprintf("%d redirect refused: %s", r.Status, r.Redirect.Reason)
	case reply.Error != nil:
		return fmt.Sprintf("HTTP %d: %s", r.Status, reply.Error.Message)
	case r.Status/100 != 2:
		return fmt.Sprintf("HTTP %d %s", r.Status, http.StatusText(r.Status))
	}
	return unread.Error()
}

// Challenge is a server's demand for a token, or for a wider one.
type Challenge struct {
	Exchange int
	Status   int
	Method   string   // the JSON-RPC method that met it
	Tool     string   // or prompt or resource, if the method names one
	Bound    bool     // it answers a token in the DPoP scheme
	Headers  []string // each WWW-Authenticate value, whole
	InMeta   []string // each value of _meta["mcp/www_authenticate"]
	Parsed   []parse.Challenge
	Problems []string
}

// ReadChallenge reads the challenge in any reply, be it to a JSON-RPC request or not.
func ReadChallenge(x *Exchange) *Challenge {
	if x.Call != nil && x.Call.Challenge != nil {
		return x.Call.Challenge
	}
	return readChallenge(x, nil)
}

func readChallenge(x *Exchange, inMeta []string) *Challenge {
	c := &Challenge{
		Exchange: x.ID, Status: x.Response.Status, Method: x.RPC.Method, Bound: x.PresentsBoundToken(),
		Headers: x.Response.Headers.All("WWW-Authenticate"), InMeta: inMeta,
	}
	values := c.Headers
	if len(values) == 0 || c.Status/100 == 2 {
		values = inMeta
	}
	for _, value := range values {
		parsed, problems := parse.Challenges(value)
		c.Parsed, c.Problems = append(c.Parsed, parsed...), append(c.Problems, problems...)
	}
	return c
}

// Bearer returns the Bearer challenge, if there is one.
func (c *Challenge) Bearer() (parse.Challenge, bool) { return c.withScheme("bearer", "") }

// DPoP returns the challenge for a bound token, if there is one.
func (c *Challenge) DPoP() (parse.Challenge, bool) { return c.withScheme("dpop") }

func (c *Challenge) withScheme(schemes ...string) (parse.Challenge, bool) {
	if c != nil {
		for _, parsed := range c.Parsed {
			if slices.Contains(schemes, strings.ToLower(parsed.Scheme)) {
				return parsed, true
			}
		}
	}
	return parse.Challenge{}, false
}

// AsksForToken reports whether some scheme of the challenge is one of OAuth's, or it has none at all.
func (c *Challenge) AsksForToken() bool {
	_, isOAuth := c.withScheme("bearer", "dpop", "")
	return isOAuth || len(c.Parsed) == 0
}

// Param reads a parameter of the Bearer or the DPoP challenge, first of the one in the request's own scheme. A nil Challenge has none.
func (c *Challenge) Param(name string) string {
	bearer, _ := c.Bearer()
	dpop, _ := c.DPoP()
	if c != nil && c.Bound {
		return cmp.Or(dpop.Params.Get(name), bearer.Params.Get(name))
	}
	return cmp.Or(bearer.Params.Get(name), dpop.Params.Get(name))
}

// Pointer is the URL of the resource metadata, exactly as given.
func (c *Challenge) Pointer() string { return c.Param("resource_metadata") }

// Scopes lists the scopes asked for.
func (c *Challenge) Scopes() []string { return strings.Fields(c.Param("scope")) }
