// Package oauth builds and sends the requests of discovery, registration,
// authorization and the token endpoint. It judges none of the replies: inspect does.
package oauth

import (
	"context"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// FromMetadata is the origin of a value that the authorization server has published.
const FromMetadata = "the server metadata"

// Find asks the locations in order until one gives a JSON object, or breaks.
func Find(ctx context.Context, leg *wire.Leg, purpose trace.Purpose, locations []parse.Location) chain.Search {
	for i, request := range Gets(purpose, locations...) {
		x := leg.Do(ctx, request)
		if chain.ReadServer(x) != nil || x.Outage() && !locations[i].Respelled {
			break
		}
	}
	return leg.Search(purpose)
}

func Gets(purpose trace.Purpose, locations ...parse.Location) (requests []wire.Request) {
	for _, location := range locations {
		request := wire.Get(purpose, location.URL)
		request.Origins = parse.Pairs(request.Method, location.Form)
		requests = append(requests, request)
	}
	return requests
}
