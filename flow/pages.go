package flow

import (
	"cmp"
	"context"
	"fmt"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const (
	maxEntries = 100_000
	maxPages   = 1_000
)

func (c *conversation) listTools(ctx context.Context, a *attempt) chain.Conclusion {
	_, conclusion := c.fetchPages(ctx, a, listTools)
	return conclusion
}

// fetchPages follows a list's cursors to its end. The exchange is the last page's.
func (c *conversation) fetchPages(ctx context.Context, a *attempt, request mcp.Request) (*chain.Exchange, chain.Conclusion) {
	cursors, received := map[string]bool{}, 0
	for {
		x, err := c.mcp.Send(ctx, a.Leg, request)
		if err != nil {
			return x, haltedBy(err)
		}
		if x.Call.Ending != trace.CallOK {
			return x, a.Conclude()
		}
		received += len(x.Response.Body)
		switch paging, entries, noun := listedSoFar(a.State(), request); {
		case entries > maxEntries:
			return x, chain.Halted(trace.HaltLimit, fmt.Sprintf("%d %ss", maxEntries, noun))
		case !paging.More:
			return x, a.Conclude()
		case cursors[paging.Next]:
			return x, chain.Halted(trace.HaltLimit, "one use of each cursor")
		case paging.Pages >= maxPages:
			return x, chain.Halted(trace.HaltLimit, fmt.Sprintf("%d pages of %ss", maxPages, noun))
		case received > 2*wire.MaxReply:
			return x, chain.Halted(trace.HaltLimit, fmt.Sprintf("%d MiB of %s pages", 2*wire.MaxReply>>20, noun))
		default:
			cursors[paging.Next] = true
			request.Params = wire.Encode(map[string]string{"cursor": paging.Next})
		}
	}
}

func listedSoFar(known chain.State, request mcp.Request) (paging chain.Paging, entries int, noun string) {
	if request.Method == listTools.Method && known.Tools != nil {
		return known.Tools.Paging, len(known.Tools.List), "tool"
	}
	listing := cmp.Or(known.Listing(chain.ListKind(request.Method)), &chain.Listing{})
	return listing.Paging, len(listing.Entries), listing.Kind.Noun()
}
