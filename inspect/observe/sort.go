package observe

import (
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// sorter says what a request is for. It follows the chain's own references, from the endpoint outwards; what they do not reach is unrelated.
type sorter struct {
	endpoint string
	origins  map[string]bool // that the chain has named
	pointers map[string]bool
	answered bool // the endpoint has answered a POST, so a GET for a stream is not the HTTP+SSE transport

	isLive      bool   // the endpoint is the user's word, and streams are read as they pass
	messagesURL string // where the HTTP+SSE transport takes requests
}

// purpose is empty for an unrelated request.
func (s *sorter) purpose(x *chain.Exchange) trace.Purpose {
	atEndpoint, named := parse.SamePlace(x.URL, s.endpoint), s.origins[parse.Origin(x.URL)]
	takesMessages := atEndpoint || s.messagesURL != "" && parse.SamePlace(x.URL, s.messagesURL)
	isOurs := func(params parse.Fields) bool {
		return named || params.Has("resource") && parse.Origin(params.Get("resource")) == parse.Origin(s.endpoint)
	}
	mayOpenStream := x.Method == http.MethodGet && (asksForStream(x) || x.Response.Status == http.StatusUnauthorized)
	switch {
	case takesMessages && (x.RPC.Method != "" && x.RPC.ID != "" || isInitialized(x)), s.missesEndpoint(x):
		return trace.ForMCP
	case atEndpoint && mayOpenStream && !s.answered:
		return trace.ForStream
	case x.Method == http.MethodGet && s.pointers[x.URL], named && isResourceLookup(x):
		return trace.ForResource
	case named && isServerLookup(x):
		return trace.ForServer
	case isAuthorization(x) && isOurs(parse.Query(x.URL)):
		return trace.ForBrowser
	case x.Method != http.MethodPost:
	case named && isRegistration(x):
		return trace.ForRegister
	case parse.Form(x.Body).Get("requested_token_type") == trace.IDJAGType && isOurs(parse.Form(x.Body)):
		return trace.ForExchange
	case parse.Form(x.Body).Has("grant_type") && isOurs(parse.Form(x.Body)):
		return trace.ForToken
	}
	return ""
}

// learn takes note of the places that an exchange of the chain names.
func (s *sorter) learn(x *chain.Exchange) {
	s.answered = s.answered || x.Purpose == trace.ForMCP && x.OK()
	for _, pointer := range pointersIn(x) {
		s.pointers[pointer] = true
	}
	switch redirect := x.Response.Redirect; {
	case x.Purpose == trace.ForBrowser:
		s.origins[parse.Origin(x.URL)] = true
	case redirect != nil && redirect.Reason == trace.Upgrade && parse.SamePlace(x.URL, s.endpoint):
		s.endpoint = redirect.To
		s.origins[parse.Origin(redirect.To)] = true
	case x.Purpose == trace.ForResource, x.Purpose == trace.ForServer:
		for _, url := range namedInMetadata(x) {
			s.origins[parse.Origin(url)] = true
		}
	case x.Purpose == trace.ForStream && s.isLive:
		s.learnMessagesURL(x)
	}
}

// learnMessagesURL reads the event in which the HTTP+SSE transport says where requests go.
func (s *sorter) learnMessagesURL(x *chain.Exchange) {
	for _, event := range new(parse.Stream).Read(x.Response.Body, false) {
		if to, err := parse.URL(x.URL).Parse(event.Data); event.Type == "endpoint" && err == nil {
			s.messagesURL = to.String()
		}
	}
}

// missesEndpoint reports whether a recorded client has sent its first request to a path where nothing is served.
func (s *sorter) missesEndpoint(x *chain.Exchange) bool {
	isUnserved := x.Response.Status == http.StatusNotFound || x.Response.Status == http.StatusMethodNotAllowed
	return s.isLive && isHandshake(x) && isUnserved && parse.Origin(x.URL) == parse.Origin(s.endpoint)
}

func isMCP(x *chain.Exchange) bool {
	family, _, _ := strings.Cut(x.RPC.Method, "/")
	return x.Method == http.MethodPost && slices.Contains([]string{"initialize", "server", "notifications", "tools", "resources", "prompts"}, family)
}

func isHandshake(x *chain.Exchange) bool {
	return x.RPC.Method == "server/discover" || x.RPC.Method == "initialize"
}

func isInitialized(x *chain.Exchange) bool { return x.RPC.Method == "notifications/initialized" }

func asksForStream(x *chain.Exchange) bool {
	return x.Method == http.MethodGet && strings.Contains(x.Headers.Get("Accept"), "text/event-stream")
}

func opensStream(x *chain.Exchange) bool {
	return x.Purpose == trace.ForStream && (x.Response.IsStream() || x.Response.Status == http.StatusUnauthorized)
}

func isResourceLookup(x *chain.Exchange) bool {
	return x.Method == http.MethodGet && strings.Contains(parse.URL(x.URL).Path, parse.ResourcePath)
}

func isServerLookup(x *chain.Exchange) bool {
	path := parse.URL(x.URL).Path
	return x.Method == http.MethodGet && (strings.Contains(path, parse.ServerPath) || strings.Contains(path, parse.OpenIDPath))
}

func isAuthorization(x *chain.Exchange) bool {
	query := parse.Query(x.URL)
	return x.Method == http.MethodGet && query.Has("client_id") && query.Has("response_type")
}
