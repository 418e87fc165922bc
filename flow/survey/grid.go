package survey

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

const maxCellDetail = 8 << 10

// Grid calls a tool with each id as each login, one call at a time, and hands over each cell.
// Arguments is a JSON object with the tool's other arguments. Nobody logs in: a refusal is the answer.
func Grid(ctx context.Context, grid access.Grid, arguments string, logins []Login, observe func(access.Cell)) error {
	members, room := wire.Members(arguments), maxKeptBytes
	for row, id := range grid.IDs {
		for column, login := range logins {
			tool, _ := login.Walker.State().Tools.Find(grid.Tool)
			members[grid.Key] = parse.Argument(cmp.Or(grid.Schema, tool.Schema), grid.Key, id)
			var unrecorded *access.Result
			request := flow.Request{Request: mcp.ToolCall(grid.Tool, wire.Encode(members)), NoLogin: true}
			request.Keep = func(x *chain.Exchange) bool {
				if unrecorded = nil; x == nil || x.Call == nil || room > 0 {
					room -= len(cmp.Or(x, &chain.Exchange{}).Response.Body)
					return true
				}
				unrecorded = outcomeOf(x)
				return false
			}
			result, err := login.callPatiently(ctx, request)
			if err != nil {
				return err
			}
			result = *cmp.Or(unrecorded, &result)
			result.Detail = strings.Clone(result.Detail[:min(len(result.Detail), maxCellDetail)])
			result.Verbatim = "" // It would keep the whole reply in memory.
			observe(access.Cell{Row: row, Column: column, Result: result})
		}
	}
	return nil
}

// callPatiently sits out a rate limit, which would otherwise pass for the cell's answer.
func (l Login) callPatiently(ctx context.Context, request flow.Request) (access.Result, error) {
	const tries = 3
	for try := 1; ; try++ {
		result, x := l.call(ctx, request)
		wait, asked := access.RetryAfter(x)
		switch {
		case !asked:
			return result, ctx.Err()
		case wait > access.MaxRetryAfter || try == tries:
			return result, fmt.Errorf("the server answered %d and asks to wait %s", result.Status, wait)
		case !flow.Sleep(ctx, wait):
			return result, ctx.Err()
		}
	}
}
