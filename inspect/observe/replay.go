package observe

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

var ErrNoChain = errors.New("no MCP request, resource metadata or authorization request")

// Replay turns traffic that is over, such as an archive's, into a masked and judged log.
func Replay(traffic []*chain.Exchange, decide RedirectRule) ([]trace.Event, error) {
	var log redact.Log
	if endpoint := findEndpoint(traffic); endpoint != "" {
		observer := New(endpoint, &log, decide)
		for _, x := range traffic {
			observer.See(x)
		}
		observer.Close()
	}
	events := log.Events()
	if len(events) == 0 {
		return nil, fmt.Errorf("%w among its %d entries", ErrNoChain, len(traffic))
	}
	return events, nil
}

// findEndpoint picks the MCP server: the first that refused a request, else the first of all.
// A browser's archive may hold only the login, whose resource parameter then names it.
func findEndpoint(traffic []*chain.Exchange) string {
	requested := func(x *chain.Exchange) string { return x.URL }
	clues := []struct {
		holds    func(*chain.Exchange) bool
		endpoint func(*chain.Exchange) string
	}{
		{isRefusedMCP, requested},
		{isMCP, requested},
		{isResourceLookup, func(x *chain.Exchange) string { return strings.Replace(x.URL, parse.ResourcePath, "", 1) }},
		{isAuthorization, func(x *chain.Exchange) string { return parse.Query(x.URL).Get("resource") }},
		{isAuthorization, func(x *chain.Exchange) string { return parse.Origin(x.URL) }},
	}
	for _, clue := range clues {
		for _, x := range traffic {
			if !x.Purpose.Aside() && clue.holds(x) && clue.endpoint(x) != "" {
				return clue.endpoint(x)
			}
		}
	}
	return ""
}

func isRefusedMCP(x *chain.Exchange) bool {
	if isMCP(x) {
		return !x.OK()
	}
	points := strings.Contains(x.Response.Headers.Get("WWW-Authenticate"), "resource_metadata")
	return x.Response.Status == http.StatusUnauthorized && (points || asksForStream(x))
}
