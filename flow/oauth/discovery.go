// Package oauth builds and sends the requests of discovery, registration,
// authorization and the token endpoint. It judges none of the replies: inspect does.
package oauth

import (
	"context"
	"net/http"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Search is how a look through well-known locations ended.
type Search int

// Ends of a search, from the best to the worst.
const (
	Found    Search = iota
	Absent          // every location said 404
	Unusable        // no document, but some location gave a page, a refusal or a redirect
	Broken          // a 5xx, a 429 or no reply: the document may well exist
)

// Find asks the locations in order until one gives a JSON object, or breaks.
func Find(ctx context.Context, leg *wire.Leg, purpose trace.Purpose, locations []parse.Location) Search {
	search := Absent
	for _, location := range locations {
		x := leg.Do(ctx, wire.Get(purpose, location.URL))
		switch {
		case chain.ReadServer(x) != nil:
			return Found
		case x.Outage() && location.Respelled:
			search = Broken
		case x.Outage():
			return Broken
		case x.Response.Status != http.StatusNotFound:
			search = max(search, Unusable)
		}
	}
	return search
}

// Gets lists a request for each location.
func Gets(purpose trace.Purpose, locations ...parse.Location) (requests []wire.Request) {
	for _, location := range locations {
		requests = append(requests, wire.Get(purpose, location.URL))
	}
	return requests
}
