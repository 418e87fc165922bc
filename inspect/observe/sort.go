package observe

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
}

// purpose is empty for an unrelated request.
func (s *sorter) purpose(x *chain.Exchange) trace.Purpose {
	atEndpoint, named := parse.SamePlace(x.URL, s.endpoint), s.origins[parse.Origin(x.URL)]
	isOurs := func(params parse.Fields) bool {
		return named || params.Has("resource") && parse.Origin(params.Get("resource")) == parse.Origin(s.endpoint)
	}
	mayOpenStream := x.Method == http.MethodGet && (asksForStream(x) || x.Response.Status == http.StatusUnauthorized)
	switch {
	case atEndpoint && (x.RPC.Method != "" && x.RPC.ID != "" || isInitialized(x)):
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
	case named && gjson.Get(x.Body, "redirect_uris").Exists():
		return trace.ForRegister
	case parse.Form(x.Body).Has("grant_type") && isOurs(parse.Form(x.Body)):
		return trace.ForToken
	}
	return ""
}

// learn takes note of the places that an exchange of the chain names.
func (s *sorter) learn(x *chain.Exchange) {
	s.answered = s.answered || x.Purpose == trace.ForMCP && x.OK()
	for _, header := range x.Response.Headers.All("WWW-Authenticate") {
		challenges, _ := parse.Challenges(header)
		for _, challenge := range challenges {
			s.pointers[challenge.Params.Get("resource_metadata")] = true
		}
	}
	switch redirect := x.Response.Redirect; {
	case x.Purpose == trace.ForBrowser:
		s.origins[parse.Origin(x.URL)] = true
	case redirect != nil && redirect.Reason == trace.Upgrade && parse.SamePlace(x.URL, s.endpoint):
		s.endpoint = redirect.To
		s.origins[parse.Origin(redirect.To)] = true
	case x.Purpose == trace.ForResource, x.Purpose == trace.ForServer:
		document, _ := parse.Object(x.Response.Body) // Anything else names nothing.
		for _, member := range []string{"authorization_servers", "authorization_endpoint", "token_endpoint", "registration_endpoint"} {
			for _, url := range parse.Strings(document.Get(member)) {
				s.origins[parse.Origin(url)] = true
			}
		}
	}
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
